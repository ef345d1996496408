// The last column of every read, and null once the copy has been replaced. Each read aggregates first, so this is
// evaluated after all else has been read.
COLLECT {
  MATCH (d:UnbubbleDataset {name: $dataset, copy: $copy})
  RETURN [coalesce(d.revision, 0), coalesce(d.edition, 0), coalesce(d.refreshed, 0), coalesce(d.logged, 0)]
}[0] AS version
