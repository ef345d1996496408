// The batches from $logged on. The stored trends come too if those batches are no longer all there.
MATCH (c:UnbubbleCopy {copy: $copy})
WITH c, $logged IS NULL OR $logged < coalesce(c.batches_from, 0) AS afresh
WITH CASE WHEN afresh THEN c.trends END AS trends, CASE WHEN afresh THEN c.trends_logged ELSE $logged END AS since
OPTIONAL MATCH (b:UnbubbleBatch {copy: $copy}) WHERE b.logged >= since
WITH trends, since, max(b.logged) AS last, collect(b.item) AS item, collect(b.time) AS time, collect(b.previous) AS previous
RETURN trends, since, last, item, time, previous
