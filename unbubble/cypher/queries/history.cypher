OPTIONAL MATCH (user:UnbubbleUser {copy: $copy, id: $id})
CALL (user) {
  MATCH (user)-[event:WATCHED]->(item:UnbubbleItem)
  RETURN collect(item.row) AS item, collect(event.position) AS position,
    collect(coalesce(event.rating, NaN)) AS rating, collect(event.time) AS time,
    collect(CASE WHEN $detailed THEN $codes[type(event)] END) AS type,
    collect(CASE WHEN $detailed THEN coalesce(event.weight, NaN) END) AS weight
}
RETURN user IS NOT NULL AS known, item, position, rating, time, type, weight,
  COLLECT { MATCH (f:UnbubbleFeedback {dataset: $dataset, user: $id}) RETURN [f.time, f.item, f.kind] } AS feedback
