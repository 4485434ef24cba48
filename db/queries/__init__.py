"""Reading the store, and the small writes that reviewers and runs make. One topic a module."""
