// Copies a visitor's events to their account. They keep their places in the log.
MATCH (visitor:UnbubbleUser {copy: $copy, id: $visitor})
MERGE (user:UnbubbleUser {copy: $copy, id: $user})
ON CREATE SET user.row = visitor.row, user.group = '', user.name = 'User ' + $user
WITH visitor, user
CALL (visitor, user) {
  MATCH (visitor)-[event:WATCHED]->(item:UnbubbleItem)
  CREATE (user)-[moved:$(type(event))]->(item)
  SET moved = properties(event)
}
RETURN user.row = visitor.row AS is_new
