MATCH (n:UnbubbleEntity {copy: $copy}) WHERE n.row IS NOT NULL AND EXISTS { (n)<-[:TYPES]-() }
WITH collect(n.id) AS id, collect(n.name) AS name
RETURN id, name
