"""How far a judge agrees with reviewers, and reviewers with each other.

The judge's score on a pair is cut to a win, a tie or a loss, and compared with each vote on that
pair that counts (`headline.py`). A pair with three votes is therefore three comparisons.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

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
    Cell,
    EstimateCell,
    HasPairs,
    Report,
    SourcedCell,
    Table,
    exact_estimate,
    percent,
    sourced_table,
    with_source,
)
from rejudge.engine.results.agreement.biases import (
    BIAS_TITLES,
    Biases,
    LengthPoint,
    bias_table,
    habit_sentences,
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

_GROUPING_TITLES = {
    "confidence": "the judge's confidence",
    "view": "what was in view",
    "sample": "how pairs were chosen",
}
_KEY = [
    "Cases: a vote beside the verdict, or beside another reviewer's vote.",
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
    """Cohen's kappa between verdicts and votes: 1 is perfect agreement, and 0 is that of chance."""
    n_audit: int
    """The number of audit votes on scored pairs: each reviewer's first on a randomly drawn pair."""
    audit_agreement: Estimate | None
    """The percentage agreement over the audit votes, weighted to estimate that on all pairs."""
    human_human: InterRaterAgreement
    """The agreement between reviewers, from blind votes cast before seeing a colleague's."""
    outcomes: list[str]
    """Who won, as labels for `confusion`: model, tie, baseline, or else first, tie, second."""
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
    _audited: HasPairs = field(repr=False, compare=False)
    """The pairs behind `audit_agreement`."""
    _question: str | None = field(repr=False, compare=False)
    _display_names: dict[str, str] = field(repr=False, compare=False)
    _picked: int = field(repr=False, compare=False)
    """How many of the `n` votes are on pairs that were picked by hand, or by a judge's verdict."""
    _in_view: int = field(repr=False, compare=False)
    """How many of them had the verdict in view."""

    def report(self, *, brief: bool = False) -> Report:
        """Return all the tables that have any rows, or else the comparison that was asked for."""
        if self.against:
            return self.against.report(caption_for(self, {}))
        tables = [summary_table(self)]
        if self.n:
            tables.append(confusion_table(self))
        tables += [
            bias_table(self.judge_bias, self.reviewer_bias),
            length_table(self.length_curve),
            reliability_table(self.reliability),
            reasons_table(self.override_reasons),
            judges_table(self.judges),
            *_group_tables(self),
        ]
        filled_tables = [table for table in tables if table.rows]
        return Report(
            tables=filled_tables,
            caption=caption_for(self, methods={}),
            notes=self.notes,
            summary=_agreement_sentence(self),
            details=habit_sentences(self.judge_bias, self.reviewer_bias, has_votes=self.n > 0),
            key=_KEY,
        )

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
        agreement = [
            PanelRow.of("With ties", {"judge": self.agreement, "people": people.agreement}),
            PanelRow.of(
                "No ties", {"judge": self.agreement_no_ties, "people": people.agreement_no_ties}
            ),
        ]
        if self.basis != "checks":
            agreement.append(PanelRow.of("Audit votes", {"judge": self.audit_agreement}))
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


def _agreement_sentence(result: Agreement) -> str:
    """Say how often the judge agrees with reviewers, and they with each other."""
    people = result.human_human
    between = ""
    if people.agreement:
        between = (
            f"Reviewers agree with each other in {percent(people.agreement)} "
            f"of {pluralize(people.n, 'comparison')}."
        )
    if result.agreement is None:
        missing = "No vote can be set against a verdict yet."
        return between if between and result.judge is None else f"{missing} {between}".rstrip()

    share = f"{percent(result.agreement)} of {_describe_votes(result)}"
    if result.agreement_no_ties and result.n_no_ties < (1 - _MANY_TIES) * result.n:
        share += (
            f", and with {percent(result.agreement_no_ties)} of the {result.n_no_ties:,} "
            "where neither is a tie"
        )
    between = between or "No pair has two reviewers, to show how often people agree."
    return f"The judge agrees with {share}. {between}"


def _describe_votes(result: Agreement) -> str:
    votes = pluralize(result.n, "random check" if result.basis == "checks" else "vote")
    kinds = []
    if result._in_view:
        kinds.append(f"{result._in_view:,} with the verdict in view")
    if result._picked:
        kinds.append(f"{result._picked:,} on picked pairs")
    return f"{votes} ({' and '.join(kinds)})" if kinds else votes


def summary_table(result: Agreement) -> Table:
    """Return how often reviewers agree with the judge, and with each other."""
    kappa = EstimateCell(result.kappa, decimals=2)
    rows = [matches_row("Judge and reviewers", result, kappa)]

    if result.audit_agreement and result.basis != "checks":
        cells: list[Cell] = [
            "Random audit only",
            EstimateCell(result.audit_agreement),
            result.n_audit,
        ]
        blank_cells = [None, None, None]
        rows.append(with_source(result._audited, [*cells, *blank_cells]))

    alpha = EstimateCell(result.human_human.alpha, decimals=2)
    rows.append(matches_row("Between reviewers", result.human_human, alpha))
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
    header = ["", *(f"Reviewers: {outcome}" for outcome in result.outcomes)]
    return sourced_table("Who won: votes, by the judge's pick and the reviewers'", header, rows)


def _group_tables(result: Agreement) -> Iterator[Table]:
    """Yield a table for each way of grouping the votes, such as by model or by reviewer."""
    seconds_by_reviewer = {reviewer.name: reviewer.median_seconds for reviewer in result.pace}
    for grouping, groups in result.by.items():
        shows_time = grouping == "reviewer" and bool(seconds_by_reviewer)
        if len(groups) <= 1 and not shows_time:
            # A single group would repeat the summary.
            continue
        header = ["", *MATCHES_HEADER]
        if shows_time:
            header.append("Seconds a vote")
        rows = []
        for group in groups:
            row = matches_row(group.name, group)
            if shows_time:
                seconds = EstimateCell.exactly(seconds_by_reviewer.get(group.name))
                row.append(SourcedCell(seconds, group))
            rows.append(row)
        title = f"By {_GROUPING_TITLES.get(grouping, grouping)}"
        yield sourced_table(title, header, rows, droppable=("Not tied",))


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
