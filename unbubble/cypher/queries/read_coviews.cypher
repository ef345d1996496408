UNWIND $keys AS row
MATCH (:UnbubbleItem {copy: $copy, row: row})-[edge:ALSO_WATCHED]->(neighbour:UnbubbleItem)
WITH collect(row) AS item, collect(neighbour.row) AS neighbour,
  collect(edge.strength) AS strength, collect(edge.viewers) AS viewers
RETURN item, neighbour, strength, viewers
