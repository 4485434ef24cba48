"""What a leaderboard and a comparison both start from."""

from dataclasses import dataclass, replace

import numpy as np

from rejudge.db.connection.store import Store
from rejudge.db.derived.as_of import latest_change
from rejudge.db.errors import RejudgeError
from rejudge.db.queries import benchmarks, grades
from rejudge.db.records import Filters
from rejudge.engine.analysis import length_control
from rejudge.engine.analysis.audit_sample import read_audit_sample
from rejudge.engine.analysis.calibration import Calibration, CalibrationMethod
from rejudge.engine.analysis.pair_data import PairData, load_pair_data
from rejudge.engine.selection import choose_judge, exclusion_notes
from rejudge.engine.stats.arrays import Floats
from rejudge.engine.stats.design import ModelEstimates
from rejudge.engine.stats.rates import win_rates


@dataclass(frozen=True, slots=True)
class AnalysisOptions:
    """`filters.models` changes no figure: the fits always use every model."""

    judge: str | None
    filters: Filters
    baseline: str | None
    length_control: length_control.LengthMethod
    calibration: CalibrationMethod
    style: bool = False


@dataclass(frozen=True, slots=True)
class AnalysisContext:
    evidence: PairData
    calibration: Calibration
    as_of: str | None
    notes: list[str]


def load_context(store: Store, question: AnalysisOptions) -> AnalysisContext:
    judge, notes = choose_judge(store, question.judge)
    filters = replace(question.filters, models=())
    evidence = load_pair_data(
        store, judge, filters, question.baseline, length_control.STYLE * question.style
    )
    if not evidence.models:
        raise RejudgeError(
            f"No pair that {judge} judged fits {filters}."
            if judge and str(filters)
            else "Only one model has grades, so there are no pairs to rank by. See `rejudge grades`."
            if grades.graders(store)
            else "Imported results stand beside a judge's verdicts, and there are none yet. See `rejudge correlate`."
            if benchmarks.benchmarked_models(store)
            else "The store has no verdicts or votes between two models. `rejudge status` names the next step."
        )
    calibration = Calibration(
        evidence, read_audit_sample(store, evidence, filters), question.calibration
    )
    return AnalysisContext(
        evidence, calibration, latest_change(store), notes + evidence.notes + exclusion_notes(store)
    )


def mean_estimates(evidence: PairData, scores: Floats) -> ModelEstimates:
    rows = evidence.counted & ~np.isnan(scores)
    return win_rates(evidence.rate_design(rows), scores[rows]).figures


def with_even_baselines(evidence: PairData, figures: ModelEstimates) -> ModelEstimates:
    """Rates in which a baseline has 50, as it has against itself."""
    if not (figures.are_rates and figures.prompts.any()):
        return figures
    return replace(figures, values=np.where(evidence.is_baseline, 0.5, figures.values))
