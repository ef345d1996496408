MATCH (f:UnbubbleFeedback {dataset: $dataset, user: $user, item: $item})
DELETE f
RETURN count(*)
