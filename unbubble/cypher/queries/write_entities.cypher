UNWIND range(0, size($row) - 1) AS i
CREATE (:UnbubbleEntity {row: $row[i], copy: $copy, reach: $reach[i], id: $id[i], name: $name[i]})
RETURN count(*) AS written
