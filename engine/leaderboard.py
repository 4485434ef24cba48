"""The leaderboard: every figure for every model, with the reasons for those that are missing."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from rejudge.db.errors import RejudgeError
from rejudge.db.records import Filters
from rejudge.db.store import Store
from rejudge.engine.evidence import Evidence, gather
from rejudge.engine.length_control import Method, control_length
from rejudge.engine.selection import choose_judge
from rejudge.engine.stats.arrays import Floats, Mask, outcome
from rejudge.engine.stats.design import Design, Figures
from rejudge.engine.stats.intervals import Estimate
from rejudge.engine.stats.rates import win_rates
from rejudge.engine.stats.ratings import has_sweep, linked, ratings
from rejudge.engine.text import counted, some_of

EVEN = Estimate(50.0, 50.0, 50.0)
"""A baseline against itself, by definition."""


@dataclass(frozen=True, slots=True)
class LeaderboardRow:
    model: str
    n: int
    n_failed: int
    n_votes: int
    n_audit: int
    n_prompts: int
    n_wins: int
    n_ties: int
    avg_length: float | None
    win_rate: Estimate | None
    lc_win_rate: Estimate | None
    reviewed_win_rate: Estimate | None
    rating: Estimate | None
    calibrated_win_rate: Estimate | None
    calibrated_lc_win_rate: Estimate | None
    standard_error: float | None
    lc_standard_error: float | None
    is_baseline: bool


@dataclass(frozen=True, slots=True)
class Leaderboard:
    judge: str | None
    baseline: str | None
    length_control: str | None
    ranked_by: str
    filters: str
    notes: list[str]
    rows: list[LeaderboardRow]

    def to_dict(self) -> dict[str, Any]:
        """What `--format json` prints."""
        return asdict(self)


def mean_figures(evidence: Evidence, scores: Floats) -> Figures:
    rows = evidence.counted & ~np.isnan(scores)
    return win_rates(evidence.rate_design(rows), scores[rows]).figures


def _standard_error(figures: Figures | None, model: int) -> float | None:
    if figures is None or (prompts := figures.prompts[model]) < 2:
        return None
    return float(100 * np.sqrt(max(figures.covariance[model, model], 0) * prompts / (prompts - 1)))


def _rating_notes(models: list[str], design: Design, scores: Floats) -> Iterator[str]:
    groups = {tuple(np.flatnonzero(row)) for row in linked(design) if row.sum() > 1}
    if len(groups) > 1:
        names = "; ".join(some_of([models[model] for model in group], 3) for group in sorted(groups))
        yield f"The models fall into {len(groups)} groups that never met, whose figures cannot be compared: {names}."
    if has_sweep(design, scores):
        yield "Some models won or lost everything, so the gaps in rating are only known to be large."


def _coverage_notes(evidence: Evidence, raw: Figures) -> Iterator[str]:
    scored = ~np.isnan(evidence.scores)
    prompts = evidence.rate_design(evidence.counted & scored).prompts.max(initial=-1) + 1
    if short := np.flatnonzero((raw.prompts > 0) & (raw.prompts < prompts)).tolist():
        names = [f"{evidence.models[m]} has {raw.prompts[m]:,}" for m in sorted(short, key=raw.prompts.__getitem__)]
        yield f"The models were not all judged on the same {counted(prompts, 'prompt')}: {some_of(names, 4)}."
    if failed := int((evidence.counted & ~scored).sum()):
        yield f"The verdict failed on {counted(failed, 'pair')}, counted in n_failed and not scored."
    unscored = [name for name, count in zip(evidence.models, raw.prompts, strict=True) if not count]
    if unscored := [name for name in unscored if name not in evidence.baselines]:
        against = " against the baseline" if evidence.baselines else ""
        yield f"No win rate without a scored verdict{against}: {some_of(unscored)}."


def _rows(evidence: Evidence, figures: dict[str, Figures | None]) -> Iterator[LeaderboardRow]:
    design, scores = evidence.design.only(evidence.counted), evidence.scores[evidence.counted]
    scored = ~np.isnan(scores)
    results = design.shares(outcome(scores))
    lengths = np.column_stack([evidence.length_a, evidence.length_b])[evidence.counted]
    votes = np.bincount(evidence.votes.rows[evidence.votes.standing], minlength=len(evidence.scores))

    def total(values: Floats | Mask) -> list[int]:
        return [int(count) for count in design.total(values.astype(float))]

    counts = {
        "n": total(scored),
        "n_failed": total(~scored & (evidence.judge is not None)),
        "n_votes": total(votes[evidence.counted].astype(float)),
        "n_audit": [0] * design.models,
        "n_prompts": design.only(scored).prompt_counts.tolist(),
        "n_wins": total(results == 1),
        "n_ties": total(results == 0.5),
    }
    characters, measured = design.total(np.nan_to_num(lengths)), total(~np.isnan(lengths))
    contestants = set(design.a.tolist())
    for model, name in enumerate(evidence.models):
        is_baseline = name in evidence.baselines and model not in contestants
        estimates = {key: fit and fit.estimate(model) for key, fit in figures.items()}
        if is_baseline:
            estimates |= {key: EVEN for key, fit in figures.items() if fit and fit.are_rates and fit.prompts.any()}
        yield LeaderboardRow(
            model=name,
            **{key: values[model] for key, values in counts.items()},
            avg_length=float(characters[model] / measured[model]) if measured[model] else None,
            **estimates,  # type: ignore[arg-type]
            standard_error=_standard_error(figures["win_rate"], model),
            lc_standard_error=_standard_error(figures["lc_win_rate"], model),
            is_baseline=is_baseline,
        )


def ranked(board: Leaderboard, key: str) -> Leaderboard:
    """The board in order of one figure. Models without it come last, in order of their raw win rate."""

    def place(row: LeaderboardRow) -> tuple[float, float, str]:
        figure, raw = (-round(one.value, 9) if one else np.inf for one in (getattr(row, key), row.win_rate))
        return figure, raw, row.model

    return replace(board, ranked_by=key, rows=sorted(board.rows, key=place))


def _ranking_key(evidence: Evidence, rows: list[LeaderboardRow]) -> str:
    if not evidence.baselines:
        return "rating"
    if evidence.judge is None:
        return "reviewed_win_rate"
    return "lc_win_rate" if all(row.lc_win_rate for row in rows if row.win_rate) else "win_rate"


def build_leaderboard(
    store: Store, judge: str | None, filters: Filters, baseline: str | None, length_control: Method
) -> Leaderboard:
    """`filters.models` picks rows and changes no figure: the fits always use every model."""
    with store.reading():
        judge, notes = choose_judge(store, judge)
        evidence = gather(store, judge, replace(filters, models=()), baseline)
        if not evidence.models:
            raise RejudgeError(
                f"No pair that {judge} judged fits {filters}."
                if judge and (filters.categories or filters.turn)
                else "The store has no verdicts or votes between two models. Add some with `rejudge import PATH`."
            )
        control = control_length(store, evidence, length_control)
    reviewed = evidence.reviewed_scores()
    rated = evidence.scores if judge else reviewed
    design, rated = evidence.design.only(~np.isnan(rated)), rated[~np.isnan(rated)]
    raw = mean_figures(evidence, evidence.scores)
    figures = {
        "win_rate": raw,
        "lc_win_rate": control.figures,
        "reviewed_win_rate": mean_figures(evidence, reviewed) if len(evidence.votes.rows) else raw,
        "rating": ratings(design, rated).figures if len(rated) else None,
        "calibrated_win_rate": None,
        "calibrated_lc_win_rate": None,
    }
    if judge is None:
        notes.append("The store has no verdicts, so the reviewed win rates and ratings come from votes alone.")
    else:
        notes += [*evidence.notes, *_coverage_notes(evidence, raw), *control.notes]
    if not evidence.baselines:
        notes.append("With no baseline, each win rate is against that model's own opponents: compare ratings.")
    notes += _rating_notes(evidence.models, design, rated)
    if evidence.votes.elsewhere and not (filters.categories or filters.turn):
        left_out = counted(evidence.votes.elsewhere, "pair")
        notes.append(f"Votes on {left_out} are left out: those are superseded, or have no verdict from this judge.")
    rows = [
        row for row in _rows(evidence, figures) if not filters.models or row.model in filters.models or row.is_baseline
    ]
    board = Leaderboard(judge, ", ".join(evidence.baselines) or None, control.method, "", str(filters), notes, rows)
    return ranked(board, _ranking_key(evidence, rows))
