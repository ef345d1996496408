// Serving does without the text and the vector, which can be most of the catalogue's bytes.
MATCH (n:UnbubbleItem {copy: $copy}) WHERE n.row IS NOT NULL
WITH n ORDER BY n.row
WITH collect(n.id) AS id, collect(n.name) AS name, collect(n.views) AS views,
  collect(CASE WHEN $text THEN coalesce(n.text, '') END) AS text, collect(n.appended IS NOT NULL) AS appended,
  collect(CASE WHEN $text THEN coalesce(n.restated, '') END) AS restated, collect(coalesce(n.status, '')) AS status,
  collect(coalesce(n.parent, '')) AS parent, collect(coalesce(n.attributes, '')) AS attributes,
  collect(CASE WHEN $text THEN coalesce(n.vector, '') END) AS vector
RETURN id, name, views, text, appended, restated, status, parent, attributes, vector
