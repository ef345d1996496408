// They hold the events before $logged. Batches are kept one refresh longer, for a process that is still reading them.
MATCH (c:UnbubbleCopy {copy: $copy}) WHERE coalesce(c.trends_logged, 0) <= $logged
CALL (c) { MATCH (old:UnbubbleBatch {copy: $copy}) WHERE old.logged < c.trends_logged DELETE old }
SET c.batches_from = coalesce(c.trends_logged, 0), c.trends = $trends, c.trends_logged = $logged
RETURN true
