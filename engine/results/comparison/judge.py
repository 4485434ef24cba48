"""What the judge's verdicts say about two models, and what the audit makes of that."""

from dataclasses import dataclass, field, replace
from math import hypot
from typing import Literal

import numpy as np

from rejudge.db.connection.store import Store
from rejudge.engine.data.pair_data import PairData
from rejudge.engine.estimation.contenders import always_valid_lead, rating_gap_in_points
from rejudge.engine.estimation.context import AnalysisContext, AnalysisOptions
from rejudge.engine.estimation.length_control import control_length
from rejudge.engine.estimation.metrics import mean_win_rates, with_even_baselines
from rejudge.engine.sampling.head_to_head import SharedAnswers
from rejudge.engine.stats.arrays import Floats, Mask, distinct, mean_by, numbered
from rejudge.engine.stats.design import Design, ModelEstimates
from rejudge.engine.stats.differences import difference, direct_difference, gap_variances
from rejudge.engine.stats.intervals import Estimate, difference_of, rate_estimate, student_estimate
from rejudge.engine.stats.rates import mean_rate
from rejudge.engine.stats.ratings import linked, ratings
from rejudge.engine.stats.sequential import Decision
from rejudge.engine.support.text import join_truncated, one_line, pluralize

MAX_UNJUDGED_SHARE = 0.1
"""With more of the prompts unjudged than this, the judge's word cannot pass or fail a build."""

_MAX_NAMED = 10
DIRECT_WORTH = 4
"""A direct verdict tells about as much as this many prompts judged against a baseline."""
_OWN_OPPONENTS_NOTE = (
    "With no baseline, each model's win rate is against its own opponents on the shared prompts."
)


@dataclass(frozen=True, slots=True)
class JudgingGap:
    """How many of the prompts that a comparison should cover have no verdict, or no answer."""

    unjudged: int = 0
    prompts: int = 0
    missing: int = 0
    """How many of B's prompts A has not answered. They are losses, so they need no verdict."""
    only_in_a: int = 0
    """How many of A's prompts B has not answered."""
    examples: str = ""
    """The ids of some of those."""
    prompts_of_a: int = 0
    identical: int = 0
    """How many prompts have identical answers. They tie unseen, so they vouch for no others."""

    @property
    def lacks_b(self) -> bool:
        """Whether B has answered too few of A's prompts for those to speak for the others."""
        return self.only_in_a > MAX_UNJUDGED_SHARE * self.prompts_of_a

    def describe_lack(self, a: str, b: str) -> str:
        """Name the prompts that B has not answered."""
        examples = f" ({self.examples})" if self.examples else ""
        return (
            f"{b} has no answer to {self.only_in_a:,} of the "
            f"{pluralize(self.prompts_of_a, 'prompt')} that {a} has answered{examples}"
        )

    @property
    def is_large(self) -> bool:
        """Whether too many prompts lack a verdict for the others to speak for them."""
        return self.unjudged > MAX_UNJUDGED_SHARE * max(
            self.prompts - self.missing - self.identical, 0
        )


@dataclass(frozen=True, slots=True)
class JudgeLead:
    """The lead of `a` over `b` that the judge's decision rests on, in points."""

    basis: Literal["direct", "baseline", "ratings", "grades"]
    """`direct` is the win rate of `a` over `b`, less 50. `baseline` is the difference of their win
    rates against a baseline. `ratings` is the direct lead that their ratings predict.
    `grades` is the difference of their pass rates, or of their mean scores on their scale."""
    n: int
    """The number of prompts behind it, with those that `a` lost for want of an answer."""
    raw: Estimate
    """The lead by the verdicts as they are."""
    length_controlled: Estimate | None
    """The lead if answers were equally long. None without enough texts, and for `ratings`."""

    @property
    def estimates(self) -> list[Estimate]:
        """The raw lead, and the length-controlled one if there is one."""
        return [self.raw, self.length_controlled] if self.length_controlled else [self.raw]


