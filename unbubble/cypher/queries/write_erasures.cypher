CALL () { UNWIND $old AS digest MATCH (e:UnbubbleErasure {dataset: $dataset, digest: digest}) DELETE e }
UNWIND $new AS digest
MERGE (e:UnbubbleErasure {dataset: $dataset, digest: digest})
SET e.key = $key
