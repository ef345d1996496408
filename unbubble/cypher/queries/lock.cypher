// The start of every change to a copy in service. The SET takes the dataset's lock, so that changes take turns.
MATCH (d:UnbubbleDataset {name: $dataset})
SET d.touched = timestamp()
WITH d WHERE d.copy = $copy
