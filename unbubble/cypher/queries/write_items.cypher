UNWIND range(0, size($row) - 1) AS i
MERGE (n:UnbubbleItem {row: $row[i], copy: $copy})
SET n.views = $views[i], n.id = $id[i], n.name = $name[i],
  n.text = nullIf($text[i], ''), n.appended = nullIf($appended[i], false), n.restated = nullIf($restated[i], ''),
  n.status = nullIf($status[i], ''), n.parent = nullIf($parent[i], ''), n.attributes = nullIf($attributes[i], ''),
  n.vector = nullIf($vector[i], ''), n.edition = nullIf($edition[i], 0)
RETURN count(*) AS written
