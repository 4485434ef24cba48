"""Agreement as tables, and as rows for a spreadsheet."""

from collections.abc import Iterator

from rejudge.engine.analysis.agreement import Agreement
from rejudge.engine.analysis.biases import Rate
from rejudge.engine.analysis.drill_down import HasPairs
from rejudge.engine.analysis.matches import Matches
from rejudge.engine.reports.table import (
    Cell,
    EstimateCell,
    Report,
    Table,
    caption_for,
    estimate_columns,
)
from rejudge.engine.stats.intervals import Estimate

_BIASES = {
    "prefers_longer": "Prefers longer",
    "prefers_lists": "Prefers a list",
    "prefers_first": "Prefers first",
    "flips": "Order flips it",
}
_WAYS = {
    "confidence": "the judge's confidence",
    "view": "what was in view",
    "sample": "how pairs were chosen",
}
_MATCHES = ["Agreement %", "n", "Without ties %", "Decided"]
_RATES = ["Judge %", "n", "Reviewers %", "Votes"]

Line = list[tuple[Cell, HasPairs | None]]


def _table(
    title: str, header: list[str], lines: list[Line], spare: tuple[str, ...] = ("Decided",)
) -> Table:
    cells, sources = (
        [[cell for cell, _ in line] for line in lines],
        [[one for _, one in line] for line in lines],
    )
    return Table(title, header, cells, tuple(name for name in spare if name in header), sources)


def _of(source: HasPairs, *cells: Cell) -> Line:
    return [(cell, source) for cell in cells]


def _matches(name: str, matches: Matches, *more: Cell) -> Line:
    decided = _of(matches._decided, EstimateCell(matches.agreement_no_ties), matches.n_no_ties)
    return (
        _of(matches, name, EstimateCell(matches.agreement), matches.n)
        + decided
        + _of(matches, *more)
    )


def _rates(name: str, judge: Rate, reviewers: Rate) -> Line:
    return _of(judge, name, EstimateCell(judge.rate), judge.n or None) + _of(
        reviewers, EstimateCell(reviewers.rate), reviewers.n or None
    )


def summary_table(result: Agreement) -> Table:
    ceiling = result.human_human
    lines = [
        _matches("Judge and reviewers", result, EstimateCell(result.kappa, 3)),
        _matches("Between reviewers", ceiling, EstimateCell(ceiling.alpha, 3)),
    ]
    if result.audit_agreement:
        lines.insert(
            1,
            _of(
                result._audited,
                "Audit: first votes",
                EstimateCell(result.audit_agreement),
                result.n_audit,
                *[None] * 3,
            ),
        )
    return _table("Agreement", ["", *_MATCHES, "Kappa, alpha"], lines)


def confusion_table(result: Agreement) -> Table:
    lines: list[Line] = [
        [(name, None), *zip(counts, sources, strict=True)]
        for name, counts, sources in zip(
            result.outcomes, result.confusion, result._confused, strict=True
        )
    ]
    return _table("Who won: the judge down, reviewers across", ["", *result.outcomes], lines)


def bias_table(result: Agreement) -> Table:
    lines = [
        _rates(title, getattr(result.judge_bias, key), getattr(result.reviewer_bias, key))
        for key, title in _BIASES.items()
    ]
    return _table("Bias", ["", *_RATES], lines)


def reliability_table(result: Agreement) -> Table:
    lines = [
        _of(
            point,
            point.name,
            EstimateCell.exactly(point.confidence),
            EstimateCell(point.reviewers),
            point.n,
        )
        for point in result.reliability
    ]
    return _table(
        "Reliability: support for the judge's pick",
        ["Confidence", "Judge %", "Reviewers %", "n"],
        lines,
    )


def length_table(result: Agreement) -> Table:
    lines = [_rates(point.name, point.judge, point.reviewers) for point in result.length_curve]
    return _table("Length: share won by the longer answer", ["Longer by", *_RATES], lines)


def reasons_table(result: Agreement) -> Table:
    lines = [
        _of(reason, reason.name, reason.n, EstimateCell.exactly(reason.share))
        for reason in result.override_reasons
    ]
    return _table("Reasons for overrides", ["", "n", "% of overrides"], lines)


