"""The tables and the plot of a comparison."""

from dataclasses import astuple
from math import floor, log10

from rejudge.db.records import OVERALL
from rejudge.engine.reports.chart import Bars, Panel, PanelRow, Panels, Series
from rejudge.engine.reports.table import Cell, EstimateCell, Table
from rejudge.engine.results.comparison.fields import (
    DIFFERENCES,
    ComparisonFields,
    CriterionDecision,
    Tally,
)
from rejudge.engine.results.comparison.judge import as_win_rate
from rejudge.engine.results.metrics import METRICS
from rejudge.engine.results.tags import tag_table
from rejudge.engine.stats.intervals import Estimate
from rejudge.engine.support.text import pluralize, shorten

_SEQUENTIAL = "People's interval is sequential, and holds wherever voting stopped."
_LOST_ROWS = 5
_PROMPT_WIDTH = 70
_MAX_PLOTTED_SLICES = 12


def comparison_tables(result: ComparisonFields) -> list[Table]:
    """Return the tables that have anything to show."""
    tables = [
        _direct_table(result),
        _difference_table(result),
        _criteria_table(result),
        _cost_table(result),
        _slice_table(result),
        tag_table(result.tags),
        _lost_table(result),
    ]
    return [table for table in tables if table.rows]


def _outcomes(result: ComparisonFields) -> tuple[str, str, str]:
    return ("Wins", "Ties", "Losses") if result._scale.arity == 2 else ("Better", "Same", "Worse")


def _direct_table(result: ComparisonFields) -> Table:
    """Return the estimates of the one model beside the other, with the counts behind them."""
    rows: list[list[Cell]] = []
    is_on_pairs = result._scale.arity == 2

    def add(rater: str, n: int | None, cell: EstimateCell, tally: Tally | None = None) -> None:
        rows.append([rater, n, *(astuple(tally) if tally else [None] * 3), cell])

    votes = result.head_to_head
    if votes:
        overall = _lead_cell(result, votes.lead) if votes.lead else EstimateCell(votes.win_rate)
        if votes.n_identical and is_on_pairs:
            different = EstimateCell(votes.win_rate_where_different)
            add("People, where answers differ", votes.n, different, result.people_tally)
            add("People, with identical ones", None, overall)
        else:
            add("People", votes.n, overall, result.people_tally)
    lead = result.judge_lead
    if lead and lead.basis in ("direct", "grades"):
        raw = _lead_cell(result, lead.raw, as_rate=is_on_pairs)
        add("The judge", lead.n, raw, result.judge_tally)
        if lead.length_controlled:
            rate = as_win_rate(lead.length_controlled)
            add("The judge, at equal length", lead.n, EstimateCell(rate))

    estimate = f"{result.a} wins %" if is_on_pairs else _lead_title(result)
    return Table(
        "Head to head" if is_on_pairs else "Paired difference",
        ["According to", "Prompts", *_outcomes(result), estimate],
        rows,
        droppable=("Prompts",),
        caption=_SEQUENTIAL if votes else "",
    )


def _difference_table(result: ComparisonFields) -> Table:
    metrics: tuple[str, ...] = DIFFERENCES
    if result.judge_lead and result.judge_lead.basis == "direct":
        # The judge's numbers are in the table above, and so are the audit's votes on the two.
        is_indirect = result.baseline not in (None, result.a, result.b)
        metrics = DIFFERENCES if is_indirect else ()
    rows: list[list[Cell]] = []
    for metric in metrics:
        estimate = getattr(result, metric)
        if estimate:
            rows.append([METRICS[metric].title, EstimateCell(estimate)])
    header = [f"On {pluralize(result.n, 'shared prompt')}", f"{result.a} − {result.b}"]
    return Table(f"{result.a} less {result.b}", header, rows)


def _criteria_table(result: ComparisonFields) -> Table:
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
        votes, scale = each.head_to_head, each._scale
        people = (votes.lead or votes.win_rate.plus(-50)) if votes else None
        judge = each.judge_lead.raw if each.judge_lead else None
        name = f"{each.criterion} (scores)" if scale.kind == "score" else each.criterion
        rows.append(
            [name, outcome, *(EstimateCell(lead, scale.decimals) for lead in (people, judge))]
        )
    header = ["Criterion", "Decision", "People", "The judge"]
    return Table(f"By criterion: the lead of {result.a}, in points", header, rows)


def _is_direct(result: ComparisonFields) -> bool:
    """Return whether the leads by category and by prompt are of the one model beside the other."""
    if result._scale.arity == 1:
        return False
    return result.judge_lead is None or result.judge_lead.basis != "baseline"


