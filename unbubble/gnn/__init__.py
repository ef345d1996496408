"""A `KnowledgeGraph` to weights. Needs no database, and only training imports PyTorch Geometric."""
