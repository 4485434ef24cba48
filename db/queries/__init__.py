"""Reading the store, and the small writes that reviewers and model runs make. One topic a module."""
