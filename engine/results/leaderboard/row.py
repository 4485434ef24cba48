"""One model's row of a leaderboard, and the cells that are made from rows."""

from collections import Counter
from dataclasses import dataclass, field

from rejudge.engine.estimation.metrics import Rank
from rejudge.engine.reports.table import Cell, EstimateCell
from rejudge.engine.results.metrics import METRICS, is_rating
from rejudge.engine.stats.intervals import Estimate

COUNT_TITLES = {"n": "Pairs", "n_failed": "Failed", "n_votes": "Votes", "n_audit": "Audit"}

_RESERVED_TITLES = {
    "#",
    "Range",
    "Model",
    "Length",
    "Published #",
    *COUNT_TITLES.values(),
    *(metric.title for metric in METRICS.values()),
}
"""An imported benchmark with one of these names must not pass for a column of our own."""


@dataclass(frozen=True, slots=True)
class LeaderboardRow:
    """One model's results.

    Counts and win rates are over its pairs against the baseline, or over all of its pairs if there
    is none. Win rates are percentages, and a baseline's own are 50. An estimate is None if there
    is too little data for it.
    """

    model: str
    """The model's name."""
    n: int
    """The number of its pairs that the judge scored."""
    n_failed: int
    """The number of its pairs whose verdict failed. They are not in `n`."""
    n_votes: int
    """The number of current votes on its pairs, from any queue."""
    n_audit: int
    """The number of its pairs that were drawn at random and have an audit vote."""
    n_prompts: int
    """The number of distinct prompts among its scored pairs."""
    n_wins: int
    """The number of scored pairs in which its score is above a half."""
    n_ties: int
    """The number of scored pairs in which its score is exactly a half."""
    avg_length: float | None
    """The mean length of its answers in characters, over the pairs where the text is known."""
    win_rate: Estimate | None
    """Its mean score from the judge, where a win is 100, a tie 50 and a loss 0."""
    weighted_win_rate: Estimate | None
    """The mean of its verdicts by their weights. None unless some are strong or repeated."""
    lc_win_rate: Estimate | None
    """Its length-controlled win rate: what the judge would give if answers were equally long."""
    reviewed_win_rate: Estimate | None
    """Its win rate with each verdict that has votes replaced by their mean or adjudication."""
    rating: Estimate | None
    """Its Bradley-Terry strength over all pairs, on the Elo scale with a mean of 1000."""
    calibrated_win_rate: Estimate | None
    """The win rate that reviewers would give if they voted on every pair, going by the audit."""
    calibrated_lc_win_rate: Estimate | None
    """The calibrated win rate if answers were equally long, by pooled length control."""
    calibrated_rating: Estimate | None
    """The rating that reviewers would give, going by the audit. None if there is a baseline."""
    ranks: dict[str, Rank]
    """Its rank by each metric that it has, keyed by the name of that metric's field."""
    flagged: bool
    """Whether its calibrated and raw win rates differ significantly, and by 15 points or more."""
    audit_in_view: float | None
    """The percentage of its audit votes cast with the verdict in view. None for a baseline."""
    standard_error: float | None
    """The standard error of `win_rate` in points, clustered by prompt."""
    lc_standard_error: float | None
    """The standard error of `lc_win_rate` in points, including the uncertainty of the fit."""
    is_baseline: bool
    """Whether the model is a baseline, and is nowhere measured against another baseline."""
    benchmarks: dict[str, float] = field(default_factory=dict)
    """Its mean grade from each judge and its result on each imported benchmark, by name."""
    published_rank: int | None = None
    """The place that it would have on AlpacaEval's published leaderboard, if that was imported."""


def estimate_cell(row: LeaderboardRow, metric: str) -> EstimateCell:
    """Return the cell for one metric of a model."""
    decimals = 0 if is_rating(metric) else 1
    return EstimateCell(getattr(row, metric), decimals)


def rank_range(rank: Rank) -> str:
    """Return the ranks that the data allow, as in "2–4"."""
    return f"{rank.low}–{rank.high}" if rank.low < rank.high else str(rank.low)


def extra_columns(rows: list[LeaderboardRow]) -> dict[str, list[Cell]]:
    """Return the columns for the rank among published models and for other benchmarks, by title.

    The benchmarks that cover the most models come first.
    """
    columns: dict[str, list[Cell]] = {}
    if any(row.published_rank for row in rows):
        columns["Published #"] = [row.published_rank for row in rows]
    for name, _ in benchmark_counts(rows).most_common():
        values = [row.benchmarks.get(name) for row in rows]
        decimals = _decimals_for(values)
        title = f"{name} (imported)" if name in _RESERVED_TITLES else name
        columns[title] = [EstimateCell.exactly(value, decimals) for value in values]
    return columns


def benchmark_counts(rows: list[LeaderboardRow]) -> Counter[str]:
    """Return how many models have each benchmark, in order of first appearance."""
    counts: Counter[str] = Counter()
    for row in rows:
        counts.update(row.benchmarks.keys())
    return counts


def _decimals_for(values: list[float | None]) -> int:
    """Return how many decimals suit a benchmark, whose scale is known only from its values."""
    largest = max((abs(value) for value in values if value is not None), default=0)
    if largest > 500:
        return 0
    if largest > 10:
        return 1
    if largest > 1:
        return 2
    return 3
