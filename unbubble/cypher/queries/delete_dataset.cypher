// The dataset's own node goes last, so that a drop that is cut short can be run again.
CALL () {
  MATCH (n:UnbubbleFeedback|UnbubbleSurvey|UnbubbleErasure|UnbubbleJoin|UnbubbleShown|UnbubbleExperiment {dataset: $dataset}) RETURN n
  UNION ALL
  MATCH (n:UnbubbleDataset {name: $dataset}) RETURN n
}
WITH n LIMIT $batch
DELETE n
RETURN count(*)
