"""Votes, verdicts and annotations out of the store."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TextIO

import numpy as np

from rejudge.db.errors import RejudgeError
from rejudge.db.reading import Reader
from rejudge.db.records import Filters, Verdict
from rejudge.db.store import Store
from rejudge.engine.evidence import gather
from rejudge.engine.files import extension, replacing
from rejudge.engine.formats import alpaca_eval, pair_table
from rejudge.engine.row_files import ROW_FORMATS, write_rows
from rejudge.engine.selection import Names, choose_judge, matches
from rejudge.engine.stats.arrays import Floats
from rejudge.engine.text import counted

Rows = Iterator[Mapping[str, object]]


@dataclass(frozen=True, slots=True)
class Request:
    judge: str | None
    filters: Filters
    reviewer: Names = ()
    baseline: str | None = None
    notes: list[str] = field(default_factory=list)
    """Filled as the rows are written."""


@dataclass(frozen=True, slots=True)
class ExportReport:
    rows: int
    notes: list[str]


def _votes(store: Store, request: Request) -> Rows:
    reader = Reader(store)
    wanted = matches("reviewer", request.reviewer, reader.voters()) if request.reviewer else None
    votes = (vote for vote in reader.votes(request.filters) if wanted is None or vote.record.reviewer in wanted)
    return (pair_table.vote_row(*vote) for vote in votes)


def _verdicts(store: Store, request: Request) -> Rows:
    judge = request.judge and choose_judge(store, request.judge)[0]
    return (pair_table.verdict_row(*verdict) for verdict in Reader(store).verdicts(judge, request.filters))


def _annotations(store: Store, request: Request) -> Rows:
    judge, notes = choose_judge(store, request.judge)
    evidence = gather(store, judge, replace(request.filters, models=()), request.baseline)
    if judge is None or not evidence.baselines:
        raise RejudgeError("Annotations are a judge's verdicts against a baseline. Name one with --baseline.")
    request.notes.extend(notes)
    wanted = np.array([not request.filters.models or name in request.filters.models for name in evidence.models])
    rows = np.flatnonzero(evidence.counted & wanted[evidence.design.a])
    votes = np.bincount(evidence.votes.rows[evidence.votes.standing], minlength=len(evidence.scores))
    # Under the judge's own name, a later import would pass the reviewers' overrides off as its verdicts.
    annotator = f"{judge}_reviewed" if votes[evidence.counted].any() else judge
    reader, reviewed = Reader(store), evidence.reviewed_scores()
    # AlpacaEval's length control goes by a row's position, so the rows keep the order in which they came.
    arrival = reader.arrival(judge)

    def share(scores: Floats, row: int) -> float | None:
        return None if np.isnan(scores[row]) else 1 - float(scores[row])

    def annotations() -> Rows:
        without_texts = 0
        for row in sorted(
            rows.tolist(), key=lambda row: (evidence.design.a[row], arrival[int(evidence.pair_ids[row])])
        ):
            pair = reader.known_pair(pair_id := int(evidence.pair_ids[row]))
            if not (pair.prompt.turns and pair.a.replies and pair.b.replies):
                without_texts += 1
                continue
            verdicts: list[Verdict] = reader.verdicts_on(pair_id, pair, judge)
            verdict = verdicts[0]._replace(
                pair=pair if evidence.turned[row] else pair.swapped(), preference=share(evidence.scores, row)
            )
            yield alpaca_eval.annotation_row(verdict, annotator, share(reviewed, row), int(votes[row]))
        if without_texts:
            request.notes.append(f"Left out {counted(without_texts, 'pair')} without texts.")

    return annotations()


@dataclass(frozen=True, slots=True)
class _Kind:
    rows: Callable[[Store, Request], Rows]
    columns: Sequence[str]
    default_format: str = "jsonl"


KINDS = {
    "votes": _Kind(_votes, pair_table.VOTE_COLUMNS),
    "verdicts": _Kind(_verdicts, pair_table.VERDICT_COLUMNS),
    "annotations": _Kind(_annotations, (*alpaca_eval.ANNOTATION_COLUMNS, "judge_preference", "n_votes"), "json"),
}


def _write_tree(store: Store, folder: Path, rows: Rows) -> int:
    """AlpacaEval's layout: MODEL/JUDGE/annotations.json."""
    files = defaultdict(list)
    for row in rows:
        model, judge = (
            str(row[key]).replace("/", "_").replace("\\", "_").lstrip(".") for key in ("generator_2", "annotator")
        )
        files[folder / (model or "_") / (judge or "_") / "annotations.json"].append(row)
    for path, members in files.items():
        with replacing(path, store=store.path) as stream:
            write_rows(stream, "json", (), members)
    return sum(map(len, files.values()))


def export(store: Store, what: str, to: Path | TextIO, form: str | None, request: Request) -> ExportReport:
    if what not in KINDS:
        raise RejudgeError(f"There is no export '{what}'. Choose from {', '.join(KINDS)}.")
    kind = KINDS[what]
    with store.reading():
        rows = kind.rows(store, request)
        if not isinstance(to, Path):
            return ExportReport(write_rows(to, form or kind.default_format, kind.columns, rows), request.notes)
        if what == "annotations" and (to.is_dir() or not (form or to.suffix or to.exists())):
            return ExportReport(_write_tree(store, to, rows), request.notes)
        with replacing(to, store=store.path) as stream:
            if (form := form or extension(to)) not in ROW_FORMATS:
                raise RejudgeError(
                    f"Cannot tell the format of {to}. End it in .{', .'.join(ROW_FORMATS)}, or add --format."
                )
            return ExportReport(write_rows(stream, form, kind.columns, rows), request.notes)
