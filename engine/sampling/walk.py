"""A reviewer's walk: their own random order through a population, and how far they have come.

Within a stratum the order owes nothing to a verdict or a vote, which is what makes its start a
random sample. A pair that needs no vote is passed, and counts along with the next that does.
Among many graded answers, a lottery passes over some, and more of those that the judge passed.
"""

import heapq
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from itertools import chain
from typing import NamedTuple

from rejudge.db import ids
from rejudge.db.ids import content_id
from rejudge.db.queries import draws
from rejudge.db.queries.draws import CastVote, DrawnPair, Extent
from rejudge.db.records import DISPUTED, IN_VIEW, Draw, Lottery, Matchup, Ticket, timestamp
from rejudge.engine.sampling.populations import CERTAIN, WHOLE, Population, Stratum
from rejudge.engine.sampling.sample import SameTexts, read_sample

_KEY_RANGE = 2**64
_MAX_SHARE_IN_VIEW = 0.1
_EVEN_SHARE = 0.1
"""The share of a focused walk that is still spread over all models."""


class _Stretch(NamedTuple):
    """The next step in a stratum."""

    pair_id: int
    passed: tuple[int, ...]
    excluded: tuple[int, ...]
    """Pairs that would have been asked about first. Each is a step, to be open if it comes back."""
    tickets: tuple[Ticket, ...]
    needs_vote: bool = True
    """False if nothing was left to ask, so that the step only takes in the rest."""


