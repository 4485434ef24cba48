"""The built-in judges. They are data, in the same format as a user's own."""
