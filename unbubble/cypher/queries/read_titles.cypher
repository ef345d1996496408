MATCH (n:UnbubbleItem {copy: $copy}) WHERE n.row IS NOT NULL
WITH collect(n.id) AS id, collect(n.name) AS name
RETURN id, name
