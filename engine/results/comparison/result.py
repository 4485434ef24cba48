"""The result of comparing two models: its fields, its gate for a build, its tables and its plot."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from math import floor, log10
from typing import Any, Literal, Self, get_args

from rejudge.db.errors import Option, OptionError, RejudgeError
from rejudge.db.records import CATEGORY_COLUMN, OVERALL
from rejudge.db.scales import PREFERENCE, Scale
from rejudge.engine.reports.chart import Panel, PanelRow, Series
from rejudge.engine.reports.result import (
    Result,
    caption_for,
    estimate_columns,
    named_columns,
    paper_caption,
    paper_tables,
)
from rejudge.engine.reports.table import Cell, EstimateCell, Report, Table
from rejudge.engine.results.comparison.costs import Cost
from rejudge.engine.results.comparison.indirect import IndirectEstimate
from rejudge.engine.results.comparison.judge import JudgeLead, JudgingGap, as_win_rate
from rejudge.engine.results.comparison.people import contradicts
from rejudge.engine.results.comparison.slices import SliceLead
from rejudge.engine.results.metrics import CALIBRATION_METHODS, METRICS, length_method
from rejudge.engine.results.provenance import Provenance
from rejudge.engine.sampling.head_to_head import HeadToHead, points_per_grade
from rejudge.engine.stats.intervals import Estimate
from rejudge.engine.stats.sequential import Decision
from rejudge.engine.support.text import join_truncated, pluralize

FailIf = Literal["worse", "not-better"]

_DIFFERENCES = ("win_rate", "lc_win_rate", "calibrated_win_rate", "calibrated_lc_win_rate")
_NOT_IN_CSV = (
    "notes",
    "head_to_head",
    "judge_lead",
    "indirect",
    "votes_needed_range",
    "by_category",
    "by",
    "slices",
    "costs",
    "lost",
    "criteria",
)
_SLICE_CAVEAT = (
    "People's figure for a slice is from its randomly drawn votes. Of many slices, one may stand "
    "out by chance."
)
_TIES = "A tie counts as half a win."
_LOST_ROWS = 5
_PROMPT_WIDTH = 70
_MAX_PLOTTED_SLICES = 12


@dataclass(frozen=True, slots=True)
class CategoryLead:
    """The lead of `a` over `b` on one category of prompts."""

    category: str
    """The category's name."""
    n: int
    """The number of its prompts that count."""
    lead: Estimate
    """The raw lead in points: by the judge, as in `judge_lead`, or by the votes if it has none."""


@dataclass(frozen=True, slots=True)
class LostPrompt:
    """A prompt on which `a` did worse than `b`."""

    pair_id: str
    """The pair that has the answer of `a`."""
    instruction: str | None
    """The prompt's last turn, if its text is known."""
    category: str | None
    """The prompt's category."""
    lead: float
    """The lead of `a` on this prompt in points, which is negative. Votes override the verdict."""
    case_id: str | None = None
    """The prompt's case id or question id, if it has one."""


@dataclass(frozen=True, slots=True)
class CriterionDecision:
    """The comparison on one criterion, in brief. `--criterion` gives the rest."""

    criterion: str
    """The criterion's name."""
    decision: Decision
    """As for the whole comparison."""
    decided_by: Literal["people", "judge"] | None
    """Who reached the decision. None while it is open."""
    head_to_head: HeadToHead | None
    """People's votes on it, if there are any."""
    judge_lead: JudgeLead | None
    """The lead by its default judge, if it has one."""


