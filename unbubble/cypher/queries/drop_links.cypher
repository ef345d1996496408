UNWIND range(0, size($item) - 1) AS i
MATCH (:UnbubbleItem {copy: $copy, row: $item[i]})-[edge:TYPES]->(:UnbubbleItem|UnbubbleEntity {row: $tail[i]})
DELETE edge
RETURN count(*) AS dropped
