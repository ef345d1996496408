UNWIND range(0, size($user) - 1) AS i
MERGE (f:UnbubbleFeedback {dataset: $dataset, user: $user[i], item: $item[i]})
WITH f, i WHERE f.time IS NULL OR f.time < $time[i]
SET f.time = $time[i], f.kind = $kind[i]