def judges_table(result: Agreement) -> Table:
    lines = [
        _matches(row.name, row, row.n_failed, EstimateCell.exactly(row.cost_per_1000_pairs, 2))
        for row in result.judges
    ]
    header = ["", *_MATCHES, "Failed", "$ per 1,000"]
    return _table(
        "Judges, by agreement with reviewers",
        header,
        lines,
        ("Decided", "Without ties %", "Failed"),
    )


def group_tables(result: Agreement) -> Iterator[Table]:
    seconds = {pace.name: pace.median_seconds for pace in result.pace}
    for way, groups in result.by.items():
        paced = way == "reviewer" and bool(seconds)
        if len(groups) > 1 or paced:  # One group would repeat the summary.
            lines = [
                _matches(
                    group.name, group, *[EstimateCell.exactly(seconds.get(group.name))] * paced
                )
                for group in groups
            ]
            yield _table(
                f"By {_WAYS.get(way, way)}", ["", *_MATCHES, *["Seconds a vote"] * paced], lines
            )


def agreement_report(result: Agreement) -> Report:
    tables = [summary_table(result)]
    if result.n:
        tables.append(confusion_table(result))
    tables += [bias_table(result), length_table(result), reliability_table(result)]
    tables += [reasons_table(result), judges_table(result), *group_tables(result)]
    caption = caption_for(
        result, {"Kappa": "Cohen's", "Alpha, between reviewers": "Krippendorff's"}
    )
    return Report([table for table in tables if table.rows], caption, result.notes)


def flat_rows(result: Agreement) -> Iterator[dict[str, object]]:
    """One figure per row."""

    about = {"judge": result.judge, "as_of": result.as_of, "version": result.version}

    def row(
        section: str, group: str, name: str, n: int, estimate: Estimate | None
    ) -> dict[str, object]:
        return {
            "section": section,
            "group": group,
            "figure": name,
            "n": n,
            **estimate_columns(estimate),
            **about,
        }

    sections: list[tuple[str, str, Matches]] = [
        ("overall", "", result),
        ("human_human", "", result.human_human),
    ]
    sections += [(way, group.name, group) for way, groups in result.by.items() for group in groups]
    sections += [("judges", judge.name, judge) for judge in result.judges]
    for section, group, matches in sections:
        yield row(section, group, "agreement", matches.n, matches.agreement)
        yield row(section, group, "agreement_no_ties", matches.n_no_ties, matches.agreement_no_ties)
    yield row("overall", "", "kappa", result.n, result.kappa)
    yield row("human_human", "", "alpha", result.human_human.n, result.human_human.alpha)
    for who, biases in (("judge", result.judge_bias), ("reviewers", result.reviewer_bias)):
        for key in _BIASES:
            yield row("bias", who, key, getattr(biases, key).n, getattr(biases, key).rate)
    yield row("overall", "", "audit_agreement", result.n_audit, result.audit_agreement)
    for band in result.length_curve:
        yield row("length", band.name, "judge", band.judge.n, band.judge.rate)
        yield row("length", band.name, "reviewers", band.reviewers.n, band.reviewers.rate)
    for point in result.reliability:
        yield row("reliability", point.name, "reviewers", point.n, point.reviewers)
    for judge in result.judges:
        yield row(
            "judges",
            judge.name,
            "cost_per_1000_pairs",
            judge.n,
            EstimateCell.exactly(judge.cost_per_1000_pairs).estimate,
        )
    for pace in result.pace:
        yield row(
            "reviewer",
            pace.name,
            "median_seconds",
            pace.n,
            EstimateCell.exactly(pace.median_seconds).estimate,
        )
    for reason in result.override_reasons:
        yield row(
            "override_reasons",
            reason.name,
            "share",
            reason.n,
            EstimateCell.exactly(reason.share).estimate,
        )
    for verdict, counts in zip(result.outcomes, result.confusion, strict=True):
        for vote, count in zip(result.outcomes, counts, strict=True):
            yield row("confusion", f"judge: {verdict}", f"reviewers: {vote}", count, None)
