MATCH (d:UnbubbleDataset {name: $dataset}), (c:UnbubbleCopy {copy: $copy})
SET d += $state, c.types = coalesce($types, c.types)
