CALL () {
  WITH 1 AS once WHERE $user IS NULL
  MATCH (f:UnbubbleFeedback {dataset: $dataset}) WHERE f.user IS NOT NULL RETURN f
  UNION ALL
  MATCH (f:UnbubbleFeedback {dataset: $dataset, user: $user}) RETURN f
}
WITH f ORDER BY f.user, f.time, f.item
RETURN collect(f.user) AS user, collect(f.item) AS item, collect(f.kind) AS kind, collect(f.time) AS time
