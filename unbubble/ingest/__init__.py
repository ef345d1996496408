"""Files to a `KnowledgeGraph`: readers, cleaning and link checks."""
