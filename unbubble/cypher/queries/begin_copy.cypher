// A dataset has one copy under construction, so this takes over from any load that is running or was killed.
MERGE (d:UnbubbleDataset {name: $dataset})
SET d.building = $copy
CREATE (:UnbubbleCopy {dataset: $dataset, copy: $copy, types: $types})
