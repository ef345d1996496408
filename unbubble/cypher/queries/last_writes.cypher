OPTIONAL MATCH (d:UnbubbleDataset {name: $dataset})
RETURN d.copy AS copy, d.building AS building, d.step AS step
