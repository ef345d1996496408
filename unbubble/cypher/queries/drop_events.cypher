UNWIND $elements AS element
MATCH (:UnbubbleUser {copy: $copy})-[e]->() WHERE elementId(e) = element
DELETE e
RETURN count(*) AS events
