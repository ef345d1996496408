MATCH (d:UnbubbleDataset {name: $dataset}), (c:UnbubbleCopy {dataset: $dataset})
WHERE NOT c.copy IN [coalesce(d.copy, -1), coalesce(d.building, -1)]
RETURN c.copy, c.types
