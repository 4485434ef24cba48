"""What is remembered: records, migrations and all SQL."""
