"""How far a judge agrees with reviewers, and reviewers with each other.

The judge's score on a pair is cut to a win, a tie or a loss, and compared with each vote on that
pair that counts (`headline.py`). A pair with three votes is therefore three comparisons.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from textwrap import wrap
from typing import Any, NamedTuple

from rejudge.db.scales import Scale
from rejudge.engine.reports.chart import Panel, PanelRow, Series
from rejudge.engine.reports.result import (
    Result,
    caption_for,
    estimate_columns,
    page_title,
    paper_caption,
    paper_tables,
    provenance_columns,
)
from rejudge.engine.reports.table import (
    EstimateCell,
    HasPairs,
    Report,
    SourcedCell,
    Table,
    cell_text,
    exact_estimate,
    percent,
    sourced_table,
)
from rejudge.engine.results.agreement.biases import (
    BIAS_TITLES,
    Biases,
    LengthPoint,
    bias_table,
    length_table,
)
from rejudge.engine.results.agreement.headline import Basis
from rejudge.engine.results.agreement.judge_comparison import JudgeComparison
from rejudge.engine.results.agreement.matches import MATCHES_HEADER, Matches, matches_row
from rejudge.engine.results.agreement.raters import (
    InterRaterAgreement,
    JudgeRow,
    OverrideReason,
    ReviewTime,
    judges_table,
    reasons_table,
)
from rejudge.engine.results.agreement.reliability import ReliabilityPoint, reliability_table
from rejudge.engine.stats.intervals import Estimate
from rejudge.engine.support.text import pluralize

MAX_ROWS = 5
"""The most rows in a table of the brief report."""
_MIN_CASES = 5
_SCREEN_WIDTH = 80
_SCREEN_LINES = 24 - 7
"""A terminal's lines, less the titles and headers of two tables and the blank lines around them."""

_KEY = [
    "Cases: a vote compared with the verdict, or with another reviewer's.",
    "Beyond chance: 0 is guessing and 1 is perfect. It is kappa, and between reviewers alpha.",
]

_MANY_TIES = 0.2
"""Many judges never tie. Above this share of ties, one rate would hide whether winners agree."""


@dataclass(frozen=True, slots=True)
class Group(Matches):
    """The judge's agreement with one group of the votes."""

    name: str
    """What the votes in the group share: a model, a category, a reviewer and so on."""


