"""Other benchmarks' results: plain tables, and the files of OpenCompass, AlpacaEval and lm-evaluation-harness."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache, partial
from typing import Any

from rejudge.db.records import PUBLISHED, Record, Result
from rejudge.engine.formats.base import FileContext, Format, RowReader, Unreadable, columns
from rejudge.engine.formats.row import BadRow, Row
from rejudge.engine.support.text import join_truncated, pluralize

_SHARES = re.compile(r"acc|exact_match|em$|f1$|mc[12]$|pass|.*_acc$")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(,\d{3})+(\.\d+)?")
_OF_OTHER_FORMATS = columns(
    "model_a model_b winner instruction prompt output question_id uid messages choices games"
)


def _figure(row: Row, column: str) -> float | None:
    """Tables mark a missing figure with a dash, and may have a percent sign."""
    if isinstance(cell := row.cells.get(column), str):
        cell = re.sub(r"(?<=\d)\s(?=\d{3}\b)", "", cell.strip().removesuffix("%"))
        if _THOUSANDS.fullmatch(cell) and "." not in cell and cell.count(",") == 1:
            raise BadRow(
                f"{column} is '{cell}', which could be a thousand or a fraction. Write it without the comma"
            )
        cell = (
            ""
            if cell in ("-", "–", "—")
            else cell.replace(",", "")
            if _THOUSANDS.fullmatch(cell)
            else cell
        )
    return Row(row.place, {column: cell}).number(column)


def _result(
    context: FileContext, model: str, benchmark: str, value: float | None
) -> Iterator[Result]:
    if value is not None:
        name = " ".join(f"{context.options.dataset} {benchmark}".split())
        if (before := context.results.setdefault((model, name), value)) != value:
            raise BadRow(f"{model} has a second figure for {name}: {value:g}, after {before:g}")
        yield Result(context.model(model), name, value)


def _is_numeric(rows: Sequence[Row], column: str) -> bool:
    """Mostly so. A stray word in a column of figures is then a bad row, and does not hide the column."""
    cells = [str(cell).strip() for row in rows if (cell := row.cells.get(column)) is not None]
    filled = [cell for cell in cells if cell.lower() not in ("", "-", "–", "—", "n/a", "na", "nan")]
    return 2 * sum(
        bool(re.fullmatch(r"[-−+]?[\d.,\s]+(e[-+]?\d+)?\s*%?", cell, re.I)) for cell in filled
    ) > len(filled)


def _wide(context: FileContext, first_rows: Sequence[Row]) -> RowReader:
    names = [
        name
        for name in dict.fromkeys(name for row in first_rows for name in row.cells)
        if name not in ("model", "")
    ]
    if not (numeric := [name for name in names if _is_numeric(first_rows, name)]):
        raise Unreadable("it has a column of models, but none of figures")
    ignored = join_truncated(
        [
            name
            for name in names
            if name not in numeric and any(row.cells.get(name) for row in first_rows)
        ]
    )

    def read(row: Row) -> Iterator[Record]:
        if (model := row.name("model")) is None:
            context.remarks["no model is named, so the row is left out"] += 1
            return
        if ignored:
            context.remarks[f"these columns are not figures, and are ignored: {ignored}"] += 1
        for name in numeric:
            yield from _result(context, model, name, _figure(row, name))

    return read


def _long(context: FileContext, first_rows: Sequence[Row]) -> RowReader:
    return lambda row: _result(
        context, row.required_name("model"), row.required_name("benchmark"), _figure(row, "score")
    )


def _published(context: FileContext, first_rows: Sequence[Row]) -> RowReader:
    names = list(first_rows[0].cells)  # pandas leaves the column of models without a heading.
    first = next(
        (
            name
            for name in names
            if name.lower() in ("", "model", "name") or name.startswith("Unnamed")
        ),
        names[0],
    )

    def read(row: Row) -> Iterator[Record]:
        if (model := row.name(first)) is None:
            raise BadRow("its first cell, which names the model, is empty")
        for column, title in PUBLISHED.items():
            if (value := row.number(column)) is not None:
                yield Result(context.model(model), title, value)

    return read


def _summary(context: FileContext, first_rows: Sequence[Row]) -> RowReader:
    def name(row: Row) -> str:
        return f"{row.name('dataset')} {row.name('metric') or ''}"

    is_figures = cache(partial(_is_numeric, first_rows))
    modes = Counter(name for name, _ in {(name(row), row.name("mode")) for row in first_rows})

    def read(row: Row) -> Iterator[Record]:
        benchmark = name(row) + f" {row.name('mode')}" * (modes[name(row)] > 1)
        for model in row.cells:
            if model not in ("", *OPENCOMPASS_SUMMARY.required) and is_figures(model):
                yield from _result(context, model, benchmark, _figure(row, model))

    return read


def _harness_model(row: Row, context: FileContext) -> str:
    arguments = (row.record("config") or {}).get("model_args")
    given = re.search(r"pretrained'?[=:] ?'?([^,'}]+)", str(arguments))
    return context.contestant(
        row.name("model_name") or (given[1] if given else context.path.parent.name)
    )


def _shots(task: str, shots: dict[str, Any], members: dict[str, Any]) -> Any:
    """A group has none of its own, and takes its first task's."""
    for _ in members:
        if task in shots or not (isinstance(members.get(task), list) and members[task]):
            break
        task = str(members[task][0])
    return shots.get(task)


def _harness(context: FileContext, first_rows: Sequence[Row]) -> RowReader:
    def read(row: Row) -> Iterator[Record]:
        tasks, members = row.record("results") or {}, row.record("group_subtasks") or {}
        figures = {
            task: Row(row.place, cells) for task, cells in tasks.items() if isinstance(cells, dict)
        }
        summed = {
            task
            for task, one in figures.items()
            if any(isinstance(x, float) for x in one.cells.values())
        }
        rolled_up = {
            str(one)
            for group in summed
            if isinstance(members.get(group), list)
            for one in members[group]
        }
        if rolled_up:
            context.remarks[
                f"left out, since groups sum them up: {pluralize(len(rolled_up), 'subtask')}"
            ] += 1
        model = _harness_model(row, context)
        for task in (task for task in figures if task not in rolled_up):
            shots = _shots(task, row.record("n-shot") or {}, members)
            for key, cell in figures[task].cells.items():
                metric, _, kind = key.partition(",")
                if type(cell) in (int, float) and not metric.endswith(
                    ("stderr", "samples", "sample_len")
                ):
                    value = figures[task].number(key)
                    if value is not None and _SHARES.match(metric) and 0 <= value <= 1:
                        value = round(100 * value, 10)
                    parts = [task, metric, kind != "none" and kind, shots and f"({shots}-shot)"]
                    yield from _result(
                        context, model, " ".join(str(part) for part in parts if part), value
                    )

    return read


OPENCOMPASS_SUMMARY = Format(
    "OpenCompass summary", columns("dataset version metric mode"), columns(""), _summary
)
LEADERBOARD = Format(
    "AlpacaEval leaderboard",
    columns("win_rate n_total"),
    columns("length_controlled_winrate"),
    _published,
)
HARNESS = Format(
    "lm-evaluation-harness results", columns("results versions"), columns("model_name"), _harness
)
LONG = Format("table of results", columns("model benchmark score"), columns(""), _long)
WIDE = Format(
    "table of results",
    columns("model"),
    columns(""),
    _wide,
    _OF_OTHER_FORMATS,
    only_if_named=True,
    has_ragged_rows=True,
)
