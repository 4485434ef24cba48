"""Adding rows in bulk: imports, runs of a model, and merges of other stores."""
