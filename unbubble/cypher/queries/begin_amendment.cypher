// The first SET takes the dataset's lock, so that of two amendments at once the second finds a later revision.
MATCH (d:UnbubbleDataset {name: $dataset}), (c:UnbubbleCopy {copy: $copy})
SET d.touched = timestamp()
WITH d, c WHERE d.copy = $copy AND coalesce(d.revision, 0) = $revision
SET d += $state, c.types = $types
RETURN true
