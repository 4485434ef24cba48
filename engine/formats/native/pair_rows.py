"""The pair table's columns, and how pairs, verdicts and votes are written as its rows.

A field of a verdict or a vote that is one cell needs only a `Column` in `VERDICT_DETAILS` or
`VOTE_DETAILS`. It is then exported, imported, and known in a header.
"""

import re
from collections.abc import Callable
from operator import attrgetter
from typing import Annotated, Any, Literal, NamedTuple

import msgspec

from rejudge.db.ids import content_id, pair_name, parse_pair_name
from rejudge.db.records import (
    AGAINST,
    AUDIT,
    CATEGORY_COLUMN,
    COMPARE,
    IN_VIEW,
    Draw,
    Lottery,
    Pair,
    Side,
    Ticket,
    Verdict,
    Vote,
    as_columns,
    criterion_key,
    to_outcome,
    values_by_column,
)
from rejudge.engine.formats.chat.conversations import messages_of
from rejudge.engine.formats.chat.trace_columns import EXPORTED_PAIR_COLUMNS, pair_trace_cells
from rejudge.engine.formats.kit.row import BadRow, Row, quoted
from rejudge.engine.formats.kit.winners import plain_meaning

_Chance = Annotated[float, msgspec.Meta(gt=0, le=1)]

SIDES: tuple[Side, Side] = ("a", "b")

_SIDE_OF_MEANING: dict[str | None, Side] = {"model_a": "a", "model_b": "b"}
_MAX_WEIGHT = 1_000_000
_HIDDEN_NAME = re.compile(r"hidden-[0-9a-f]{8}")


class Column(NamedTuple):
    """A column that holds one field of a verdict or a vote."""

    name: str
    read: Callable[[Row, str], Any] | None
    """Reads the cell. None where the table's reader works the field out from other cells too."""
    write: Callable[[Any], object] | None = None
    """Makes a cell of the field's value, unless that is one already."""
    field: str | None = None
    """The field's name, unless it is the column's."""


class Details:
    """Some columns, in the order that they are written."""

    def __init__(self, *columns: Column) -> None:
        self.columns = columns
        self.names = [column.name for column in columns]
        self._values_of = attrgetter(*(column.field or column.name for column in columns))
        self._readers = [(name, read, field or name) for name, read, _, field in columns if read]
        self._writers = [(name, write) for name, _, write, _ in columns if write]

    def read(self, row: Row) -> dict[str, Any]:
        """Return a row's values by field. An empty cell leaves its field out."""
        values = {}
        for name, read, field in self._readers:
            if name in row.cells and (value := read(row, name)) is not None:
                values[field] = value
        return values

    def write(self, record: Verdict | Vote, row: dict[str, object]) -> None:
        """Add a record's cells to the end of a row."""
        row.update(zip(self.names, self._values_of(record), strict=True))
        for name, write in self._writers:
            row[name] = write(row[name])


def find_side(row: Row, text: str) -> Side | None:
    """Return the side that a text names, as `model_a`, `model_b` or a model's name.

    A model's name comes before a looser word for a side, since a model may be called "a".
    """
    if text == "model_a":
        return "a"
    if text == "model_b":
        return "b"
    models = {side: row.name(f"model_{side}") or "" for side in SIDES}
    sides = [side for side in SIDES if models[side] == text]
    if not sides:
        sides = [side for side in SIDES if models[side].casefold() == text.casefold()]
    if len(sides) == 1:
        return sides[0]
    return _SIDE_OF_MEANING.get(plain_meaning(text))


def read_side(row: Row, column: str) -> Side | None:
    """Return the side that a cell names, or None if the cell is empty."""
    text = row.name(column)
    if text is None:
        return None
    side = find_side(row, text)
    if side is None:
        raise BadRow(
            f"{column} is {quoted(text)}, but must be model_a, model_b or the name of one of them"
        )
    return side


def _side_cell(side: Side | None) -> str | None:
    return None if side is None else f"model_{side}"


def _read_weight(row: Row, column: str) -> float | None:
    weight = row.number(column)
    if weight is not None and not 0 < weight <= _MAX_WEIGHT:
        raise BadRow(f"{column} is {weight:g}, but must be above 0 and at most a million")
    return weight


