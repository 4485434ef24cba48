"""Export the store's votes, verdicts, grades, annotations or preferences to a file or a stream.

`EXPORT_KINDS` lists the kinds. Each has a function that checks the request at once and then gives
its rows lazily, so that a bad request writes nothing and a large export takes little memory.
"""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import TextIO

from rejudge.db import locate
from rejudge.db.connection.store import Store
from rejudge.db.derived.as_of import latest_change
from rejudge.db.errors import Option, RejudgeError
from rejudge.db.ids import pair_name
from rejudge.db.queries import criteria, lineage, summary, tags
from rejudge.db.queries.reader import RecordReader
from rejudge.db.records import Filters, Item, Pair, Verdict, Vote
from rejudge.engine import support
from rejudge.engine.exporting import annotations, preferences
from rejudge.engine.exporting.own_columns import OwnCells
from rejudge.engine.exporting.request import ExportRequest as ExportRequest
from rejudge.engine.exporting.request import Rows
from rejudge.engine.formats.native import grade_table, pair_rows
from rejudge.engine.selection.names import find_judge, match_names
from rejudge.engine.support.files import atomic_write, extension
from rejudge.engine.support.row_writer import ROW_FORMATS, write_rows
from rejudge.engine.support.text import one_line

Destination = str | os.PathLike[str] | TextIO

EXPORT_FORMATS = (*ROW_FORMATS, "parquet")

_OPTIONS = ("baseline", "criterion", "judge", "reviewer", "with_verdicts")
_COLUMNS_BY_TYPE = {
    "integer": "turn tokens n_votes",
    "number": """
        probability_a seen_probability_a weight cost seconds grade seen_grade chosen_share
        preference judge_preference price_per_example time_per_example
    """,
    "boolean": "standing must_agree learnt blind saw_colleagues saw_models",
    "time": "recorded_at voted_at undone_at drawn_at as_of",
    "texts": "reasons tags tags_a tags_b",
    "object": "drawn_from metadata metadata_a metadata_b",
    "objects": """
        conversation conversation_a conversation_b prompt_trace answer_trace trace_a trace_b
        prompt chosen rejected tools
    """,
}
_TYPES = {column: name for name, columns in _COLUMNS_BY_TYPE.items() for column in columns.split()}
"""The type in Parquet of each column that is not text."""


@dataclass(frozen=True, slots=True)
class ExportReport:
    """What an export wrote."""

    rows: int
    as_of: str | None
    """The time of the store's latest change, with which `--as-of` repeats the export."""
    notes: list[str]


@dataclass(frozen=True, slots=True, kw_only=True)
class ExportKind:
    """One of the things that can be exported."""

    make_rows: Callable[[Store, ExportRequest], Rows]
    columns: Sequence[str]
    options: set[str]
    """The options that mean something for it, besides the filters."""
    default_format: str = "jsonl"


def _vote_rows(store: Store, request: ExportRequest) -> Rows:
    reader = RecordReader(store)
    own = OwnCells(store)
    reviewers = None
    if request.reviewer:
        reviewers = match_names("reviewer", request.reviewer, reader.voters())
    tables: list[tuple[Callable[[int, Vote, bool], dict[str, object]], list[str]]] = [
        (pair_rows.vote_row, ["", *criteria.in_use(store, arity=2)]),
        (grade_table.grade_row, criteria.in_use(store, arity=1)),
    ]
    return (
        make_row(item_id, vote, is_current)
        | _tag_cells(vote.item, reader.tags_in(item_id, vote.reviewer) if vote.reasons else [])
        | own.of(vote.item)
        for make_row, names in tables
        for filters in _on_each(request, names)
        for item_id, vote, is_current in reader.votes(filters)
        if reviewers is None or vote.reviewer in reviewers
    )


def _tag_cells(item: Item, tagged: list[tags.Tagged]) -> dict[str, object]:
    """Return the cells of one reviewer's tags on an item and its answers."""
    cells: dict[str, object] = {"tags": [*dict.fromkeys(each.tag.label for each in tagged)] or None}
    for column, answer in zip(
        ("tags_a", "tags_b"), item if isinstance(item, Pair) else (), strict=False
    ):
        answer_id = locate.locate(answer).item_id if tagged else None
        cells[column] = [each.tag.label for each in tagged if each.item_id == answer_id] or None
    return cells


