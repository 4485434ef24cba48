"""The leaderboard: every figure for every model, with the reasons for those that are missing."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from itertools import compress
from typing import Any

import numpy as np

from rejudge.db.connection.store import Store
from rejudge.engine.analysis.calibration import flag_disagreements
from rejudge.engine.analysis.caveats import coverage_notes, range_notes, rating_notes
from rejudge.engine.analysis.context import (
    AnalysisContext,
    AnalysisOptions,
    load_context,
    mean_estimates,
    with_even_baselines,
)
from rejudge.engine.analysis.length_control import control_length, length_features
from rejudge.engine.analysis.other_benchmarks import OtherBenchmarks, read_other_benchmarks
from rejudge.engine.analysis.pair_data import PairData
from rejudge.engine.formats import word_ranges
from rejudge.engine.selection import Names
from rejudge.engine.stats.arrays import Floats, Mask, to_outcomes
from rejudge.engine.stats.design import ModelEstimates
from rejudge.engine.stats.differences import rank_ranges
from rejudge.engine.stats.intervals import Estimate
from rejudge.engine.stats.rates import weighted_win_rates
from rejudge.engine.stats.ratings import ratings
from rejudge.engine.support.text import join_truncated, pluralize
from rejudge.engine.version import __version__

EVEN = Estimate(50.0, 50.0, 50.0)
"""A baseline against itself, by definition."""


@dataclass(frozen=True, slots=True)
class Rank:
    """A model's place, and the best and worst places that the intervals allow."""

    value: int
    low: int
    high: int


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
    weighted_win_rate: Estimate | None
    lc_win_rate: Estimate | None
    reviewed_win_rate: Estimate | None
    rating: Estimate | None
    calibrated_win_rate: Estimate | None
    calibrated_lc_win_rate: Estimate | None
    calibrated_rating: Estimate | None
    ranks: dict[str, Rank]
    """By each figure that the model has."""
    flagged: bool
    """Whether people and the judge part ways on this model."""
    audit_in_view: float | None
    """The percentage of its audit votes that were cast with the verdict in view."""
    standard_error: float | None
    lc_standard_error: float | None
    is_baseline: bool
    benchmarks: dict[str, float] = field(default_factory=dict)
    """Its mean grades, and its figures on other benchmarks."""
    published_rank: int | None = None
    """Where it would stand among the models of AlpacaEval's published leaderboard."""


@dataclass(frozen=True, slots=True)
class Leaderboard:
    judge: str | None
    baseline: str | None
    length_control: str | None
    style: bool
    """Whether the LC figures also hold markdown equal."""
    calibration: str
    ranked_by: str
    pairs: int
    """Scored pairs behind the win rates; `failed_pairs` and `audited_pairs` are of the same set."""
    failed_pairs: int
    audited_pairs: int
    votes_needed: int
    """How many more audit votes it takes to rank by a calibrated figure."""
    filters: str
    as_of: str | None
    """When the data last changed. Give it to `--as-of` for the same table again."""
    version: str
    notes: list[str]
    rows: list[LeaderboardRow]

    def to_dict(self) -> dict[str, Any]:
        """What `--format json` prints."""
        return asdict(self)


def _standard_error(figures: ModelEstimates | None, model: int) -> float | None:
    if figures is None or (prompts := figures.prompts[model]) < 2:
        return None
    return float(100 * np.sqrt(max(figures.covariance[model, model], 0) * prompts / (prompts - 1)))


def _weighted(evidence: PairData) -> ModelEstimates | None:
    rows = evidence.counted & ~np.isnan(evidence.scores) & (evidence.weights > 0)
    return (
        weighted_win_rates(
            evidence.rate_design(rows), evidence.weighted[rows], evidence.weights[rows]
        )
        if rows.any()
        else None
    )


def _ranks(evidence: PairData, figures: ModelEstimates) -> dict[int, Rank]:
    figures = with_even_baselines(evidence, figures)
    values, ranges = figures.values.round(9), rank_ranges(figures).tolist()
    return {
        m: Rank(1 + int((values > values[m]).sum()), *ranges[m])
        for m in np.flatnonzero(~np.isnan(values)).tolist()
    }