@dataclass(frozen=True, slots=True)
class PromptLead:
    """The lead of A over B on one prompt, in points or scores."""

    prompt_id: int
    pair_id: int
    """A pair that has A's answer."""
    lead: float
    reviewed_lead: float
    """The same with votes in place of the verdicts that have any."""


@dataclass(frozen=True, slots=True)
class Differences:
    """A's win rates less B's, on the prompts on which both were scored."""

    n: int = 0
    raw: Estimate | None = None
    length_controlled: Estimate | None = None
    calibrated: Estimate | None = None
    calibrated_length_controlled: Estimate | None = None
    length_method: str | None = None
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class JudgeAssessment:
    """All that comes from one judge's verdicts. It is empty if they do not connect the two."""

    differences: Differences = field(default_factory=Differences)
    lead: JudgeLead | None = None
    prompt_leads: list[PromptLead] = field(default_factory=list)
    audit_lead: Estimate | None = None
    """People's lead by the calibration, with an interval that holds at every look."""
    audit_lean: Estimate | None = None
    """The lead by the audit's votes alone, however few, with an interval for one look."""
    is_half_audited: bool = False
    """Whether that sets people's labels for one model against the judge's grades for the other."""
    audit_is_direct: bool = False
    """Whether the audit knows of the two only through pairs of the one beside the other."""
    point: float = 1
    """A hundredth of the scale that the leads are on."""
    pair_ids: list[int] = field(default_factory=list)
    """The scored pairs behind `prompt_leads`."""
    notes: list[str] = field(default_factory=list)


