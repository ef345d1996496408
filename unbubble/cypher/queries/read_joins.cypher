CALL () {
  WITH 1 AS once WHERE $user IS NULL
  MATCH (j:UnbubbleJoin {dataset: $dataset}) WHERE j.visitor IS NOT NULL RETURN j
  UNION ALL
  MATCH (j:UnbubbleJoin {dataset: $dataset, user: $user}) RETURN j
}
WITH j ORDER BY j.visitor
RETURN collect(j.visitor) AS visitor, collect(j.user) AS user
