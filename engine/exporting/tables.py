"""Votes, verdicts and annotations out of the store."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path
from typing import TextIO

import numpy as np

from rejudge.db.connection.store import Store
from rejudge.db.derived.as_of import latest_change
from rejudge.db.errors import RejudgeError
from rejudge.db.ids import pair_name
from rejudge.db.queries.reader import RecordReader
from rejudge.db.records import Filters, Verdict
from rejudge.engine.analysis.pair_data import load_pair_data
from rejudge.engine.formats import alpaca_eval, grade_table, pair_rows
from rejudge.engine.formats.row_writer import ROW_FORMATS, write_rows
from rejudge.engine.selection import NO_BASELINE, Names, choose_grader, choose_judge, match_names
from rejudge.engine.stats.arrays import Floats
from rejudge.engine.support.files import atomic_write, extension
from rejudge.engine.support.text import pluralize
from rejudge.engine.version import __version__

Rows = Iterator[Mapping[str, object]]

_SOURCE_COLUMNS = ["as_of", "rejudge_version"]
_PREFERENCE_COLUMNS = (
    "prompt chosen rejected chosen_model rejected_model chosen_share decided_by pair_id".split()
)


@dataclass(frozen=True, slots=True)
class ExportRequest:
    judge: str | None
    filters: Filters
    reviewer: Names = ()
    baseline: str | None = None
    with_verdicts: bool = False
    notes: list[str] = field(default_factory=list)
    """Filled as the rows are written."""


@dataclass(frozen=True, slots=True)
class ExportReport:
    rows: int
    as_of: str | None
    notes: list[str]


def _votes(store: Store, request: ExportRequest) -> Rows:
    reader = RecordReader(store)
    wanted = (
        match_names("reviewer", request.reviewer, reader.voters()) if request.reviewer else None
    )
    votes = (
        vote
        for vote in reader.votes(request.filters)
        if wanted is None or vote.record.reviewer in wanted
    )
    return (pair_rows.vote_row(*vote) for vote in votes)


def _verdicts(store: Store, request: ExportRequest) -> Rows:
    judge = request.judge and choose_judge(store, request.judge)[0]
    return (
        pair_rows.verdict_row(*verdict)
        for verdict in RecordReader(store).verdicts(judge, request.filters)
    )


def _grades(store: Store, request: ExportRequest) -> Rows:
    judge = request.judge and choose_grader(store, request.judge)[0]
    return (
        grade_table.grade_row(*grade[1:])
        for grade in RecordReader(store).grades(judge, request.filters)
    )


def _source(store: Store) -> dict[str, object]:
    return {"as_of": latest_change(store), "rejudge_version": __version__}


def _preferences(store: Store, request: ExportRequest) -> Rows:
    judge, notes = choose_judge(store, request.judge) if request.with_verdicts else (None, [])
    request.notes.extend(notes)
    scores: dict[int, tuple[float, str]] = {}
    if judge:
        evidence = load_pair_data(store, judge, request.filters, NO_BASELINE)
        scores = {
            key: (score, judge)
            for key, score in zip(evidence.pair_ids.tolist(), evidence.scores.tolist(), strict=True)
        }
    evidence = load_pair_data(store, None, request.filters, NO_BASELINE)
    means = evidence.mean_votes(request.reviewer)
    scores |= {
        key: (mean, "votes")
        for key, mean in zip(evidence.pair_ids.tolist(), means.tolist(), strict=True)
        if mean == mean
    }

    def preferences() -> Rows:
        reader, source, left_out = RecordReader(store), _source(store), Counter[str]()
        for pair_id, (score, decider) in scores.items():
            pair = reader.known_pair(pair_id)
            chosen, rejected = pair if score > 0.5 else pair.swapped()
            if not abs(score - 0.5) > 0 or chosen.replies == rejected.replies != ():
                left_out["that are tied, failed or identical"] += 1
            elif not (pair.prompt.turns and chosen.replies and rejected.replies):
                left_out["without texts"] += 1
            elif pair.prompt.turn > 1:
                left_out["from later turns, where the two answers do not share one history"] += 1
            else:
                texts = (pair.prompt.turns[0], chosen.replies[0], rejected.replies[0])
                about = (
                    chosen.model,
                    rejected.model,
                    round(max(score, 1 - score), 12),
                    decider,
                    pair_name(pair_id),
                )
                yield dict(zip(_PREFERENCE_COLUMNS, texts + about, strict=True)) | source
        request.notes.extend(
            f"Left out {pluralize(count, 'pair')} {why}." for why, count in left_out.items()
        )

    return preferences()


def _annotations(store: Store, request: ExportRequest) -> Rows:
    judge, notes = choose_judge(store, request.judge)
    evidence = load_pair_data(store, judge, replace(request.filters, models=()), request.baseline)
    if judge is None or not evidence.baselines:
        raise RejudgeError(
            "Annotations are a judge's verdicts against a baseline. Name one with --baseline."
        )
    request.notes.extend(notes)
    wanted = np.array(
        [not request.filters.models or name in request.filters.models for name in evidence.models]
    )
    rows = np.flatnonzero(evidence.counted & wanted[evidence.design.a])
    used = evidence.votes.standing & evidence.votes.by(request.reviewer)
    votes = np.bincount(evidence.votes.rows[used], minlength=len(evidence.scores))
    # Under the judge's own name, a later import would pass the reviewers' overrides off as its verdicts.
    annotator = f"{judge}_reviewed" if votes[evidence.counted].any() else judge
    reader, reviewed = RecordReader(store), evidence.reviewed_scores(request.reviewer)
    # AlpacaEval's length control goes by a row's position, so the rows keep the order in which they came.
    arrival, source = reader.arrival(judge), _source(store)

    def share(scores: Floats, row: int) -> float | None:
        return None if np.isnan(scores[row]) else 1 - float(scores[row])

    def annotations() -> Rows:
        without_texts = 0
        for row in sorted(
            rows.tolist(),
            key=lambda row: (evidence.design.a[row], arrival[int(evidence.pair_ids[row])]),
        ):
            pair = reader.known_pair(pair_id := int(evidence.pair_ids[row]))
            if not (pair.prompt.turns and pair.a.replies and pair.b.replies):
                without_texts += 1
                continue
            verdicts: list[Verdict] = reader.verdicts_on(pair_id, pair, judge)
            verdict = verdicts[0]._replace(
                pair=pair if evidence.swapped[row] else pair.swapped(),
                preference=share(evidence.scores, row),
            )
            yield (
                alpaca_eval.annotation_row(
                    verdict, annotator, share(reviewed, row), int(votes[row])
                )
                | source
            )
        if without_texts:
            request.notes.append(f"Left out {pluralize(without_texts, 'pair')} without texts.")

    return annotations()


@dataclass(frozen=True, slots=True)
class _Kind:
    rows: Callable[[Store, ExportRequest], Rows]
    columns: Sequence[str]
    takes: set[str]
    """The options that mean something for it, besides the filters."""
    default_format: str = "jsonl"


EXPORT_KINDS = {
    "votes": _Kind(_votes, pair_rows.VOTE_COLUMNS, {"reviewer"}),
    "verdicts": _Kind(_verdicts, pair_rows.VERDICT_COLUMNS, {"judge"}),
    "grades": _Kind(_grades, grade_table.COLUMNS, {"judge"}),
    "annotations": _Kind(
        _annotations,
        (*alpaca_eval.ANNOTATION_COLUMNS, "judge_preference", "n_votes", *_SOURCE_COLUMNS),
        {"judge", "baseline", "reviewer"},
        "json",
    ),
    "preferences": _Kind(
        _preferences, _PREFERENCE_COLUMNS + _SOURCE_COLUMNS, {"judge", "reviewer", "with_verdicts"}
    ),
}


def _write_tree(store: Store, folder: Path, rows: Rows) -> int:
    """AlpacaEval's layout: MODEL/JUDGE/annotations.json."""

    def path_of(row: Mapping[str, object]) -> Path:
        model, judge = (
            re.sub(r"[/\\\0]", "_", str(row[key])).lstrip(".") or "_"
            for key in ("generator_2", "annotator")
        )
        return folder / model / judge / "annotations.json"

    counts: dict[Path, int] = {}
    for (path, _), members in groupby(
        rows, lambda row: (path_of(row), row["generator_2"])
    ):  # They come model by model.
        if path in counts:
            raise RejudgeError(
                f"Two models would both be written to {path}. Export them apart, with --model."
            )
        with atomic_write(path, store=store.path) as stream:
            counts[path] = write_rows(stream, "json", (), members)
    return sum(counts.values())


