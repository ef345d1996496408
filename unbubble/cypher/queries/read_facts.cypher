UNWIND $keys AS row
MATCH (:UnbubbleItem {copy: $copy, row: row})-[fact:TYPES]->(entity:UnbubbleEntity)
WITH collect(row) AS item, collect($codes[type(fact)]) AS relation, collect(entity.row) AS entity
RETURN item, relation, entity
