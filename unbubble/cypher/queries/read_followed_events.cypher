// Those that came from the user's own graph. What was sent in some other way is marked `appended`.
UNWIND $users AS id
MATCH (:UnbubbleUser {copy: $copy, id: id})-[e:WATCHED]->(item:UnbubbleItem) WHERE e.appended IS NULL
WITH collect(id) AS user, collect(item.id) AS item, collect(type(e)) AS edge, collect(e.time) AS time,
  collect(toFloat(coalesce(e.rating, $none))) AS rating, collect(toFloat(coalesce(e.weight, $none))) AS weight,
  collect(elementId(e)) AS element
RETURN user, item, edge, time, rating, weight, element
