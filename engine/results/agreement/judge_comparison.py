"""Whether a new judge agrees with the reviewers more than an old one does, on the same votes."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Literal, NamedTuple

import numpy as np

from rejudge.db.connection.store import Store
from rejudge.db.errors import Option, RejudgeError
from rejudge.db.queries import queues
from rejudge.db.records import Filters
from rejudge.db.scales import Scale
from rejudge.engine.data.judging_gaps import verdict_notes
from rejudge.engine.data.learnt import learnt_votes_note
from rejudge.engine.reports.result import suggested_command
from rejudge.engine.reports.table import Cell, EstimateCell, HasPairs, Report, Table
from rejudge.engine.results.agreement.headline import in_view_note
from rejudge.engine.results.agreement.raters import cost_per_1000_pairs
from rejudge.engine.sampling.head_to_head import check_margin
from rejudge.engine.sampling.judge_sample import (
    JudgeSample,
    TwoJudges,
    choose_votes,
    load_two_judges,
    read_differing_sample,
)
from rejudge.engine.sampling.sample import Sample, unused_draw_notes
from rejudge.engine.selection.names import (
    choose_judge_or_panel,
    exclusion_notes,
    panel_members,
)
from rejudge.engine.stats.arrays import Floats, Mask
from rejudge.engine.stats.intervals import Estimate, rate_estimate
from rejudge.engine.stats.judge_difference import (
    Gains,
    further_votes,
    paired_difference,
    scaled_difference,
)
from rejudge.engine.support.text import pluralize

JudgeDecision = Literal["better", "worse", "equivalent", "open"]


@dataclass(frozen=True, slots=True)
class JudgeComparison:
    """A new judge beside an old one, on the votes for the pairs that both have scored."""

    judge: str
    """The old judge, which `--against` names."""
    n: int
    """The number of votes that count: those of random samples, if there are any."""
    difference: Estimate | None
    """The new judge's agreement less the old one's, in points. None if `n` is 0.

    The interval holds at every look, whatever was skipped, and before and after any changes.
    """
    fixed: int
    """The number of those votes that only the new judge matches."""
    broken: int
    """The number of those votes that only the old judge matches."""
    new_cost_per_1000_pairs: float | None
    """What the new judge costs in dollars. None if its verdicts record no cost."""
    old_cost_per_1000_pairs: float | None
    """What the old judge costs, likewise."""
    decision: JudgeDecision
    """Whether the new judge is `better`, `worse` or `equivalent`, or that is still `open`."""
    margin: float
    """The judges are equivalent if the whole interval is within this many points of 0."""
    votes_needed: int
    """About how many more votes a decision needs, on pairs where the judges differ."""
    n_pairs: int
    """The number of pairs that both judges have scored."""
    n_differing: int
    """The number of those to which they give different outcomes."""
    summary: str
    """The finding in a sentence."""
    notes: list[str]
    """What a reader should know about the comparison."""
    _new_judge: str = field(repr=False)
    _scale: Scale = field(repr=False)
    _fixed: HasPairs = field(repr=False, compare=False)
    """The pairs behind `fixed`."""
    _broken: HasPairs = field(repr=False, compare=False)
    """The pairs behind `broken`."""

    def report(self, caption: str) -> Report:
        """Return the finding, with each judge's cost and the votes that it alone matches."""
        new_cost = EstimateCell.exactly(self.new_cost_per_1000_pairs, decimals=2)
        old_cost = EstimateCell.exactly(self.old_cost_per_1000_pairs, decimals=2)
        rows: list[list[Cell]] = [
            [f"Fixed: only {self._new_judge} is right", self.fixed, new_cost],
            [f"Broken: only {self.judge} is right", self.broken, old_cost],
        ]
        items = f"{self._scale.noun}s"
        header = ["", f"{self._scale.vote_noun.title()}s", f"Its $ per 1,000 {items}"]
        sources = [self._fixed, self._broken]
        table = Table(
            title="One judge against another",
            header=header,
            rows=rows,
            sources=[[source] * len(header) for source in sources],
        )
        differing = f"They differ on {self.n_differing:,} of {self.n_pairs:,} {items}."
        return Report([table], f"{differing} {caption}", self.notes, self.summary)


class _Votes(NamedTuple):
    two: TwoJudges
    sample: JudgeSample
    drawn: Sample
    """The walks through the pairs on which the judges differ."""


class _Forecast(NamedTuple):
    """What it would take to decide."""

    votes: int
    """Further votes on pairs where the judges differ."""
    pairs_left: int
    """How many such pairs have no vote that counts."""
    share: float
    """The share of all pairs on which they differ."""
    command: str | None
    """The command that serves those pairs. There is none for a panel."""


