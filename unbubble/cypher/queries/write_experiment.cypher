MERGE (e:UnbubbleExperiment {dataset: $dataset, name: $name})
SET e.about = $about
