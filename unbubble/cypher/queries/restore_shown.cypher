UNWIND $rows AS row
MERGE (n:UnbubbleShown {dataset: $dataset, list_id: row.list_id})
SET n += row
