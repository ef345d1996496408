// Only our own: an edge that someone else attached to these nodes is left alone.
UNWIND $nodes AS id
MATCH (n {copy: $copy})-[edge:TYPES]->(:UnbubbleItem|UnbubbleEntity) WHERE elementId(n) = id
WITH edge LIMIT $batch
DELETE edge
RETURN count(*)
