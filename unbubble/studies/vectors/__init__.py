"""Item vectors for comparing items with each other: from sequences, from text and from the graph."""
