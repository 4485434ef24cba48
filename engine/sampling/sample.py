"""Which steps of the walks count, and what was voted on them.

Only the unbroken start of a walk is a random sample. People vote on the easy pairs first, or on
those that they like the look of, so the votes after a gap wait until it is filled.
"""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

from rejudge.db import ids
from rejudge.db.connection.store import Store
from rejudge.db.queries import draws
from rejudge.db.queries.draws import CastVote, DrawnPair
from rejudge.db.queries.reader import RecordReader
from rejudge.db.records import (
    AGAINST,
    AUDIT,
    COMPARE,
    DISPUTED,
    IN_VIEW,
    Draw,
    Filters,
    Item,
    Matchup,
    answers_in,
)
from rejudge.engine.sampling.populations import Population, is_narrower
from rejudge.engine.support.text import pluralize

TIE = 0.5
_NEVER = "~"
"""Sorts after every time."""
_RANDOM_QUEUES = (AUDIT, COMPARE, AGAINST)


class Entry(NamedTuple):
    """A pair in a sample. Its values are the share won by its stored side a.

    A value is None if the pair was skipped, or has only votes that do not count. It could then be
    anything, so it counts against whichever claim is being tested.
    """

    pair_id: int | None
    """None for a step that the store lacks, since an export had no vote to carry it."""
    matchup: Matchup
    first: float | None = None
    """As first voted."""
    latest: float | None = None
    """As things stand, with changed votes and any adjudication."""
    votes: Sequence[CastVote] = ()
    """The votes behind `first`. They may be on a pair with the same texts, turned to this one."""
    changed: int = 0
    """How many of those were changed or undone later."""
    is_identical: bool = False
    draw: Draw = Draw()
    """The step that reached it."""

    @property
    def earliest(self) -> float | None:
        """As `first`, but before any second opinion, which would give a test a second try."""
        is_drawn = self.votes and self.votes[0].queue in _RANDOM_QUEUES
        return self.votes[0].value if is_drawn else self.first


@dataclass(frozen=True, slots=True)
class Sample:
    """A random sample of a population. It may reach outside the filters, if a walk did."""

    entries: list[Entry]
    """In the order of drawing. No pair comes twice."""
    waiting: int
    """The number of pairs whose votes wait for a gap before them to be filled."""
    in_view: int
    """The number of drawn pairs that are left out because their verdicts were shown with them."""
    outdated: int
    """The number of voted pairs that were drawn from other pairs than the population has."""
    set_aside: set[int]
    """The pairs that wait or are outdated. They decide nothing, but can speak against a judge."""
    is_declared: bool
    """Whether all of it was declared on import, so that its rates of drawing are not known."""


class SameTexts:
    """Finds the voted pairs that have a pair's very texts, under any names and case ids."""

    def __init__(self, store: Store, criterion: str) -> None:
        self._store = store
        self._criterion = criterion
        self._reader = RecordReader(store)
        self._latest_vote = 0
        self._voted: defaultdict[int | None, dict[int, None]] = defaultdict(dict)
        """The voted pairs, by the id of their prompt's last text."""

    def votes(self, pair_id: int, item: Item) -> list[CastVote]:
        """Return the votes on other items with these texts, with their sides turned to this one."""
        if not (item.prompt.turns and all(answer.replies for answer in answers_in(item))):
            return []
        for seq, voted_id, text_id in draws.voted_since(
            self._store, self._criterion, self._latest_vote
        ):
            self._voted[text_id][voted_id] = None
            self._latest_vote = seq

        contents = [answer.content() for answer in answers_in(item)]
        is_swapped = {}
        for other_id in self._voted[ids.text_id(item.prompt.turns[-1])].keys() - {pair_id}:
            other = self._reader.known_item(other_id)
            other_contents = [answer.content() for answer in answers_in(other)]
            if contents in (other_contents, other_contents[::-1]):
                is_swapped[other_id] = contents != other_contents
        if not is_swapped:
            return []
        return [
            vote._replace(value=1 - vote.value) if is_swapped[vote.pair_id] else vote
            for vote in draws.votes_on(self._store, is_swapped, self._criterion)
        ]


