// Whatever was written since this load looked would be undone by it, so then there is no switch.
WITH d WHERE d.copy IS NULL OR [d.revision, d.edition, d.logged] = $seen
SET d += $state, d.copy = $copy, d.building = null, d.loaded = datetime.realtime()
RETURN true
