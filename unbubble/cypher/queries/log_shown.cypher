MATCH (d:UnbubbleDataset {name: $dataset}) WHERE d.experiment = $running
MERGE (n:UnbubbleShown {dataset: $dataset, list_id: $shown.list_id})
SET n += $shown
RETURN true
