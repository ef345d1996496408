MATCH (e:UnbubbleErasure {dataset: $dataset}) WHERE e.digest IN $digests
DELETE e
RETURN count(*)
