"""A `KnowledgeGraph` to and from Neo4j: every query, and the local server."""