def write_table(
    store: Store,
    to: str | os.PathLike[str] | TextIO,
    form: str | None,
    columns: Sequence[str],
    rows: Rows,
    default: str = "jsonl",
) -> int:
    """Write rows to a stream, or to a file whose extension picks the format. Returns how many."""
    if not isinstance(to, str | os.PathLike):
        return write_rows(to, form or default, columns, rows)
    with atomic_write(path := Path(os.path.expanduser(to)), store=store.path) as stream:
        if (form := form or extension(path)) not in ROW_FORMATS:
            raise RejudgeError(
                f"Cannot tell the format of {to}. End it in .{', .'.join(ROW_FORMATS)}, or add --format."
            )
        return write_rows(stream, form, columns, rows)


def export(
    store: Store,
    what: str,
    to: str | os.PathLike[str] | TextIO,
    form: str | None,
    request: ExportRequest,
) -> ExportReport:
    if what not in EXPORT_KINDS:
        raise RejudgeError(f"There is no export '{what}'. Choose from {', '.join(EXPORT_KINDS)}.")
    kind = EXPORT_KINDS[what]
    for option in sorted({"judge", "baseline", "reviewer", "with_verdicts"} - kind.takes):
        if getattr(request, option):
            raise RejudgeError(
                f"--{option.replace('_', '-')} does not apply to an export of {what}."
            )
    path = Path(os.path.expanduser(to)) if isinstance(to, str | os.PathLike) else None
    with store.reading():
        rows = kind.rows(store, request)
        if (
            what == "annotations"
            and path
            and (path.is_dir() or not (form or path.suffix or path.exists()))
        ):
            count = _write_tree(store, path, rows)
        else:
            count = write_table(store, to, form, kind.columns, rows, kind.default_format)
        return ExportReport(count, latest_change(store), request.notes)
