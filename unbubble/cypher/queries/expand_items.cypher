// One level of the layout tree. `collect` skips nulls, so strength and viewers list the ALSO_WATCHED edges alone.
UNWIND $rows AS row
MATCH (:UnbubbleItem {copy: $copy, row: row})-[edge:TYPES]->(tail:UnbubbleItem|UnbubbleEntity)
WITH collect(row) AS head, collect(type(edge)) AS relation, collect(tail.row) AS tail,
  collect(edge.strength) AS strength, collect(edge.viewers) AS viewers
RETURN head, relation, tail, strength, viewers
