UNWIND range(0, size($row) - 1) AS i
MERGE (n:UnbubbleEntity {row: $row[i], copy: $copy})
SET n.reach = $reach[i], n.id = $id[i], n.name = $name[i]
RETURN count(*) AS written
