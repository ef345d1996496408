// A user who is left has someone else's edge attached. The dataset's name lets an erasure still find them.
CALL () { MATCH (left:UnbubbleUser {copy: $copy}) WHERE left.id IS NOT NULL SET left.dataset = $dataset }
MATCH (c:UnbubbleCopy {copy: $copy}) DELETE c