def _rows(
    study: AnalysisContext, figures: dict[str, ModelEstimates | None], flagged: Mask
) -> Iterator[LeaderboardRow]:
    evidence = study.evidence
    design, scores = evidence.design.only(evidence.counted), evidence.scores[evidence.counted]
    scored = ~np.isnan(scores)
    results = design.shares(to_outcomes(scores))
    lengths = np.column_stack([evidence.length_a, evidence.length_b])[evidence.counted]
    votes = np.bincount(
        evidence.votes.rows[evidence.votes.standing], minlength=len(evidence.scores)
    )

    def total(values: Floats | Mask) -> list[int]:
        return [int(count) for count in design.total(values.astype(float))]

    counts = {
        "n": total(scored),
        "n_failed": total(~scored & (evidence.judge is not None)),
        "n_votes": total(votes[evidence.counted].astype(float)),
        "n_audit": total(study.calibration.sample.audited[evidence.counted]),
        "n_prompts": design.only(scored).prompt_counts.tolist(),
        "n_wins": total(results == 1),
        "n_ties": total(results == 0.5),
    }
    characters, measured = design.total(np.nan_to_num(lengths)), total(~np.isnan(lengths))
    ranks, in_view = (
        {key: _ranks(evidence, fit) for key, fit in figures.items() if fit},
        study.calibration.in_view(),
    )
    for model, (name, is_baseline) in enumerate(
        zip(evidence.models, evidence.is_baseline.tolist(), strict=True)
    ):
        estimates = {key: fit and fit.estimate(model) for key, fit in figures.items()}
        if is_baseline:
            estimates |= {
                key: EVEN
                for key, fit in figures.items()
                if fit and fit.are_rates and fit.prompts.any()
            }
        yield LeaderboardRow(
            model=name,
            **{key: values[model] for key, values in counts.items()},
            avg_length=float(characters[model] / measured[model]) if measured[model] else None,
            **estimates,  # type: ignore[arg-type]
            ranks={key: places[model] for key, places in ranks.items() if model in places},
            flagged=bool(flagged[model]),
            audit_in_view=None if np.isnan(in_view[model]) else float(in_view[model]),
            standard_error=_standard_error(figures["win_rate"], model),
            lc_standard_error=_standard_error(figures["lc_win_rate"], model),
            is_baseline=is_baseline,
        )


def _among_the_published(
    rows: list[LeaderboardRow],
    others: OtherBenchmarks,
    by_length: bool,
    question: AnalysisOptions,
    notes: list[str],
) -> list[LeaderboardRow]:
    if not (raw := others.published(by_length=False)):
        return rows
    if question.filters.categories or [raw.get(row.model) for row in rows if row.is_baseline] != [
        50
    ]:
        notes.append(
            "No place on the published leaderboard: that needs its baseline, and all of its instructions."
        )
        return rows
    by_length = by_length and bool(others.published(by_length=True))
    theirs, key = others.published(by_length=by_length), "lc_win_rate" if by_length else "win_rate"
    notes.append(
        f"Published # is the place among {pluralize(len(theirs), 'published model')} by {'LC ' * by_length}win rate. "
        "It is only fair if the judge is the one that was used for those."
    )

    def place(row: LeaderboardRow) -> int | None:
        ours = getattr(row, key)
        return ours and 1 + sum(
            value > ours.value for name, value in theirs.items() if name != row.model
        )

    return [replace(row, published_rank=place(row)) for row in rows]


def sort_by(board: Leaderboard, key: str) -> Leaderboard:
    """The board in order of one figure. Models without it come last, in order of their raw win rate."""

    def place(row: LeaderboardRow) -> tuple[float, float, str]:
        figure, raw = (
            -round(one.value, 9) if one else np.inf for one in (getattr(row, key), row.win_rate)
        )
        return figure, raw, row.model

    return replace(board, ranked_by=key, rows=sorted(board.rows, key=place))


