MATCH (d:UnbubbleDataset) WHERE d.copy IS NOT NULL
RETURN d.name AS name, d {.*, loaded: null} AS properties
ORDER BY d.loaded DESC