@dataclass(frozen=True, slots=True)
class Agreement(Matches, Result):
    """A judge's agreement with the votes that can measure it, and what may explain it."""

    judge: str | None
    """The judge that the votes are compared with. None if the store has only votes."""
    filters: str
    """The filters that were applied, in words. Empty if there were none."""
    basis: Basis
    """Which votes are set against the verdicts: the blind random `checks` if there are any, or
    else the `blind` votes, which include any that do not record it. `all` is for `--votes all`."""
    kappa: Estimate | None
    """Cohen's kappa between verdicts and votes: 1 is perfect agreement, and 0 is that of chance.

    On scores it has quadratic weights.
    """
    true_positive_rate: Estimate | None
    """On pass-fail, the percentage of people's passes that it passes, weighted for the draw."""
    true_negative_rate: Estimate | None
    """The percentage of people's fails that it fails, likewise: the real failures it catches."""
    n_audit: int
    """The number of audit votes on scored pairs: each reviewer's first on a randomly drawn pair."""
    audit_agreement: Estimate | None
    """The percentage agreement over the audit votes, weighted to estimate that on all pairs."""
    human_human: InterRaterAgreement
    """The agreement between reviewers, from blind votes cast before seeing a colleague's."""
    outcomes: list[str]
    """The labels for `confusion`: model, tie, baseline; first, tie, second; or the grades."""
    confusion: list[list[int]]
    """Counts of votes, with the judge's outcome down and the reviewer's across."""
    by: dict[str, list[Group]]
    """The agreement by `model`, `category`, `reviewer`, `confidence`, `sample` and `view`.

    The column of `--by` is added under its name.
    `confidence` is there only if the judge gives probabilities. The last two split all current
    votes, whatever the `basis`: `sample` sets the audit apart from hand-picked votes, and `view`
    blind votes from those with the verdict in view.
    """
    judge_bias: Biases
    """How length, lists and order sway the judge, over all of its pairs."""
    reviewer_bias: Biases
    """How the same things sway the reviewers, over their blind votes."""
    reliability: list[ReliabilityPoint]
    """Reviewers' support for the judge's pick, by its confidence. Empty without probabilities."""
    length_curve: list[LengthPoint]
    """The share won by the longer answer, by how much longer it is."""
    pace: list[ReviewTime]
    """How long each reviewer takes over a pair."""
    override_reasons: list[OverrideReason]
    """Why reviewers overrode the judge, commonest first. Empty until one gives a reason."""
    judges: list[JudgeRow]
    """Every judge in the store: first those with the most votes, and then those that agree most."""
    against: JudgeComparison | None
    """How the judge compares with another on the same votes. None unless `--against` names one."""
    as_of: str | None
    """When the data last changed. Give it to `--as-of` for the same result again."""
    version: str
    """The version of rejudge that made this result."""
    notes: list[str]
    """What a reader should know: caveats, and the reasons for missing estimates."""
    _confused: list[list[HasPairs]] = field(repr=False, compare=False)
    """The pairs behind each cell of `confusion`."""
    _scale: Scale = field(repr=False, compare=False)
    _alarms: list[str] = field(repr=False, compare=False)
    _habit: list[str] = field(repr=False, compare=False)
    _warnings: list[str] = field(repr=False, compare=False)
    """The notes, but for the reasons for missing estimates."""
    _column: str | None = field(repr=False, compare=False)
    """The key in `by` that was asked for."""
    _disagreements: Table = field(repr=False, compare=False)
    _command: str = field(repr=False, compare=False)
    """The command that serves the disagreements or, if there are none, more checks."""
    _question: str | None = field(repr=False, compare=False)
    _display_names: dict[str, str] = field(repr=False, compare=False)
    _picked: int = field(repr=False, compare=False)
    """How many of the `n` votes are on pairs that were picked by hand, or by a judge's verdict."""
    _in_view: int = field(repr=False, compare=False)
    """How many of them had the verdict in view."""

    def report(self, *, brief: bool = False) -> Report:
        """Return the finding and the tables, or else the comparison that was asked for.

        With `brief`, it is one screenful: where the judge is worst, and the disagreements to read.
        """
        caption = caption_for(self, methods={})
        if self.against:
            return self.against.report(caption)
        summary = " ".join([*self._alarms, *_agreement_sentences(self)])
        if brief:
            return _screenful(self, Report([], caption, self._warnings[:2], summary, self._habit))
        tables = [summary_table(self)]
        if self.n:
            tables.append(confusion_table(self))
        tables += [
            bias_table(self.judge_bias, self.reviewer_bias),
            length_table(self.length_curve),
            reliability_table(self.reliability),
            reasons_table(self.override_reasons),
            *_group_tables(self),
        ]
        if any(row.name != self.judge or row.cost_per_1000_pairs for row in self.judges):
            tables.append(judges_table(self.judges, self._scale.noun))
        tables = [_for_scale(table, self._scale) for table in tables if table.rows]
        return Report(tables, caption, self.notes, summary, self._habit, _KEY)

    def to_records(self) -> list[dict[str, Any]]:
        """Return a row for each figure."""
        records: list[dict[str, Any]] = []
        provenance = provenance_columns(self)
        sections = [*_agreement_sections(self), *_bias_sections(self), *_detail_sections(self)]
        if self.against:
            sections.insert(0, _against_section(self.against))
        for section in sections:
            for figure in section.figures:
                record = {
                    "section": section.name,
                    "group": section.group,
                    "figure": figure.name,
                    "n": figure.n,
                    **estimate_columns(figure.estimate),
                    **provenance,
                }
                records.append(record)
        return records

    def _latex(self) -> str:
        report = self._with_display_names().report()
        return paper_tables(report, paper_caption(self), f"agreement {self.filters}")

    def _page(self) -> tuple[str, Report]:
        return page_title("Agreement", self._question), self._with_display_names().report()

    def _with_display_names(self) -> "Agreement":
        names = self._display_names
        models = [replace(row, name=names.get(row.name, row.name)) for row in self.by["model"]]
        return replace(self, by={**self.by, "model": models})

    def _panels(self) -> list[Panel]:
        people = self.human_human
        title = "With ties" if self._scale.arity == 2 else "Same grade"
        agreement = [PanelRow.of(title, {"judge": self.agreement, "people": people.agreement})]
        if self._scale.arity == 2:
            no_ties = PanelRow.of(
                "No ties", {"judge": self.agreement_no_ties, "people": people.agreement_no_ties}
            )
            agreement.append(no_ties)
        agreement.append(PanelRow.of("Real failures", {"judge": self.true_negative_rate}))
        agreement.append(PanelRow.of("Real passes", {"judge": self.true_positive_rate}))
        habits = []
        for name, title in BIAS_TITLES.items():
            of_judge = getattr(self.judge_bias, name).rate
            of_people = getattr(self.reviewer_bias, name).rate
            habits.append(PanelRow.of(title, {"judge": of_judge, "people": of_people}))

        legend: dict[Series, str] = {"judge": "Judge", "people": "Reviewers"}
        agreement = [row for row in agreement if row.points]
        habits = [row for row in habits if row.points]
        return [
            Panel("Agreement with a reviewer (%)", agreement, legend=legend),
            Panel("How often (%)", habits, even=50, legend=legend),
        ]


