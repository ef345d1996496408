// With no $copy, whichever is under construction.
MATCH (d:UnbubbleDataset {name: $dataset})
SET d.touched = timestamp()
WITH d WHERE d.building = coalesce($copy, d.building)
SET d.building = null
