// This one, which is about to be drawn again, and all but the latest few.
WITH COLLECT { MATCH (you:UnbubbleYou {dataset: $dataset}) RETURN you.picture ORDER BY you.drawn DESC SKIP $kept } AS old
MATCH (n:UnbubbleYou|UnbubbleLiked|UnbubbleLink|UnbubblePick) WHERE n.picture IN old + $picture
DETACH DELETE n
