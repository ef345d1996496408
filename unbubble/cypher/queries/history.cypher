OPTIONAL MATCH (user:UnbubbleUser {copy: $copy, id: $id})
CALL (user) {
  MATCH (user)-[event:WATCHED]->(item:UnbubbleItem)
  RETURN collect(item.row) AS item, collect(event.position) AS position,
    collect(coalesce(event.rating, NaN)) AS rating, collect(event.time) AS time
}
RETURN user IS NOT NULL AS known, item, position, rating, time,
  COLLECT { MATCH (f:UnbubbleFeedback {dataset: $dataset, user: $id}) RETURN [f.time, f.item, f.kind] } AS feedback
