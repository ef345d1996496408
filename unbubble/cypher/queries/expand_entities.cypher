UNWIND $rows AS row
MATCH (:UnbubbleEntity {copy: $copy, row: row})<-[edge:TYPES]-(tail:UnbubbleItem)
WITH collect(row) AS head, collect(type(edge)) AS relation, collect(tail.row) AS tail
RETURN head, relation, tail
