"""The feedback loop, run with simulated users."""
