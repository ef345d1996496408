// One whose first load was cut short has no copy in service, and comes last.
MATCH (d:UnbubbleDataset)
WITH d ORDER BY d.copy IS NULL, d.loaded DESC
RETURN d.name AS name, CASE WHEN d.copy IS NOT NULL THEN d.loaded.epochSeconds END AS loaded,
  COUNT { (n:UnbubbleUser {copy: d.copy}) WHERE n.id IS NOT NULL } AS users,
  COUNT { (n:UnbubbleItem {copy: d.copy}) WHERE n.row IS NOT NULL } AS items,
  COUNT { (n:UnbubbleFeedback {dataset: d.name}) WHERE n.user IS NOT NULL } AS feedback,
  COUNT { (n:UnbubbleSurvey {dataset: d.name}) WHERE n.id IS NOT NULL } AS surveys,
  COUNT { (n:UnbubbleErasure {dataset: d.name}) WHERE n.digest IS NOT NULL } AS erasures
