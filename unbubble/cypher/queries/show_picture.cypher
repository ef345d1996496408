MATCH path = (:UnbubbleYou {picture: $picture})-[*1..3]->(pick:UnbubblePick)
RETURN pick.rank AS rank, pick.title AS title, pick.reason AS reason, path ORDER BY rank
