UNWIND range(0, size($item) - 1) AS i
MATCH (item:UnbubbleItem {copy: $copy, row: $item[i]}), (entity:UnbubbleEntity {copy: $copy, row: $entity[i]})
CREATE (item)-[:TYPES]->(entity)
RETURN count(*) AS written
