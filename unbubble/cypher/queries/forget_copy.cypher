MATCH (c:UnbubbleCopy {copy: $copy}) DELETE c
