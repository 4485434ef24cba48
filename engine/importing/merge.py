"""Importing other stores."""

from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from rejudge.db.connection.store import Store
from rejudge.db.ingest.merge import changed_votes, merge_store, private_copy
from rejudge.db.queries import summary
from rejudge.engine.importing.report import ImportReport, describe_counts
from rejudge.engine.support.text import escape_controls, pluralize

_KINDS = {
    "verdicts": "verdicts",
    "votes": "votes",
    "grades": "grades",
    "results": "results",
    "answers": "batch_answers",
    "pairs": "undecided",
}
_ALSO = {
    "draws": "audit draw",
    "retractions": "undone vote",
    "exclusions": "exclusion change",
    "take_backs": "take-back",
}


def _added(rows: Counter[str]) -> dict[str, int]:
    return {"prompts": 0} | {kind: rows[table] for kind, table in _KINDS.items()}


def merge_stores(store: Store, paths: Sequence[Path]) -> ImportReport:
    """Each is its own import. All are opened first, so that a bad one stops them all."""
    report, rows, before = ImportReport(files=len(paths)), Counter[str](), summary.superseded(store)
    with ExitStack() as copies:
        for path, copy in [(path, copies.enter_context(private_copy(path))) for path in paths]:
            number, new = merge_store(
                store,
                copy,
                escape_controls(str(path)),
                lambda new: f"merged: {describe_counts(_added(new))}",
            )
            report.number, rows = number or report.number, rows + new
            report.notes += [
                f"{reviewer} voted differently in the two stores on {pluralize(pairs, 'pair')}, and the later votes "
                f"stand. If these are two people, run `rejudge take-back {number}`, export only the second's votes "
                "and import them with --reviewer NAME."
                for reviewer, pairs in (changed_votes(store, number) if number else {}).items()
            ]
    report.added = _added(rows)
    if also := [pluralize(rows[table], noun) for table, noun in _ALSO.items() if rows[table]]:
        report.notes.append(f"Also merged: {', '.join(also)}.")
    report.known = dict.fromkeys(report.added, 0)
    if (superseded := summary.superseded(store) - before) > 0:
        report.superseded = superseded
        report.notes.append(
            f"Superseded {pluralize(superseded, 'verdict')}: both stores have the same judge's on the same prompts and "
            "models, and the later stand."
        )
    if rows["votes"] and (disputes := summary.disputes(store)):
        report.notes.append(
            f"Reviewers differ on {pluralize(disputes, 'pair')}. Settle them with `rejudge review --queue disputed`."
        )
    return report