class _Contest:
    """Two models among a judge's pairs. The masks have shape (pairs,)."""

    def __init__(
        self, store: Store, context: AnalysisContext, options: AnalysisOptions, a: int, b: int
    ) -> None:
        self.store = store
        self.context = context
        self.options = options
        self.data = data = context.data
        self.a = a
        self.b = b
        self.direct = data.scored & data.involves(a) & data.involves(b)

        scored = data.counted & data.scored
        is_shared_prompt = data.prompts_of(a, scored) & data.prompts_of(b, scored)
        self.shared = data.counted & is_shared_prompt[data.design.prompts]
        """The counted pairs, of any models, on the prompts on which both were scored."""

        contestants = [data.involves(model) for model in (a, b) if not data.is_baseline[model]]
        self.of_the_two = self.shared & data.scored & np.any(contestants, axis=0)
        self.only_met_directly = bool(self.of_the_two.any() and self.direct[self.of_the_two].all())
        """So it is if one of them is the baseline, or there are no other models."""

    def count_prompts(self, selected: Mask) -> int:
        return len(distinct(self.data.design.prompts[selected]))

    def shared_differences(self) -> Differences:
        """Return the differences in the leaderboard's win rates, on the shared prompts."""
        if not self.shared.any():
            return Differences()
        data = self.data
        # Against the only baseline, the lead is the leaderboard's own win rate, from the same fit.
        if data.baselines not in ([data.models[self.a]], [data.models[self.b]]):
            data = replace(data, counted=self.shared)
        differences = self._differences(data)
        calibration = self.context.calibration
        return replace(
            differences,
            n=self.count_prompts(self.shared),
            calibrated=self._difference(data, calibration.win_rates(data.counted)),
            calibrated_length_controlled=self._difference(
                data, calibration.lc_win_rates(data.counted)
            ),
        )

    def direct_differences(self) -> Differences:
        """Return the differences in the win rates that the two have against each other."""
        return self._differences(
            replace(self.data, counted=self.direct, baselines=[]), is_direct=True
        )

    def _differences(self, data: PairData, *, is_direct: bool = False) -> Differences:
        method = "pooled" if is_direct else self.options.length_control
        raw = mean_win_rates(data, data.scores)
        controlled = control_length(self.store, data, method)
        return Differences(
            n=self.count_prompts(data.counted),
            raw=self._difference(data, raw),
            length_controlled=self._difference(data, controlled.estimates),
            length_method=controlled.method,
            notes=controlled.notes,
        )

    def _difference(self, data: PairData, rates: ModelEstimates | None) -> Estimate | None:
        if rates is None:
            return None
        against_others = data.counted & (data.involves(self.a) != data.involves(self.b))
        if not data.baselines and not against_others.any():
            return direct_difference(rates, self.a)
        return difference(with_even_baselines(data, rates), self.a, self.b)

    def audit_lean(self) -> Estimate | None:
        """Return A's win rate less B's, each by its audit votes, or else by the judge."""
        data = self.data
        sample = self.context.calibration.sample
        votes = np.where(sample.audited, sample.scores, sample.set_aside)
        rates = []
        has_votes = False
        for model in (self.a, self.b):
            if data.is_baseline[model]:
                rates.append(Estimate(50.0, 50.0, 50.0))
                continue
            own = self.shared & data.scored & data.involves(model)
            is_audited = own & ~np.isnan(votes)
            has_votes |= bool(is_audited.any())
            used, scores = (is_audited, votes) if is_audited.any() else (own, data.scores)
            shares = np.where(data.design.a == model, scores, 1 - scores)[used]
            rate = mean_rate(shares, data.design.prompts[used])
            if rate is None:
                return None
            rates.append(rate)
        # Where the two have met only each other, the audit's votes are the direct ones.
        if not has_votes or self.only_met_directly:
            return None
        return difference_of(*rates)

    def audit_lead(self) -> Estimate | None:
        calibration = self.context.calibration
        if self.data.baselines:
            rates = calibration.win_rates(self.shared)
            metric = with_even_baselines(self.data, rates) if rates else None
        else:
            metric = calibration.ratings
        return always_valid_lead(metric, self.a, self.b) if metric else None

    def audit_assessment(self) -> JudgeAssessment:
        data = self.data
        return JudgeAssessment(
            audit_lead=self.audit_lead(),
            audit_lean=self.audit_lean(),
            audit_is_direct=self.only_met_directly
            and bool(data.baselines or len(data.models) == 2),
        )

    def prompt_leads(self, selected: Mask, *, is_direct: bool) -> list[PromptLead]:
        """Return A's lead on each prompt of the selected pairs, each of which has A or B in it."""
        data = self.data
        prompts = numbered(data.prompt_ids[selected])
        has_a = data.involves(self.a)[selected]
        models = np.where(has_a, self.a, self.b)
        is_first = data.design.a[selected] == models

        def leads(scores: Floats) -> list[float]:
            shares = np.where(is_first, scores[selected], 1 - scores[selected])
            of_a = mean_by(prompts[has_a], shares[has_a])
            of_b = 0.5 if is_direct else mean_by(prompts[~has_a], shares[~has_a])
            return list((100 * (of_a - of_b)).tolist())

        _, first_with_a = np.unique(prompts[has_a], return_index=True)
        rows = np.flatnonzero(selected)[has_a][first_with_a]
        columns = (
            data.prompt_ids[rows].tolist(),
            data.pair_ids[rows].tolist(),
            leads(data.scores),
            leads(data.reviewed_scores()),
        )
        return [PromptLead(*values) for values in zip(*columns, strict=True)]


