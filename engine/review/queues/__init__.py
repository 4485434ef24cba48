"""Queues: the order in which pairs come up for review.

Other code asks `factory.make_queue` for a queue by name, and uses it through `base.Queue`.

To add a queue:

1. Subclass `base.Queue` in a module of its own. Set `name`, and write `_candidates`, which yields
   the pairs that still need a vote, in order. `disputed.py` is the shortest example. If the order
   can be worked out in advance, write a function that returns it instead, and pass the list to
   `ranked.RankedQueue`, as the queue in `disagreements.py` does.
2. Add an entry to `QUEUE_KINDS` in `factory.py`. The `--queue` flag, its completion and the app's
   filter dialog all offer the names in that table.
3. If its pairs are not chosen at random, add its name to those that `engine/formats` refuses to
   import as a random sample.
4. Run `make docs` and `make promises`, and describe the queue in `docs/reviewing.md`.

Each vote is stored with its queue's name, so a released name can never change.
"""
