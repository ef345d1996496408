// A list as nodes of its own, so that Browser can colour each by its part, and every arrow leads from the user.
// An entry is [rank, title, reason, liked id, liked title, event, link id, link name, first relation, last relation].
CREATE (you:UnbubbleYou {name: $you, picture: $picture})
WITH you
UNWIND $entries AS e
CREATE (pick:UnbubblePick {name: e[0] + '. ' + e[1], rank: e[0], title: e[1], reason: e[2], picture: $picture})
WITH *
CALL (you, e, pick) { WITH * WHERE e[8] IS NULL CREATE (you)-[:$(coalesce(e[5], 'RECOMMENDED'))]->(pick) }
CALL (you, e, pick) {
  WITH * WHERE e[8] IS NOT NULL
  MERGE (liked:UnbubbleLiked {id: e[3], name: e[4], picture: $picture})
  MERGE (you)-[:$(e[5])]->(liked)
  WITH *
  CALL (liked, e, pick) { WITH * WHERE e[6] IS NULL CREATE (liked)-[:$(e[8])]->(pick) }
  WITH * WHERE e[6] IS NOT NULL
  MERGE (link:UnbubbleLink {id: e[6] + ' from ' + e[3], name: e[7], picture: $picture})
  MERGE (liked)-[:$(e[8])]->(link)
  CREATE (link)-[:$(e[9])]->(pick)
}
WITH count(*) AS drawn
