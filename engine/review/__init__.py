"""Reviewing: which pair comes next, what the reviewer may see of it, and what each key does."""
