UNWIND range(0, size($row) - 1) AS i
MERGE (n:UnbubbleUser {copy: $copy, id: $id[i]})
SET n.row = $row[i], n.group = $group[i], n.name = 'User ' + $id[i]
RETURN count(*) AS written
