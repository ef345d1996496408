MATCH (n:UnbubbleYou|UnbubbleLiked|UnbubbleLink|UnbubblePick {picture: $picture})
SET n.dataset = $dataset, n.user = $user, n.drawn = timestamp()
RETURN count(*)
