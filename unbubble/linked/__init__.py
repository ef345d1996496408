"""A graph that the user already has in Neo4j: reading it, following it, and writing lists back to it."""