def _lead_cell(
    result: ComparisonFields, lead: Estimate | None, *, as_rate: bool = False
) -> EstimateCell:
    """Return a lead as the win rate that it stands for, or else as a difference on its scale."""
    if lead is None or as_rate:
        return EstimateCell(lead and as_win_rate(lead))
    return EstimateCell(lead, result._scale.decimals)


def _lead_title(result: ComparisonFields) -> str:
    return f"{result.a} wins %" if _is_direct(result) else f"{result.a} − {result.b}"


def _slice_table(result: ComparisonFields) -> Table:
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
        has_audit = any(row.audit_lead for row in slices)
        columns["Direct votes" if has_audit else "Votes"] = [row.n_votes for row in slices]
    rows = [
        list(cells) for cells in zip([row.value for row in slices], *columns.values(), strict=True)
    ]
    title = f"By {result.by}: {_lead_title(result)}"
    return Table(title, ["Value", *columns], rows, droppable=("Prompts",))


def _cost_table(result: ComparisonFields) -> Table:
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


def _lost_table(result: ComparisonFields) -> Table:
    rows: list[list[Cell]] = []
    decimals = int(result._scale.kind == "score")
    noun = result._scale.noun.capitalize()
    for lost in result.lost[:_LOST_ROWS]:
        instruction = shorten(lost.instruction or "", _PROMPT_WIDTH)
        value = 50 + lost.lead if _is_direct(result) else lost.lead
        rows.append(
            [instruction or lost.case_id, lost.pair_id, EstimateCell.exactly(value, decimals)]
        )
    source = ", by people or else the judge" if result.judge_lead else ""
    title = f"Prompts that {result.a} lost most clearly{source}"
    if any(lost.instruction for lost in result.lost):
        header = ["Prompt", noun, _lead_title(result)]
        images = [lost._images for lost in result.lost[:_LOST_ROWS]]
        return Table(title, header, rows, droppable=(_lead_title(result), noun), images=images)
    header = ["Case", noun, _lead_title(result)]
    if any(row[0] for row in rows):
        return Table(title, header, rows)
    return Table(title, header[1:], [row[1:] for row in rows])


def comparison_panels(result: ComparisonFields) -> Panels:
    """Keep win rates of the one over the other apart from differences through a baseline."""
    direct: list[PanelRow] = []
    indirect: list[PanelRow] = []

    def add(label: str, series: Series, lead: Estimate, *, is_indirect: bool) -> None:
        if is_indirect:
            indirect.append(PanelRow(label, {series: lead}))
        else:
            direct.append(PanelRow(label, {series: as_win_rate(lead)}))

    votes = result.head_to_head
    if votes and votes.lead:
        add(f"People (n = {votes.n:,})", "people", votes.lead, is_indirect=True)
    elif votes:
        direct.append(PanelRow(f"People (n = {votes.n:,})", {"people": votes.win_rate}))
    audit_lead = result._provenance.audit_lead
    if audit_lead:
        has_third_model = result.baseline not in (None, result.a, result.b)
        add("People, by the audit", "people", audit_lead, is_indirect=has_third_model)

    lead = result.judge_lead
    by_baseline = not _is_direct(result)
    if lead:
        name = "The judge, by ratings" if lead.basis == "ratings" else "The judge"
        add(f"{name} (n = {lead.n:,})", "judge", lead.raw, is_indirect=by_baseline)
        if lead.length_controlled:
            label = "The judge, at equal length"
            add(label, "controlled", lead.length_controlled, is_indirect=by_baseline)

    for row in result.slices if len(result.slices) <= _MAX_PLOTTED_SLICES else ():
        if row.judge_lead:
            label = f"The judge: {row.value} (n = {row.n:,})"
            add(label, "judge", row.judge_lead, is_indirect=by_baseline)
        if row.people_lead:
            label = f"People: {row.value} (n = {row.n_votes:,})"
            add(label, "people", row.people_lead, is_indirect=result._scale.arity == 1)

    difference = f"{result.a} − {result.b}, in win rate against {result.baseline} (points)"
    if result._scale.arity == 1:
        measure = "mean grade" if result._scale.kind == "score" else "pass rate (points)"
        difference = f"{result.a} − {result.b}, in {measure}"
    tallies = {"People": result.people_tally, "The judge": result.judge_tally}
    counts = {rater: astuple(tally) for rater, tally in tallies.items() if tally}
    return [
        Bars(f"{result.a} against {result.b} (% of prompts)", _outcomes(result), counts),
        Panel(f"Win rate of {result.a} against {result.b} (%)", direct, 50, result.margin),
        Panel(difference, indirect, 0, result.margin),
    ]
