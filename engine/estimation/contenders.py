"""Which models the audit has shown to be ahead of which, however often one has looked."""

from dataclasses import dataclass
from math import hypot, log

import numpy as np

from rejudge.db.connection.store import Store
from rejudge.db.queries import criteria
from rejudge.db.records import Filters
from rejudge.db.scales import Scale
from rejudge.engine.estimation.context import AnalysisContext, AnalysisOptions, load_context
from rejudge.engine.estimation.metrics import with_even_baselines
from rejudge.engine.sampling.audit_size import describe_votes_needed
from rejudge.engine.sampling.grade_sample import read_grade_sample
from rejudge.engine.selection.names import choose_judge
from rejudge.engine.stats.arrays import Mask, logistic
from rejudge.engine.stats.design import ModelEstimates
from rejudge.engine.stats.differences import Leads, gap_variances
from rejudge.engine.stats.flags import MIN_CASES
from rejudge.engine.stats.grades import corrected_rate
from rejudge.engine.stats.intervals import Estimate
from rejudge.engine.stats.ratings import linked
from rejudge.engine.stats.sequential import always_valid_margin
from rejudge.engine.support.text import join_truncated, pluralize

_TYPICAL_RATE_GAP = 0.15
_TYPICAL_RATING_GAP = 100.0
_MIN_PROMPTS = 10
_MIN_WEIGHT = 0.1
"""That of a challenger that is all but beaten, beside 1 for one that is level with the leader."""
_LOG_ODDS_PER_RATING_POINT = log(10) / 400


@dataclass(frozen=True, slots=True)
class AuditProgress:
    """How far the audit has come, and who could still be first."""

    audited_pairs: int
    votes_needed: int
    """The fewest further votes that would calibrate every model."""
    typical_margin: float | None
    """The median half-width of the calibrated win rates' intervals, in points."""
    contenders: dict[str, float]
    """The leader and the models that it has not beaten, each with its weight in a focused audit.

    It is empty until every model is calibrated.
    """
    baselines: list[str]
    estimates: str = "win rates"

    def describe(self) -> str:
        """Say how far calibration has come."""
        if self.votes_needed or self.typical_margin is None:
            return describe_votes_needed(self.votes_needed)
        votes = pluralize(self.audited_pairs, "blind check")
        margin = f"{self.typical_margin:.1f}"
        return f"After {votes}, calibrated {self.estimates} are within about ±{margin}."

    def describe_top(self) -> str:
        """Say which model is the best, or how many could still be."""
        if not self.contenders:
            return self.describe()
        votes = pluralize(self.audited_pairs, "blind check")
        if len(self.contenders) == 1:
            [best] = self.contenders
            return f"{best} is the best: it has beaten every other after {votes}."
        # In order of their names, so that a reviewer does not learn who leads.
        names = join_truncated(sorted(self.contenders), 3)
        return f"{len(self.contenders)} models could still be first after {votes}: {names}."

    def model_weights(self) -> dict[str, float] | None:
        """Return the weight of each model that a focused audit draws, or None to draw evenly."""
        if len(self.contenders) < 2:
            return None
        # A baseline's win rate is 50 by definition, and needs no votes.
        weights = self.contenders.items()
        return {model: weight for model, weight in weights if model not in self.baselines}


def read_audit_progress(
    store: Store, judge: str | None, filters: Filters, baseline: str | None
) -> AuditProgress:
    """Work out the audit's progress for the models in the filters, or for all."""
    scale = criteria.scale_of(store, filters.criterion)
    if scale.arity == 1:
        return _progress_of_grades(store, judge, filters, scale)
    options = AnalysisOptions(
        judge=judge, filters=filters, baseline=baseline, length_control="auto", calibration="pooled"
    )
    with store.reading():
        context = load_context(store, options)
    models = filters.models
    data = context.data
    calibration = context.calibration
    wanted = [index for index, name in enumerate(data.models) if not models or name in models]

    margins = []
    rates = calibration.win_rates(data.counted)
    for model in wanted:
        estimate = rates.estimate(model) if rates else None
        if estimate:
            margins.append((estimate.high - estimate.low) / 2)

    metric = ranking_metric(context) if calibration.votes_needed == 0 else None
    contenders = _contenders(context, metric, wanted) if metric else {}
    return AuditProgress(
        audited_pairs=calibration.audited_pairs,
        votes_needed=calibration.votes_needed,
        typical_margin=float(np.median(margins)) if margins else None,
        contenders={data.models[model]: weight for model, weight in contenders.items()},
        baselines=data.model_names(data.is_baseline),
    )


