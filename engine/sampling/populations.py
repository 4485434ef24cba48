"""Populations: the pairs that a sample is of, and whether a draw was from just those.

A population is divided into strata, which are drawn from at rates of their own. Each draw records
a digest of its stratum's pairs. So when a pair is added, replaced or taken back, that stratum's
draws stop counting, and those of the others go on. Excluding a prompt changes no population.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence, Set
from functools import cache, cached_property

from rejudge.db import ids
from rejudge.db.connection.store import Store
from rejudge.db.queries import criteria, draws
from rejudge.db.queries.draws import DrawnPair, Extent
from rejudge.db.queries.reader import RecordReader
from rejudge.db.records import AUDIT, IN_VIEW, Draw, Filters, Item, Matchup, Pair, values_by_column

Stratum = Matchup

WHOLE: Stratum = ("", "")
"""The one stratum of a population that is not divided by match-up."""

CERTAIN = (1.0, 1.0)
"""The chances where every item is asked about."""

Units = list[list[int]]
"""Pairs, in groups that are each one piece of evidence, such as the turns of a conversation."""


class Population(ABC):
    """Some pairs under a filter, as they are now. Make another when the verdicts or answers change.

    Attributes:
        names: The judges or models that it is about, which tell its walks from others.
    """

    queues: tuple[str, ...]
    """The kinds of walk that are samples of it. Its own is the first."""
    matchups: Sequence[Matchup] | None = None
    """The models of its items, if it has only some."""

    def __init__(self, store: Store, filters: Filters, names: Sequence[object]) -> None:
        self.store = store
        self.filters = filters
        self.scale = criteria.scale_of(store, filters.criterion)
        self.names = tuple(names)
        self.reader = RecordReader(store)
        self._extents = cache(self._read_extents)

    @cached_property
    def extents(self) -> Mapping[Stratum, Extent]:
        """The strata that fit the filters' columns and turn."""
        return self._extents(self._frame(self.filters))

    def stratum_of(self, matchup: Matchup) -> Stratum:
        return matchup

    @abstractmethod
    def units(self, stratum: Stratum) -> Units:
        """Return the pairs of a stratum that can be served, or could if they were not excluded."""

    @abstractmethod
    def excluded(self, stratum: Stratum) -> Set[int]:
        """Return those of them whose prompts are excluded."""

    @abstractmethod
    def retired(self, stratum: Stratum) -> int:
        """Return a digest of what a stratum has had and no longer has.

        It goes into the order. So pairs that are only added fall into the old order, and the votes
        so far come up again at once. Any replacement makes a new order: people replace what lost.
        """

    def asked_of(self, member: int) -> Sequence[int]:
        """Return the items that a reviewer is shown for a member of a unit, one after the other."""
        return (member,)

    def chances(self, stratum: Stratum) -> tuple[float, float]:
        """Return the chance that an item is asked about when a walk comes to it, by its `group`."""
        return CERTAIN

    def group(self, item_id: int, stratum: Stratum) -> int:
        return 0

    def item(self, item_id: int) -> Item | None:
        """Return an item, or None if only a draw from another store has named it."""
        return self.reader.item(item_id)

    def is_identical(self, item_id: int, item: Item) -> bool:
        """Say whether an item is a tie that needs no vote."""
        return isinstance(item, Pair) and item.is_identical

    def save(self, pair_id: int) -> Matchup:
        """Make sure that a pair is stored, so that a draw can name it, and return its models."""
        return draws.matchup_of(self.store, pair_id)

    def meant_for_it(self, drawn: list[DrawnPair]) -> list[DrawnPair]:
        """Return the draws that were a sample of it once, though they may no longer be."""
        return drawn

    def drawn_from_it(self, drawn: Sequence[DrawnPair]) -> list[DrawnPair]:
        """Return the draws that could have been any pair of their stratum that fits the filters."""
        # An imported sample cannot be checked by its digest. It is stale if a pair of it was
        # replaced, or if the same import has a later sample of that stratum.
        latest_digests = {_origin(step): step.draw.digest for step in drawn}
        stale = {
            (_origin(step), step.draw.digest)
            for step in drawn
            if step.is_imported and self._was_replaced(step.pair_id)
        }
        covers = cache(self._covers)

        def counts(step: DrawnPair) -> bool:
            origin = _origin(step)
            digest = step.draw.digest
            if self._was_replaced(step.pair_id) or (origin, digest) in stale:
                return False
            is_exported = step.is_imported and digest == latest_digests[origin]
            return covers(step.matchup, step.draw, step.stored_at, is_exported)

        return list(filter(counts, drawn))

    def _covers(self, matchup: Matchup, draw: Draw, stored_at: str, is_exported: bool) -> bool:
        if is_narrower(draw, self.filters):
            return False
        stratum = self.stratum_of(matchup)
        frame = self._frame(draw)
        extent = self._extents(frame).get(stratum)
        if extent is None or extent.size > (draw.population or extent.size):
            return False
        if draw.digest == extent.digest:
            return True
        if stratum == WHOLE:
            return draw.digest is None and draw.population == extent.size
        # An export of votes brings only a part of the pairs that they were drawn from.
        is_part = is_exported and extent.size != draw.population
        if draw.digest is not None and not is_part:
            return False
        # Such a sample, like a declared one, is of the pairs that the store had when it came, or
        # else of all that came later.
        return self._came_together(stratum, frame, draw.drawn_at or "", stored_at)

    def _frame(self, source: Filters | Draw) -> Filters:
        """Return the filters for all the pairs that a draw is from."""
        return Filters(
            where=source.where,
            turn=source.turn,
            with_excluded=True,
            criterion=self.filters.criterion,
        )

    @abstractmethod
    def _read_extents(self, frame: Filters) -> Mapping[Stratum, Extent]: ...

    def _came_together(self, stratum: Stratum, frame: Filters, after: str, by: str) -> bool:
        """Say whether a match-up's pairs all came `after` one time, or all `by` another."""
        return False

    def _was_replaced(self, pair_id: int) -> bool:
        """Say whether other answers are known to have taken the place of a pair's."""
        return False


