// Counts what format 4 keeps count of.
MATCH (d:UnbubbleDataset {name: $dataset})
SET d.touched = timestamp()
WITH d WHERE d.format < $format
CALL (d) {
  MATCH (user:UnbubbleUser {copy: d.copy}) WHERE user.id IS NOT NULL
  RETURN count(user) AS users, sum(COUNT { (user)-[:WATCHED]->() }) AS events
}
SET d += $counters, d.format = $format, d.revision = coalesce(d.revision, 0), d.users = users, d.events = events,
  d.items = COUNT { (n:UnbubbleItem {copy: d.copy}) WHERE n.row IS NOT NULL },
  d.entities = COUNT { (n:UnbubbleEntity {copy: d.copy}) WHERE n.row IS NOT NULL },
  d.rated = EXISTS { (n:UnbubbleUser {copy: d.copy})-[e:WATCHED]->() WHERE n.id IS NOT NULL AND e.rating IS NOT NULL }
