"""What is built on lists and logs: exploring, one user's bubble, the audit and the simulation."""