@dataclass(frozen=True, slots=True)
class Comparison(Result):
    """Two models compared. Each difference is `a`'s rate less `b`'s, in percentage points."""

    a: str
    """The first model. A positive difference is in its favour."""
    b: str
    """The second model."""
    n: int
    """The number of prompts on which the judge scored both. The four differences are over these."""
    win_rate: Estimate | None
    """The difference in the judge's win rates. None if it has scored no prompt for both.

    With no baseline, each model's win rate is against its own opponents.
    """
    lc_win_rate: Estimate | None
    """The difference in length-controlled win rates. None if too few pairs have texts."""
    calibrated_win_rate: Estimate | None
    """The difference in calibrated win rates. None until the audit is large enough."""
    calibrated_lc_win_rate: Estimate | None
    """The difference in calibrated win rates if answers were equally long."""
    settled: bool
    """Whether people have decided. It is safe to stop as soon as they have."""
    votes_needed: int | None
    """The median forecast of the further head-to-head votes that a decision takes.

    It is 0 if people have decided, and None if no prompt is left to vote on.
    """
    summary: str
    """The conclusion, who reached it, and the command to run next."""
    judge: str | None
    """The judge whose verdicts were used. None if the store has none."""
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
    decision: Decision = "open"
    """`a` or `b` for the better model, `equivalent` if they are within `margin`, or `open`."""
    decided_by: Literal["people", "judge"] | None = None
    """Who reached the decision. None while it is open."""
    margin: float = 5.0
    """The largest lead, in points, at which the two still count as equivalent."""
    head_to_head: HeadToHead | None = None
    """People's votes on `a` beside `b`, from random draws. None if there are none."""
    judge_lead: JudgeLead | None = None
    """What the judge's decision rests on. None if its verdicts do not connect the two."""
    indirect: IndirectEstimate | None = None
    """What other votes suggest, if there is neither of those two. It decides nothing."""
    votes_needed_range: tuple[int, int] | None = None
    """The range that holds the further votes four times out of five. It may pass those left."""
    n_unjudged: int = 0
    """The number of prompts that `b` has answered with no usable verdict on the latest answers."""
    n_missing: int = 0
    """The number of prompts that only `b` has answered. Each is a loss for `a`.

    They count in the decision, `judge_lead` and `head_to_head`, and not in the four differences.
    """
    by_category: tuple[CategoryLead, ...] = ()
    """The lead in each category, the worst for `a` first. Empty if there are fewer than two."""
    lost: tuple[LostPrompt, ...] = ()
    """The prompts that `a` lost most clearly, up to ten."""
    criteria: tuple[CriterionDecision, ...] = ()
    """With the overall preference, each criterion that has verdicts or votes."""
    by: str = CATEGORY_COLUMN
    """The column that `slices` goes by."""
    slices: tuple[SliceLead, ...] = ()
    """The lead for each of its values, the worst for `a` first."""
    costs: tuple[Cost, ...] = ()
    """Each column of latency, duration, tokens or cost that both models' answers have."""
    _provenance: Provenance = field(default_factory=Provenance, repr=False, compare=False)
    _gap: JudgingGap = field(default_factory=JudgingGap, repr=False, compare=False)
    _scale: Scale = field(default=PREFERENCE, repr=False, compare=False)
    _half_audit: Estimate | None = field(default=None, repr=False, compare=False)
    _leans: tuple[Estimate, ...] = field(default=(), repr=False, compare=False)

    def fails(self, fail_if: FailIf) -> bool:
        """Say whether a build should fail, with `a` as the new version and `b` as the old.

        People decide where they have. Otherwise the judge does, and then `a` is worse if either
        its raw or its length-controlled lead is clearly negative, or people's votes so far are.

        Args:
            fail_if: "worse" fails if `a` is clearly worse, and "not-better" unless it is clearly
                better.

        Raises:
            RejudgeError: If `b` lacks over a tenth of the prompts of `a`, or if it is up to the
                judge and over a tenth of the judging is missing or people dispute the loss.
        """
        if fail_if not in get_args(FailIf):
            raise OptionError(
                "fail_if", f"There is no gate '{fail_if}'. Choose worse or not-better."
            )
        if self._gap.lacks_b:
            raise RejudgeError(
                f"The gate cannot tell: {self._gap.describe_lack(self.a, self.b)}. "
                f"Import all of the answers of {self.b} together."
            )
        if self.settled:
            return self.decision == "b" if fail_if == "worse" else self.decision != "a"

        lead = self.judge_lead
        if lead is None:
            raise RejudgeError(
                f"The gate cannot tell: no judge has compared {self.a} with {self.b} in these "
                "runs, and people have not decided. Run `rejudge judge`, with any ",
                Option("criterion"),
                " that you gave here.",
            )
        if self._gap.is_large:
            raise RejudgeError(
                f"The gate cannot tell: on {self.n_unjudged:,} of "
                f"{pluralize(self._gap.prompts, 'prompt')} an answer or a verdict is "
                "missing, or the verdict failed. Finish generating and judging first."
            )
        return self._is_worse(lead) if fail_if == "worse" else self.decision != "a"

    def _is_worse(self, lead: JudgeLead) -> bool:
        """Say whether `a` is clearly behind, while people have not decided."""
        if any(lean.high < 0 for lean in self._leans):
            return True
        if self._half_audit and self._half_audit.high < 0 <= lead.raw.high:
            raise RejudgeError(
                f"The gate cannot tell: people's labels put {self.a} behind {self.b}, but only one "
                "of the two has been audited. Audit the other, or label both with "
                "`rejudge review --compare`."
            )
        losses = [estimate.value for estimate in lead.estimates if estimate.high < 0]
        for loss in losses:
            if not any(contradicts(lean, "b", loss, self.margin) for lean in self._leans):
                return True
        if losses:
            raise RejudgeError(
                f"The gate cannot tell: the judge finds {self.a} worse than {self.b}, and people's "
                "votes so far contradict it. Vote until people have decided."
            )
        return False

    def report(self, *, brief: bool = False) -> Report:
        """Return the finding in a sentence, and the tables that have anything to show."""
        tables = [
            _direct_table(self),
            _difference_table(self),
            _criteria_table(self),
            _cost_table(self),
            _slice_table(self),
            _lost_table(self),
        ]
        length_control = length_method(self.length_control, style=self.style)
        methods = {"Baseline": self.baseline, "Length control (LC)": length_control}
        if self.calibrated_win_rate:
            methods["Calibration"] = CALIBRATION_METHODS[self.calibration]
        key = [_TIES] if self.head_to_head and self._scale.arity == 2 else []
        if any(row.people_lead or row.audit_lead for row in self.slices):
            key.append(_SLICE_CAVEAT)
        return Report(
            tables=[table for table in tables if table.rows],
            caption=caption_for(self, methods),
            notes=self.notes,
            summary=self.summary,
            key=key,
        )

    def to_records(self) -> list[dict[str, Any]]:
        """Return a row for each metric, with the other fields repeated in all of them."""
        records: list[dict[str, Any]] = []
        left_out = (*_DIFFERENCES, *_NOT_IN_CSV)
        shared_columns = {
            name: value for name, value in self.to_dict().items() if name not in left_out
        }
        direct = self.head_to_head
        shared_columns["head_to_head_n"] = direct.n if direct else None
        direct_rate = estimate_columns(direct.win_rate if direct else None)
        shared_columns |= named_columns("head_to_head_win_rate", direct_rate)
        judge_lead = estimate_columns(self.judge_lead.raw if self.judge_lead else None)
        shared_columns |= named_columns("judge_lead", judge_lead)
        for metric in _DIFFERENCES:
            records.append(
                {"figure": metric, **estimate_columns(getattr(self, metric)), **shared_columns}
            )
        return records

    def without_words(self) -> Self:
        """Return a copy that names the lost prompts only by their ids, to be posted."""
        return replace(self, lost=tuple(replace(each, instruction=None) for each in self.lost))

    def _latex(self) -> str:
        # The lost prompts are for reading at one's desk, and their ids mean nothing in a paper.
        named = replace(self._with_display_names(), lost=())
        caption = paper_caption(named, _paper_sentences(named))
        return paper_tables(named.report(), caption, f"comparison {self.a} {self.b} {self.filters}")

    def _panels(self) -> list[Panel]:
        return _lead_panels(self._with_display_names())

    def _with_display_names(self) -> Self:
        """Return a copy with the models under their display names, except in the summary."""
        facts = self._provenance
        return replace(
            self,
            a=facts.display_name(self.a),
            b=facts.display_name(self.b),
            baseline=facts.baseline_name(self.baseline),
        )


