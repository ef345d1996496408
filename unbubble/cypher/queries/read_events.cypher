// Users are numbered from $first. `collect` skips nulls, so a plain log costs no more than it must.
UNWIND range(0, size($keys) - 1) AS i
MATCH (user:UnbubbleUser {copy: $copy, id: $keys[i]})
WITH user, $first + i AS row
MATCH (user)-[event:WATCHED]->(item:UnbubbleItem) WHERE event.time < $before AND event.position < $cut
WITH collect(row) AS user, collect(item.row) AS item, collect(event.position) AS position,
  collect(coalesce(event.rating, NaN)) AS rating, collect(event.time) AS time,
  collect(CASE WHEN $appended THEN event.appended IS NOT NULL END) AS appended,
  collect(CASE WHEN $detailed THEN $codes[type(event)] END) AS type,
  collect(CASE WHEN $detailed THEN coalesce(event.weight, NaN) END) AS weight,
  collect(CASE WHEN $keyed THEN coalesce(event.key, 0) END) AS key
RETURN user, item, position, rating, time, appended, type, weight, key
