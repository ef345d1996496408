// $head and $tail are positions in $heads and $tails.
CALL () { UNWIND $heads AS row MATCH (n:UnbubbleItem {copy: $copy, row: row}) RETURN collect(n) AS items }
CALL () { UNWIND $tails AS row MATCH (n:UnbubbleItem {copy: $copy, row: row}) RETURN collect(n) AS neighbours }
UNWIND range(0, size($head) - 1) AS i
WITH i, items[$head[i]] AS item, neighbours[$tail[i]] AS neighbour
CREATE (item)-[:ALSO_WATCHED {strength: $strength[i], viewers: $viewers[i]}]->(neighbour)
RETURN count(*) AS written
