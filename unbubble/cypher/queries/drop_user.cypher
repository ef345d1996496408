// If someone else's edge is attached to the node, it stays, but says nothing of the user.
MATCH (user:UnbubbleUser {copy: $copy, id: $user})
CALL (user) { MATCH (user)-[event:WATCHED]->(:UnbubbleItem) DELETE event RETURN count(*) AS events }
SET user = {}
WITH user, events
CALL (user) { WITH user WHERE NOT (user)--() DELETE user }
RETURN events
