// The start of every write. The SET takes the dataset's lock, so that no write can land after a takeover.
MATCH (d:UnbubbleDataset {name: $dataset})
SET d.touched = timestamp()
WITH d WHERE d.building = $copy