class Walk:
    """Draws a population's pairs for one reviewer. Make another when the population changes.

    With several `criteria`, each step is drawn for all of them. The population is the first's.
    """

    def __init__(
        self,
        population: Population,
        reviewer: str,
        *,
        seed: int,
        criteria: Sequence[str],
        in_view: bool = False,
    ) -> None:
        self.population = population
        self._store = population.store
        self._reviewer = reviewer
        self._criteria = tuple(criteria)
        self._queue = IN_VIEW if in_view else population.queues[0]
        filters = population.filters
        self._id = ids.walk_id(
            reviewer, self._queue, criteria, population.names, filters.where, filters.turn
        )
        # The seed orders only what is left, so another seed cannot start a walk afresh.
        self._seed = content_id(seed, reviewer)
        self._key = cache(lambda stratum: _scrambler(self._seed, population.retired(stratum)))
        self._order = cache(self._shuffle)
        self._excluded = cache(population.excluded)
        self._same_texts = [SameTexts(self._store, criterion) for criterion in criteria]
        self.quotas = Quotas(population.extents, self._seed)

        # The rest is a cache of the store's draws, which `_refresh` keeps up to date.
        self._latest_draw = 0
        self._latest_retraction = 0
        self._reached: defaultdict[Stratum, set[int]] = defaultdict(set)
        self._steps: dict[int, DrawnPair] = {}
        """The steps of every walk of this kind through the population, by their numbers."""
        self._maybe_open: set[int] = set()
        self._declared = 0
        self._may_lack_votes = False
        self._unmeasured: list[int] | None = None

    def open_steps(self) -> list[DrawnPair]:
        """Return the steps of anyone's walk that wait for a vote, in the order of drawing."""
        self._refresh()
        self._maybe_open = draws.still_open(self._store, self._maybe_open, self._criteria)
        steps = [self._steps[number] for number in sorted(self._maybe_open)]
        return [step for step in steps if self._can_serve(step.pair_id, step.matchup)]

    def abandoned_steps(self, open_steps: list[DrawnPair]) -> list[DrawnPair]:
        """Return those open steps at which a colleague has stopped, after voting on others."""
        open_by_walk = Counter(step.draw.walk for step in open_steps)
        return [
            step
            for step in open_steps
            if step.reviewer != self._reviewer
            and step.draw.position
            and open_by_walk[step.draw.walk] == 1
        ]

    def unmeasured(self) -> Iterator[int]:
        """Yield the pairs in the sample that are no open step, and yet need this reviewer's vote.

        Their votes were taken back, or were cast with the verdict in view.
        """
        if self._unmeasured is None:
            open_pairs = {step.pair_id for step in self.open_steps()}
            entries = read_sample(self.population).entries if self._may_lack_votes else []
            self._unmeasured = [
                entry.pair_id
                for entry in entries
                if entry.pair_id and entry.latest is None and entry.pair_id not in open_pairs
                if self._can_serve(entry.pair_id, entry.matchup)
            ]
        return filter(self._needs_vote, self._unmeasured)

    def count_answered(self) -> int:
        """Count the pairs in the sample so far, leaving aside what waits for a gap."""
        self.open_steps()
        answered = self._steps.keys() - self._maybe_open
        return self._declared + sum(1 + len(self._steps[each].draw.passed) for each in answered)

    def has_reached(self, pair_id: int) -> bool:
        return any(pair_id in reached for reached in self._reached.values())

    def is_in_first_half(self, pair_id: int) -> bool:
        """Say whether a pair is in the half of the population that this walk goes through first."""
        stratum = self.population.stratum_of(draws.matchup_of(self._store, pair_id))
        return self._order(stratum).get(pair_id, self._key(stratum)(pair_id)) < _KEY_RANGE // 2

    def new_steps(self, *, record: bool) -> Iterator[int]:
        """Yield the next pairs that need a vote. With `record`, store each step first."""
        self._refresh()
        counts = {stratum: len(reached) for stratum, reached in self._reached.items()}
        stretches = cache(self._stretches)
        # The steps of one handout share their time.
        now = timestamp()
        heap = self.quotas.heap(counts, self._is_selected)
        while heap:
            progress, stratum = heapq.heappop(heap)
            stretch = next(stretches(stratum), None)
            if stretch is None:
                continue
            if record:
                self._record(stratum, stretch, now)
            if stretch.needs_vote:
                yield stretch.pair_id
            progress += len(stretch.tickets) / self.quotas[stratum]
            heapq.heappush(heap, (progress, stratum))

    def _is_selected(self, stratum: Stratum) -> bool:
        models = self.population.filters.models
        return not models or stratum == WHOLE or not set(models).isdisjoint(stratum)

    def _can_serve(self, pair_id: int, matchup: Matchup) -> bool:
        stratum = self.population.stratum_of(matchup)
        if not self._is_selected(stratum):
            return False
        return pair_id in self._order(stratum) and pair_id not in self._excluded(stratum)

    def _shuffle(self, stratum: Stratum) -> dict[int, int]:
        """Put a stratum in order, with one member of every unit before a second of any.

        Each item comes with the sort key of its unit.
        """
        key = self._key(stratum)
        units = {key(min(unit)): unit for unit in self.population.units(stratum)}
        by_turn: defaultdict[int, list[tuple[int, int]]] = defaultdict(list)
        for unit_key in sorted(units):
            unit = units[unit_key]
            for turn, member in enumerate(sorted(unit, key=key) if len(unit) > 1 else unit):
                by_turn[turn].append((unit_key, member))
        order = {}
        for unit_key, member in chain.from_iterable(by_turn.values()):
            items = self.population.asked_of(member)
            for item_id in sorted(items, key=key) if len(items) > 1 else items:
                order[item_id] = unit_key
        return order

    def _stretches(self, stratum: Stratum) -> Iterator[_Stretch]:
        """Yield the steps that are left in a stratum. The last takes in all that follows it."""
        pending = None
        passed: list[int] = []
        excluded: list[int] = []
        tickets: list[Ticket] = []
        for ticket in self._tickets_ahead(stratum):
            pair_id = ticket.item_id
            needs_vote = ticket.is_asked and self._needs_vote(pair_id)
            if pair_id in self._excluded(stratum) and (needs_vote or not ticket.is_asked):
                excluded += [pair_id] * needs_vote
                continue
            tickets.append(ticket)
            if needs_vote:
                if pending:
                    yield pending
                pending = _Stretch(pair_id, tuple(passed), tuple(excluded), tuple(tickets))
                passed, excluded, tickets = [], [], []
            elif ticket.is_asked:
                passed.append(pair_id)
        if pending:
            yield pending._replace(
                passed=(*pending.passed, *passed),
                excluded=(*pending.excluded, *excluded),
                tickets=(*pending.tickets, *tickets),
            )
        elif passed:
            *before, last = passed
            yield _Stretch(last, tuple(before), tuple(excluded), tuple(tickets), needs_vote=False)

    def _tickets_ahead(self, stratum: Stratum) -> Iterator[Ticket]:
        """Toss each item's coin, which owes nothing to its place in the order."""
        chances = self.population.chances(stratum)
        order_key = self._key(stratum)
        for item_id in self._pairs_ahead(stratum):
            group = self.population.group(item_id, stratum)
            coin = content_id("coin", order_key(item_id)) / 2**63
            yield Ticket(item_id, group, is_asked=coin < chances[group])

    def _pairs_ahead(self, stratum: Stratum) -> Iterator[int]:
        """Yield the pairs that no walk has reached, in this one's order.

        It ends half way if the reviewer has picked much from the other half with verdicts in view.
        Those pairs would all count as skipped, and the first half is a sample by itself.
        """
        order = self._order(stratum)
        reached = self._reached[stratum]
        ahead = (pair_id for pair_id in order if pair_id not in reached)
        for pair_id in ahead:
            if self._queue != IN_VIEW and order[pair_id] >= _KEY_RANGE // 2:
                rest = [pair_id, *ahead]
                if self._count_voted_in_view(rest) > _MAX_SHARE_IN_VIEW * len(rest):
                    rest = [later for later in rest if order[later] < _KEY_RANGE // 2]
                yield from rest
                return
            yield pair_id

    def _count_voted_in_view(self, pair_ids: list[int]) -> int:
        """Count the pairs that have no blind vote, and one in view from this reviewer."""
        votes = draws.votes_on(self._store, pair_ids, self._criteria[0])
        votes = [vote for vote in votes if not vote.is_undone]
        own = {vote.pair_id for vote in votes if vote.reviewer == self._reviewer}
        return len(own - {vote.pair_id for vote in votes if vote.blind != 0})

    def _needs_vote(self, pair_id: int) -> bool:
        """Say whether asking this reviewer about a pair would tell anything new."""

        def is_answer(vote: CastVote) -> bool:
            if vote.is_undone or vote.queue == DISPUTED:
                return False
            return vote.blind != 0 or self._queue == IN_VIEW

        item = None
        for criterion, same_texts in zip(self._criteria, self._same_texts, strict=True):
            votes = draws.votes_on(self._store, [pair_id], criterion)
            has_voted = any(
                vote.reviewer == self._reviewer and not vote.is_undone for vote in votes
            )
            if has_voted or any(map(is_answer, votes)):
                continue
            item = item or self.population.item(pair_id)
            assert item is not None
            if self.population.is_identical(pair_id, item):
                return False
            if not any(map(is_answer, same_texts.votes(pair_id, item))):
                return True
        return False

    def _record(self, stratum: Stratum, stretch: _Stretch, now: str) -> None:
        population = self.population
        size, digest = population.extents[stratum]
        draw = Draw(
            drawn_at=now,
            queue=self._queue,
            where=population.filters.where,
            turn=population.filters.turn,
            population=size,
            digest=digest,
            walk=self._id,
            position=draws.next_position(self._store, self._id),
        )
        chances = population.chances(stratum)

        def lottery(*tickets: Ticket) -> Lottery | None:
            return None if chances == CERTAIN else Lottery(chances, tickets)

        # These share the next step's position, since an export has no vote to carry them.
        for pair_id in stretch.excluded:
            ticket = Ticket(pair_id, population.group(pair_id, stratum), is_asked=True)
            self._add_draw(pair_id, draw._replace(lottery=lottery(ticket)))
        for pair_id in stretch.passed:
            population.save(pair_id)
        if not stretch.needs_vote:
            # A step that asks nothing must never wait for a vote, so it belongs to no walk.
            draw = draw._replace(walk=None, position=None)
        draw = draw._replace(passed=stretch.passed, lottery=lottery(*stretch.tickets))
        self._add_draw(stretch.pair_id, draw)

    def _add_draw(self, pair_id: int, draw: Draw) -> None:
        matchup = self.population.save(pair_id)
        for criterion in self._criteria:
            draws.add_draw(self._store, pair_id, criterion, matchup, self._reviewer, draw)

    def _refresh(self) -> None:
        """Take in the draws and the retractions that any process has added."""
        population = self.population
        new = draws.drawn_pairs(
            self._store,
            self._criteria[0],
            population.queues,
            population.matchups,
            after=self._latest_draw,
        )
        self._latest_draw = max((step.seq for step in new), default=self._latest_draw)
        for step in population.drawn_from_it(new):
            reached = self._reached[population.stratum_of(step.matchup)]
            reached.update(step.draw.passed, step.draw.unasked, [step.pair_id])
            if (step.draw.queue == IN_VIEW) != (self._queue == IN_VIEW):
                continue
            self._may_lack_votes |= step.draw.digest is not None and self._queue != IN_VIEW
            if step.draw.walk is None:
                self._declared += 1 + len(step.draw.passed)
                continue
            self._steps[step.seq] = step
            if step.is_open or len(self._criteria) > 1:
                self._maybe_open.add(step.seq)

        latest_retraction = draws.latest_retraction(self._store)
        if latest_retraction != self._latest_retraction:
            self._latest_retraction = latest_retraction
            self._maybe_open = set(self._steps)


def _scrambler(*seed: int) -> Callable[[int], int]:
    """Return a function that maps ids one to one onto sort keys below `_KEY_RANGE`.

    Ids are hashes, so any seeded one-to-one map of them is a random order, at far less cost than
    hashing again.
    """
    mask = content_id("mask", *seed)
    odd_multiplier = 2 * content_id("multiplier", *seed) + 1
    return lambda key: ((key ^ mask) * odd_multiplier) % _KEY_RANGE


def _models_in(stratum: Stratum) -> Sequence[str]:
    return stratum[:1] if stratum[1] == "" else stratum


class Quotas:
    """Shares steps out among the strata, so that each model gets about as many.

    Each stratum has a quota and a random head start, and the one furthest behind its quota goes
    next. So a model that is added later catches up, and a short walk is not biased toward large
    match-ups.
    """

    def __init__(self, extents: Mapping[Stratum, Extent], seed: int) -> None:
        self._sizes = {stratum: extent.size for stratum, extent in extents.items()}
        self._model_sizes: Counter[str] = Counter()
        for stratum, size in self._sizes.items():
            for model in _models_in(stratum):
                self._model_sizes[model] += size
        self._head_starts = {stratum: content_id(seed, *stratum) / 2**63 for stratum in extents}
        self._even = self._weighted(dict.fromkeys(self._model_sizes, 1.0))
        self._quotas = self._even

    def __getitem__(self, stratum: Stratum) -> float:
        return self._quotas[stratum]

    def focus(self, model_weights: Mapping[str, float] | None) -> None:
        """Share most steps out among these models by their weights, or with None evenly again."""
        self._quotas = self._even
        if model_weights:
            focused = self._weighted(model_weights)
            self._quotas = {
                stratum: _EVEN_SHARE * even + (1 - _EVEN_SHARE) * focused[stratum]
                for stratum, even in self._even.items()
            }

    def heap(
        self, counts: Mapping[Stratum, int], is_wanted: Callable[[Stratum], bool]
    ) -> list[tuple[float, Stratum]]:
        """Return a heap of the wanted strata, by how far along their quotas these counts are."""
        heap = [
            ((counts.get(stratum, 0) + head_start) / self._quotas[stratum], stratum)
            for stratum, head_start in self._head_starts.items()
            if is_wanted(stratum)
        ]
        heapq.heapify(heap)
        return heap

    def _weighted(self, model_weights: Mapping[str, float]) -> dict[Stratum, float]:
        """Give each stratum its share of one model's pairs plus its share of the other's."""
        shares = {
            stratum: sum(
                model_weights.get(name, 0) * size / self._model_sizes[name]
                for name in _models_in(stratum)
            )
            for stratum, size in self._sizes.items()
        }
        total = sum(shares.values()) or 1
        return {stratum: share / total for stratum, share in shares.items()}
