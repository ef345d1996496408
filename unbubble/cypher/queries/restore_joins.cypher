UNWIND range(0, size($visitor) - 1) AS i
MERGE (j:UnbubbleJoin {dataset: $dataset, visitor: $visitor[i]})
ON CREATE SET j.user = $user[i]
