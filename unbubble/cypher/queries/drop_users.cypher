// If someone else's edge is attached to the node, it stays, but says nothing of the user.
UNWIND $id AS id
MATCH (user:UnbubbleUser {copy: $copy, id: id})
CALL (user) { MATCH (user)-[event:WATCHED]->(:UnbubbleItem) DELETE event }
SET user = {}
WITH user WHERE NOT (user)--()
DELETE user
RETURN count(*) AS dropped
