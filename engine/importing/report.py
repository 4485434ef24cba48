"""The report of what an import did, and its lines for the terminal."""

from dataclasses import dataclass, field

from rejudge.engine.support.text import pluralize

_MAX_LISTED = 20
_LONGER_NOUNS = {"pairs": "undecided pair", "results": "benchmark result"}


@dataclass(slots=True)
class ImportReport:
    """What an import did."""

    number: int | None = None
    """What to give `take_back`. None if nothing was new, so that nothing was stored."""
    files: int = 0
    added: dict[str, int] = field(default_factory=dict)
    """How many records were new, by kind, such as `verdicts` and `votes`."""
    known: dict[str, int] = field(default_factory=dict)
    """How many records of each kind the store already had."""
    failed_verdicts: int = 0
    failed_pairs: int = 0
    """The pairs that the failed verdicts are on. A pair judged in both orders has two verdicts."""
    failed_grades: int = 0
    superseded: int = 0
    skipped_files: list[str] = field(default_factory=list)
    skipped_rows: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def summary_lines(report: ImportReport) -> list[str]:
    """Say how much was read, added, already known and failed."""
    files = pluralize(report.files, "file")
    as_import = f" as import {report.number}" if report.number else ""
    lines = [f"Read {files}{as_import}.", f"Added: {describe_counts(report.added)}."]
    if any(report.known.values()):
        lines.append(f"Already known: {describe_counts(report.known)}.")
    if report.failed_verdicts:
        verdicts = pluralize(report.failed_verdicts, "verdict")
        pairs = pluralize(report.failed_pairs, "pair")
        lines.append(f"Failed: {verdicts} on {pairs}, kept but not scored.")
    if report.failed_grades:
        lines.append(f"Failed: {pluralize(report.failed_grades, 'grade')}, kept but not scored.")
    return lines


def remark_lines(report: ImportReport) -> list[str]:
    """List what was skipped, and then the notes."""
    return [
        *_skipped_lines("file", report.skipped_files),
        *_skipped_lines("bad row", report.skipped_rows),
        *(f"Note: {note}" for note in report.notes),
    ]


def _skipped_lines(noun: str, reasons: list[str]) -> list[str]:
    if not reasons:
        return []
    lines = [f"Skipped {pluralize(len(reasons), noun)}:"]
    lines += [f"  {reason}" for reason in reasons[:_MAX_LISTED]]
    if len(reasons) > _MAX_LISTED:
        lines.append(f"  and {len(reasons) - _MAX_LISTED:,} more")
    return lines


def describe_counts(counts: dict[str, int]) -> str:
    """Put counts by kind into words, such as `805 verdicts, 1 vote`."""
    parts = []
    for kind, count in counts.items():
        if count:
            noun = _LONGER_NOUNS.get(kind, kind.removesuffix("s"))
            parts.append(pluralize(count, noun))
    return ", ".join(parts) or "nothing"