def read_sample(*populations: Population) -> Sample:
    """Read the sample of a population. With several, that of the pairs that they all have."""
    population = populations[0]
    store, filters = population.store, population.filters
    stored = draws.drawn_pairs(store, filters.criterion, population.queues, population.matchups)
    stored = population.meant_for_it(stored)
    valid_numbers = {step.seq for each in populations for step in each.drawn_from_it(stored)}
    steps = [step for step in stored if step.seq in valid_numbers]
    in_view = 0
    if not filters.all_votes:
        in_view = sum(step.draw.queue == IN_VIEW and not step.is_open for step in steps)
        steps = [step for step in steps if step.draw.queue != IN_VIEW]

    # A prompt that was excluded before its turn came was never asked about. One that was excluded
    # in place of a vote is as good as skipped.
    excluded_at = draws.exclusion_times(store)
    steps = [
        step
        for step in steps
        if not (step.is_open and excluded_at.get(step.pair_id, _NEVER) < (step.draw.drawn_at or ""))
    ]
    skipped = draws.skipped_pairs(store, filters.criterion) | excluded_at.keys()
    counted, waiting = _unbroken_starts(steps, skipped)

    entries = list(_entries(population, counted))
    sampled = {step.pair_id for step in stored if step.seq in valid_numbers}
    sampled.update(entry.pair_id for entry in entries if entry.pair_id)
    outdated = {step.pair_id for step in stored if not step.is_open} - sampled
    is_declared = all(step.draw.walk is None for step in counted)
    set_aside = {
        step.pair_id
        for step in stored
        if step.pair_id in waiting
        or (step.pair_id in outdated and not is_narrower(step.draw, filters))
    }
    return Sample(entries, len(waiting), in_view, len(outdated), set_aside, is_declared)


def set_aside_values(population: Population, sample: Sample) -> dict[int, float]:
    """Return the share won by the stored side a of each pair that is set aside."""
    values: defaultdict[int, dict[str, float]] = defaultdict(dict)
    filters = population.filters
    for vote in draws.votes_on(population.store, sample.set_aside, filters.criterion):
        if _is_usable(vote, filters) and not vote.is_undone:
            values[vote.pair_id][vote.reviewer] = vote.value
    return {pair_id: fmean(by_reviewer.values()) for pair_id, by_reviewer in values.items()}


def unused_draw_notes(
    sample: Sample, skipped: int, command: str, noun: str = "pair"
) -> Iterator[str]:
    """Say what a sample leaves out. `command` is the one that carries it on."""
    if skipped:
        yield (
            f"{pluralize(skipped, f'drawn {noun}')} with no blind vote could have gone either way, "
            f"which widens the intervals. `{command}` brings back those that were skipped."
        )
    if sample.waiting:
        yield (
            f"Not counted yet: {pluralize(sample.waiting, noun)} drawn after one that has no "
            f"vote. Fill in the blanks, in the handout or with `{command}`."
        )
    if sample.in_view:
        yield (
            f"Not counted: {pluralize(sample.in_view, f'drawn {noun}')} that had the verdict in "
            "view. --votes all counts them."
        )
    if sample.outdated:
        yield (
            f"Not counted: {pluralize(sample.outdated, noun)} drawn from one category or turn, "
            "or before answers were added or replaced. Votes on those that are unchanged count "
            f"again as `{command}` reaches them."
        )


def _unbroken_starts(steps: list[DrawnPair], skipped: set[int]) -> tuple[list[DrawnPair], set[int]]:
    """Return the steps before each walk's first gap, and the answered pairs that come after it.

    A gap that its reviewer has evidently come to is itself a skip. Otherwise twenty reviewers could
    each stop at their first loss, and have only wins.
    """
    gaps = {step.seq for step in steps if step.is_open and step.pair_id not in skipped}
    answered_handouts = {
        (step.draw.walk, step.draw.drawn_at) for step in steps if step.seq not in gaps
    }
    first_gaps: dict[int | None, DrawnPair] = {}
    seen_gaps = set()
    waiting = {}
    for step in steps:
        walk = step.draw.walk
        if walk in first_gaps and step.seq not in gaps:
            seen_gaps.add(first_gaps[walk].seq)
            waiting[step.seq] = step.pair_id
        elif walk not in first_gaps and step.seq in gaps:
            first_gaps[walk] = step
            if (walk, step.draw.drawn_at) in answered_handouts:
                seen_gaps.add(step.seq)

    left_out = (gaps - seen_gaps) | waiting.keys()
    return [step for step in steps if step.seq not in left_out], set(waiting.values())


