// $head and $tail are positions in $heads and $tails.
CALL () { UNWIND $heads AS id MATCH (n:UnbubbleUser {copy: $copy, id: id}) RETURN collect(n) AS users }
CALL () { UNWIND $tails AS row MATCH (n:UnbubbleItem {copy: $copy, row: row}) RETURN collect(n) AS items }
UNWIND range(0, size($head) - 1) AS i
WITH i, users[$head[i]] AS user, items[$tail[i]] AS item
CREATE (user)-[:TYPES {
  position: $position[i], rating: $rating[i], time: $time[i], appended: $appended[i], weight: $weight[i], key: $key[i]
}]->(item)
RETURN count(*) AS written
