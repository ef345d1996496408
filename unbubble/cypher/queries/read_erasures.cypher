MATCH (e:UnbubbleErasure {dataset: $dataset}) WHERE e.digest IS NOT NULL
WITH e ORDER BY e.digest
RETURN collect(e.digest) AS digest, collect(coalesce(e.key, '')) AS key
