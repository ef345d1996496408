MATCH (n:UnbubbleUser {copy: $copy}) WHERE n.id IS NOT NULL
WITH n.id AS id ORDER BY n.row
WITH collect(id) AS id
RETURN id
