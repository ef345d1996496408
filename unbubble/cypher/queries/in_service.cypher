// The last column of every read. Each aggregates first, so this is evaluated after all else has been read.
EXISTS { (d:UnbubbleDataset {name: $dataset, copy: $copy}) WHERE coalesce(d.revision, 0) = $revision } AS in_service