def _origin(step: DrawnPair) -> object:
    return step.matchup, step.stored_at, step.draw.where, step.draw.turn


def is_narrower(draw: Draw, filters: Filters) -> bool:
    """Return whether a draw was confined to only some of the filters' turns or values."""
    if draw.turn is not None and draw.turn != filters.turn:
        return True
    wanted = values_by_column(filters.where)
    return any(
        name not in wanted or not set(wanted[name]).issubset(drawn)
        for name, drawn in values_by_column(draw.where).items()
    )


class JudgedPairs(Population):
    """The pairs that one judge has judged, which the audit samples. Each match-up is a stratum."""

    queues = (AUDIT, IN_VIEW)

    def __init__(
        self, store: Store, judge: str, filters: Filters, *, need_texts: bool = False
    ) -> None:
        super().__init__(store, filters, [judge, *filters.models])
        self._judge = judge
        self._need_texts = need_texts
        self._stored = cache(lambda matchup: draws.stored_pairs(store, judge, filters, matchup))
        self._arrivals = cache(lambda *key: draws.judged_between(store, judge, *key))

    def units(self, stratum: Stratum) -> Units:
        judged = [pair for pair in self._stored(stratum) if pair.is_judged]
        with_texts = [pair for pair in judged if pair.has_texts]
        drawable = with_texts if with_texts or self._need_texts else judged
        return [[pair.pair_id] for pair in drawable if pair.fits]

    def excluded(self, stratum: Stratum) -> Set[int]:
        return {pair.pair_id for pair in self._stored(stratum) if pair.is_excluded}

    def retired(self, stratum: Stratum) -> int:
        stored = self._stored(stratum)
        return ids.digest(pair.pair_id for pair in stored if pair.was_judged and not pair.is_judged)

    def _read_extents(self, frame: Filters) -> Mapping[Stratum, Extent]:
        return draws.judged_extents(self.store, self._judge, frame)

    def _came_together(self, stratum: Stratum, frame: Filters, after: str, by: str) -> bool:
        if self._latest_verdicts[stratum] <= by:
            return True
        first, last = self._arrivals(frame, stratum)
        return bool(first > after or last <= by)

    def _was_replaced(self, pair_id: int) -> bool:
        return pair_id in self._replaced

    @cached_property
    def _latest_verdicts(self) -> dict[Matchup, str]:
        return draws.latest_verdicts(self.store, self._judge, self.filters.criterion)

    @cached_property
    def _replaced(self) -> set[int]:
        return draws.replaced_pairs(self.store, self._judge, self.filters.criterion)
