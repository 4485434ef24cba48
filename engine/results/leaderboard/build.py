"""Putting a leaderboard together: every metric for every model, or why it is missing."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rejudge.db.connection.store import Store
from rejudge.db.records import Filters
from rejudge.engine.data.judging_gaps import count_unjudged, unjudged_notes
from rejudge.engine.data.pair_data import PairData
from rejudge.engine.data.scores import TIE, WIN, outcomes_of
from rejudge.engine.estimation.calibration import flag_disagreements
from rejudge.engine.estimation.context import AnalysisContext, AnalysisOptions, load_context
from rejudge.engine.estimation.length_control import LengthControl, control_length, is_alpaca_judge
from rejudge.engine.estimation.metrics import (
    Rank,
    fit_metrics,
    model_estimate,
    rank_models,
    standard_error,
)
from rejudge.engine.estimation.slices import SliceRate, slice_rates
from rejudge.engine.results.leaderboard import caveats
from rejudge.engine.results.leaderboard.leads import ShownLeads
from rejudge.engine.results.leaderboard.result import Leaderboard, sort_by
from rejudge.engine.results.leaderboard.row import LeaderboardRow
from rejudge.engine.results.metrics import METRICS
from rejudge.engine.results.other_benchmarks import (
    OtherBenchmarks,
    PublishedBoard,
    choose_published_board,
    read_other_benchmarks,
)
from rejudge.engine.results.provenance import leaderboard_provenance
from rejudge.engine.sampling.audit_sample import AuditSample
from rejudge.engine.selection.names import Names
from rejudge.engine.selection.slices import Slicer, one_sided_notes
from rejudge.engine.stats.arrays import Floats, Mask
from rejudge.engine.stats.design import ModelEstimates
from rejudge.engine.support import word_ranges
from rejudge.engine.version import __version__


@dataclass(frozen=True, slots=True)
class _ModelCounts:
    """Totals over each model's counted pairs, on either side. Every field has shape (models,)."""

    scored_pairs: list[int]
    failed_pairs: list[int]
    current_votes: list[int]
    audited_pairs: list[int]
    scored_prompts: list[int]
    wins: list[int]
    ties: list[int]
    mean_length: Floats
    """The mean characters in the model's own answers. NaN if none of their texts is known."""


def build_leaderboard(store: Store, options: AnalysisOptions, benchmark: Names = ()) -> Leaderboard:
    """Fit every metric, and sort the models by the most trustworthy one that they all have.

    `benchmark` names the other benchmarks to show in each row. The default is all of them.
    """
    filters = options.filters
    with store.reading():
        context = load_context(store, options)
        data = context.data
        length_control = control_length(store, data, options.length_control)
        benchmarks = read_other_benchmarks(store, filters, data.judge).only(benchmark)
        unjudged = count_unjudged(store, data, filters)
        notes = [*context.notes, *unjudged_notes(data, unjudged, filters.models)]
        notes.extend(caveats.unvoted_model_notes(store, data, filters))
        if _has_word_range_baseline(data):
            notes.extend(caveats.word_range_notes(store, data, filters))
        provenance = leaderboard_provenance(store, context, filters, unjudged)
        metrics = fit_metrics(data, context.calibration, length_control).fitted()
        leads = ShownLeads(store, context, options, metrics, length_control)
        if data.judge is None and data.votes.current.any() and not leads.drawn_head_to_head.any():
            notes.append(caveats.UNDRAWN_VOTES_NOTE)
        notes.extend(leads.missing_answer_notes())
        by = Slicer(store, options.by) if options.by else None
        parts = by.split(set(data.prompt_ids[data.counted].tolist()), filters) if by else []
        shown = [name for name in data.models if not filters.models or name in filters.models]
        slices = [
            row for part in parts for row in _best_first(slice_rates(store, context, part, shown))
        ]
        notes.extend(one_sided_notes(store, filters, options.by))
        is_published_judge = is_alpaca_judge(store, data.judge, data.criterion)
        ranks = {key: rank_models(data, metrics[key], leads.by_metric(key)) for key in metrics}

    published = choose_published_board(
        data,
        benchmarks,
        filters,
        length_control.method,
        win_rates=metrics["win_rate"],
        is_alpaca_judge=is_published_judge,
    )
    rows = _build_rows(context, metrics, ranks, benchmarks, published)

    notes.extend(_metric_notes(context, metrics, length_control, filters))
    notes.extend(published.notes)
    notes.extend(benchmarks.notes(data.models))

    has_score = ~np.isnan(data.scores_or_votes())
    failed_pairs = int((data.counted & ~data.scored).sum()) if data.judge else 0
    board = Leaderboard(
        judge=data.judge,
        baseline=data.baseline_label,
        length_control=length_control.method,
        style=options.style,
        calibration=options.calibration,
        ranked_by=_ranking_metric(context, rows),
        pairs=int((data.counted & has_score).sum()),
        failed_pairs=failed_pairs,
        audited_pairs=context.calibration.audited_pairs,
        votes_needed=context.calibration.votes_needed,
        filters=str(filters),
        as_of=context.as_of,
        version=__version__,
        notes=notes,
        rows=[row for row in rows if _is_shown(row, filters)],
        by=by.column if by else None,
        slices=slices,
        _filters=filters,
        _provenance=provenance,
    )
    return sort_by(board, board.ranked_by)


