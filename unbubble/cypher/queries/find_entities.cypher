UNWIND $ids AS id
MATCH (n:UnbubbleEntity {copy: $copy, id: id})
WITH collect(n.id) AS id, collect(n.row) AS row
RETURN id, row
