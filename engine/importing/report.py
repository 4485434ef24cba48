"""The report of what an import did, and its lines for the terminal."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from rejudge.db.errors import Message
from rejudge.db.records import Answer, Pair, Prompt, Record, Result, Verdict, Vote
from rejudge.engine.importing.account import Reading, describe_reading
from rejudge.engine.support.text import join_truncated, one_line, pluralize

_MAX_LISTED = 20
_MAX_SAMPLE_LENGTH = 160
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
    history: dict[str, int] = field(default_factory=dict)
    """How many of the added records of each kind do not count, being undone or replaced."""
    runs: list[str] = field(default_factory=list)
    """The runs that it starts in place of earlier ones, such as `new@2`."""
    skipped_files: list[str] = field(default_factory=list)
    skipped_rows: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    readings: list[Reading] = field(default_factory=list)
    """For each format: who decided, how winners were counted, and which columns were not read."""
    dry_run: bool = False
    """Whether nothing was stored, so that `added` is what would be."""
    sample: Record | None = None
    """In a dry run, the first pair as it was read, with its verdict or vote."""


def summary_lines(report: ImportReport) -> list[str]:
    """Say how much was read, added, already known and failed."""
    files = pluralize(report.files, "file")
    as_import = f" as import {report.number}" if report.number else ""
    lines = [f"Read {files}{as_import}.", f"Added: {describe_added(report)}."]
    if report.dry_run:
        lines = [
            f"Read {files}, and stored nothing.",
            f"Would add: {describe_added(report)}.",
        ]
    if any(report.history.values()):
        counted = {kind: report.added[kind] - count for kind, count in report.history.items()}
        lines[1] = (
            f"Added: {describe_added(replace(report, added=report.added | counted))}. Kept as "
            f"history, being undone or replaced: {describe_counts(report.history)}."
        )
    if any(report.known.values()):
        lines.append(f"Already known: {describe_counts(report.known)}.")
    if report.failed_verdicts:
        verdicts = pluralize(report.failed_verdicts, "verdict")
        pairs = pluralize(report.failed_pairs, "pair")
        lines.append(f"Failed: {verdicts} on {pairs}, kept but not scored.")
    if report.failed_grades:
        lines.append(f"Failed: {pluralize(report.failed_grades, 'grade')}, kept but not scored.")
    return lines


def reading_lines(report: ImportReport) -> list[str]:
    """Say how the files of each format were read, and in a dry run show the sample."""
    lines = []
    for reading in report.readings:
        details = describe_reading(reading)
        files = reading.files[0]
        if len(reading.files) > 1:
            files = pluralize(len(reading.files), "file")
        heading = f"{files} ({reading.format})"
        if len(details) == 1:
            lines.append(f"{heading}: {details[0]}")
        elif details:
            lines += [f"{heading}:", *(f"  {detail}" for detail in details)]
        elif report.dry_run:
            lines.append(f"{heading}: Every column is read.")
    if report.sample:
        lines += ["Sample:", *(f"  {one_line(line)}" for line in _sample_lines(report.sample))]
    return lines


def _sample_lines(record: Record) -> list[str]:
    match record:
        case Prompt():
            label = f"Prompt {record.question_id}" if record.question_id else "Prompt"
            steps = [f"{step.kind.capitalize()}: {_excerpt([step.text])}" for step in record.trace]
            return [*steps, f"{label}: {_excerpt(record.turns)}"]
        case Answer():
            return [*_sample_lines(record.prompt), _answer_line("Answer", record)]
        case Pair():
            answers = [_answer_line("First", record.a), _answer_line("Second", record.b)]
            return [*_sample_lines(record.prompt), *answers]
        case Verdict(item=Answer()):
            grade = "failed" if record.value is None else record.scale.label(record.value)
            return [*_sample_lines(record.item), f"Grade by {record.judge}: {grade}"]
        case Vote(item=Answer()):
            grade = record.scale.label(record.value)
            return [*_sample_lines(record.item), f"Vote by {record.reviewer}: {grade}"]
        case Verdict():
            return [*_sample_lines(record.item), f"Verdict by {record.judge}: {_outcome(record)}"]
        case Vote():
            return [*_sample_lines(record.item), f"Vote by {record.reviewer}: {_outcome(record)}"]
        case Result():
            return [f"{record.model} on {record.benchmark}: {record.value:g}"]


def _answer_line(label: str, answer: Answer) -> str:
    trace = f", after {pluralize(len(answer.trace), 'step')}" if answer.trace else ""
    return f"{label} ({answer.model}{trace}): {_excerpt(answer.replies)}"


def _excerpt(texts: Sequence[str]) -> str:
    """Return the start of the last text, on one line."""
    if not texts:
        return "(no text)"
    text = " ".join(texts[-1].split())
    return text if len(text) <= _MAX_SAMPLE_LENGTH else f"{text[:_MAX_SAMPLE_LENGTH]}…"


def _outcome(decision: Verdict | Vote) -> str:
    assert isinstance(decision.item, Pair)
    if decision.value is None:
        return "failed"
    if decision.value == 0.5:
        return "tie"
    if decision.value > 0.5:
        return f"the first wins ({decision.item.a.model})"
    return f"the second wins ({decision.item.b.model})"


def remark_lines(report: ImportReport) -> list[str]:
    """List what was skipped, and then the notes. A line may name options."""
    return [
        *_skipped_lines("file", report.skipped_files),
        *_skipped_lines("bad row", report.skipped_rows),
        *(Message("Note: ", note) for note in report.notes),
    ]


def _skipped_lines(noun: str, reasons: list[str]) -> list[str]:
    if not reasons:
        return []
    lines = [f"Skipped {pluralize(len(reasons), noun)}:"]
    lines += [Message("  ", reason) for reason in reasons[:_MAX_LISTED]]
    if len(reasons) > _MAX_LISTED:
        lines.append(f"  and {len(reasons) - _MAX_LISTED:,} more")
    return lines


def describe_added(report: ImportReport) -> str:
    """Say what an import adds. A run may be new although all of its answers are known."""
    parts = [describe_counts(report.added)] if any(report.added.values()) else []
    if report.runs:
        parts.append(
            f"the {'run' if len(report.runs) == 1 else 'runs'} {join_truncated(report.runs)}"
        )
    return ", ".join(parts) or "nothing"


def describe_counts(counts: dict[str, int]) -> str:
    """Put counts by kind into words, such as `805 verdicts, 1 vote`."""
    parts = []
    for kind, count in counts.items():
        if count:
            noun = _LONGER_NOUNS.get(kind, kind.removesuffix("s"))
            parts.append(pluralize(count, noun))
    return ", ".join(parts) or "nothing"
