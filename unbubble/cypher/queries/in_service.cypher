// The last column of every read. Each aggregates first, so this is evaluated after all else has been read.
EXISTS { (:UnbubbleDataset {name: $dataset, copy: $copy}) } AS in_service
