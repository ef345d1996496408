// Everyone's, or one user's. STARTS WITH lets the index serve both.
MATCH (n:UnbubbleShown {dataset: $dataset}) WHERE n.user STARTS WITH coalesce($user, '') AND n.user = coalesce($user, n.user)
RETURN n.list_id AS list_id, n.experiment AS experiment, n.arm AS arm, n.user AS user, n.time AS time, n.items AS items
