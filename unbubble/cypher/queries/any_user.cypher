RETURN COLLECT { MATCH (n:UnbubbleUser {copy: $copy}) WHERE n.id IS NOT NULL RETURN n.id LIMIT 1 }[0] AS user
