// Stores those of some events that are not stored yet. $user and $item are positions in $users and $items.
// $repeat counts the equal events before each in its batch: the n-th is new if fewer than n are stored.
WITH d WHERE d.roster = $roster
CALL (d) {
  UNWIND range(0, size($users) - 1) AS i
  MERGE (n:UnbubbleUser {copy: $copy, id: $users[i]})
  ON CREATE SET n.row = d.logged + i, n.group = '', n.name = 'User ' + $users[i]
  RETURN collect(n) AS users, count(CASE WHEN n.row >= d.logged THEN 1 END) AS newcomers
}
CALL () { UNWIND $items AS row MATCH (n:UnbubbleItem {copy: $copy, row: row}) RETURN collect(n) AS items }
CALL (users, items) {
  UNWIND range(0, size($user) - 1) AS i
  WITH i, users[$user[i]] AS user, items[$item[i]] AS item
  WITH i, COLLECT { MATCH (user)-[e:WATCHED]->(item) RETURN e } AS held
  WHERE $repeat[i] >= size([e IN held WHERE type(e) = $edge[i] AND CASE
    WHEN $key[i] IS NOT NULL AND e.key IS NOT NULL THEN e.key = $key[i]
    WHEN $time[i] IS NOT NULL THEN
      e.time = $time[i] AND coalesce(e.rating, 1e99) = coalesce($rating[i], 1e99) AND coalesce(e.weight = $weight[i], true)
    // With neither an id nor a time: the same batch came lately, and the user has not changed their mind since.
    ELSE $key[i] IS NULL AND e.batch = $batch AND e.received > $retried_since AND none(
      later IN held WHERE later.position > e.position AND coalesce(later.batch <> $batch, true)
        AND ((type(later) IN $against) <> ($edge[i] IN $against) OR coalesce(later.rating <> $rating[i], false))
    )
  END])
  WITH i, reduce(
    last = null, e IN [e IN held WHERE type(e) IN $for AND NOT ($binary AND coalesce(e.rating, 1) <= 0)] |
    CASE WHEN last > e.time THEN last ELSE e.time END
  ) AS previous
  RETURN collect(i) AS fresh, collect(CASE WHEN $counts[i] THEN [i, coalesce(previous, $never)] END) AS counted
}
CALL (d, users, items, fresh) {
  UNWIND fresh AS i
  WITH i, users[$user[i]] AS user, items[$item[i]] AS item, $key[i] IS NULL AND $time[i] IS NULL AS is_bare
  CREATE (user)-[:$($edge[i]) {
    position: d.logged + i, time: coalesce($time[i], $default_time), appended: nullIf($appended, false),
    rating: $rating[i], weight: $weight[i], key: $key[i],
    batch: CASE WHEN is_bare THEN $batch END, received: CASE WHEN is_bare THEN $now END
  }]->(item)
}
// What trends need of the batch, for serving processes to follow. It names no user.
CALL (d, counted) {
  WITH d, counted WHERE size(counted) > 0
  CREATE (:UnbubbleBatch {
    copy: $copy, logged: d.logged, item: [c IN counted | $items[$item[c[0]]]],
    time: [c IN counted | coalesce($time[c[0]], $default_time)], previous: [c IN counted | c[1]]
  })
}
SET d.users = d.users + newcomers, d.events = d.events + size(fresh)
WITH d, fresh, size(fresh) > 0 AS has_stored
SET d.logged = d.logged + CASE WHEN has_stored THEN size($user) ELSE 0 END, d.appended = d.appended OR (has_stored AND $appended),
  d.rated = d.rated OR any(i IN fresh WHERE $rating[i] IS NOT NULL),
  d.keyed = d.keyed OR any(i IN fresh WHERE $key[i] IS NOT NULL)
RETURN size(fresh) AS stored
