MATCH (n:UnbubbleItem {copy: $copy}) WHERE n.edition > $edition
WITH collect([n.row, coalesce(n.status, ''), coalesce(n.attributes, '')]) AS items
RETURN items
