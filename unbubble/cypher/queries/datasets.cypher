MATCH (d:UnbubbleDataset) WHERE d.copy IS NOT NULL
RETURN d.name AS name, d.copy AS copy, d.format AS format, d.schema AS schema, d.latest AS latest
ORDER BY d.loaded DESC
