// What the ids of some events stand for. An id that is all digits may be a stored one that has lost or gained zeros.
CALL () {
  UNWIND $users AS id
  MATCH (joined:UnbubbleJoin {dataset: $dataset, visitor: id})
  RETURN collect([id, joined.user]) AS accounts
}
CALL () {
  UNWIND $items AS id
  MATCH (n:UnbubbleItem {copy: $copy, id: id})
  RETURN collect([id, n.row]) AS rows
}
CALL () {
  UNWIND $numeric_users AS id
  WITH id WHERE NOT EXISTS { (:UnbubbleUser {copy: $copy, id: id}) }
  UNWIND [n IN range(0, 20 - size(ltrim(id, '0'))) | left('00000000000000000000', n) + ltrim(id, '0')] AS twin
  MATCH (:UnbubbleUser {copy: $copy, id: twin})
  RETURN collect(['user', id, twin]) AS twin_users
}
CALL () {
  UNWIND $numeric_items AS id
  WITH id WHERE NOT EXISTS { (:UnbubbleItem {copy: $copy, id: id}) }
  UNWIND [n IN range(0, 20 - size(ltrim(id, '0'))) | left('00000000000000000000', n) + ltrim(id, '0')] AS twin
  MATCH (:UnbubbleItem {copy: $copy, id: twin})
  RETURN collect(['item', id, twin]) AS twin_items
}
RETURN accounts, rows, twin_users + twin_items AS twins,
  EXISTS { (e:UnbubbleErasure {dataset: $dataset}) WHERE e.digest IS NOT NULL } AS has_erasures
