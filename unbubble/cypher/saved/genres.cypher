// The user's history by genre: how narrow is it?
MATCH (d:UnbubbleDataset {name: $dataset}), (user:UnbubbleUser {copy: d.copy, id: $user})
MATCH (user)-[event:WATCHED]->(item:UnbubbleItem)-[:TYPES]->(genre:UnbubbleEntity)
RETURN genre.name AS genre, count(DISTINCT item) AS items, round(avg(event.rating), 1) AS mean_rating
ORDER BY items DESC
