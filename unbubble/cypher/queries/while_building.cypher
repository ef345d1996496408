// The start of every write. The first SET takes the dataset's lock, so that no write can land after a takeover.
// Steps are numbered, so that one whose answer was lost can be sent again and still be written once.
MATCH (d:UnbubbleDataset {name: $dataset})
SET d.touched = timestamp()
WITH d WHERE d.building = $copy AND d.step = $step - 1
SET d.step = $step
WITH d
