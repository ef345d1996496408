// All that is kept of a user outside the copy. Only a digest of the id stays, so that no load brings them back.
MERGE (:UnbubbleErasure {dataset: $dataset, digest: $digest})
WITH 1 AS once
MATCH (n:UnbubbleFeedback|UnbubbleSurvey {dataset: $dataset, user: $user})
DELETE n
