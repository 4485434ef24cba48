"""Results about the raters themselves, both judges and reviewers.

They are each judge's agreement with the reviewers, the reviewers' agreement with each other, the
time that they take, and their reasons for overriding the judge.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rejudge.db.connection.store import Store
from rejudge.db.queries import arrays, summary
from rejudge.db.queries.reader import RecordReader
from rejudge.db.records import Filters
from rejudge.engine.data.indexing import is_named, last_of_each
from rejudge.engine.data.learnt import learnt_prompts
from rejudge.engine.data.pair_data import PairData
from rejudge.engine.data.scores import disagree, missing_as_nan, outcomes_of
from rejudge.engine.reports.table import EstimateCell, HasPairs, Table, sourced_table, with_source
from rejudge.engine.results.agreement.headline import Cases
from rejudge.engine.results.agreement.matches import (
    MATCHES_HEADER,
    Matches,
    count_matches,
    matches_row,
)
from rejudge.engine.selection.names import panel_members
from rejudge.engine.stats.agreement import count_co_votes, krippendorff_alpha
from rejudge.engine.stats.arrays import Ints, Mask, numbered
from rejudge.engine.stats.intervals import Estimate

NO_REASON = "(none given)"


@dataclass(frozen=True, slots=True)
class JudgeRow(Matches):
    """One judge's agreement, on its own scored pairs, with the kind of votes that `basis` names."""

    name: str
    """The judge's name."""
    n_failed: int
    """The number of votes on pairs where this judge's verdict failed. They are not in `n`."""
    cost_per_1000_pairs: float | None
    """What it costs in dollars, over the verdicts that record a cost. None if none does."""


@dataclass(frozen=True, slots=True)
class InterRaterAgreement(Matches):
    """Agreement between every two reviewers' votes on one pair: the ceiling for any judge."""

    alpha: Estimate | None
    """Krippendorff's alpha over those votes: 1 is perfect agreement, and 0 is that of chance."""


@dataclass(frozen=True, slots=True)
class ReviewTime:
    """How long one reviewer takes."""

    name: str
    """The reviewer's name."""
    n: int
    """The number of pairs on which a vote of theirs was timed."""
    median_seconds: float
    """The median time that they took over their first vote on a pair."""


@dataclass(frozen=True, slots=True)
class OverrideReason(HasPairs):
    """One reason that reviewers gave for a vote that differs from the verdict."""

    name: str
    """The reason, or `(none given)`."""
    n: int
    """The number of overrides with this reason."""
    share: float
    """Their percentage of all overrides. An override can have several reasons."""


def judge_rows(store: Store, filters: Filters, only: Ints | None, cases: Cases) -> list[JudgeRow]:
    """Compare every judge with the votes that have these numbers, or else with the blind ones.

    The votes weigh as they do in `cases`, which are the chosen judge's.
    Judges that are compared on as many votes are in order of their agreement. Any other order
    would set one judge's pairs against another's, so those with more votes come first.
    """
    judges = summary.judges(store, filters.criterion)
    rows = [_judge_row(store, judge, filters, only, cases) for judge in judges]

    def place(row: JudgeRow) -> tuple[int, float]:
        return -(row.n + row.n_failed), -row.agreement.value if row.agreement else np.inf

    return sorted(rows, key=place)


def _judge_row(
    store: Store, judge: str, filters: Filters, only: Ints | None, cases: Cases
) -> JudgeRow:
    all_votes, reviewer_names = arrays.votes_with_scores(store, judge, filters)
    if only is None:
        keys = numbered(all_votes["pair_id"]) * len(reviewer_names) + all_votes["reviewer"]
        is_usable = all_votes["stands"] & (filters.all_votes | ~all_votes["in_view"])
        counts = last_of_each(keys, among=is_usable)
    else:
        counts = np.isin(all_votes["seq"], only)
    is_wanted_reviewer = is_named(reviewer_names, filters.reviewers or reviewer_names)
    is_learnt = np.isin(all_votes["prompt_id"], learnt_prompts(store, [judge]))
    votes = all_votes[counts & is_wanted_reviewer[all_votes["reviewer"]] & ~is_learnt]
    verdict_failed = np.isnan(missing_as_nan(votes["score"]))
    compared = votes[~verdict_failed]

    if judge == cases.data.judge:
        matches = cases.matches()
    else:
        weight_of = dict(zip(cases.numbers.tolist(), cases.weights.tolist(), strict=True))
        usual = float(cases.weights.mean()) if weight_of else 1.0
        matches = count_matches(
            outcomes_of(compared["score"], cases.data.scale),
            compared["preference"],
            cases.data.scale,
            prompts=compared["prompt_id"],
            pair_ids=compared["pair_id"],
            sampling_weights=np.array(
                [weight_of.get(seq, usual) for seq in compared["seq"].tolist()]
            ),
            skipped_share=cases.skipped_share,
        )
    return JudgeRow(
        **matches,
        name=judge,
        n_failed=int(verdict_failed.sum()),
        cost_per_1000_pairs=cost_per_1000_pairs(store, judge, filters.criterion),
    )