def compare_judges(
    store: Store, judge: str | None, against: str, filters: Filters, *, margin: float | None = None
) -> JudgeComparison:
    """Compare a new judge with an old one. Either may be a panel."""
    margin = check_margin(margin)
    with store.reading():
        judges, notes = _choose_two(store, judge, against, filters.criterion)
        new, old = judges
        two, sample, drawn = _read_votes(store, judges, filters)
        difference = _estimate(two, sample)
        if difference and exclusion_notes(store):
            # Otherwise one could exclude the prompts that a judge got wrong, until it had won.
            everything = _read_votes(store, judges, replace(filters, with_excluded=True))
            if with_excluded := _estimate(everything.two, everything.sample):
                difference = difference.covering(with_excluded)
        new_cost, old_cost = (
            cost_per_1000_pairs(store, name, filters.criterion) for name in judges
        )
        command = _queue_command(store, judges, filters)

    scale = two.data.scale
    decision = _decide(difference, margin)
    is_voted = ~np.isnan(sample.first)
    rows = sample.rows[is_voted]
    gains = two.gains(rows, sample.first[is_voted])
    forecast = None
    if decision == "open" and two.differs.any():
        share = two.differing_share
        votes = further_votes(difference, gains[two.differs[rows]], share, margin)
        pairs_left = len(np.setdiff1d(np.flatnonzero(two.differs), rows))
        forecast = _Forecast(votes, pairs_left, share, command)

    notes += _unused_vote_notes(two, sample, filters)
    skipped = int(two.differs[sample.rows[~is_voted]].sum())
    how = command if command and sample.source == "differing" else "rejudge review"
    waiting = drawn.waiting + two.audit.drawn.waiting
    notes += unused_draw_notes(
        replace(drawn, waiting=waiting, outdated=0), skipped, how, scale.noun
    )

    fixed = two.data.pair_ids[rows[gains > 0]]
    broken = two.data.pair_ids[rows[gains < 0]]
    finding = _describe_finding(judges, decision, difference, margin)
    if difference:
        finding += f" on {pluralize(len(rows), scale.vote_noun)}"
        finding += " from outside a random sample" if sample.source == "given" else ""
    return JudgeComparison(
        judge=old,
        n=len(rows),
        difference=difference,
        fixed=len(fixed),
        broken=len(broken),
        new_cost_per_1000_pairs=new_cost,
        old_cost_per_1000_pairs=old_cost,
        decision=decision,
        margin=margin,
        votes_needed=forecast.votes if forecast else 0,
        n_pairs=int(two.shared.sum()),
        n_differing=int(two.differs.sum()),
        summary=f"{finding}; {_next_step(two, forecast)}." if decision == "open" else f"{finding}.",
        notes=notes,
        _new_judge=new,
        _scale=scale,
        _fixed=HasPairs(_pairs=fixed),
        _broken=HasPairs(_pairs=broken),
    )


def _choose_two(
    store: Store, judge: str | None, against: str, criterion: str
) -> tuple[tuple[str, str], list[str]]:
    """Look up the new and the old judge, and return them with notes on their verdicts."""
    old, _ = choose_judge_or_panel(store, against, criterion)
    new, notes = choose_judge_or_panel(store, judge, criterion)
    assert old is not None
    assert new is not None
    if set(panel_members(store, new)) == set(panel_members(store, old)):
        raise RejudgeError(
            f"Both judges are {old}. Name the new one with ",
            Option("judge"),
            ", and the old with ",
            Option("against"),
            ".",
        )
    notes += verdict_notes(store, new, criterion)
    notes += verdict_notes(store, old, criterion)
    notes += exclusion_notes(store)
    return (new, old), list(dict.fromkeys(notes))


def _read_votes(store: Store, judges: tuple[str, str], filters: Filters) -> _Votes:
    two = load_two_judges(store, judges, filters)
    drawn = read_differing_sample(store, judges, filters)
    if drawn.entries or not two.audit.drawn.is_declared:
        # A sample says nothing about the pairs that could not be drawn.
        with_texts = two.without(queues.pairs_without_texts(store))
        two = with_texts if with_texts.differs.any() else two
    return _Votes(two, choose_votes(two, drawn, all_votes=filters.all_votes), drawn)


