"""MovieLens, DBpedia and the sample: the only code that knows about films."""
