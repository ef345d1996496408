// $user and $item are positions in $users and $items.
CALL () { UNWIND $users AS id MATCH (n:UnbubbleUser {copy: $copy, id: id}) RETURN collect(n) AS users }
CALL () { UNWIND $items AS row MATCH (n:UnbubbleItem {copy: $copy, row: row}) RETURN collect(n) AS items }
UNWIND range(0, size($user) - 1) AS i
WITH i, users[$user[i]] AS user, items[$item[i]] AS item
CREATE (user)-[:TYPES {
  position: $position[i], rating: $rating[i], time: $time[i], appended: $appended[i], weight: $weight[i], key: $key[i]
}]->(item)
RETURN count(*) AS written
