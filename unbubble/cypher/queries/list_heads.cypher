// Every node of a copy that edges leave, with their number.
CALL () {
  MATCH (n:UnbubbleUser {copy: $copy}) WHERE n.id IS NOT NULL RETURN n
  UNION ALL
  MATCH (n:UnbubbleItem {copy: $copy}) WHERE n.row IS NOT NULL RETURN n
}
RETURN collect(elementId(n)) AS nodes, collect(COUNT { (n)-->() }) AS degrees
