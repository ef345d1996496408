CALL () { UNWIND range(0, size($users) - 1) AS i MATCH (n:UnbubbleUser {copy: $copy, id: $users[i]}) SET n.seen = $counts[i] }
CALL () { UNWIND range(0, size($items) - 1) AS i MATCH (n:UnbubbleItem {copy: $copy, id: $items[i]}) SET n.seen = $digests[i] }
MATCH (c:UnbubbleCopy {copy: $copy})
SET c += $since
