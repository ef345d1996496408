UNWIND $row AS row
MATCH (n:UnbubbleEntity {copy: $copy, row: row})
SET n.reach = COUNT { MATCH (n)<--(item:UnbubbleItem) RETURN DISTINCT item }
