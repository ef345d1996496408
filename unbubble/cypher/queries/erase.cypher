// All that is kept of a user outside the copies. Only a keyed digest of the id stays, so that no load brings them back.
MERGE (e:UnbubbleErasure {dataset: $dataset, digest: $digests[0]})
SET e.key = $keys[0]
WITH 1 AS once
CALL () { MATCH (left:UnbubbleUser {dataset: $dataset, id: $user}) SET left = {} }
CALL () { MATCH (joined:UnbubbleJoin {dataset: $dataset, visitor: $user}) DELETE joined }
CALL () { MATCH (drawn:UnbubbleYou|UnbubbleLiked|UnbubbleLink|UnbubblePick {dataset: $dataset, user: $user}) DETACH DELETE drawn }
MATCH (n:UnbubbleFeedback|UnbubbleSurvey|UnbubbleShown {dataset: $dataset, user: $user})
DELETE n
