MATCH (n:UnbubbleEntity {copy: $copy}) WHERE n.row IS NOT NULL
WITH n ORDER BY n.row
WITH collect(n.id) AS id, collect(n.name) AS name, collect(n.reach) AS reach
RETURN id, name, reach
