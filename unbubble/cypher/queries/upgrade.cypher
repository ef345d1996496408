// Format 2 only adds to format 1. Marking it keeps out a version that would ignore feedback and erasures.
MATCH (d:UnbubbleDataset {name: $dataset, format: 1}) SET d.format = $format