def _screenful(result: Agreement, report: Report) -> Report:
    """Add the two brief tables to a report, with as many rows as a terminal has room for."""
    more_notes = len(result._warnings) - len(report.notes)
    more = f"every table and {pluralize(more_notes, 'more note')}" if more_notes else "the rest"
    key = [f"Next: `{result._command}`. --wide shows {more}."]

    notes = [f"Note: {note}" for note in report.notes]
    texts = [report.summary, *report.details, *key, report.caption, *notes]
    lines = sum(len(wrap(text, _SCREEN_WIDTH, break_on_hyphens=False)) for text in texts)
    room = min((_SCREEN_LINES - lines) // 2, MAX_ROWS)
    if room < 1 and notes[1:]:
        return _screenful(result, replace(report, notes=report.notes[:1]))
    worst, disagreements = (
        replace(table, rows=table.rows[: max(room, 1)])
        for table in (_worst_table(result), result._disagreements)
    )
    if result._column:
        worst = _for_scale(_group_table(result, result._column), result._scale)
    tables = [table for table in (worst, disagreements) if table.rows]
    tables = tables or [_for_scale(summary_table(result), result._scale)]
    return replace(report, tables=tables, key=key)


def _worst_table(result: Agreement) -> Table:
    """Return the models and categories that are below the whole, the most surely so first."""
    below = []
    for grouping in ("model", "category"):
        for group in result.by[grouping]:
            own, whole = group.agreement, result.agreement
            if own and whole and group.n >= _MIN_CASES and round(own.value) < round(whole.value):
                below.append((own.high, matches_row(f"{grouping} {group.name}", group)[:3]))
    rows = [row for _, row in sorted(below, key=lambda entry: entry[0])]
    return sourced_table("Where it agrees least", ["", *MATCHES_HEADER[:2]], rows)


def _for_scale(table: Table, scale: Scale) -> Table:
    """Drop the columns about ties, which single answers do not have."""
    for title in MATCHES_HEADER[2:] if scale.arity == 1 else ():
        table = table.without(title)
    return table


def _agreement_sentences(result: Agreement) -> Iterator[str]:
    """Say what the judge catches, how often it agrees with reviewers, and they with each other."""
    rates = []
    if result.true_negative_rate:
        rates.append(f"catches {percent(result.true_negative_rate)} of real failures")
    if result.true_positive_rate:
        rates.append(f"passes {percent(result.true_positive_rate)} of real passes")
    if rates:
        yield f"The judge {', and '.join(rates)}."

    people = result.human_human
    if result.agreement:
        share = f"{percent(result.agreement)} of {_describe_votes(result)}"
        if result.agreement_no_ties and result.n_no_ties < (1 - _MANY_TIES) * result.n:
            share += (
                f", and with {percent(result.agreement_no_ties)} of the {result.n_no_ties:,} "
                "where neither is a tie"
            )
        if result._scale.kind == "score" and result.kappa:
            share += f", with a weighted kappa of {cell_text(EstimateCell(result.kappa, 2))}"
        yield f"{'It' if rates or result._alarms else 'The judge'} agrees with {share}."
    elif result.judge or not people.agreement:
        vote = result._scale.vote_noun
        yield f"No {vote} can be set against a verdict yet."
    if people.agreement:
        comparisons = pluralize(people.n, "comparison")
        yield f"Reviewers agree with each other in {percent(people.agreement)} of {comparisons}."


def _describe_votes(result: Agreement) -> str:
    scale = result._scale
    votes = pluralize(result.n, "random check" if result.basis == "checks" else scale.vote_noun)
    kinds = []
    if result._in_view:
        kinds.append(f"{result._in_view:,} with the verdict in view")
    if result._picked:
        kinds.append(f"{result._picked:,} on picked {scale.noun}s")
    return f"{votes} ({' and '.join(kinds)})" if kinds else votes


def summary_table(result: Agreement) -> Table:
    """Return how often reviewers agree with the judge, and with each other."""
    people = result.human_human
    rows = [
        matches_row("Judge and reviewers", result, EstimateCell(result.kappa, decimals=2)),
        matches_row("Between reviewers", people, EstimateCell(people.alpha, decimals=2)),
    ]
    return sourced_table(
        "Agreement", ["", *MATCHES_HEADER, "Beyond chance"], rows, droppable=("Not tied",)
    )


def confusion_table(result: Agreement) -> Table:
    """Return the counts of the judge's outcomes against the reviewers'."""
    rows = []
    confusion = zip(result.outcomes, result.confusion, result._confused, strict=True)
    for outcome, counts, sources in confusion:
        row = [SourcedCell(f"Judge: {outcome}", source=None)]
        for count, source in zip(counts, sources, strict=True):
            row.append(SourcedCell(count, source))
        rows.append(row)
    if result._scale.arity == 1:
        title = "Grades: the judge's down, the reviewers' across"
        return sourced_table(title, ["", *result.outcomes], rows)
    header = ["", *(f"Reviewers: {outcome}" for outcome in result.outcomes)]
    return sourced_table("Who won: votes, by the judge's pick and the reviewers'", header, rows)


def _group_tables(result: Agreement) -> Iterator[Table]:
    """Yield a table for each way of splitting the votes that count, if it says anything new."""
    for grouping, groups in result.by.items():
        splits = any(group.n < result.n for group in groups)
        if grouping not in ("sample", "view") and (
            splits or (grouping == "reviewer" and result.pace)
        ):
            yield _group_table(result, grouping)


def _group_table(result: Agreement, grouping: str) -> Table:
    seconds = {each.name: each.median_seconds for each in result.pace if grouping == "reviewer"}
    rows = [
        matches_row(group.name, group, EstimateCell.exactly(seconds.get(group.name)))
        for group in result.by[grouping]
    ]
    header = ["", *MATCHES_HEADER, "Seconds each"]
    table = sourced_table(f"By {grouping}", header, rows, droppable=("Not tied",))
    return table if seconds else table.without("Seconds each")


# Records, with one figure in each


class _Figure(NamedTuple):
    name: str
    n: int
    estimate: Estimate | None


class _Section(NamedTuple):
    """Some figures that share the columns `section` and `group`."""

    name: str
    group: str
    figures: list[_Figure]


def _against_section(against: JudgeComparison) -> _Section:
    figures = [
        _Figure("difference", against.n, against.difference),
        _Figure("fixed", against.fixed, estimate=None),
        _Figure("broken", against.broken, estimate=None),
    ]
    return _Section("against", against.judge, figures)


def _agreement_figures(matches: Matches) -> list[_Figure]:
    return [
        _Figure("agreement", matches.n, matches.agreement),
        _Figure("agreement_no_ties", matches.n_no_ties, matches.agreement_no_ties),
    ]


def _agreement_sections(result: Agreement) -> Iterator[_Section]:
    reviewers = result.human_human
    yield _Section("overall", "", _agreement_figures(result))
    yield _Section("human_human", "", _agreement_figures(reviewers))
    for grouping, groups in result.by.items():
        for group in groups:
            yield _Section(grouping, group.name, _agreement_figures(group))
    for judge in result.judges:
        yield _Section("judges", judge.name, _agreement_figures(judge))
    yield _Section("overall", "", [_Figure("kappa", result.n, result.kappa)])
    yield _Section("human_human", "", [_Figure("alpha", reviewers.n, reviewers.alpha)])


def _bias_sections(result: Agreement) -> Iterator[_Section]:
    biases_by_rater = {"judge": result.judge_bias, "reviewers": result.reviewer_bias}
    for rater, biases in biases_by_rater.items():
        figures = []
        for name in BIAS_TITLES:
            bias = getattr(biases, name)
            figures.append(_Figure(name, bias.n, bias.rate))
        yield _Section("bias", rater, figures)


def _detail_sections(result: Agreement) -> Iterator[_Section]:
    audit = _Figure("audit_agreement", result.n_audit, result.audit_agreement)
    yield _Section("overall", "", [audit])
    if result._scale.kind == "pass-fail":
        passes, fails = map(sum, zip(*result.confusion, strict=True))
        positives = _Figure("true_positive_rate", passes, result.true_positive_rate)
        negatives = _Figure("true_negative_rate", fails, result.true_negative_rate)
        yield _Section("overall", "", [positives, negatives])

    for band in result.length_curve:
        by_judge = _Figure("judge", band.judge.n, band.judge.rate)
        by_reviewers = _Figure("reviewers", band.reviewers.n, band.reviewers.rate)
        yield _Section("length", band.name, [by_judge, by_reviewers])

    for point in result.reliability:
        yield _Section("reliability", point.name, [_Figure("reviewers", point.n, point.reviewers)])

    for judge in result.judges:
        cost = _Figure("cost_per_1000_pairs", judge.n, exact_estimate(judge.cost_per_1000_pairs))
        yield _Section("judges", judge.name, [cost])

    for reviewer in result.pace:
        seconds = _Figure("median_seconds", reviewer.n, exact_estimate(reviewer.median_seconds))
        yield _Section("reviewer", reviewer.name, [seconds])

    for reason in result.override_reasons:
        share = _Figure("share", reason.n, exact_estimate(reason.share))
        yield _Section("override_reasons", reason.name, [share])

    for verdict, counts in zip(result.outcomes, result.confusion, strict=True):
        cells = [
            _Figure(f"reviewers: {vote}", count, estimate=None)
            for vote, count in zip(result.outcomes, counts, strict=True)
        ]
        yield _Section("confusion", f"judge: {verdict}", cells)
