MERGE (s:UnbubbleSurvey {dataset: $dataset, id: $survey.id})
SET s = $survey, s.dataset = $dataset, s.time = datetime.realtime()
RETURN true
