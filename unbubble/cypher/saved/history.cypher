// The user's latest 25 items, with their genres.
MATCH (d:UnbubbleDataset {name: $dataset}), (user:UnbubbleUser {copy: d.copy, id: $user})
MATCH seen = (user)-[event:WATCHED]->(item:UnbubbleItem)
WITH seen, item ORDER BY event.time DESC, event.position DESC LIMIT 25
OPTIONAL MATCH genre = (item)-[:TYPES]->(:UnbubbleEntity)
RETURN seen, genre