def _best_first(rows: list[SliceRate]) -> list[SliceRate]:
    return sorted(rows, key=lambda row: -row.win_rate.value if row.win_rate else np.inf)


def _build_rows(
    context: AnalysisContext,
    metrics: dict[str, ModelEstimates],
    ranks: dict[str, dict[int, Rank]],
    benchmarks: OtherBenchmarks,
    published: PublishedBoard,
) -> list[LeaderboardRow]:
    """Return a row for every model, in the order of `PairData.models`."""
    data = context.data
    counts = _count_by_model(data, context.calibration.sample)
    flagged = flag_disagreements(metrics["win_rate"], metrics.get("calibrated_win_rate"))
    percent_in_view = context.calibration.percent_in_view()
    is_baseline = data.is_baseline.tolist()

    rows = []
    for model, name in enumerate(data.models):
        estimates: dict[str, Any] = {
            key: model_estimate(metrics.get(key), model, is_baseline=is_baseline[model])
            for key in METRICS
        }
        row = LeaderboardRow(
            model=name,
            n=counts.scored_pairs[model],
            n_failed=counts.failed_pairs[model],
            n_votes=counts.current_votes[model],
            n_audit=counts.audited_pairs[model],
            n_prompts=counts.scored_prompts[model],
            n_wins=counts.wins[model],
            n_ties=counts.ties[model],
            avg_length=_none_if_nan(counts.mean_length[model]),
            **estimates,
            ranks={key: by_model[model] for key, by_model in ranks.items() if model in by_model},
            flagged=bool(flagged[model]),
            audit_in_view=_none_if_nan(percent_in_view[model]),
            standard_error=standard_error(metrics["win_rate"], model),
            lc_standard_error=standard_error(metrics.get("lc_win_rate"), model),
            is_baseline=is_baseline[model],
            benchmarks=benchmarks.results_for(name),
            published_rank=published.rank(
                name, raw=estimates["win_rate"], lc=estimates["lc_win_rate"]
            ),
        )
        rows.append(row)
    return rows


def _metric_notes(
    context: AnalysisContext,
    metrics: dict[str, ModelEstimates],
    length_control: LengthControl,
    filters: Filters,
) -> list[str]:
    data = context.data
    notes = list(caveats.separate_group_notes(data))
    if data.judge:
        notes.extend(context.calibration.notes())
        notes.extend(caveats.coverage_notes(data, metrics["win_rate"]))
        notes.extend(length_control.notes)
    notes.extend(caveats.unused_vote_notes(data, filters))
    return notes


def _ranking_metric(context: AnalysisContext, rows: list[LeaderboardRow]) -> str:
    """Return the name of the metric to sort by."""
    data = context.data
    is_calibrated = bool(data.judge) and context.calibration.votes_needed == 0
    if not data.baselines:
        return "calibrated_rating" if is_calibrated else "rating"
    if is_calibrated:
        return "calibrated_win_rate"
    if data.judge is None:
        return "reviewed_win_rate"
    if _has_word_range_baseline(data):
        # Each answer met a reference of about its own length, so length is already held equal.
        return "win_rate"
    all_have_lc = all(row.lc_win_rate for row in rows if row.win_rate)
    return "lc_win_rate" if all_have_lc else "win_rate"


def _has_word_range_baseline(data: PairData) -> bool:
    """Return whether the baseline has a reference for each range of lengths, as in AdapAlpaca."""
    return any(name.endswith(word_ranges.SUFFIX) for name in data.baselines)


def _is_shown(row: LeaderboardRow, filters: Filters) -> bool:
    return not filters.models or row.model in filters.models or row.is_baseline


def _none_if_nan(value: float) -> float | None:
    return None if np.isnan(value) else float(value)


def _count_by_model(data: PairData, sample: AuditSample) -> _ModelCounts:
    """Total the counted pairs by model. A baseline gets totals too, over all of its opponents."""
    counted = data.counted
    design = data.design.only(counted)

    def total(values: Floats | Mask) -> list[int]:
        return [int(count) for count in design.total(values.astype(float))]

    # These arrays have shape (counted pairs,), and count for both of a pair's models.
    scored = data.scored[counted]
    failed = ~scored & (data.judge is not None)
    current_votes = data.count_votes(data.votes.current)[counted]

    # These have shape (counted pairs, 2): a column for the model on side `a`, and one for `b`.
    outcomes = design.shares(outcomes_of(data.scores[counted]))
    lengths = np.column_stack([data.length_a, data.length_b])[counted]

    characters = design.total(np.nan_to_num(lengths))
    known_lengths = np.array(total(~np.isnan(lengths)))
    return _ModelCounts(
        scored_pairs=total(scored),
        failed_pairs=total(failed),
        current_votes=total(current_votes),
        audited_pairs=total(sample.audited[counted]),
        scored_prompts=design.only(scored).prompt_counts.tolist(),
        wins=total(outcomes == WIN),
        ties=total(outcomes == TIE),
        mean_length=characters / np.where(known_lengths > 0, known_lengths, np.nan),
    )
