MATCH (d:UnbubbleDataset {name: $dataset}) WHERE d.format < $format SET d.format = $format
