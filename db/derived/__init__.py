"""Tables that follow from the stored facts, and the store as it was at an earlier time."""