def read_criterion(row: Row) -> str:
    """Return the criterion that a row names, which is empty for the overall one."""
    name = row.name("criterion")
    return criterion_key(name) if name else ""


REPLY_COLUMNS = (
    Column("reasoning", Row.optional_text),
    Column("reply", Row.optional_text),
    Column("served_model", Row.name),
    Column("tokens", Row.integer),
    Column("cost", Row.number),
    Column("seconds", Row.number),
    Column("recorded_at", Row.timestamp),
)
"""What a judge's reply adds to a verdict, whether on a pair or in the table of grades."""

VERDICT_DETAILS = Details(
    Column("probability_a", read=None, field="value"),
    Column("weight", _read_weight),
    Column("failure", read=None),
    Column("shown_first", read_side, _side_cell),
    Column("baseline", read_side, _side_cell),
    Column("must_agree", Row.flag),
    *REPLY_COLUMNS,
    Column("learnt", Row.flag, lambda learnt: learnt or None),
)
VOTE_DETAILS = Details(
    Column("note", Row.optional_text),
    Column("reasons", read=None, write=lambda reasons: list(reasons) or None),
    Column("voted_at", Row.timestamp),
    Column("undone_at", Row.timestamp),
    Column("queue", Row.name),
    Column("shown_first", read_side, _side_cell),
    Column("blind", Row.flag),
    Column("seen_judge", Row.name),
    Column("seen_probability_a", Row.probability, field="seen_value"),
    Column("seconds", Row.number),
    Column("saw_colleagues", Row.flag),
    Column("saw_models", Row.flag),
)

PAIR_COLUMNS = """
    pair_id dataset question_id turn category instruction model_a model_b output_a output_b winner
""".split()
RARE_COLUMNS = "conversation_a conversation_b missing excluded".split() + EXPORTED_PAIR_COLUMNS
"""Most rows lack these, so they come last in a spreadsheet."""

TAG_COLUMNS = ["tags", "tags_a", "tags_b"]
"""The first has all of a row's tags, and the others those that are on one answer of a pair."""

_VERDICT_ONLY_COLUMNS = ["judge", "standing", *VERDICT_DETAILS.names]
_VOTE_ONLY_COLUMNS = ["reviewer", "standing", *VOTE_DETAILS.names, "drawn_at", "drawn_from"]

VERDICT_COLUMNS = PAIR_COLUMNS + _VERDICT_ONLY_COLUMNS + RARE_COLUMNS + ["criterion"]
VOTE_COLUMNS = PAIR_COLUMNS + _VOTE_ONLY_COLUMNS + RARE_COLUMNS + ["criterion", *TAG_COLUMNS]

WINNERS = {1.0: "model_a", 0.5: "tie", 0.0: "model_b"}


def hidden_name(pair_id: int, model: str) -> str:
    """Return what stands for a model's name in a blind handout. It differs from pair to pair."""
    return f"hidden-{content_id(pair_id, model) % 16**8:08x}"


def refuse_hidden(row: Row, column: str) -> None:
    """Refuse the row of a blind handout, which the store does not know by its id."""
    if _HIDDEN_NAME.fullmatch(row.name(column) or ""):
        raise BadRow(
            "its models' names are hidden, "
            "so it imports only into the store that handed it out, by pair_id"
        )


def winner_of(preference: float | None) -> str:
    """Return the `winner` cell for a preference."""
    if preference is None:
        return "failed"
    return WINNERS[to_outcome(preference)]


def pair_row(pair_id: int, pair: Pair, *, blind: bool = False) -> dict[str, object]:
    """Return a pair as a row with an empty `winner`. A `blind` row's traces have no metadata."""
    prompt = pair.prompt
    row: dict[str, object] = {
        "pair_id": pair_name(pair_id),
        "dataset": prompt.dataset or None,
        "question_id": prompt.question_id,
        "turn": prompt.turn,
        "category": prompt.category,
        "instruction": prompt.turns[-1] if prompt.turns else None,
        "model_a": pair.a.model,
        "model_b": pair.b.model,
        "output_a": pair.a.replies[-1] if pair.a.replies else None,
        "output_b": pair.b.replies[-1] if pair.b.replies else None,
        "winner": None,
    }
    if max(len(prompt.turns), len(pair.a.replies), len(pair.b.replies)) > 1:
        row["conversation_a"] = messages_of(pair.a)
        row["conversation_b"] = messages_of(pair.b)
    # Without this list, a spreadsheet could not tell an unknown text from a blank one.
    if not (pair.a.replies and pair.b.replies):
        missing = [f"output_{side}" for side in SIDES if not pair.answer(side).replies]
        row["missing"] = " ".join(missing)
    if prompt.excluded:
        row["excluded"] = prompt.excluded
    if prompt.case_id is not None or prompt.trace or pair.a.trace or pair.b.trace:
        row |= pair_trace_cells(pair, blind=blind)
    return row


