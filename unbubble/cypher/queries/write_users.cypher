UNWIND range(0, size($row) - 1) AS i
CREATE (:UnbubbleUser {copy: $copy, row: $row[i], id: $id[i], group: $group[i], name: 'User ' + $id[i]})
RETURN count(*) AS written
