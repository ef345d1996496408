// Each with the ids of its entities, along the relations that are about to be restated.
UNWIND $ids AS id
MATCH (n:UnbubbleItem {copy: $copy, id: id})
RETURN properties(n) AS item,
  COLLECT { MATCH (n)-[fact]->(entity:UnbubbleEntity) WHERE type(fact) IN $relations RETURN [type(fact), entity.id] } AS links
