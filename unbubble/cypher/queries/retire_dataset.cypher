MATCH (d:UnbubbleDataset {name: $dataset}) SET d.copy = null, d.building = null
