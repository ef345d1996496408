MATCH (e:UnbubbleErasure {dataset: $dataset, digest: $digest})
DELETE e
RETURN count(*)
