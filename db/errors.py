"""Errors that a user can act on."""


class RejudgeError(Exception):
    """A problem whose message names the cause and the remedy. It is shown without a traceback."""


class StoreError(RejudgeError):
    """The store cannot be opened, read or written."""