def _entries(population: Population, steps: list[DrawnPair]) -> Iterator[Entry]:
    """Yield an entry for each pair that these steps reached, the first time that one did."""
    store, filters = population.store, population.filters
    pair_ids = {pair_id for step in steps for pair_id in (*step.draw.passed, step.pair_id)}
    votes_by_pair = defaultdict(list)
    for vote in draws.votes_on(store, pair_ids, filters.criterion):
        votes_by_pair[vote.pair_id].append(vote)
    if filters.reviewers:
        steps = [step for step in steps if _is_theirs(step, votes_by_pair, filters.reviewers)]

    reached: dict[int, DrawnPair] = {}
    order: list[tuple[int | None, DrawnPair]] = []
    for step in steps:
        order += [(None, step)] * step.missing_before
        for pair_id in (*step.draw.passed, step.pair_id):
            if reached.setdefault(pair_id, step) is step:
                order.append((pair_id, step))

    same_texts = SameTexts(store, filters.criterion)
    for reached_id, step in order:
        votes = votes_by_pair[reached_id] if reached_id else []
        if reached_id == step.pair_id and not step.is_open and _is_one_plain_vote(votes, filters):
            value = votes[0].value
            yield Entry(reached_id, step.matchup, value, value, votes, draw=step.draw)
            continue
        entry = Entry(reached_id, step.matchup, draw=step.draw)
        if reached_id is not None:
            if step.is_open and reached_id == step.pair_id:
                votes = [vote for vote in votes if vote.is_undone]
            is_passed = reached_id != step.pair_id or not votes
            item = population.item(reached_id) if is_passed else None
            if item and population.is_identical(reached_id, item):
                yield entry._replace(first=TIE, latest=TIE, is_identical=True)
                continue
            if item and not any(_is_usable(vote, filters) for vote in votes):
                votes = same_texts.votes(reached_id, item)
            entry = _with_votes(entry, votes, step.draw.drawn_at or "", filters)
        # A declared sample is just its votes, so it has no skips.
        if entry.first is not None or step.draw.walk or step.draw.digest is not None:
            yield entry


def _is_theirs(
    step: DrawnPair, votes_by_pair: Mapping[int, list[CastVote]], reviewers: Container[str]
) -> bool:
    """Say whether chance gave a step to one of these reviewers, and they did not just pick it."""
    if step.draw.walk is None:
        return step.draw.digest is None or step.reviewer in reviewers
    voters = [vote.reviewer for vote in votes_by_pair[step.pair_id] if vote.queue in _RANDOM_QUEUES]
    return any(reviewer in reviewers for reviewer in voters or [step.reviewer])


def _is_usable(vote: CastVote, filters: Filters) -> bool:
    """Say whether a vote can measure anything. One that may have been swayed cannot."""
    if filters.reviewers and vote.reviewer not in filters.reviewers:
        return False
    return vote.queue != DISPUTED and (filters.all_votes or vote.blind != 0)


def _is_one_plain_vote(votes: list[CastVote], filters: Filters) -> bool:
    """Say whether there is just one vote, which stands and counts, as on most pairs."""
    return len(votes) == 1 and not votes[0].is_undone and _is_usable(votes[0], filters)


def _with_votes(entry: Entry, votes: list[CastVote], drawn_at: str, filters: Filters) -> Entry:
    """Return an entry with the values that its votes give it."""
    standing = {
        vote.reviewer: vote.value for vote in votes if not vote.is_undone and vote.queue != DISPUTED
    }
    first_by_reviewer = _first_votes(
        (vote for vote in votes if _is_usable(vote, filters)), standing
    )
    first_votes = _least_picked(list(first_by_reviewer.values()), drawn_at)
    if not first_votes:
        return entry

    latest = [standing[reviewer] for reviewer in first_by_reviewer if reviewer in standing]
    adjudications = [vote for vote in votes if vote.queue == DISPUTED and not vote.is_undone]
    if adjudications and not filters.reviewers:
        latest = [adjudications[-1].value]
    return entry._replace(
        first=fmean(vote.value for vote in first_votes),
        latest=fmean(latest) if latest else None,
        votes=first_votes,
        changed=sum(standing.get(vote.reviewer) != vote.value for vote in first_votes),
    )


def _first_votes(usable: Iterable[CastVote], standing: Container[str]) -> dict[str, CastVote]:
    """Return each reviewer's first vote that was no slip.

    A slip stands only if what replaced it cannot count: then the undo came after the verdict.
    """
    first: dict[str, CastVote] = {}
    for vote in usable:
        earlier = first.get(vote.reviewer)
        if earlier is None or earlier.is_slip:
            first[vote.reviewer] = vote
    return {name: vote for name, vote in first.items() if not vote.is_slip or name in standing}


def _least_picked(votes: list[CastVote], drawn_at: str) -> list[CastVote]:
    """Return the votes that chance asked for, or else those from before the draw, or else all."""
    asked_for = [vote for vote in votes if vote.queue in _RANDOM_QUEUES]
    return asked_for or [vote for vote in votes if vote.voted_at <= drawn_at] or votes