def _progress_of_grades(
    store: Store, judge: str | None, filters: Filters, scale: Scale
) -> AuditProgress:
    with store.reading():
        judge, _ = choose_judge(store, judge, filters.criterion)
        models = read_grade_sample(store, judge, filters).models.values()
        rates = [corrected_rate(grades.labelled()) for grades in models]
    margins = [scale.point * (rate.high - rate.low) / 2 for rate in rates if rate]
    uncalibrated = [grades for grades, rate in zip(models, rates, strict=True) if not rate]
    return AuditProgress(
        audited_pairs=sum(grades.n_labelled for grades in models),
        votes_needed=sum(max(MIN_CASES - grades.n_labelled, 1) for grades in uncalibrated),
        typical_margin=float(np.median(margins)) if margins else None,
        contenders={},
        baselines=[],
        estimates="mean grades" if scale.kind == "score" else "pass rates",
    )


def ranking_metric(context: AnalysisContext) -> ModelEstimates | None:
    """Return the calibrated win rates against the baseline, or the ratings if there is none."""
    if not context.data.baselines:
        return context.calibration.ratings
    rates = context.calibration.win_rates(context.data.counted)
    return with_even_baselines(context.data, rates) if rates else None


def _contenders(
    context: AnalysisContext, metric: ModelEstimates, wanted: list[int]
) -> dict[int, float]:
    """Return the leader among the wanted models and those that it has not beaten, with weights.

    The estimates are not shrunk, so the judge's word alone beats no model.
    """
    metric = metric.unshrunk or metric
    ranked = [model for model in wanted if not np.isnan(metric.values[model])]
    if not ranked:
        return {}
    leader = max(ranked, key=lambda model: metric.values[model])

    # To be the best is a one-sided claim, which an error of 10% on two sides holds to 5%. It must
    # hold against every other model, so their number needs no correction. The top two are close.
    margins = always_valid_margin(
        gap_variances(metric, leader), _typical_gap(metric) / 2, error=0.1
    )
    margins[_has_few_prompts(metric) | _has_few_prompts(metric)[leader]] = np.inf
    has_met = linked(context.data.design)[leader]
    weights = {}
    for model in ranked:
        if model == leader:
            continue
        way_to_go = 1 - (metric.values[leader] - metric.values[model]) / margins[model]
        if way_to_go > 0 or not has_met[model]:
            weights[model] = max(float(way_to_go), _MIN_WEIGHT)
    # Every challenger is compared with the leader, so the leader needs the most votes.
    return {leader: hypot(*weights.values()), **weights}


def always_valid_lead(metric: ModelEstimates, a: int, b: int) -> Estimate | None:
    """Return A's lead over B in points, with an interval that holds at every look.

    It is not shrunk toward the judge, so a judge that leans to one side cannot decide it.
    """
    metric = metric.unshrunk or metric
    gap = float(metric.values[a] - metric.values[b])
    if np.isnan(gap) or _has_few_prompts(metric)[[a, b]].any():
        return None
    margin = float(always_valid_margin(gap_variances(metric, a), _typical_gap(metric))[b])
    if not metric.are_rates:
        return rating_gap_in_points(Estimate(gap, gap - margin, gap + margin))
    limit = 1.0 if metric.prompts[a] and metric.prompts[b] else 0.5
    return Estimate(100 * gap, 100 * max(gap - margin, -limit), 100 * min(gap + margin, limit))


def always_valid_leads(metric: ModelEstimates) -> Leads:
    """Return every lead with the interval that `always_valid_lead` gives it."""
    metric = metric.unshrunk or metric
    margins = always_valid_margin(gap_variances(metric), _typical_gap(metric))
    has_few = _has_few_prompts(metric)
    margins[has_few[:, None] | has_few] = np.inf
    return Leads(metric.values[:, None] - metric.values, margins)


def rating_gap_in_points(gap: Estimate) -> Estimate:
    """Turn a gap in rating into the win rate over 50 that it predicts head to head."""
    log_odds = _LOG_ODDS_PER_RATING_POINT * np.array([gap.value, gap.low, gap.high])
    return Estimate(*(100 * logistic(log_odds) - 50).tolist())


def _has_few_prompts(metric: ModelEstimates) -> Mask:
    """Say for each model whether its variance is too rough to test with. A baseline has none."""
    return np.asarray((metric.prompts > 0) & (metric.prompts < _MIN_PROMPTS))


def _typical_gap(metric: ModelEstimates) -> float:
    return _TYPICAL_RATE_GAP if metric.are_rates else _TYPICAL_RATING_GAP
