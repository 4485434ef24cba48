"""The votes that an aligned judge was written from, which cannot show how good it is."""

from collections.abc import Iterable

from rejudge.db.connection.store import Store
from rejudge.db.queries import lineage
from rejudge.engine.selection.names import panel_members
from rejudge.engine.support.text import pluralize


def learnt_prompts(store: Store, judges: Iterable[str | None]) -> list[int]:
    """Return the ids of the prompts that any of these judges or panels has learnt from."""
    members = [member for judge in judges if judge for member in panel_members(store, judge)]
    return lineage.learnt_prompts(store, members)


def learnt_votes_note(votes: int, noun: str = "vote") -> str:
    """Say that so many votes were left out, and why."""
    return f"Left out: {pluralize(votes, noun)} on prompts that the aligned judge learnt from."