def verdict_row(pair_id: int, verdict: Verdict, is_current: bool) -> dict[str, object]:
    """Return a verdict as a row. It is current unless a later one has replaced it."""
    row = pair_row(pair_id, verdict.pair)
    row["winner"] = winner_of(verdict.value)
    row["judge"] = verdict.judge
    row["criterion"] = verdict.criterion or None
    row["standing"] = is_current
    VERDICT_DETAILS.write(verdict, row)
    return row


def vote_row(pair_id: int, vote: Vote, is_current: bool) -> dict[str, object]:
    """Return a vote as a row. It is current unless it was undone or replaced."""
    row = pair_row(pair_id, vote.pair)
    row["winner"] = winner_of(vote.value)
    row["reviewer"] = vote.reviewer
    row["criterion"] = vote.criterion or None
    row["standing"] = is_current
    VOTE_DETAILS.write(vote, row)
    row.update(draw_cells(vote.draw))
    return row


def draw_cells(draw: Draw | None) -> dict[str, object]:
    """Return the cells that say when a pair was drawn at random, and from which pairs."""
    if draw is None:
        return {"drawn_at": None, "drawn_from": None}
    frame = draw._asdict()
    del frame["drawn_at"]
    frame["where"] = values_by_column(draw.where)
    frame["categories"] = frame["where"].pop(CATEGORY_COLUMN, None)
    frame["passed"] = [pair_name(pair_id) for pair_id in draw.passed]
    if draw.lottery:
        tickets = [[pair_name(item_id), *rest] for item_id, *rest in draw.lottery.tickets]
        frame["lottery"] = {"chances": draw.lottery.chances, "tickets": tickets}
    if draw.queue == AUDIT:
        del frame["queue"]
    filled_frame = {key: value for key, value in frame.items() if value}
    return {"drawn_at": draw.drawn_at, "drawn_from": filled_frame}


def read_draw(row: Row) -> Draw | None:
    """Return the draw that `draw_cells` wrote, if the row has one."""
    drawn_at = row.timestamp("drawn_at")
    if drawn_at is None:
        return None
    frame = Row(row.place, row.json_object("drawn_from") or {})
    where = Row(row.place, frame.json_object("where") or {})
    values = {name: where.json_list(name) or [] for name in where.cells}
    values[CATEGORY_COLUMN] = frame.json_list("categories") or []
    queue = frame.name("queue") or AUDIT
    walk = frame.integer("walk")
    return Draw(
        drawn_at=drawn_at,
        where=as_columns({name: map(str, values[name]) for name in values}),
        turn=frame.turn(),
        population=frame.integer("population"),
        queue=queue if queue in (COMPARE, AGAINST, IN_VIEW) else AUDIT,
        digest=frame.integer("digest"),
        walk=walk,
        position=walk and (frame.integer("position") or 0),
        passed=tuple(filter(None, map(parse_pair_name, map(str, frame.json_list("passed") or [])))),
        lottery=_read_lottery(frame),
    )


def _read_lottery(frame: Row) -> Lottery | None:
    cell = frame.json_object("lottery")
    if not cell:
        return None
    try:
        chances = msgspec.convert(cell.get("chances"), tuple[_Chance, _Chance])
        tickets = msgspec.convert(cell.get("tickets"), list[tuple[str, Literal[0, 1], bool]])
    except msgspec.ValidationError:
        raise BadRow("drawn_from has a lottery that is not as rejudge wrote it") from None
    way = [Ticket(parse_pair_name(name) or 0, group, is_asked) for name, group, is_asked in tickets]
    return Lottery(chances, tuple(way))
