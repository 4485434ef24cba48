"""Read the pair table, which is rejudge's own format.

Each row is a pair with a judge's verdict, a person's vote, or no winner yet. MT-Bench's and Chatbot
Arena's votes are pair tables too. `pair_lookup.py` finds a row's pair, and `pair_rows.py` writes
the table.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from difflib import get_close_matches

from rejudge.db.errors import RejudgeError
from rejudge.db.records import AGAINST, AUDIT, COMPARE, Draw, Pair, Record, Side, Verdict, Vote
from rejudge.engine.formats.base import FileContext, Format, RowReader, columns, with_baseline
from rejudge.engine.formats.pair_lookup import read_pair
from rejudge.engine.formats.pair_rows import (
    SIDES,
    VERDICT_COLUMNS,
    VOTE_COLUMNS,
    WINNERS,
    winner_of,
)
from rejudge.engine.formats.row import BadRow, Row, as_text, quoted
from rejudge.engine.support.text import join_truncated, normalize_name

# These words are in the form that `normalize_name` gives.
_SIDE_WORDS: dict[str, Side] = {"modela": "a", "modelb": "b", "a": "a", "b": "b"}
_TIE_WORDS = {"tie", "draw", "bothbad", "tiebothbad", "tieinconsistent"}
_FAILURE_WORDS = {"failed", "error"}

_SILENTLY_IGNORED_COLUMNS = {""} | columns(
    "why num id tstamp anony language openai_moderation toxic_chat_tag"
)
_ARENA_OUTCOME_COLUMNS = ("winner_model_a", "winner_model_b", "winner_tie")
_ARENA_COLUMNS = {*_ARENA_OUTCOME_COLUMNS, "prompt", "response_a", "response_b"}

_MAX_WEIGHT = 1_000_000


def _find_side(row: Row, text: str) -> Side | None:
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
    return _SIDE_WORDS.get(normalize_name(text))


def _read_side(row: Row, column: str) -> Side | None:
    """Return the side that a cell names, or None if the cell is empty."""
    text = row.name(column)
    if text is None:
        return None
    side = _find_side(row, text)
    if side is None:
        raise BadRow(
            f"{column} is {quoted(text)}, but must be model_a, model_b or the name of one of them"
        )
    return side


def _parse_winner(row: Row, winner: str) -> float | None:
    """Return the share that a `winner` cell gives to `model_a`, or None for a failure."""
    side = _find_side(row, winner)
    if side is not None:
        return 1.0 if side == "a" else 0.0
    word = normalize_name(winner)
    if word in _TIE_WORDS:
        return 0.5
    if word in _FAILURE_WORDS:
        return None
    raise BadRow(
        f"winner is {quoted(winner)}, but must be model_a, model_b, tie or the name of either model"
    )


def _resolve_preference(row: Row, winner: str | None, probability: float | None) -> float | None:
    """Return the share won by `model_a`, or None for a failure. The two cells must agree."""
    if winner is None:
        return probability
    preference = _parse_winner(row, winner)
    if probability is None:
        return preference
    if winner_of(probability) != winner_of(preference):
        raise BadRow(
            f"winner is {quoted(winner)}, but probability_a is {probability:g}. "
            "Correct or empty one"
        )
    return probability


def _read_draw(row: Row) -> Draw | None:
    drawn_at = row.timestamp("drawn_at")
    if drawn_at is None:
        return None
    frame = Row(row.place, row.json_object("drawn_from") or {})
    categories = frame.json_list("categories") or []
    queue = frame.name("queue") or AUDIT
    return Draw(
        drawn_at=drawn_at,
        categories=tuple(as_text(category, "a category") or "" for category in categories),
        judge=frame.name("judge"),
        turn=frame.turn(),
        population=frame.integer("population"),
        queue=queue if queue in (COMPARE, AGAINST) else AUDIT,
        against=frame.name("against"),
    )


def _read_reasons(row: Row) -> tuple[str, ...]:
    """Return the reasons, which are a JSON list or typed with commas or semicolons between them."""
    cell = row.cells.get("reasons")
    if isinstance(cell, str) and not cell.startswith("["):
        items = re.split("[,;]", cell)
    else:
        items = row.json_list("reasons") or []
    reasons = []
    for item in items:
        reason = (as_text(item, "a reason") or "").strip()
        if reason:
            reasons.append(reason)
    return tuple(reasons)


def _read_vote(row: Row, pair: Pair, reviewer: str, preference: float | None) -> Vote:
    if preference is None or preference not in WINNERS:
        raise BadRow("a vote must be model_a, model_b or tie")
    return Vote(
        pair=pair,
        reviewer=reviewer,
        preference=preference,
        note=row.optional_text("note"),
        voted_at=row.timestamp("voted_at"),
        queue=row.name("queue"),
        shown_first=_read_side(row, "shown_first"),
        blind=row.flag("blind"),
        seen_judge=row.name("seen_judge"),
        seen_preference=row.probability("seen_probability_a"),
        seconds=row.number("seconds"),
        saw_colleagues=bool(row.flag("saw_colleagues")),
        undone_at=row.timestamp("undone_at"),
        draw=_read_draw(row),
        reasons=_read_reasons(row),
    )


def _read_weight(row: Row) -> float:
    weight = row.number("weight")
    if weight is None:
        return 1.0
    if not 0 < weight <= _MAX_WEIGHT:
        raise BadRow(f"weight is {weight:g}, but must be above 0 and at most a million")
    return weight


def _read_verdict(row: Row, pair: Pair, judge: str, preference: float | None) -> Verdict:
    failure = None
    if preference is None:
        failure = row.optional_text("failure") or "the file marks it as failed"
    return Verdict(
        pair=pair,
        judge=judge,
        preference=preference,
        failure=failure,
        shown_first=_read_side(row, "shown_first"),
        baseline=_read_side(row, "baseline"),
        must_agree=bool(row.flag("must_agree")),
        reasoning=row.optional_text("reasoning") or row.optional_text("note"),
        reply=row.optional_text("reply"),
        served_model=row.name("served_model"),
        tokens=row.integer("tokens"),
        cost=row.number("cost"),
        seconds=row.number("seconds"),
        recorded_at=row.timestamp("recorded_at"),
        weight=_read_weight(row),
    )


def _read_record(row: Row, pair: Pair, context: FileContext) -> Record:
    """Return the row's vote or verdict, or the bare pair if nobody has decided it."""
    winner = row.name("winner")
    probability = row.probability("probability_a")
    if winner is None and probability is None:
        return pair
    preference = _resolve_preference(row, winner, probability)
    decider = context.decider(pair, judge=row.name("judge"), reviewer=row.name("reviewer"))
    if decider.is_person:
        vote = _read_vote(row, pair, decider.name, preference)
        return context.mark_sampled(vote)
    verdict = _read_verdict(row, pair, decider.name, preference)
    return with_baseline(verdict, context.options.baseline)


