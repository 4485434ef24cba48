"""Whether one model is better than another and, if that is not known yet, what would show it.

The two are compared on the prompts on which both were scored, so the differences are paired.
"""

from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from rejudge.db.connection.store import Store
from rejudge.db.errors import RejudgeError
from rejudge.engine.analysis.calibration import Calibration
from rejudge.engine.analysis.context import AnalysisOptions, load_context
from rejudge.engine.analysis.length_control import LengthControl, control_length
from rejudge.engine.analysis.metrics import mean_win_rates, with_even_baselines
from rejudge.engine.analysis.pair_data import PairData
from rejudge.engine.stats.arrays import Mask
from rejudge.engine.stats.design import ModelEstimates
from rejudge.engine.stats.differences import difference, votes_to_significance, votes_variance
from rejudge.engine.stats.intervals import Estimate, Z
from rejudge.engine.support.text import pluralize, unknown_name_message
from rejudge.engine.version import __version__

_NO_BASELINE_NOTE = (
    "With no baseline, each model's win rate is against its own opponents on the shared prompts."
)


@dataclass(frozen=True, slots=True)
class Comparison:
    """The differences between two models. Each is `a`'s rate less `b`'s, in percentage points."""

    a: str
    """The first model. A positive difference is in its favour."""
    b: str
    """The second model."""
    n: int
    """The number of prompts on which both were scored. Every difference is over these."""
    win_rate: Estimate | None
    """The difference in the judge's win rates. None if the models share no scored prompt."""
    lc_win_rate: Estimate | None
    """The difference in length-controlled win rates. None if too few pairs have texts."""
    calibrated_win_rate: Estimate | None
    """The difference in calibrated win rates. None until the audit is large enough."""
    calibrated_lc_win_rate: Estimate | None
    """The difference in calibrated win rates if answers were equally long."""
    settled: bool
    """Whether the interval of `calibrated_win_rate` excludes zero."""
    votes_needed: int | None
    """About how many more audit votes would settle it: 0 if settled, None if votes cannot.

    Before there is a calibrated difference, it is the votes that calibration still needs.
    """
    summary: str
    """The conclusion, in one sentence."""
    judge: str | None
    """The judge whose verdicts were used. None if the store has only votes."""
    baseline: str | None
    """The model that win rates are against, if any. Several are joined by commas."""
    length_control: str | None
    """The method behind `lc_win_rate`: `alpaca`, `pooled`, or None if there are too few pairs."""
    style: bool
    """Whether the length-controlled differences also hold markdown equal."""
    calibration: str
    """The method behind the calibrated differences: `pooled` or `ppi`."""
    filters: str
    """The filters that were applied, in words. Empty if there were none."""
    as_of: str | None
    """When the data last changed. Give it to `--as-of` for the same result again."""
    version: str
    """The version of rejudge that made this result."""
    notes: list[str]
    """What a reader should know: caveats, and the reasons for missing estimates."""

    def to_dict(self) -> dict[str, Any]:
        """Return what `--format json` prints."""
        return asdict(self)


@dataclass(frozen=True, slots=True)
class _Contest:
    """Two models, and the pairs that they are compared on."""

    data: PairData
    a: int
    """The first model's index."""
    b: int
    """The second model's index."""
    prompt_count: int
    """The number of prompts on which both were scored."""
    shared: Mask
    """Whether the pair, of any models, is counted and on one of those prompts. Shape (pairs,)."""

    def difference(
        self, rates: ModelEstimates | None, *, with_votes: bool = True
    ) -> Estimate | None:
        """Return `a`'s rate less `b`'s. Without the votes' error, it is as after a full audit."""
        if rates is None:
            return None
        rates = with_even_baselines(self.data, rates)
        return difference(rates, self.a, self.b, with_votes=with_votes)

    def describe(self, gap: Estimate) -> str:
        """Say which model leads, and by how much."""
        name_a = self.data.models[self.a]
        name_b = self.data.models[self.b]
        if gap.value >= 0:
            order = f"{name_a} leads {name_b}"
            interval = f"{gap.low:z.1f} to {gap.high:z.1f}"
        else:
            order = f"{name_b} leads {name_a}"
            interval = f"{-gap.high:z.1f} to {-gap.low:z.1f}"
        return f"{order} by {abs(gap.value):.1f} points ({interval})"


class _Conclusion(NamedTuple):
    summary: str
    votes_needed: int | None


def build_comparison(store: Store, names: tuple[str, str], options: AnalysisOptions) -> Comparison:
    """Compare two models on the prompts on which both were scored."""
    name_a, name_b = names
    with store.reading():
        context = load_context(store, options)
        data = context.data
        contest = _find_contest(data, name_a, name_b)
        shared_data = replace(data, counted=contest.shared)
        if contest.prompt_count:
            length_control = control_length(store, shared_data, options.length_control)
        else:
            length_control = LengthControl(method=None, estimates=None, notes=[])

    calibration = context.calibration
    raw_gap = contest.difference(mean_win_rates(shared_data, data.scores))
    calibrated_rates = calibration.win_rates(contest.shared)

    notes = [*context.notes, *length_control.notes]
    if raw_gap is None:
        reason = (
            f"{name_a} and {name_b} have no scored prompt in common, so they cannot be compared."
        )
        conclusion = _Conclusion(reason, votes_needed=None)
        notes.append(reason)
    else:
        conclusion = _conclude(contest, calibration, raw_gap, calibrated_rates)
        notes.extend(calibration.notes())
    if not data.baselines:
        notes.append(_NO_BASELINE_NOTE)

    return Comparison(
        a=name_a,
        b=name_b,
        n=contest.prompt_count,
        win_rate=raw_gap,
        lc_win_rate=contest.difference(length_control.estimates),
        calibrated_win_rate=contest.difference(calibrated_rates),
        calibrated_lc_win_rate=contest.difference(calibration.lc_win_rates(contest.shared)),
        settled=conclusion.votes_needed == 0,
        votes_needed=conclusion.votes_needed,
        summary=conclusion.summary,
        judge=data.judge,
        baseline=data.baseline_label,
        length_control=length_control.method,
        style=options.style,
        calibration=options.calibration,
        filters=str(options.filters),
        as_of=context.as_of,
        version=__version__,
        notes=notes,
    )