def _estimate(two: TwoJudges, sample: JudgeSample) -> Estimate | None:
    """Return the difference by the first votes, with an interval that allows for the rest.

    It holds the intervals by the first and by the latest votes, with every skip for either judge.
    """
    differs = two.differs[sample.rows]
    prompts = two.data.design.prompts
    is_used = differs if sample.source == "differing" else np.ones(len(differs), dtype=bool)

    def from_gains(values: Floats, among: Mask) -> Estimate:
        gains = Gains(values, sample.weights, prompts[sample.rows]).only(among)
        if sample.source == "differing":
            return scaled_difference(gains, two.differs[two.shared], prompts[two.shared])
        return paired_difference(gains, two.differing_share)

    is_voted = is_used & ~np.isnan(sample.first)
    if not is_voted.any():
        return None
    difference = from_gains(two.gains(sample.rows, sample.first), is_voted)
    for outcomes, gain_of_skip in product((sample.first, sample.latest), (-1, 1)):
        gains = two.gains(sample.rows, outcomes) + gain_of_skip * (np.isnan(outcomes) & differs)
        difference = difference.covering(from_gains(gains, is_used))
    return _within_differing_share(difference, two)


def _within_differing_share(difference: Estimate, two: TwoJudges) -> Estimate:
    """Narrow an interval to the most that the judges can differ, which takes no votes to know."""
    prompts = len(np.unique(two.data.design.prompts[two.shared]))
    share = two.differing_share
    most = rate_estimate(share, share * (1 - share) / prompts, prompts).high
    most = max(most, abs(difference.value))
    return Estimate(difference.value, max(difference.low, -most), min(difference.high, most))


def _decide(difference: Estimate | None, margin: float) -> JudgeDecision:
    if difference is None:
        return "open"
    if difference.low > 0:
        return "better"
    if difference.high < 0:
        return "worse"
    if -margin <= difference.low and difference.high <= margin:
        return "equivalent"
    return "open"


def _queue_command(store: Store, judges: tuple[str, str], filters: Filters) -> str | None:
    if any(len(panel_members(store, judge)) > 1 for judge in judges):
        return None
    new, old = judges
    words = ["review", "--queue", "disagreements", "--judge", new, "--against", old]
    return suggested_command(*words, filters=filters)


def _describe_finding(
    judges: tuple[str, str], decision: JudgeDecision, difference: Estimate | None, margin: float
) -> str:
    new, old = judges
    if difference is None:
        return f"No vote can compare {new} with {old} yet"
    relations = {
        "better": f"is better than {old}",
        "worse": f"is worse than {old}",
        "equivalent": f"is no different from {old}, to within {margin:g} points",
        "open": f"is not shown to be better or worse than {old}",
    }
    interval = f"[{difference.low:+z.1f}, {difference.high:+z.1f}]"
    return f"{new} {relations[decision]}: {difference.value:+z.1f} points of agreement {interval}"


def _next_step(two: TwoJudges, forecast: _Forecast | None) -> str:
    """Say what would decide the comparison, in words that follow a semicolon."""
    item, vote = two.data.scale.noun, two.data.scale.vote_noun
    if not two.shared.any():
        return f"they have scored no {item} in common, so judge the same {item}s with both"
    if forecast is None:
        pairs = pluralize(int(two.shared.sum()), item)
        return f"they give the same outcome on the {pairs} that both have scored, so judge more"
    needed = f"it takes about {forecast.votes:,} more {vote}s on {item}s where they differ"
    if not forecast.pairs_left:
        return f"{needed}, and none is left, so judge more prompts with both"
    if forecast.command:
        how = f"`{forecast.command}`"
    else:
        audit_votes = int(float(f"{forecast.votes / forecast.share:.2g}"))
        how = f"about {audit_votes:,} audit {vote}s"
    if forecast.votes > forecast.pairs_left:
        return f"{needed} ({how}), and with {forecast.pairs_left:,} left it may take more prompts"
    return f"{needed} ({how})"


def _unused_vote_notes(two: TwoJudges, sample: JudgeSample, filters: Filters) -> Iterator[str]:
    """Say which votes were left out."""
    votes = two.data.votes
    item, vote = two.data.scale.noun, two.data.scale.vote_noun
    is_learnt = votes.current & two.is_learnt[votes.rows]
    if is_learnt.any():
        yield learnt_votes_note(int(is_learnt.sum()), vote)

    keys = votes.pair_reviewer_keys
    is_shared = two.shared[votes.rows]
    has_counted = np.isin(keys, keys[np.isin(votes.numbers, sample.numbers)])
    is_unused = votes.current & is_shared & ~has_counted
    is_in_view = is_unused & votes.verdict_in_view & (not filters.all_votes)
    if is_in_view.any():
        yield in_view_note(int(is_in_view.sum()), vote)
    undrawn = int((is_unused & ~is_in_view).sum())
    if undrawn:
        yield f"Left out: {pluralize(undrawn, vote)} from outside a random sample of these {item}s."
    unscored = int((votes.current & ~is_learnt & ~is_shared).sum())
    if unscored:
        yield (
            f"Left out: {pluralize(unscored, vote)} on {item}s that a judge failed on or lacks, "
            "or that have no texts to draw."
        )
