"""What an import did."""

from dataclasses import dataclass, field

from rejudge.engine.support.text import pluralize

_LISTED = 20


@dataclass(slots=True)
class ImportReport:
    """What an import did. `added` and `known` count each kind of record, such as verdicts and votes."""

    number: int | None = None
    """What to give `take_back`. None if nothing was new, so that nothing was stored."""
    files: int = 0
    added: dict[str, int] = field(default_factory=dict)
    known: dict[str, int] = field(default_factory=dict)
    failed_verdicts: int = 0
    failed_pairs: int = 0
    """Those that the failed verdicts are on. A pair judged in both orders has two verdicts."""
    failed_grades: int = 0
    superseded: int = 0
    skipped_files: list[str] = field(default_factory=list)
    skipped_rows: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def summary_lines(report: ImportReport) -> list[str]:
    lines = [
        f"Read {pluralize(report.files, 'file')}"
        + (f" as import {report.number}." if report.number else "."),
        f"Added: {describe_counts(report.added)}.",
    ]
    if any(report.known.values()):
        lines.append(f"Already known: {describe_counts(report.known)}.")
    if report.failed_verdicts:
        pairs = pluralize(report.failed_pairs, "pair")
        lines.append(
            f"Failed: {pluralize(report.failed_verdicts, 'verdict')} on {pairs}, kept but not scored."
        )
    if report.failed_grades:
        lines.append(f"Failed: {pluralize(report.failed_grades, 'grade')}, kept but not scored.")
    return lines


def remark_lines(report: ImportReport) -> list[str]:
    return [
        *_skipped("file", report.skipped_files),
        *_skipped("bad row", report.skipped_rows),
        *(f"Note: {note}" for note in report.notes),
    ]


def _skipped(noun: str, lines: list[str]) -> list[str]:
    more = [f"and {len(lines) - _LISTED:,} more"] if len(lines) > _LISTED else []
    return lines and [
        f"Skipped {pluralize(len(lines), noun)}:",
        *(f"  {line}" for line in lines[:_LISTED] + more),
    ]


def describe_counts(counts: dict[str, int]) -> str:
    """Such as `805 verdicts, 1 vote`."""
    names = {
        kind: kind.replace("pair", "undecided pair")
        .replace("result", "benchmark result")
        .removesuffix("s")
        for kind in counts
    }
    return (
        ", ".join(pluralize(count, names[kind]) for kind, count in counts.items() if count)
        or "nothing"
    )
