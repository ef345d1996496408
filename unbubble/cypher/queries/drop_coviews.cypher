UNWIND $rows AS row
MATCH (:UnbubbleItem {copy: $copy, row: row})-[edge:ALSO_WATCHED]->(:UnbubbleItem)
DELETE edge
