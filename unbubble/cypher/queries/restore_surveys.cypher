UNWIND $rows AS row
MERGE (s:UnbubbleSurvey {dataset: $dataset, id: row.id})
ON CREATE SET s += row, s.dataset = $dataset, s.time = datetime(row.time)