def _tag_rows(store: Store, request: ExportRequest) -> Rows:
    """Give a row for each reviewer of each tagged answer or pair, whether or not they voted."""
    reader = RecordReader(store)
    groups = defaultdict(list)
    for each in sorted(tags.all_tags(store, request.filters), key=lambda each: bool(each.model)):
        groups[each.item_id, each.tag.reviewer].append(each)
    for (item_id, reviewer), tagged in groups.items():
        item = reader.known_item(item_id)
        if isinstance(item, Pair):
            row = pair_rows.pair_row(item_id, item)
        else:
            row = {"pair_id": pair_name(item_id), **grade_table.answer_row(item), "scale": None}
        yield row | {"reviewer": reviewer, "standing": True} | _tag_cells(item, tagged)


def _verdict_rows(store: Store, request: ExportRequest) -> Rows:
    judge = request.judge
    if judge:
        judge = find_judge(summary.all_judges(store), judge)
    learnt = {
        (name, prompt_id)
        for name in lineage.aligned_judges(store)
        for prompt_id in lineage.learnt_prompts(store, [name])
    }

    def with_lineage(verdict: Verdict) -> Verdict:
        if learnt and (verdict.judge, locate.prompt_id(verdict.item.prompt)) in learnt:
            return verdict._replace(learnt=True)
        return verdict

    reader = RecordReader(store)
    own = OwnCells(store)
    return (
        pair_rows.verdict_row(pair_id, with_lineage(verdict), is_current) | own.of(verdict.item)
        for filters in _on_each(request, ["", *criteria.in_use(store, arity=2)])
        for pair_id, verdict, is_current in reader.verdicts(judge, filters)
    )


def _grade_rows(store: Store, request: ExportRequest) -> Rows:
    judge = request.judge
    if judge:
        judge = find_judge(list(summary.graders(store)), judge)
    reader = RecordReader(store)
    own = OwnCells(store)
    return (
        grade_table.grade_row(item_id, grade, is_current) | own.of(grade.item)
        for filters in _on_each(request, criteria.in_use(store, arity=1))
        for item_id, grade, is_current in reader.verdicts(judge, filters)
    )


def _on_each(request: ExportRequest, names: Sequence[str]) -> list[Filters]:
    """Return the filters on each of these criteria, or on the one that is asked for."""
    filters = request.filters
    chosen = [name for name in names if not request.criterion or name == filters.criterion]
    return [replace(filters, criterion=name) for name in chosen]


EXPORT_KINDS = {
    "votes": ExportKind(
        make_rows=_vote_rows,
        columns=pair_rows.VOTE_COLUMNS,
        options={"reviewer", "criterion"},
    ),
    "verdicts": ExportKind(
        make_rows=_verdict_rows,
        columns=pair_rows.VERDICT_COLUMNS,
        options={"judge", "criterion"},
    ),
    "grades": ExportKind(
        make_rows=_grade_rows,
        columns=grade_table.COLUMNS,
        options={"judge", "criterion"},
    ),
    "tags": ExportKind(
        make_rows=_tag_rows,
        columns=list(dict.fromkeys(grade_table.LABEL_COLUMNS + pair_rows.VOTE_COLUMNS)),
        options=set(),
    ),
    "annotations": ExportKind(
        make_rows=annotations.annotation_rows,
        columns=annotations.COLUMNS,
        options={"judge", "baseline", "reviewer"},
        default_format="json",
    ),
    "preferences": ExportKind(
        make_rows=preferences.preference_rows,
        columns=preferences.COLUMNS,
        options={"judge", "reviewer", "criterion", "with_verdicts"},
    ),
}