def explain_gate(result: Comparison, fail_if: FailIf) -> Iterator[str]:
    """Say why the gate fails, or which losses it passes because it does not test them."""
    if result.fails(fail_if):
        finding = "clearly worse" if fail_if == "worse" else "not clearly better"
        yield f"The gate fails: {result.a} is {finding} than {result.b}{_grounds(result, fail_if)}."
        if result.n_missing:
            yield f"It has no answer to {pluralize(result.n_missing, 'prompt')}: each is a loss."
        return
    lost = [each.criterion for each in result.criteria if each.decision == "b"]
    if lost:
        yield (
            f"The gate passes on the overall preference, but {result.a} is worse on "
            f"{join_truncated(lost)}. To gate on a criterion, run it with --criterion NAME."
        )


def _grounds(result: Comparison, fail_if: FailIf) -> str:
    """Name the one estimate that shows a loss, where the judge's two do not agree on it."""
    if fail_if != "worse" or result.decision == "b" or result.judge_lead is None:
        return ""
    if all(estimate.high >= 0 for estimate in result.judge_lead.estimates):
        return " by people's votes so far, whatever the judge says"
    if result.judge_lead.raw.high < 0:
        return " by the judge's raw verdicts, if not at equal length"
    return " by the judge, at equal length"


def _paper_sentences(result: Comparison) -> list[str]:
    judge = result._provenance.judge_name(result.judge)
    sentences = [f"The judge is {judge}."] if judge else []
    method = "with a tie as half a win" if result._scale.arity == 2 else "prompt by prompt"
    sentences.append(f"{result.a} is compared with {result.b}, {method}.")
    if result.baseline:
        sentences.append(f"The baseline is {result.baseline}.")
    if result.n_missing:
        answers = pluralize(result.n_missing, "missing answer")
        sentences.append(f"{result.a} has {answers}, each counted as a loss.")
    if result.head_to_head:
        sentences.append("People's interval is sequential, and holds wherever voting stopped.")
    return sentences


