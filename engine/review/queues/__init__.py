"""Queues: the order in which pairs come up. Others use `factory.make_queue` and `base.Queue`."""
