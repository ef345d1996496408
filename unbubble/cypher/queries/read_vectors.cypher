UNWIND $rows AS row
MATCH (n:UnbubbleItem {copy: $copy, row: row})
WITH collect(coalesce(n.vector, '')) AS vector
RETURN vector
