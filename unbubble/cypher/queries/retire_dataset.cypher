CALL () { MATCH (drawn:UnbubbleYou|UnbubbleLiked|UnbubbleLink|UnbubblePick {dataset: $dataset}) DETACH DELETE drawn }
MATCH (d:UnbubbleDataset {name: $dataset}) SET d.copy = null, d.building = null