def assess_by_judge(
    store: Store, context: AnalysisContext | None, options: AnalysisOptions, names: tuple[str, str]
) -> JudgeAssessment:
    """Compare two models by their direct verdicts, else through the baseline, else by rating."""
    if context is None or context.data.judge is None or not set(names) <= set(context.data.models):
        return JudgeAssessment()
    data = context.data
    a, b = (data.models.index(name) for name in names)
    if not linked(data.design.only(data.scored))[a, b]:
        note = f"No chain of scored pairs joins {names[0]} to {names[1]}: their groups never met."
        return JudgeAssessment(notes=[note])

    contest = _Contest(store, context, options, a, b)
    shared = contest.shared_differences()
    has_baseline_route = bool(data.baselines and shared.raw)

    basis = shared
    if has_baseline_route and contest.only_met_directly:
        lead = _lead("direct", shared)
    elif contest.direct.any() and DIRECT_WORTH * contest.count_prompts(contest.direct) >= shared.n:
        basis = contest.direct_differences()
        lead = _lead("direct", basis, scale=0.5)
    elif has_baseline_route:
        lead = _lead("baseline", shared)
    elif data.baselines:
        return JudgeAssessment()
    else:
        lead = rating_lead(data.design.only(data.scored), data.scores[data.scored], a, b)

    is_direct = lead.basis == "direct"
    selected = contest.direct if is_direct else contest.of_the_two & ~contest.direct
    if not is_direct:
        # One of a case's copies may have been scored for only one of the two.
        of_a, of_b = (data.prompt_ids[selected & data.involves(model)] for model in (a, b))
        selected = selected & np.isin(data.prompt_ids, np.intersect1d(of_a, of_b))
    prompt_leads = []
    if lead.basis != "ratings":
        prompt_leads = contest.prompt_leads(selected, is_direct=is_direct)
    notes = list(basis.notes)
    if lead.basis == "ratings" and shared.raw:
        notes.append(_OWN_OPPONENTS_NOTE)
    return replace(
        contest.audit_assessment(),
        differences=shared if shared.raw else basis,
        lead=lead,
        prompt_leads=prompt_leads,
        pair_ids=data.pair_ids[selected].tolist(),
        notes=notes,
    )


def rating_lead(design: Design, scores: Floats, a: int, b: int) -> JudgeLead:
    """Return the direct lead that two models' ratings predict."""
    fitted = ratings(design, scores).estimates
    prompts = int(min(fitted.prompts[a], fitted.prompts[b]))
    gap = float(fitted.values[a] - fitted.values[b])
    estimate = student_estimate(gap, float(gap_variances(fitted, a)[b]), prompts)
    return JudgeLead("ratings", prompts, rating_gap_in_points(estimate), None)


def assess_by_audit(
    store: Store, context: AnalysisContext, options: AnalysisOptions, a: int, b: int
) -> JudgeAssessment:
    """Return only the part that people's decision between two models depends on."""
    if context.data.judge is None:
        return JudgeAssessment()
    return _Contest(store, context, options, a, b).audit_assessment()


def _lead(
    basis: Literal["direct", "baseline"], differences: Differences, scale: float = 1.0
) -> JudgeLead:
    """Return differences as a lead. Two win rates that sum to 100 differ by twice the lead."""
    assert differences.raw is not None
    controlled = differences.length_controlled
    return JudgeLead(
        basis, differences.n, differences.raw.times(scale), controlled and controlled.times(scale)
    )


def count_as_losses(
    data: PairData, judged: JudgeAssessment, shared: SharedAnswers
) -> JudgeAssessment:
    """Take the prompts that only B has answered into every lead, as prompts that A lost."""
    missing = shared.missing_from_a
    if judged.lead is None or not missing:
        return judged
    # Against a baseline, A wins nothing there, and B whatever it won. Unjudged, B wins it all.
    b = data.models.index(shared.b)
    of_b = data.counted & data.scored & data.involves(b) & np.isin(data.prompt_ids, list(missing))
    won_by_b = np.where(data.design.a == b, data.scores, 1 - data.scores)[of_b]
    is_beside_baseline = bool(data.baselines) and not {shared.a, shared.b} & {*data.baselines}
    loss_by_baseline = -100 * float(won_by_b.mean()) if len(won_by_b) else -100.0

    answered = {lead.prompt_id for lead in judged.prompt_leads}
    answered = answered or {pair.prompt_id for pair in shared.pairs.values()}
    share = len(missing) / (len(missing) + len(answered))
    cases = judged.lead.n + max(1, round(len(missing) * judged.lead.n / max(len(answered), 1)))

    def with_losses(lead: Estimate, *, by_baseline: bool) -> Estimate:
        loss, limit = (loss_by_baseline, 100) if by_baseline else (-50.0, 50)
        # Another set of prompts would have another share of missing answers.
        shares = rate_estimate(share, share * (1 - share) / cases, cases)
        shifts = [(end / 100 - share) * (loss - lead.value) for end in (shares.low, shares.high)]
        value = (1 - share) * lead.value + share * loss
        below = hypot((1 - share) * (lead.value - lead.low), min(shifts))
        above = hypot((1 - share) * (lead.high - lead.value), max(shifts))
        return Estimate(value, max(value - below, -limit), min(value + above, limit))

    raw, *controlled = (
        with_losses(estimate, by_baseline=judged.lead.basis == "baseline")
        for estimate in judged.lead.estimates
    )
    audit_lead, audit_lean = (
        estimate and with_losses(estimate, by_baseline=is_beside_baseline)
        for estimate in (judged.audit_lead, judged.audit_lean)
    )
    lead = JudgeLead(judged.lead.basis, cases, raw, next(iter(controlled), None))
    return replace(judged, lead=lead, audit_lead=audit_lead, audit_lean=audit_lean)


