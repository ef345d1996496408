CALL () { UNWIND $old AS digest MATCH (e:UnbubbleErasure {dataset: $dataset, digest: digest}) DELETE e }
UNWIND range(0, size($digests) - 1) AS i
MERGE (e:UnbubbleErasure {dataset: $dataset, digest: $digests[i]})
SET e.key = $keys[i]
