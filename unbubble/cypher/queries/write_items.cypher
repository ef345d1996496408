UNWIND range(0, size($row) - 1) AS i
CREATE (:UnbubbleItem {row: $row[i], copy: $copy, views: $views[i], id: $id[i], name: $name[i]})
RETURN count(*) AS written
