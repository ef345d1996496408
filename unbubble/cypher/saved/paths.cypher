// Exactly the paths of one list. A step is [liked item, relation, entity, relation, recommended item].
MATCH (d:UnbubbleDataset {name: $dataset}), (user:UnbubbleUser {copy: d.copy, id: $user})
UNWIND $steps AS step
CALL (user, step) {
  MATCH path = (user)-[event:WATCHED]->(:UnbubbleItem {id: step[0]})-[a]->(:UnbubbleEntity {id: step[2]})<-[b]-(:UnbubbleItem {id: step[4]})
  WHERE type(a) = step[1] AND type(b) = step[3]
  RETURN path ORDER BY event.position DESC LIMIT 1
  UNION
  MATCH path = (user)-[event:WATCHED]->(liked:UnbubbleItem {id: step[0]})-[a:ALSO_WATCHED]-(:UnbubbleItem {id: step[4]})
  WHERE step[2] IS NULL
  RETURN path ORDER BY event.position DESC, startNode(a) = liked DESC LIMIT 1
}
RETURN path
