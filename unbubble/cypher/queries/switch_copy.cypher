SET d.copy = $copy, d.schema = $schema, d.latest = $latest, d.format = $format,
  d.loaded = datetime.realtime(), d.building = null
RETURN true
