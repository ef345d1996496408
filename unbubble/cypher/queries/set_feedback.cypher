MERGE (f:UnbubbleFeedback {dataset: $dataset, user: $user, item: $item})
SET f.time = CASE WHEN f.kind = $kind THEN f.time ELSE $time END, f.kind = $kind
RETURN true
