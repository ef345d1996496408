SET d.building = null
RETURN true
