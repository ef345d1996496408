// After a UNION, so that the rows before it have been sent.
MATCH (n:UnbubbleYou|UnbubbleLiked|UnbubbleLink|UnbubblePick {picture: $picture})
DETACH DELETE n
WITH count(*) AS dropped WHERE dropped < 0
RETURN null AS rank, null AS title, null AS reason, null AS path
