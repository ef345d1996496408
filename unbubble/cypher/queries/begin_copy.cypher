// A dataset has one copy under construction, so this takes over from any load that is running or was killed.
MERGE (d:UnbubbleDataset {name: $dataset})
SET d.building = $copy, d.step = 0
MERGE (c:UnbubbleCopy {copy: $copy})
SET c.dataset = $dataset, c.types = $types
