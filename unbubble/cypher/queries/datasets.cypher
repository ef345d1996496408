MATCH (d:UnbubbleDataset) WHERE d.copy IS NOT NULL
RETURN d.name AS name, d.copy AS copy, d.format AS format, d.schema AS schema
ORDER BY d.loaded DESC