def _find_contest(data: PairData, name_a: str, name_b: str) -> _Contest:
    for name in (name_a, name_b):
        if name not in data.models:
            raise RejudgeError(unknown_name_message("model", name, data.models))
    if name_a == name_b:
        raise RejudgeError("Name two different models.")

    a = data.models.index(name_a)
    b = data.models.index(name_b)
    prompts = data.design.prompts
    scored = data.counted & data.scored
    prompts_of_a = prompts[scored & data.involves(a)]
    prompts_of_b = prompts[scored & data.involves(b)]
    shared_prompts = np.intersect1d(prompts_of_a, prompts_of_b)
    return _Contest(
        data=data,
        a=a,
        b=b,
        prompt_count=len(shared_prompts),
        shared=data.counted & np.isin(prompts, shared_prompts),
    )


def _conclude(
    contest: _Contest,
    calibration: Calibration,
    raw_gap: Estimate,
    calibrated_rates: ModelEstimates | None,
) -> _Conclusion:
    """Say whether the difference is significant, or else whether it needs votes or prompts."""
    gap = contest.difference(calibrated_rates)
    if calibrated_rates is None or gap is None:
        return _conclude_from_judge(contest, raw_gap, calibration.votes_needed)
    if _is_significant(gap):
        summary = f"Settled: calibrated to people, {contest.describe(gap)}."
        return _Conclusion(summary, votes_needed=0)

    opening = f"Not settled: calibrated to people, {contest.describe(gap)}"
    fully_audited_gap = contest.difference(calibrated_rates, with_votes=False)
    assert fully_audited_gap is not None
    if not _is_significant(fully_audited_gap):
        advice = _more_prompts_advice(fully_audited_gap, contest.prompt_count)
        return _Conclusion(f"{opening}, so {advice}.", votes_needed=None)

    votes_needed = _votes_needed(contest, calibration, calibrated_rates, fully_audited_gap)
    votes = pluralize(votes_needed, "more audit vote")
    summary = f"{opening}; if that holds, about {votes} on the two would settle it."
    return _Conclusion(summary, votes_needed)


def _conclude_from_judge(contest: _Contest, gap: Estimate, votes_to_calibrate: int) -> _Conclusion:
    """Conclude what can be concluded before both models have calibrated win rates."""
    description = contest.describe(gap)
    if not _is_significant(gap):
        advice = _more_prompts_advice(gap, contest.prompt_count)
        summary = f"Not settled: by the judge {description}, so {advice}."
        return _Conclusion(summary, votes_needed=None)
    votes = pluralize(votes_to_calibrate, "more audit vote")
    summary = f"By the judge {description}; to learn whether people agree takes at least {votes}."
    return _Conclusion(summary, votes_needed=votes_to_calibrate)


def _is_significant(gap: Estimate) -> bool:
    return gap.low > 0 or gap.high < 0


def _half_width(estimate: Estimate) -> float:
    return (estimate.high - estimate.low) / 2


def _more_prompts_advice(gap: Estimate, prompt_count: int) -> str:
    """Say how many prompts would make this difference significant, if it is the true one."""
    # An interval narrows with the square root of the number of prompts.
    growth = (_half_width(gap) / max(abs(gap.value), 1e-9)) ** 2
    if growth < 100:
        to_two_digits = float(f"{growth * prompt_count:.2g}")
        how_many = f"about {to_two_digits:,.0f} in all"
    else:
        how_many = "over a hundred times as many"
    return f"more prompts are needed ({how_many}), and more votes alone are unlikely to settle it"


def _votes_needed(
    contest: _Contest, calibration: Calibration, rates: ModelEstimates, fully_audited_gap: Estimate
) -> int:
    """Estimate the further audit votes on the two models that would make their gap significant."""
    # A baseline is at 50 by definition, so it has no prompts of its own and needs no votes.
    contestants = [model for model in (contest.a, contest.b) if rates.prompts[model]]
    involves_contestant = np.any([contest.data.involves(model) for model in contestants], axis=0)
    relevant = contest.shared & involves_contestant

    # The interval excludes zero while the votes add no more than this variance to that of the
    # prompts. The division turns a squared half-width in points into a variance of scores.
    spare_squared_width = fully_audited_gap.value**2 - _half_width(fully_audited_gap) ** 2
    allowed_variance = spare_squared_width / (100 * Z) ** 2

    current_variance = votes_variance(rates, contest.a, contest.b)
    # With k contestants, each gets 1/k of the votes and the difference adds their k variances.
    noise = calibration.vote_variance(relevant) * len(contestants) ** 2
    audited_pairs = int(calibration.sample.audited[relevant].sum())
    all_pairs = int(relevant.sum())
    return votes_to_significance(
        allowed_variance, current_variance, noise, audited_pairs, all_pairs
    )
