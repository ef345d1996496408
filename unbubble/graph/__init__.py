"""The in-memory graph, and the narrow interface through which paths are expanded."""
