"""How far a judge agrees with reviewers, and reviewers with each other."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rejudge.db.connection.store import Store
from rejudge.db.derived.as_of import latest_change
from rejudge.db.queries import arrays
from rejudge.db.queries.pair_list import CONFIDENCE_BANDS
from rejudge.db.records import Filters
from rejudge.engine.analysis.audit_sample import AuditSample, read_audit_sample
from rejudge.engine.analysis.biases import (
    Biases,
    LengthPoint,
    judge_biases,
    length_curve,
    rate_of,
    reviewer_biases,
)
from rejudge.engine.analysis.drill_down import HasPairs, as_dict
from rejudge.engine.analysis.matches import Matches, count_matches
from rejudge.engine.analysis.pair_data import PairData, load_pair_data
from rejudge.engine.analysis.raters import (
    JudgeRow,
    OverrideReason,
    ReviewTime,
    judge_rows,
    override_reasons,
    review_times,
)
from rejudge.engine.selection import Names, choose_judge, exclusion_notes, match_names
from rejudge.engine.stats.agreement import confusion, every_two, kappa, krippendorff_alpha
from rejudge.engine.stats.arrays import Floats, Ints, Mask, to_outcomes
from rejudge.engine.stats.intervals import Estimate
from rejudge.engine.stats.rates import mean_rate
from rejudge.engine.support.text import pluralize
from rejudge.engine.version import __version__


@dataclass(frozen=True, slots=True)
class Group(Matches):
    name: str


@dataclass(frozen=True, slots=True)
class InterRaterAgreement(Matches):
    alpha: Estimate | None


@dataclass(frozen=True, slots=True)
class ReliabilityPoint(HasPairs):
    """For one band of confidence: what the judge claimed for its pick, and the share that reviewers gave it."""

    name: str
    n: int
    confidence: float
    reviewers: Estimate | None


@dataclass(frozen=True, slots=True)
class Agreement(Matches):
    judge: str | None
    filters: str
    kappa: Estimate | None
    n_audit: int
    audit_agreement: Estimate | None
    """Over those `n_audit` votes, weighted so that it estimates agreement on all pairs."""
    human_human: InterRaterAgreement
    outcomes: list[str]
    confusion: list[list[int]]
    """The judge's outcome down, the reviewers' across, in the order of `outcomes`."""
    by: dict[str, list[Group]]
    judge_bias: Biases
    reviewer_bias: Biases
    reliability: list[ReliabilityPoint]
    length_curve: list[LengthPoint]
    pace: list[ReviewTime]
    override_reasons: list[OverrideReason]
    judges: list[JudgeRow]
    """Every judge, the one that agrees most with the reviewers first."""
    as_of: str | None
    version: str
    notes: list[str]
    _confused: list[list[HasPairs]] = field(repr=False, compare=False)
    _audited: HasPairs = field(repr=False, compare=False)

    def to_dict(self) -> dict[str, Any]:
        """What `--format json` prints."""
        data: dict[str, Any] = as_dict(self)
        return data


def _matches(evidence: PairData, rows: Ints, first: Floats, second: Floats) -> dict[str, Any]:
    return count_matches(first, second, evidence.design.prompts[rows], evidence.pair_ids[rows])


def confidence_band(scores: Floats) -> Ints:
    return np.asarray(
        (np.abs(scores - 0.5) * 10 + 1e-9).clip(0, len(CONFIDENCE_BANDS) - 1), dtype=np.int64
    )


def _gives_probabilities(evidence: PairData) -> bool:
    singles = np.concatenate([evidence.a_first, evidence.b_first])
    return bool((np.abs(singles - to_outcomes(singles)) > 0).any())


def _groupings(
    evidence: PairData, used: Mask, categories: dict[int, str], sampled: Mask
) -> dict[str, Iterator[tuple[str, Mask]]]:
    """For each way to split the `used` votes: each group's name and members."""
    votes, design = evidence.votes, evidence.design
    rows = votes.rows[used]

    def split(codes: Ints, names: Sequence[str]) -> Iterator[tuple[str, Mask]]:
        return ((names[code], codes == code) for code in np.unique(codes))

    labels = np.array(
        [categories.get(prompt, "(none)") for prompt in evidence.prompt_ids[rows].tolist()],
        dtype=object,
    )
    names, codes = np.unique(labels, return_inverse=True)
    return {
        "model": (
            (name, (design.a[rows] == model) | (design.b[rows] == model))
            for model, name in enumerate(evidence.models)
            if name not in evidence.baselines
        ),
        "category": split(codes, names.tolist()),
        "reviewer": split(votes.reviewers[used], votes.reviewer_names),
        "confidence": split(confidence_band(evidence.scores[rows]), CONFIDENCE_BANDS),
        "sample": split((~sampled[used]).astype(np.int64), ("audit", "hand-picked")),
        "view": split(
            np.nan_to_num(votes.blind[used], nan=2).astype(np.int64),
            ("verdict in view", "blind", "not recorded"),
        ),
    }


def _reliability(evidence: PairData, rows: Ints, votes: Floats) -> Iterator[ReliabilityPoint]:
    scores = evidence.scores[rows]
    for_pick = np.where(scores > 0.5, votes, 1 - votes)
    for band, name in enumerate(CONFIDENCE_BANDS):
        among = (confidence_band(scores) == band) & (scores != 0.5)
        if among.any():
            claimed = float(50 + 100 * np.abs(scores[among] - 0.5).mean())
            support = rate_of(evidence, rows, for_pick, among)
            yield ReliabilityPoint(
                name, support.n, claimed, support.rate, _pairs=support._pairs[::-1]
            )


