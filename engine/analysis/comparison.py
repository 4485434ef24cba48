"""Is one model better than another, and what would settle it."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from rejudge.db.connection.store import Store
from rejudge.db.errors import RejudgeError
from rejudge.engine.analysis.calibration import Calibration
from rejudge.engine.analysis.context import (
    AnalysisContext,
    AnalysisOptions,
    load_context,
    mean_estimates,
    with_even_baselines,
)
from rejudge.engine.analysis.length_control import control_length, length_features
from rejudge.engine.analysis.pair_data import PairData
from rejudge.engine.stats.arrays import Mask
from rejudge.engine.stats.design import ModelEstimates
from rejudge.engine.stats.differences import difference, votes_to_settle, votes_variance
from rejudge.engine.stats.intervals import Estimate, Z
from rejudge.engine.support.text import pluralize, unknown_name_message
from rejudge.engine.version import __version__


@dataclass(frozen=True, slots=True)
class Comparison:
    """Each figure is A's less B's, in points, over the `n` prompts on which both were scored."""

    a: str
    b: str
    n: int
    win_rate: Estimate | None
    lc_win_rate: Estimate | None
    calibrated_win_rate: Estimate | None
    calibrated_lc_win_rate: Estimate | None
    settled: bool
    """Whether the calibrated difference is clear of zero."""
    votes_needed: int | None
    """About how many more audit votes on these two would settle it. None if votes cannot."""
    summary: str
    judge: str | None
    baseline: str | None
    length_control: str | None
    style: bool
    calibration: str
    filters: str
    as_of: str | None
    version: str
    notes: list[str]

    def to_dict(self) -> dict[str, Any]:
        """What `--format json` prints."""
        return asdict(self)


def _involves(evidence: PairData, model: int) -> Mask:
    return np.asarray(
        evidence.counted & ((evidence.design.a == model) | (evidence.design.b == model))
    )


def _is_clear(estimate: Estimate | None) -> bool:
    return estimate is not None and (estimate.low > 0 or estimate.high < 0)


def _lead(estimate: Estimate, names: tuple[str, str]) -> str:
    ahead, behind = names if estimate.value >= 0 else names[::-1]
    low, high = (
        (estimate.low, estimate.high) if estimate.value >= 0 else (-estimate.high, -estimate.low)
    )
    return f"{ahead} leads {behind} by {abs(estimate.value):.1f} points ({low:z.1f} to {high:z.1f})"


def _more_prompts(estimate: Estimate, prompts: int) -> str:
    times = ((estimate.high - estimate.low) / 2 / max(abs(estimate.value), 1e-9)) ** 2
    how_many = (
        f"about {float(f'{times * prompts:.2g}'):,.0f} in all"
        if times < 100
        else "over a hundred times as many"
    )
    return f"more prompts are needed ({how_many}), and more votes alone are unlikely to settle it"


def _verdict(
    study: AnalysisContext,
    names: tuple[str, str],
    raw: Estimate,
    calibrated: ModelEstimates | None,
    shared: Mask,
    prompts: int,
) -> tuple[str, int | None]:
    """One sentence, and the votes that would settle the matter."""
    evidence, calibration = study.evidence, study.calibration
    a, b = map(evidence.models.index, names)
    now = difference(calibrated, a, b) if calibrated else None
    if calibrated is None or now is None:
        if not _is_clear(raw):
            return (
                f"Not settled: by the judge {_lead(raw, names)}, so {_more_prompts(raw, prompts)}.",
                None,
            )
        votes = pluralize(calibration.votes_needed, "more audit vote")
        return (
            f"By the judge {_lead(raw, names)}; to learn whether people agree takes at least {votes}.",
            calibration.votes_needed,
        )
    if _is_clear(now):
        return f"Settled: calibrated to people, {_lead(now, names)}.", 0
    so_far = f"Not settled: calibrated to people, {_lead(now, names)}"
    at_best = difference(calibrated, a, b, with_votes=False)
    assert at_best is not None
    if not _is_clear(at_best):
        return f"{so_far}, so {_more_prompts(at_best, prompts)}.", None
    needed = _votes_needed(calibration, calibrated, at_best, (a, b), shared)
    votes = pluralize(needed, "more audit vote")
    return (f"{so_far}; if that holds, about {votes} on the two would settle it.", needed)


def _votes_needed(
    calibration: Calibration,
    figures: ModelEstimates,
    at_best: Estimate,
    two: tuple[int, int],
    shared: Mask,
) -> int:
    evidence = calibration.evidence
    contestants = [model for model in two if figures.prompts[model]]
    rows = shared & np.any([_involves(evidence, model) for model in contestants], axis=0)
    room = (at_best.value**2 - ((at_best.high - at_best.low) / 2) ** 2) / (100 * Z) ** 2
    noise = calibration.noise(rows) * len(contestants) ** 2
    audited = int(calibration.sample.audited[rows].sum())
    return votes_to_settle(room, votes_variance(figures, *two), noise, audited, int(rows.sum()))


def build_comparison(store: Store, names: tuple[str, str], question: AnalysisOptions) -> Comparison:
    with store.reading():
        study = load_context(store, question)
        evidence = study.evidence
        for name in names:
            if name not in evidence.models:
                raise RejudgeError(unknown_name_message("model", name, evidence.models))
        if names[0] == names[1]:
            raise RejudgeError("Name two different models.")
        a, b = map(evidence.models.index, names)
        prompts, scored = evidence.design.prompts, ~np.isnan(evidence.scores)
        both = np.intersect1d(
            prompts[_involves(evidence, a) & scored], prompts[_involves(evidence, b) & scored]
        )
        shared = evidence.counted & np.isin(prompts, both)
        narrowed = replace(evidence, counted=shared)
        control = control_length(store, narrowed, question.length_control) if len(both) else None
    notes = [*study.notes, *(control.notes if control else ())]
    raw, lc, calibrated, calibrated_lc = (
        figures and with_even_baselines(evidence, figures)
        for figures in (
            mean_estimates(narrowed, evidence.scores),
            control.figures if control else None,
            study.calibration.win_rates(shared),
            study.calibration.lc_win_rates(shared, length_features(evidence)),
        )
    )
    estimates = [
        difference(figures, a, b) if figures else None
        for figures in (raw, lc, calibrated, calibrated_lc)
    ]
    if estimates[0] is None:
        summary, needed = (
            f"{names[0]} and {names[1]} have no scored prompt in common, so they cannot be compared.",
            None,
        )
        notes.append(summary)
    else:
        summary, needed = _verdict(study, names, estimates[0], calibrated, shared, len(both))
        notes += study.calibration.notes()
    if not evidence.baselines:
        notes.append(
            "With no baseline, each model's win rate is against its own opponents on the shared prompts."
        )
    return Comparison(
        *names,
        len(both),
        estimates[0],
        estimates[1],
        estimates[2],
        estimates[3],
        settled=needed == 0,
        votes_needed=needed,
        summary=summary,
        judge=evidence.judge,
        baseline=", ".join(evidence.baselines) or None,
        length_control=control.method if control else None,
        style=question.style,
        calibration=question.calibration,
        filters=str(question.filters),
        as_of=study.as_of,
        version=__version__,
        notes=notes,
    )