def _convert_arena_row(row: Row) -> Row:
    """Return a row of Chatbot Arena's release of 55,000 votes as a row of ours.

    That release has a column for each outcome, and a conversation as three JSON lists.
    """
    cells = dict(row.cells)
    cells["winner"] = None
    for column in _ARENA_OUTCOME_COLUMNS:
        if row.flag(column):
            cells["winner"] = column.removeprefix("winner_")
            break

    turns = row.json_list("prompt") or []
    for side in SIDES:
        replies = row.json_list(f"response_{side}") or []
        messages = []
        for turn, reply in zip(turns, replies, strict=False):
            messages.append({"role": "user", "content": turn})
            messages.append({"role": "assistant", "content": reply})
        cells[f"conversation_{side}"] = messages
    return replace(row, cells=cells)


def _describe_unknown_columns(context: FileContext, names: set[str], *, is_arena: bool) -> str:
    """Return the columns that will be ignored, each with a guess at what was meant.

    A misspelt `winner` is an error, because every row would silently lose its verdict.
    """
    unknown = names - TABLE.required - TABLE.optional - _SILENTLY_IGNORED_COLUMNS
    if is_arena:
        unknown -= _ARENA_COLUMNS
    absent = sorted(TABLE.optional - names)

    descriptions = []
    for name in sorted(unknown):
        guesses = get_close_matches(name.lower(), absent, n=1, cutoff=0.75)
        if guesses == ["winner"]:
            raise RejudgeError(
                f"{context.path.name} has no column winner, but has {quoted(name)}. Rename it."
            )
        hint = f" (not {guesses[0]}?)" if guesses else ""
        descriptions.append(quoted(name) + hint)
    return join_truncated(descriptions)


def _make_reader(context: FileContext, first_rows: Sequence[Row]) -> RowReader:
    names = set(first_rows[0].cells)
    is_arena = names.issuperset(_ARENA_COLUMNS)
    ignored = _describe_unknown_columns(context, names, is_arena=is_arena)

    def read(row: Row) -> Iterator[Record]:
        if is_arena:
            row = _convert_arena_row(row)
        pair = read_pair(row, context)
        if ignored:
            context.remark(f"these columns mean nothing to rejudge, and are ignored: {ignored}")
        yield _read_record(row, pair, context)

    return read


TABLE = Format(
    name="pair table",
    required=columns("model_a model_b"),
    optional=frozenset({*VERDICT_COLUMNS, *VOTE_COLUMNS, "prompt"}),
    reader=_make_reader,
)
