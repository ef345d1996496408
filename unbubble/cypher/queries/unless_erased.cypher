// The start of a write for one user. All of a dataset's erasures have one key, so the first tells if it is ours.
WITH COLLECT { MATCH (e:UnbubbleErasure {dataset: $dataset}) WHERE e.digest IS NOT NULL RETURN e.key LIMIT 1 }[0] AS key
WHERE (key IS NULL OR key IN $keys) AND NOT EXISTS { (e:UnbubbleErasure {dataset: $dataset}) WHERE e.digest IN $digests }
