// The directors and actors who recur in what the user rated best.
MATCH (d:UnbubbleDataset {name: $dataset}), (user:UnbubbleUser {copy: d.copy, id: $user})
MATCH (user)-[event:WATCHED]->(item:UnbubbleItem) WHERE coalesce(event.rating >= 4, true)
MATCH credit = (item)-[:DIRECTED_BY|STARRING]->(person:UnbubbleEntity)
WITH person, collect(credit) AS credits, count(DISTINCT item) AS items WHERE items > 1
WITH * ORDER BY items DESC, person.name LIMIT 5
RETURN credits
