MATCH (c:UnbubbleCopy)
MATCH (d:UnbubbleDataset {name: c.dataset}), (:UnbubbleUser {copy: c.copy, id: $user})
RETURN DISTINCT d.name AS dataset, d.copy IS NOT NULL AS finished
