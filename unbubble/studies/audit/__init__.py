"""Filter bubbles, measured: in a service's log, for one user, and in a simulated feedback loop."""
