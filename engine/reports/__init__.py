"""Results as tables, and tables as text."""
