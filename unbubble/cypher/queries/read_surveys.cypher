MATCH (s:UnbubbleSurvey {dataset: $dataset}) WHERE s.id IS NOT NULL
RETURN collect(properties(s))
