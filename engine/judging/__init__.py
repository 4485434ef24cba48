"""Calling models: to write answers, and to judge them."""
