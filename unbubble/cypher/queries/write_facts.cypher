// $head and $tail are positions in $heads and $tails. One plan serves every relation, as planning is most of the time.
CALL () { UNWIND $heads AS row MATCH (n:UnbubbleItem {copy: $copy, row: row}) RETURN collect(n) AS items }
CALL () { UNWIND $tails AS row MATCH (n:UnbubbleEntity {copy: $copy, row: row}) RETURN collect(n) AS entities }
UNWIND range(0, size($head) - 1) AS i
WITH i, items[$head[i]] AS item, entities[$tail[i]] AS entity
CREATE (item)-[:$($types[$relation[i]])]->(entity)
RETURN count(*) AS written
