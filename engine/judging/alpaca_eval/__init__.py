"""AlpacaEval's `evaluate` and `evaluate_from_model` commands, and the files that they write."""
