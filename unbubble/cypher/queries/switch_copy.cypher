// An append or an erasure since this load looked would be undone by it, so then there is no switch.
WITH d WHERE coalesce(d.revision, 0) = $revision AND d.copy = coalesce($amends, d.copy) OR d.copy IS NULL
SET d += $state, d.copy = $copy, d.building = null,
  d.loaded = CASE WHEN $amends IS NULL THEN datetime.realtime() ELSE d.loaded END
RETURN true
