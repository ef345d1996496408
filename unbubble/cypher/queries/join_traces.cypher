// All that is kept of a visitor outside the copies. Of two pieces of feedback on one item, the later stands.
MERGE (joined:UnbubbleJoin {dataset: $dataset, visitor: $visitor})
SET joined.user = $user
WITH 1 AS once
CALL () { MATCH (earlier:UnbubbleJoin {dataset: $dataset, user: $visitor}) SET earlier.user = $user }
CALL () { MATCH (survey:UnbubbleSurvey {dataset: $dataset, user: $visitor}) SET survey.user = $user }
CALL () { MATCH (shown:UnbubbleShown {dataset: $dataset, user: $visitor}) SET shown.user = $user }
CALL () { MATCH (drawn:UnbubbleYou|UnbubbleLiked|UnbubbleLink|UnbubblePick {dataset: $dataset, user: $visitor}) DETACH DELETE drawn }
MATCH (said:UnbubbleFeedback {dataset: $dataset, user: $visitor})
MERGE (own:UnbubbleFeedback {dataset: $dataset, user: $user, item: said.item})
WITH said, own, own.time IS NULL OR own.time < said.time AS is_later
SET own += CASE WHEN is_later THEN said {.time, .kind} ELSE {} END
DELETE said
RETURN count(*) AS feedback