def _direct_table(result: Comparison) -> Table:
    rows: list[list[Cell]] = []
    votes = result.head_to_head
    if result._scale.arity == 1:
        if votes and votes.lead:
            rows.append(["People", votes.n, _lead_cell(result, votes.lead)])
        if result.judge_lead:
            rows.append(
                ["The judge", result.judge_lead.n, _lead_cell(result, result.judge_lead.raw)]
            )
        return Table("Paired difference", ["According to", "Prompts", _lead_title(result)], rows)
    if votes and votes.n_identical:
        different = EstimateCell(votes.win_rate_where_different)
        rows.append(["People, where answers differ", votes.n, different])
        rows.append(["People, with identical ones", None, EstimateCell(votes.win_rate)])
    elif votes:
        rows.append(["People", votes.n, EstimateCell(votes.win_rate)])
    lead = result.judge_lead
    if lead and lead.basis == "direct":
        rows.append(["The judge", lead.n, EstimateCell(as_win_rate(lead.raw))])
        if lead.length_controlled:
            rate = as_win_rate(lead.length_controlled)
            rows.append(["The judge, at equal length", lead.n, EstimateCell(rate)])
    return Table("Head to head", ["According to", "Prompts", f"{result.a} wins %"], rows)


def _difference_table(result: Comparison) -> Table:
    metrics: tuple[str, ...] = _DIFFERENCES
    if result.judge_lead and result.judge_lead.basis == "direct":
        # The judge's numbers are in the table above, and so are the audit's votes on the two.
        is_indirect = result.baseline not in (None, result.a, result.b)
        metrics = _DIFFERENCES if is_indirect else ()
    rows: list[list[Cell]] = []
    for metric in metrics:
        estimate = getattr(result, metric)
        if estimate:
            rows.append([METRICS[metric].title, EstimateCell(estimate)])
    header = [f"On {pluralize(result.n, 'shared prompt')}", f"{result.a} − {result.b}"]
    return Table(f"{result.a} less {result.b}", header, rows)


