"""Noticing a handout that was filled in twice, so that one person's votes never replace another's.

A handout names its reviewer in advance, so two people who fill it in vote under one name. A later
save of one ballot is no such thing, since it has the earlier votes too, undone if they changed.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import combinations
from pathlib import PurePath

from rejudge.db.connection.store import Store
from rejudge.db.errors import Option, RejudgeError
from rejudge.db.ingest import overlaps
from rejudge.db.locate import locate
from rejudge.db.records import DISPUTED, Vote, share_of
from rejudge.engine.support.text import pluralize

_Question = tuple[int, str, str]
"""An item, a reviewer and a criterion."""
_Cast = tuple[str | None, float]
"""A vote's time, which a spreadsheet does not give, and its value."""


@dataclass(slots=True)
class _Votes:
    """What one file, or the store, has on one question."""

    cast: set[_Cast] = field(default_factory=set)
    standing: set[_Cast] = field(default_factory=set)

    def goes_beyond(self, other: "_Votes") -> bool:
        """Say whether a vote stands here of which the other knows nothing."""
        return not all(any(_is_same(own, each) for each in other.cast) for own in self.standing)


class Refills:
    """The votes of an import that a queue asked for, by file."""

    def __init__(self) -> None:
        self._votes: defaultdict[_Question, dict[PurePath | None, _Votes]] = defaultdict(dict)
        """The file None is the store."""

    def add(self, vote: Vote, path: PurePath) -> None:
        """Note a vote, if it is from a handout."""
        is_declared = vote.draw is not None and vote.draw.drawn_at is None
        if vote.queue in (None, DISPUTED) or is_declared:
            return
        location = locate(vote.item)
        cast = (vote.voted_at, share_of(location.listed_first, vote.value))
        question = (location.item_id, vote.reviewer, vote.criterion)
        self._note(question, path, cast, stands=not vote.undone_at)

    def refuse(self, store: Store) -> None:
        """Ask who voted, if a file and the store or two files have rival votes under one name."""
        items = {item for item, _reviewer, _criterion in self._votes}
        for item, reviewer, criterion, voted_at, value, stands in overlaps.votes_on(store, items):
            if (item, reviewer, criterion) in self._votes:
                self._note((item, reviewer, criterion), None, (voted_at, value), stands=stands)

        rivals: Counter[tuple[str, PurePath | None, PurePath | None]] = Counter()
        for (_item, reviewer, _criterion), by_file in self._votes.items():
            for (path, first), (other_path, second) in combinations(by_file.items(), 2):
                if first.goes_beyond(second) and second.goes_beyond(first):
                    rivals[reviewer, path, other_path] += 1
        if not rivals:
            return
        [((reviewer, path, other_path), count)] = rivals.most_common(1)
        raise RejudgeError(
            f"{path} has other votes by {reviewer} than {other_path or 'the store'} has, on "
            f"{pluralize(count, 'row')} of one handout. Nothing was imported. Who voted? "
            f"Import {'one of the two by itself' if other_path else 'it'} with ",
            Option("reviewer", "NAME"),
            " if it was another person, or with ",
            Option("reviewer", reviewer),
            " if it is a correction.",
        )

    def _note(
        self, question: _Question, path: PurePath | None, cast: _Cast, *, stands: bool
    ) -> None:
        votes = self._votes[question].setdefault(path, _Votes())
        votes.cast.add(cast)
        if stands:
            votes.standing.add(cast)


def _is_same(first: _Cast, second: _Cast) -> bool:
    (time, value), (other_time, other_value) = first, second
    return value == other_value and (time == other_time or None in (time, other_time))
