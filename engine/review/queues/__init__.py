"""Queues: the order in which pairs come up for review.

Other code asks `factory.make_queue` for a queue by name, and uses it through `base.Queue`.
docs/contributing/recipes.md shows how to add one.
"""