def find_judging_gap(
    data: PairData | None, judged: JudgeAssessment, shared: SharedAnswers
) -> JudgingGap:
    """Count the prompts that either model lacks, and B's on which the lead has no current score.

    There the verdict is missing, failed, or is on other answers. Ratings need no shared prompts,
    so for them each model is held to its own prompts.
    """
    answers = shared.answers
    gap = JudgingGap(
        prompts=len({each.row.prompt_id for each in answers if each.row.model == shared.b}),
        missing=len(shared.missing_from_a),
        only_in_a=len(shared.missing_from_b),
        examples=_name_prompts(shared, shared.missing_from_b),
        prompts_of_a=len({each.row.prompt_id for each in answers if each.row.model == shared.a}),
    )
    if data is None or judged.lead is None:
        return gap

    if judged.lead.basis == "ratings":
        wanted_of = {shared.a, shared.b}
        is_used = data.scored
        scored_prompts = set(data.prompt_ids[is_used].tolist())
    else:
        wanted_of = {shared.b}
        is_used = np.isin(data.pair_ids, judged.pair_ids)
        scored_prompts = {lead.prompt_id for lead in judged.prompt_leads}

    prompts = {answer.row.prompt_id for answer in answers if answer.row.model in wanted_of}
    for name in wanted_of:
        prompts.update(data.prompt_ids[data.involves(data.models.index(name))].tolist())

    scored_answers = set(data.answer_ids[:, is_used].ravel().tolist())
    outdated = {answer.row.prompt_id for answer in answers if answer.row.id not in scored_answers}
    unjudged = prompts - (scored_prompts - outdated) - shared.missing_from_a
    identical = {shared.pairs[pair_id].prompt_id for pair_id in shared.identical} - unjudged
    return replace(gap, unjudged=len(unjudged), prompts=len(prompts), identical=len(identical))


def _name_prompts(shared: SharedAnswers, prompt_ids: set[int]) -> str:
    """Name the prompts that have ids. Never quote one, since a gate's notes are posted."""
    ids = [prompt.case_id or prompt.question_id for prompt in map(shared.reader.prompt, prompt_ids)]
    names = sorted(filter(None, ids), key=lambda name: (len(name), name))
    return join_truncated([one_line(name) for name in names], _MAX_NAMED)


def decision_from(estimates: list[Estimate], margin: float) -> Decision:
    """Return the decision that all of these estimates of a lead support."""
    if all(estimate.low > 0 for estimate in estimates):
        return "a"
    if all(estimate.high < 0 for estimate in estimates):
        return "b"
    if all(-margin < estimate.low and estimate.high < margin for estimate in estimates):
        return "equivalent"
    return "open"


def as_win_rate(lead: Estimate) -> Estimate:
    """Turn a direct lead in points into the win rate that it stands for."""
    return lead.plus(50)
