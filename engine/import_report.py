"""What an import did."""

from dataclasses import dataclass, field

from rejudge.engine.text import counted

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

    def summary(self) -> list[str]:
        lines = [
            f"Read {counted(self.files, 'file')}" + (f" as import {self.number}." if self.number else "."),
            f"Added: {amounts(self.added)}.",
        ]
        if any(self.known.values()):
            lines.append(f"Already known: {amounts(self.known)}.")
        if self.failed_verdicts:
            pairs = counted(self.failed_pairs, "pair")
            lines.append(f"Failed: {counted(self.failed_verdicts, 'verdict')} on {pairs}, kept but not scored.")
        if self.failed_grades:
            lines.append(f"Failed: {counted(self.failed_grades, 'grade')}, kept but not scored.")
        return lines

    def remarks(self) -> list[str]:
        return [
            *_skipped("file", self.skipped_files),
            *_skipped("bad row", self.skipped_rows),
            *(f"Note: {note}" for note in self.notes),
        ]


def _skipped(noun: str, lines: list[str]) -> list[str]:
    more = [f"and {len(lines) - _LISTED:,} more"] if len(lines) > _LISTED else []
    return lines and [f"Skipped {counted(len(lines), noun)}:", *(f"  {line}" for line in lines[:_LISTED] + more)]


def amounts(counts: dict[str, int]) -> str:
    """Such as `805 verdicts, 1 vote`."""
    names = {
        kind: kind.replace("pair", "undecided pair").replace("result", "benchmark result").removesuffix("s")
        for kind in counts
    }
    return ", ".join(counted(count, names[kind]) for kind, count in counts.items() if count) or "nothing"
