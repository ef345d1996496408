// Exactly the paths of one list. A step is [liked item, relation, entity, relation, recommended item, event].
// Feedback is no edge of the copy, so a path that starts from it has no `event`.
MATCH (d:UnbubbleDataset {name: $dataset})
UNWIND $steps AS step
MATCH (liked:UnbubbleItem {copy: d.copy, id: step[0]}) WHERE liked.row >= 0
RETURN
  COLLECT {
    MATCH p = (:UnbubbleUser {copy: d.copy, id: $user})-[e:WATCHED]->(liked)
    RETURN p ORDER BY type(e) = step[5] DESC, e.time DESC, e.position DESC
  }[0] AS event,
  COLLECT {
    MATCH p = (liked)-[a]->(:UnbubbleEntity {id: step[2]})<-[b]-(:UnbubbleItem {id: step[4]})
    WHERE type(a) = step[1] AND type(b) = step[3]
    RETURN p
    UNION
    MATCH p = (liked)-[a:ALSO_WATCHED]-(:UnbubbleItem {id: step[4]}) WHERE step[2] IS NULL
    RETURN p ORDER BY startNode(a) = liked DESC
  }[0] AS link
