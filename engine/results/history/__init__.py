"""A model over time: its runs, or several checkpoints, on one yardstick."""
