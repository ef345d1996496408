UNWIND range(0, size($row) - 1) AS i
MATCH (n:UnbubbleItem {copy: $copy, row: $row[i]})
SET n.views = $views[i]
