"""What a leaderboard and a comparison both start from."""

from dataclasses import dataclass, replace

import numpy as np

from rejudge.db import benchmarks, grades, history
from rejudge.db.errors import RejudgeError
from rejudge.db.records import Filters
from rejudge.db.store import Store
from rejudge.engine import calibrating, length_control
from rejudge.engine.audit import read_sample
from rejudge.engine.evidence import Evidence, gather
from rejudge.engine.selection import choose_judge, exclusion_notes
from rejudge.engine.stats.arrays import Floats
from rejudge.engine.stats.design import Figures
from rejudge.engine.stats.rates import win_rates


@dataclass(frozen=True, slots=True)
class Question:
    """`filters.models` changes no figure: the fits always use every model."""

    judge: str | None
    filters: Filters
    baseline: str | None
    length_control: length_control.Method
    calibration: calibrating.Method
    style: bool = False


@dataclass(frozen=True, slots=True)
class Study:
    evidence: Evidence
    calibration: calibrating.Calibration
    as_of: str | None
    notes: list[str]


def open_study(store: Store, question: Question) -> Study:
    judge, notes = choose_judge(store, question.judge)
    filters = replace(question.filters, models=())
    evidence = gather(store, judge, filters, question.baseline, length_control.STYLE * question.style)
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
    calibration = calibrating.Calibration(evidence, read_sample(store, evidence, filters), question.calibration)
    return Study(evidence, calibration, history.latest_change(store), notes + evidence.notes + exclusion_notes(store))


def mean_figures(evidence: Evidence, scores: Floats) -> Figures:
    rows = evidence.counted & ~np.isnan(scores)
    return win_rates(evidence.rate_design(rows), scores[rows]).figures


def with_even_baselines(evidence: Evidence, figures: Figures) -> Figures:
    """Rates in which a baseline has 50, as it has against itself."""
    if not (figures.are_rates and figures.prompts.any()):
        return figures
    return replace(figures, values=np.where(evidence.is_baseline, 0.5, figures.values))
