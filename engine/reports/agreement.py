"""Agreement as tables, and as rows for a spreadsheet."""

from collections.abc import Iterator
from dataclasses import asdict

from rejudge.engine.agreement import Agreement, Matches
from rejudge.engine.biases import Rate
from rejudge.engine.reports.table import Cell, Figure, Report, Table, describe
from rejudge.engine.stats.intervals import Estimate

_BIASES = {
    "prefers_longer": "Prefers the longer",
    "prefers_lists": "Prefers a list",
    "prefers_first": "Prefers the first shown",
    "flips": "Flips with the order",
}
_WAYS = {"confidence": "the judge's confidence", "view": "what was in view", "sample": "how pairs were chosen"}
_MATCHES = ["Agreement %", "n", "Without ties %", "n"]


def _matches(matches: Matches) -> list[Cell]:
    return [Figure(matches.agreement), matches.n, Figure(matches.agreement_no_ties), matches.n_no_ties]


def summary_table(result: Agreement) -> Table:
    ceiling = result.human_human
    rows: list[list[Cell]] = [
        ["Judge and reviewers", *_matches(result), Figure(result.kappa, 3)],
        ["Between reviewers", *_matches(ceiling), Figure(ceiling.alpha, 3)],
    ]
    if result.audit_agreement:
        rows.insert(1, ["Audit: first votes", Figure(result.audit_agreement), None, None, None, None])
    return Table("Agreement", ["", *_MATCHES, "Kappa / alpha"], rows)


def confusion_table(result: Agreement) -> Table:
    rows: list[list[Cell]] = [[name, *counts] for name, counts in zip(result.outcomes, result.confusion, strict=True)]
    return Table("Who won: the judge down, reviewers across", ["", *result.outcomes], rows)


def bias_table(result: Agreement) -> Table:
    rows: list[list[Cell]] = []
    for key, title in _BIASES.items():
        rates: list[Rate] = [getattr(result.judge_bias, key), getattr(result.reviewer_bias, key)]
        rows.append([title, *(cell for rate in rates for cell in (Figure(rate.rate), rate.n or None))])
    return Table("Bias", ["", "Judge %", "n", "Reviewers %", "n"], rows)


def reliability_table(result: Agreement) -> Table:
    rows: list[list[Cell]] = [
        [point.name, Figure(Estimate(*[point.confidence] * 3)), Figure(point.reviewers), point.n]
        for point in result.reliability
    ]
    return Table("Reliability: support for the judge's pick", ["Confidence", "Judge %", "Reviewers %", "n"], rows)


def length_table(result: Agreement) -> Table:
    rows: list[list[Cell]] = [
        [point.name, *(cell for rate in (point.judge, point.reviewers) for cell in (Figure(rate.rate), rate.n or None))]
        for point in result.length_curve
    ]
    return Table("Length: share won by the longer answer", ["Longer by", "Judge %", "n", "Reviewers %", "n"], rows)


def group_tables(result: Agreement) -> Iterator[Table]:
    for way, groups in result.by.items():
        if len(groups) > 1:  # One group would repeat the summary.
            rows: list[list[Cell]] = [[group.name, *_matches(group)] for group in groups]
            yield Table(f"By {_WAYS.get(way, way)}", ["", *_MATCHES], rows)


def agreement_report(result: Agreement) -> Report:
    tables = [summary_table(result)]
    if result.n:
        tables.append(confusion_table(result))
    tables += [bias_table(result), length_table(result), reliability_table(result), *group_tables(result)]
    caption = describe(result, {"Kappa": "Cohen's", "Alpha, between reviewers": "Krippendorff's"})
    return Report([table for table in tables if table.rows], caption, result.notes)


def flat_rows(result: Agreement) -> Iterator[dict[str, object]]:
    """One figure per row."""

    about = {"judge": result.judge, "as_of": result.as_of, "version": result.version}

    def row(section: str, group: str, name: str, n: int, estimate: Estimate | None) -> dict[str, object]:
        bounds = asdict(estimate) if estimate else dict.fromkeys(("value", "low", "high"))
        return {"section": section, "group": group, "figure": name, "n": n, **bounds, **about}

    sections: list[tuple[str, str, Matches]] = [("overall", "", result), ("human_human", "", result.human_human)]
    sections += [(way, group.name, group) for way, groups in result.by.items() for group in groups]
    for section, group, matches in sections:
        yield row(section, group, "agreement", matches.n, matches.agreement)
        yield row(section, group, "agreement_no_ties", matches.n_no_ties, matches.agreement_no_ties)
    yield row("overall", "", "kappa", result.n, result.kappa)
    yield row("human_human", "", "alpha", result.human_human.n, result.human_human.alpha)
    for who, biases in (("judge", result.judge_bias), ("reviewers", result.reviewer_bias)):
        for key in _BIASES:
            yield row("bias", who, key, getattr(biases, key).n, getattr(biases, key).rate)
    yield row("overall", "", "audit_agreement", result.n, result.audit_agreement)
    for band in result.length_curve:
        yield row("length", band.name, "judge", band.judge.n, band.judge.rate)
        yield row("length", band.name, "reviewers", band.reviewers.n, band.reviewers.rate)
    for point in result.reliability:
        yield row("reliability", point.name, "reviewers", point.n, point.reviewers)
    for verdict, counts in zip(result.outcomes, result.confusion, strict=True):
        for vote, count in zip(result.outcomes, counts, strict=True):
            yield row("confusion", f"judge: {verdict}", f"reviewers: {vote}", count, None)
