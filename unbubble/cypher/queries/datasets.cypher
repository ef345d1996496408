MATCH (d:UnbubbleDataset) WHERE d.copy IS NOT NULL
RETURN d.name AS name, d.copy AS copy, coalesce(d.revision, 0) AS revision, d.format AS format, d.schema AS schema,
  d.latest AS latest, coalesce(d.appended, false) AS appended
ORDER BY d.loaded DESC