def _criteria_table(result: Comparison) -> Table:
    """Return every criterion side by side, under the overall preference."""
    overall = CriterionDecision(
        OVERALL, result.decision, result.decided_by, result.head_to_head, result.judge_lead
    )
    decisions = list(result.criteria)
    if decisions and (overall.head_to_head or overall.judge_lead):
        decisions.insert(0, overall)

    outcomes = {"a": f"{result.a} is better", "b": f"{result.b} is better"}
    rows: list[list[Cell]] = []
    for each in decisions:
        outcome = outcomes.get(each.decision, each.decision)
        if each.decided_by:
            outcome += f" ({each.decided_by})"
        votes = each.head_to_head.win_rate if each.head_to_head else None
        people = Estimate(votes.value - 50, votes.low - 50, votes.high - 50) if votes else None
        if each.head_to_head and each.head_to_head.lead:
            people = each.head_to_head.lead
        judge = each.judge_lead.raw if each.judge_lead else None
        rows.append([each.criterion, outcome, EstimateCell(people), EstimateCell(judge)])
    header = ["Criterion", "Decision", "People", "The judge"]
    return Table(f"By criterion: the lead of {result.a}, in points", header, rows)


def _is_direct(result: Comparison) -> bool:
    """Return whether the leads by category and by prompt are of the one model beside the other."""
    if result._scale.arity == 1:
        return False
    return result.judge_lead is None or result.judge_lead.basis != "baseline"


def _lead_cell(result: Comparison, lead: Estimate | None, *, as_rate: bool = False) -> EstimateCell:
    """Return a lead as the win rate that it stands for, or else as a difference on its scale."""
    if lead is None or as_rate:
        return EstimateCell(lead and as_win_rate(lead))
    unit = points_per_grade(result._scale)
    on_scale = Estimate(lead.value / unit, lead.low / unit, lead.high / unit)
    return EstimateCell(on_scale, decimals=2 if result._scale.kind == "score" else 1)


def _lead_title(result: Comparison) -> str:
    return f"{result.a} wins %" if _is_direct(result) else f"{result.a} − {result.b}"


def _slice_table(result: Comparison) -> Table:
    """Return the judge's figure for each slice and people's, with a column only if it has any."""
    slices = result.slices
    is_direct = _is_direct(result)
    columns: dict[str, list[Cell]] = {"Prompts": [row.n for row in slices]}

    def add(title: str, leads: list[Estimate | None], *, as_rate: bool) -> None:
        if any(leads):
            columns[title] = [_lead_cell(result, lead, as_rate=as_rate) for lead in leads]

    add("The judge", [row.judge_lead for row in slices], as_rate=is_direct)
    add("People, by the audit", [row.audit_lead for row in slices], as_rate=False)
    is_on_pairs = result._scale.arity == 2
    people = f"People: {result.a} wins %" if is_on_pairs and not is_direct else "People"
    add(people, [row.people_lead for row in slices], as_rate=is_on_pairs)
    if people in columns:
        columns["Votes"] = [row.n_votes for row in slices]
    rows = [
        list(cells) for cells in zip([row.value for row in slices], *columns.values(), strict=True)
    ]
    title = f"By {result.by}: {_lead_title(result)}"
    return Table(title, ["Value", *columns], rows, droppable=("Prompts",))


