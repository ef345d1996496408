UNWIND $keys AS id
MATCH (user:UnbubbleUser {copy: $copy, id: id})
WITH user, user.row AS row
MATCH (user)-[event:WATCHED]->(item:UnbubbleItem) WHERE event.time < $before
WITH collect(row) AS user, collect(item.row) AS item, collect(event.position) AS position,
  collect(coalesce(event.rating, NaN)) AS rating, collect(event.time) AS time,
  collect($appended AND event.appended IS NOT NULL) AS appended
RETURN user, item, position, rating, time, appended
