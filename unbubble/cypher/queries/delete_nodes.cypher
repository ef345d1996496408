// A node that still has an edge has someone else's, so it stays.
CALL () {
  MATCH (n:UnbubbleUser {copy: $copy}) WHERE n.id IS NOT NULL RETURN n
  UNION ALL
  MATCH (n:UnbubbleItem {copy: $copy}) WHERE n.row IS NOT NULL RETURN n
  UNION ALL
  MATCH (n:UnbubbleEntity {copy: $copy}) WHERE n.row IS NOT NULL RETURN n
  UNION ALL
  MATCH (n:UnbubbleBatch {copy: $copy}) WHERE n.logged IS NOT NULL RETURN n
}
WITH n WHERE NOT (n)--() LIMIT $batch
DELETE n
RETURN count(*)
