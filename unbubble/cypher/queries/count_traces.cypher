RETURN COUNT { (:UnbubbleFeedback {dataset: $dataset, user: $user}) } AS feedback,
  COUNT { (:UnbubbleSurvey {dataset: $dataset, user: $user}) } AS surveys,
  COUNT { (:UnbubbleShown {dataset: $dataset, user: $user}) } AS shown
