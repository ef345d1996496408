UNWIND range(0, size($item) - 1) AS i
MATCH (item:UnbubbleItem {copy: $copy, row: $item[i]}), (neighbour:UnbubbleItem {copy: $copy, row: $neighbour[i]})
CREATE (item)-[:ALSO_WATCHED {strength: $strength[i], viewers: $viewers[i]}]->(neighbour)
RETURN count(*) AS written
