UNWIND range(0, size($row) - 1) AS i
CREATE (:UnbubbleUser {copy: $copy, row: $row[i], id: $id[i], name: 'User ' + $id[i]})
RETURN count(*) AS written