def cost_per_1000_pairs(store: Store, judge: str, criterion: str) -> float | None:
    """Return what a judge costs in dollars, or a panel's judges together. None if not known."""
    total = 0.0
    for member in panel_members(store, judge):
        cost = arrays.cost_per_pair(store, member, criterion)
        if cost is None:
            return None
        total += cost
    return 1000 * total


def inter_rater_agreement(data: PairData, selected_votes: Mask) -> InterRaterAgreement:
    """Compare every two selected votes on one pair. Select at most one per reviewer and pair."""
    rows = data.votes.rows[selected_votes]
    scores = data.votes.scores[selected_votes]
    prompts = data.design.prompts[rows]
    compared = count_co_votes(scores, rows)
    matches = count_matches(
        compared.first,
        compared.second,
        data.scale,
        prompts=prompts[compared.vote],
        pair_ids=data.pair_ids[rows[compared.vote]],
        counts=compared.counts,
    )
    alpha = krippendorff_alpha(
        scores,
        rows,
        prompts,
        sides_differ=bool(data.baselines),
        are_scores=data.scale.kind == "score",
    )
    return InterRaterAgreement(**matches, alpha=alpha)


def review_times(store: Store, data: PairData, reviewers: Sequence[str]) -> list[ReviewTime]:
    """Return the median time on the pairs in `data`, for each of these reviewers who was timed."""
    all_timings, reviewer_names = arrays.review_times(store, data.criterion)
    voted_pair_ids = data.pair_ids[data.votes.rows]
    timings = all_timings[np.isin(all_timings["pair_id"], voted_pair_ids)]

    times = []
    for reviewer, name in enumerate(reviewer_names):
        if name not in reviewers:
            continue
        seconds = timings["seconds"][timings["reviewer"] == reviewer]
        if len(seconds):
            times.append(ReviewTime(name, n=len(seconds), median_seconds=float(np.median(seconds))))
    return times


def override_reasons(store: Store, data: PairData, selected_votes: Mask) -> list[OverrideReason]:
    """Count the tags that go with the selected votes that differ from the verdict, commonest first.

    The list is empty until some override has a reason. Overrides with none come last.
    """
    votes = data.votes
    is_override = selected_votes & disagree(votes.scores, data.scores[votes.rows], data.scale)
    pair_ids = data.pair_ids[votes.rows[is_override]].tolist()
    reviewers = [votes.reviewer_names[reviewer] for reviewer in votes.reviewers[is_override]]

    reader = RecordReader(store)
    pair_ids_by_reason = defaultdict(list)
    for pair_id, reviewer in zip(pair_ids, reviewers, strict=True):
        labels = {each.tag.label for each in reader.tags_in(pair_id, reviewer)}
        for reason in labels or [NO_REASON]:
            pair_ids_by_reason[reason].append(pair_id)
    if pair_ids_by_reason.keys() == {NO_REASON}:
        return []

    results = []
    for reason, ids in pair_ids_by_reason.items():
        share = 100 * len(ids) / len(pair_ids)
        results.append(OverrideReason(name=reason, n=len(ids), share=share, _pairs=np.array(ids)))
    return sorted(results, key=lambda result: (result.name == NO_REASON, -result.n, result.name))


def reasons_table(reasons: list[OverrideReason]) -> Table:
    """Return how often reviewers gave each reason for overriding a verdict."""
    rows = [
        with_source(reason, [reason.name, reason.n, EstimateCell.exactly(reason.share)])
        for reason in reasons
    ]
    return sourced_table("Reasons for overrides", ["", "Overrides", "% of overrides"], rows)


def judges_table(judges: list[JudgeRow], noun: str) -> Table:
    """Return every judge's agreement with the reviewers, with its failures and its cost."""
    rows = []
    for judge in judges:
        cost = EstimateCell.exactly(judge.cost_per_1000_pairs, decimals=2)
        rows.append(matches_row(judge.name, judge, judge.n_failed, cost))
    header = ["", *MATCHES_HEADER, "Failed", f"$ per 1,000 {noun}s"]
    droppable = ("Not tied", "Agree %, no ties", "Failed")
    return sourced_table(f"Judges, each on its own {noun}s", header, rows, droppable=droppable)
