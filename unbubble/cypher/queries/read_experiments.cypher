MATCH (e:UnbubbleExperiment {dataset: $dataset}) WHERE e.name IS NOT NULL
RETURN collect(e.about)
