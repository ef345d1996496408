// Those among $digests. All of a dataset's erasures have one key, so the first tells if it is ours.
RETURN COLLECT { MATCH (e:UnbubbleErasure {dataset: $dataset}) WHERE e.digest IS NOT NULL RETURN e.key LIMIT 1 }[0] AS key,
  COLLECT { UNWIND $digests AS digest MATCH (e:UnbubbleErasure {dataset: $dataset, digest: digest}) RETURN digest } AS found
