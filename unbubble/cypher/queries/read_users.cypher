MATCH (n:UnbubbleUser {copy: $copy}) WHERE n.id IS NOT NULL AND n.row < $cut
WITH n ORDER BY n.row
WITH collect(n.id) AS id, collect(n.group) AS group
RETURN id, group
