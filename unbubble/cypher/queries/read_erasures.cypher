MATCH (e:UnbubbleErasure {dataset: $dataset}) WHERE e.digest IS NOT NULL
RETURN collect(e.digest)