def export(
    store: Store, what: str, to: Destination, form: str | None, request: ExportRequest
) -> ExportReport:
    """Write one of `EXPORT_KINDS` to a file or a stream. Annotations may also go to a folder."""
    if what not in EXPORT_KINDS:
        kinds = ", ".join(EXPORT_KINDS)
        raise RejudgeError(f"There is no export '{what}'. Choose from {kinds}, study.")
    kind = EXPORT_KINDS[what]
    for option in _OPTIONS:
        if option not in kind.options and getattr(request, option):
            raise RejudgeError(Option(option), f" does not apply to an export of {what}.")

    store.enlarge_cache()
    with store.reading():
        rows = kind.make_rows(store, request)
        folder = _as_folder(to, form) if what == "annotations" else None
        if folder is not None:
            count = _write_annotation_tree(store, folder, rows)
        else:
            columns = _header(store, what)
            count = write_table(store, to, form, columns, rows, default=kind.default_format)
        return ExportReport(rows=count, as_of=latest_change(store), notes=request.notes)


def _header(store: Store, what: str) -> list[str]:
    """Return an export's columns. Votes have those of pairs, of single answers, or of both."""
    ours = EXPORT_KINDS[what].columns
    if what not in ("votes", "verdicts", "grades"):
        return list(ours)
    own = OwnCells(store)
    header = [*ours, *own.header(of_pairs=what != "grades")]
    arities = criteria.voted_arities(store) if what == "votes" else set()
    if 1 not in arities:
        return header
    of_labels = [*grade_table.LABEL_COLUMNS, *own.header(of_pairs=False)]
    return list(dict.fromkeys(header + of_labels)) if 2 in arities else of_labels


def write_table(
    store: Store,
    to: Destination,
    form: str | None,
    columns: Sequence[str],
    rows: Rows,
    default: str = "jsonl",
) -> int:
    """Write rows to a stream or a file, and return how many there were.

    Without `form`, a stream gets the `default` format, and a file's extension picks its own.
    """
    if not isinstance(to, str | os.PathLike):
        return _write(to, form or default, columns, rows)
    path = Path(os.path.expanduser(to))
    with atomic_write(path, store=store.path) as stream:
        form = form or extension(path)
        if form not in EXPORT_FORMATS:
            extensions = ", ".join(f".{name}" for name in EXPORT_FORMATS)
            raise RejudgeError(
                f"Cannot tell the format of {to}. End it in {extensions}, or add ",
                Option("format"),
                ".",
            )
        return _write(stream, form, columns, rows)


def _write(stream: TextIO, form: str, columns: Sequence[str], rows: Rows) -> int:
    if form != "parquet":
        return write_rows(stream, form, columns, rows)
    if not hasattr(stream, "buffer"):
        raise RejudgeError("Parquet is not text. Add ", Option("to", "FILE.parquet"), ".")
    types = {column: _TYPES.get(column, "text") for column in columns}
    return support.write_parquet(stream.buffer, types, rows)


def _as_folder(to: Destination, form: str | None) -> Path | None:
    """Return the destination if it is a folder, or a new path with nothing to say its format."""
    if not isinstance(to, str | os.PathLike):
        return None
    path = Path(os.path.expanduser(to))
    if path.is_dir():
        return path
    if form or path.suffix or path.exists():
        return None
    return path


def _write_annotation_tree(store: Store, folder: Path, rows: Rows) -> int:
    """Write annotations in AlpacaEval's layout, `MODEL/JUDGE/annotations.json`.

    The rows must come model by model. Returns how many there were.
    """
    counts: dict[Path, int] = {}
    by_model = groupby(rows, key=lambda row: (row["generator_2"], row["annotator"]))
    for (model, judge), model_rows in by_model:
        path = folder / _folder_name(model) / _folder_name(judge) / "annotations.json"
        if path in counts:
            raise RejudgeError(
                f"Two models would both be written to {path}. Export them apart, with ",
                Option("model"),
                ".",
            )
        with atomic_write(path, store=store.path) as stream:
            counts[path] = write_rows(stream, "json", columns=(), rows=model_rows)
    return sum(counts.values())


def _folder_name(name: object) -> str:
    """Return a name as one visible folder, which cannot lead out of the folder that holds it."""
    visible = "".join(char if one_line(char) == char else "_" for char in str(name))
    without_separators = re.sub(r"[/\\]", "_", visible)
    return without_separators.lstrip(".") or "_"