def _is_by_length(evidence: PairData) -> bool:
    return any(name.endswith(word_ranges.SUFFIX) for name in evidence.baselines)


def _ranking_key(study: AnalysisContext, rows: list[LeaderboardRow]) -> str:
    calibrated = (
        "calibrated_" if study.evidence.judge and not study.calibration.votes_needed else ""
    )
    if not study.evidence.baselines:
        return f"{calibrated}rating"
    if calibrated or study.evidence.judge is None:
        return f"{calibrated or 'reviewed_'}win_rate"
    if _is_by_length(study.evidence):
        return "win_rate"
    return "lc_win_rate" if all(row.lc_win_rate for row in rows if row.win_rate) else "win_rate"


def build_leaderboard(
    store: Store, question: AnalysisOptions, benchmark: Names = ()
) -> Leaderboard:
    with store.reading():
        study = load_context(store, question)
        control = control_length(store, study.evidence, question.length_control)
        others = read_other_benchmarks(store, question.filters).only(benchmark)
        if _is_by_length(study.evidence):
            study.notes.extend(range_notes(store, study.evidence, question.filters))
    evidence, calibration, filters = study.evidence, study.calibration, question.filters
    reviewed = evidence.reviewed_scores()
    rated = evidence.scores if evidence.judge else reviewed
    design, rated = evidence.design.only(~np.isnan(rated)), rated[~np.isnan(rated)]
    raw = mean_estimates(evidence, evidence.scores)
    figures = {
        "win_rate": raw,
        "weighted_win_rate": _weighted(evidence),
        "lc_win_rate": control.figures,
        "reviewed_win_rate": mean_estimates(evidence, reviewed)
        if len(evidence.votes.rows)
        else raw,
        "rating": ratings(design, rated).figures if len(rated) else None,
        "calibrated_win_rate": calibration.win_rates(evidence.counted),
        "calibrated_lc_win_rate": calibration.lc_win_rates(
            evidence.counted, length_features(evidence)
        ),
        "calibrated_rating": calibration.ratings(),
    }
    flagged, notes = flag_disagreements(raw, figures["calibrated_win_rate"]), list(study.notes)
    if names := join_truncated(
        [name for name in compress(evidence.models, flagged) if name in (filters.models or [name])],
        8,
    ):
        notes.append(f"Flagged (!), because people and the judge part ways: {names}.")
    if evidence.judge is None:
        notes.append(
            "The store has no verdicts, so the reviewed win rates and ratings come from votes alone."
        )
    else:
        notes += [*calibration.notes(), *coverage_notes(evidence, raw), *control.notes]
    if not evidence.baselines:
        notes.append(
            "With no baseline, each win rate is against that model's own opponents: compare ratings."
        )
    notes += rating_notes(evidence.models, design, rated)
    if evidence.votes.elsewhere and not (filters.categories or filters.turn or filters.prompts):
        left_out = pluralize(evidence.votes.elsewhere, "pair")
        notes.append(
            f"Votes on {left_out} are left out: those are superseded, excluded or not judged by this judge."
        )
    rows = [replace(row, benchmarks=others.of(row.model)) for row in _rows(study, figures, flagged)]
    rows = _among_the_published(rows, others, control.method == "alpaca", question, notes)
    notes += others.notes(evidence.models)
    board = Leaderboard(
        judge=evidence.judge,
        baseline=", ".join(evidence.baselines) or None,
        length_control=control.method,
        style=question.style,
        calibration=question.calibration,
        ranked_by=_ranking_key(study, rows),
        pairs=int(
            (evidence.counted & ~np.isnan(evidence.scores if evidence.judge else reviewed)).sum()
        ),
        failed_pairs=int((evidence.counted & np.isnan(evidence.scores)).sum())
        if evidence.judge
        else 0,
        audited_pairs=calibration.audited,
        votes_needed=calibration.votes_needed,
        filters=str(filters),
        as_of=study.as_of,
        version=__version__,
        notes=notes,
        rows=[
            row
            for row in rows
            if not filters.models or row.model in filters.models or row.is_baseline
        ],
    )
    return sort_by(board, board.ranked_by)