def _by_audit_reviewers(evidence: PairData, sample: AuditSample) -> Mask:
    """Audit votes, and their reviewers' second thoughts on the same pairs."""
    keys = evidence.votes.rows * len(evidence.votes.reviewer_names) + evidence.votes.reviewers
    return np.isin(keys, keys[sample.used])


def _audit_agreement(evidence: PairData, sample: AuditSample, among: Mask) -> Estimate | None:
    rows = evidence.votes.rows[among]
    agreed = evidence.votes.scores[among] == to_outcomes(evidence.scores[rows])
    return mean_rate(
        agreed.astype(float),
        evidence.design.prompts[rows],
        sample.weights[rows] / np.bincount(rows)[rows],
    )


def _ceiling(evidence: PairData, chosen: Mask) -> InterRaterAgreement:
    rows, votes = evidence.votes.rows[chosen], evidence.votes.scores[chosen]
    prompts = evidence.design.prompts[rows]
    first, second = every_two(rows)
    alpha = krippendorff_alpha(votes, rows, prompts, sides_differ=bool(evidence.baselines))
    return InterRaterAgreement(
        **_matches(evidence, rows[first], votes[first], votes[second]), alpha=alpha
    )


def _notes(result: Agreement, evidence: PairData, chosen: Mask, used: Mask) -> Iterator[str]:
    if evidence.judge is None:
        yield "The store has no verdicts, so there is only agreement between reviewers."
    elif not result.n:
        yield "No scored verdict has a vote yet. Cast some with `rejudge review`."
    elif result.kappa is None:
        yield "No kappa: it needs votes on two prompts, and more than one outcome."
    if evidence.judge and (on_failed := int((chosen & ~used).sum())):
        yield f"Left out: {pluralize(on_failed, 'vote')} on pairs whose verdict failed."
    if in_view := int((evidence.votes.blind[used] == 0).sum()):
        yield f"{in_view:,} of {pluralize(result.n, 'vote')} had the verdict in view, which overstates agreement."
    if picked := sum(group.n for group in result.by["sample"] if group.name == "hand-picked"):
        yield f"Outside the audit: {picked:,} of {pluralize(result.n, 'vote')}. Hand-picking understates agreement."
    if chosen.any() and not result.human_human.n:
        yield "No agreement between reviewers: no pair has votes from two of them."
    if len({row.n for row in result.judges if row.n}) > 1:
        yield "Each judge is compared on the votes for its own scored pairs, and those differ between judges."
    if evidence.judge and not result.judge_bias.prefers_first.n:
        yield "No position bias: the verdicts do not say which answer the judge saw first."


def build_agreement(
    store: Store, judge: str | None, filters: Filters, reviewer: Names = ()
) -> Agreement:
    with store.reading():
        judge, notes = choose_judge(store, judge)
        evidence = load_pair_data(store, judge, filters, measures=("has_list",))
        categories = arrays.prompt_categories(store)
        sample, as_of = read_audit_sample(store, evidence, filters), latest_change(store)
        votes = evidence.votes
        theirs = votes.by(reviewer)
        chosen = votes.standing & theirs
        names = (
            match_names("reviewer", reviewer, votes.reviewer_names)
            if reviewer
            else votes.reviewer_names
        )
        pace, reasons = (
            review_times(store, evidence, names),
            override_reasons(store, evidence, chosen),
        )
        judges = judge_rows(store, filters, names)
        notes += exclusion_notes(store)
    scored = ~np.isnan(evidence.scores[votes.rows])
    used, audited = chosen & scored, sample.used & theirs & scored
    rows = votes.rows[used]
    scores, people, prompts = (
        evidence.scores[rows],
        votes.scores[used],
        evidence.design.prompts[rows],
    )
    verdicts = to_outcomes(scores)
    soft = _gives_probabilities(evidence)
    groups = {
        way: [
            Group(**_matches(evidence, rows[m], verdicts[m], people[m]), name=name)
            for name, m in members
            if m.any()
        ]
        for way, members in _groupings(
            evidence, used, categories, _by_audit_reviewers(evidence, sample)
        ).items()
        if soft or way != "confidence"
    }
    # Without a baseline the sides have no meaning of their own, so the matrix goes by which answer came first.
    turn = (evidence.position[rows] < 0) & (not evidence.baselines)
    down, across = np.where(turn, 1 - verdicts, verdicts), np.where(turn, 1 - people, people)
    pair_ids = evidence.pair_ids[rows]
    result = Agreement(
        **_matches(evidence, rows, verdicts, people),
        judge=judge,
        filters=str(filters),
        kappa=kappa(verdicts, people, prompts, sides_differ=bool(evidence.baselines)),
        n_audit=int(audited.sum()),
        audit_agreement=_audit_agreement(evidence, sample, audited),
        human_human=_ceiling(evidence, votes.independent & theirs),
        outcomes=["model", "tie", "baseline"] if evidence.baselines else ["first", "tie", "second"],
        confusion=confusion(down, across).tolist(),
        by=groups,
        judge_bias=judge_biases(evidence),
        reviewer_bias=reviewer_biases(evidence, chosen),
        reliability=list(_reliability(evidence, rows, people)) if soft else [],
        length_curve=list(length_curve(evidence, chosen)),
        pace=pace,
        override_reasons=reasons,
        judges=judges,
        _confused=[
            [HasPairs(_pairs=pair_ids[(down == d) & (across == a)]) for a in (1, 0.5, 0)]
            for d in (1, 0.5, 0)
        ],
        _audited=HasPairs(_pairs=evidence.pair_ids[votes.rows[audited]]),
        as_of=as_of,
        version=__version__,
        notes=notes,
    )
    notes += _notes(result, evidence, chosen, used)
    return result