def _cost_table(result: Comparison) -> Table:
    rows: list[list[Cell]] = []
    for cost in result.costs:
        # Three digits are shown, whether the unit is dollars or milliseconds.
        size = max(abs(cost.mean_a), abs(cost.mean_b)) or 1
        decimals = min(max(2 - floor(log10(size)), 0), 9)
        means = [EstimateCell.exactly(mean, decimals) for mean in (cost.mean_a, cost.mean_b)]
        tails = f"{cost.p95_a:.{decimals}f} and {cost.p95_b:.{decimals}f}"
        rows.append([cost.column, cost.n, *means, EstimateCell(cost.difference, decimals), tails])
    header = ["Column", "Prompts", result.a, result.b, "Difference", "95th percentiles"]
    return Table(
        "Time and cost: the mean for an answer",
        header,
        rows,
        droppable=("Prompts", "95th percentiles"),
    )


def _lost_table(result: Comparison) -> Table:
    rows: list[list[Cell]] = []
    unit = points_per_grade(result._scale)
    noun = result._scale.noun.capitalize()
    for lost in result.lost[:_LOST_ROWS]:
        instruction = " ".join((lost.instruction or "").split())
        if len(instruction) > _PROMPT_WIDTH:
            instruction = instruction[: _PROMPT_WIDTH - 1] + "…"
        value = 50 + lost.lead if _is_direct(result) else lost.lead / unit
        rows.append(
            [instruction or lost.case_id, lost.pair_id, EstimateCell.exactly(value, decimals=0)]
        )
    title = f"Prompts that {result.a} lost most clearly"
    if any(lost.instruction for lost in result.lost):
        header = ["Prompt", noun, _lead_title(result)]
        return Table(title, header, rows, droppable=(_lead_title(result), noun))
    header = ["Case", noun, _lead_title(result)]
    if any(row[0] for row in rows):
        return Table(title, header, rows)
    return Table(title, header[1:], [row[1:] for row in rows])


def _lead_panels(result: Comparison) -> list[Panel]:
    """Keep win rates of the one over the other apart from differences through a baseline."""
    direct: list[PanelRow] = []
    indirect: list[PanelRow] = []

    def add(label: str, series: Series, lead: Estimate, *, is_indirect: bool) -> None:
        if is_indirect:
            indirect.append(PanelRow(label, {series: lead}))
        else:
            direct.append(PanelRow(label, {series: as_win_rate(lead)}))

    if votes := result.head_to_head:
        rows = indirect if votes.lead else direct
        rows.append(PanelRow(f"People (n = {votes.n:,})", {"people": votes.lead or votes.win_rate}))
    audit_lead = result._provenance.audit_lead
    if audit_lead:
        has_third_model = result.baseline not in (None, result.a, result.b)
        add("People, by the audit", "people", audit_lead, is_indirect=has_third_model)

    lead = result.judge_lead
    by_baseline = not _is_direct(result)
    if lead:
        name = "Judge, by ratings" if lead.basis == "ratings" else "Judge"
        add(f"{name} (n = {lead.n:,})", "judge", lead.raw, is_indirect=by_baseline)
        if lead.length_controlled:
            add("Judge, LC", "controlled", lead.length_controlled, is_indirect=by_baseline)

    for row in result.slices if len(result.slices) <= _MAX_PLOTTED_SLICES else ():
        if row.judge_lead:
            label = f"Judge: {row.value} (n = {row.n:,})"
            add(label, "judge", row.judge_lead, is_indirect=by_baseline)
        if row.people_lead:
            label = f"People: {row.value} (n = {row.n_votes:,})"
            add(label, "people", row.people_lead, is_indirect=result._scale.arity == 1)

    difference = f"{result.a} − {result.b}, in win rate against {result.baseline} (points)"
    if result._scale.arity == 1:
        difference = f"{result.a} − {result.b}, in mean grade (% of the scale)"
    return [
        Panel(f"Win rate of {result.a} against {result.b} (%)", direct, 50, result.margin),
        Panel(difference, indirect, 0, result.margin),
    ]
