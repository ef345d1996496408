// The users and items that came from the user's own graph, with what each looked like there when it was last read.
CALL () {
  MATCH (n:UnbubbleUser {copy: $copy}) WHERE n.id IS NOT NULL
    AND CASE WHEN n.seen IS NULL THEN EXISTS { (n)-[e:WATCHED]->() WHERE e.appended IS NULL } ELSE true END
  RETURN collect(n.id) AS users, collect(coalesce(n.seen, -1)) AS counts
}
CALL () {
  MATCH (n:UnbubbleItem {copy: $copy}) WHERE n.row IS NOT NULL
    AND (n.seen IS NOT NULL OR n.appended IS NULL) AND coalesce(n.status, '') <> $uncatalogued
  RETURN collect(n.id) AS items, collect(coalesce(n.seen, 0)) AS digests
}
MATCH (c:UnbubbleCopy {copy: $copy})
RETURN users, counts, items, digests, properties(c) AS since
