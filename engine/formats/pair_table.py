"""Reading the pair table: rejudge's own format, of which MT-Bench's and Chatbot Arena's votes are a case."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from difflib import get_close_matches

from rejudge.db.errors import RejudgeError
from rejudge.db.ids import parse_pair_name
from rejudge.db.records import Answer, Draw, Pair, Prompt, Record, Side, Verdict, Vote
from rejudge.engine.formats.base import FileContext, Format, RowReader, columns
from rejudge.engine.formats.pair_rows import (
    SIDES,
    VERDICT_COLUMNS,
    VOTE_COLUMNS,
    WINNERS,
    alias,
    winner_of,
)
from rejudge.engine.formats.row import BadRow, Row, as_text, message_text, quoted
from rejudge.engine.support.text import join_truncated, normalize_name

_TIES = {"tie", "draw", "bothbad", "tiebothbad", "tieinconsistent"}
_ALIAS = re.compile(r"hidden-[0-9a-f]{8}")
_HARMLESS = {
    "",
    "why",
    "num",
    "id",
    "tstamp",
    "anony",
    "language",
    "openai_moderation",
    "toxic_chat_tag",
}
_OUTCOME_COLUMNS = ("winner_model_a", "winner_model_b", "winner_tie")
_ARENA_COLUMNS = {*_OUTCOME_COLUMNS, "prompt", "response_a", "response_b"}
_FAILURES = {"failed", "error"}
_SIDE_WORDS: dict[str, Side] = {"modela": "a", "modelb": "b", "a": "a", "b": "b"}


def _side(row: Row, column: str) -> Side | None:
    """The side that a cell names, as `model_a`, `model_b` or a model's name."""
    if (text := row.name(column)) is None:
        return None
    if text in ("model_a", "model_b"):
        return _SIDE_WORDS[normalize_name(text)]
    names = {side: row.name(f"model_{side}") or "" for side in SIDES}
    for spelling in (str, str.casefold):
        if len(sides := [side for side in SIDES if spelling(names[side]) == spelling(text)]) == 1:
            return sides[0]
    return _SIDE_WORDS.get(normalize_name(text))


def _strict_side(row: Row, column: str) -> Side | None:
    if (side := _side(row, column)) is None and (text := row.name(column)):
        raise BadRow(
            f"{column} is {quoted(text)}, but must be model_a, model_b or the name of one of them"
        )
    return side


def _preference(row: Row) -> float | None:
    """The share won by `model_a`, or None for a failure."""
    winner, probability = row.name("winner"), row.share("probability_a")
    if winner is None:
        return probability
    if side := _side(row, "winner"):
        preference: float | None = float(side == "a")
    elif normalize_name(winner) in _TIES | _FAILURES:
        preference = 0.5 if normalize_name(winner) in _TIES else None
    else:
        raise BadRow(
            f"winner is {quoted(winner)}, but must be model_a, model_b, tie or the name of either model"
        )
    if probability is not None and winner_of(probability) != winner_of(preference):
        raise BadRow(
            f"winner is {quoted(winner)}, but probability_a is {probability:g}. Correct or empty one"
        )
    return preference if probability is None else probability


def conversation(row: Row, column: str) -> tuple[tuple[str, ...], tuple[str, ...]] | None:
    """The user's turns and the model's replies, up to the row's turn."""
    if (messages := row.items(column)) is None:
        return None
    if not all(isinstance(message, dict) and "role" in message for message in messages):
        raise BadRow(f"{column} must be a list of messages, each with a role and a content")

    def said_by(role: str) -> tuple[str, ...]:
        texts = [message_text(one.get("content")) for one in messages if one["role"] == role][
            : row.turn()
        ]
        return () if None in texts else tuple(text or "" for text in texts)

    turns, replies = said_by("user"), said_by("assistant")
    if any(
        part and len(part) != (row.turn() or len(turns or replies)) for part in (turns, replies)
    ):
        raise BadRow(f"{column} does not have a user's message and a reply for every turn")
    return turns, replies


def _outputs(row: Row, context: FileContext) -> list[tuple[str, ...]]:
    texts = [row.said(f"output_{side}", "assistant") for side in SIDES]
    if "missing" in row.cells:
        texts = [
            None if f"output_{s}" in (row.name("missing") or "") and not t else t
            for s, t in zip(SIDES, texts, strict=True)
        ]
    elif row.from_sheet and not any(texts):
        texts = [None, None]
    elif any(
        text is None and f"output_{side}" in row.cells
        for side, text in zip(SIDES, texts, strict=True)
    ):
        context.remarks["an answer is null, so the pair is kept without its text"] += 1
    return [() if text is None else (text,) for text in texts]


def _listed_pair(row: Row, context: FileContext) -> Pair | None:
    """The pair that the row's own cells describe, if they name a prompt."""
    instruction = next(
        (
            text
            for name in ("instruction", "prompt")
            if (text := row.said(name, "user")) and text.strip()
        ),
        None,
    )
    turns: tuple[str, ...] = (instruction,) if instruction else ()
    replies = _outputs(row, context)
    talks = [conversation(row, f"conversation_{side}") for side in SIDES]
    if talks[0] and talks[1]:
        if talks[0][0] != talks[1][0]:
            raise BadRow("the user's turns differ between conversation_a and conversation_b")
        turns, replies = talks[0][0], [talks[0][1], talks[1][1]]
    question = row.identifier("question_id")
    if not (turns or question):
        return None
    dataset = context.options.dataset or row.name("dataset") or ""
    prompt = Prompt(
        turns,
        row.turn() or len(turns) or 1,
        question,
        dataset,
        row.name("category"),
        row.prose("excluded"),
    )
    a, b = (context.model(row.required_name(f"model_{side}")) for side in SIDES)
    return Pair(Answer(prompt, a, replies[0]), Answer(prompt, b, replies[1]))


def _pair(row: Row, context: FileContext) -> Pair:
    listed = _listed_pair(row, context)
    name = row.name("pair_id")
    key = parse_pair_name(name) if name else None
    # A spreadsheet may have trimmed or re-wrapped the texts, so a vote goes by its id. A verdict's texts count.
    if (
        key is not None
        and (listed is None or not row.name("judge"))
        and (stored := context.find_pair(key))
    ):
        hidden = {alias(key, answer.model): answer.model for answer in stored}
        models = tuple(
            context.model(hidden.get(m, m))
            for m in (row.required_name(f"model_{side}") for side in SIDES)
        )
        if models[0] != models[1] or listed is None:
            for pair in (stored, stored.swapped()):
                if (pair.a.model, pair.b.model) == models:
                    return pair
        if listed is None:
            raise BadRow(
                f"pair {name} is between {stored.a.model} and {stored.b.model}, not these models"
            )
    if _ALIAS.fullmatch(row.name("model_a") or ""):
        raise BadRow(
            "its models' names are hidden, so it imports only into the store that handed it out, by pair_id"
        )
    if listed is None:
        raise BadRow(
            f"there is no pair {quoted(name)} in this store, and the row has no instruction or question_id"
            if name
            else "it needs an instruction, a question_id or a pair_id to name its prompt"
        )
    return listed


def _draw(row: Row) -> Draw | None:
    if (drawn_at := row.moment("drawn_at")) is None:
        return None
    frame = Row(row.place, row.record("drawn_from") or {})
    categories = tuple(
        as_text(name, "a category") or "" for name in frame.items("categories") or ()
    )
    return Draw(drawn_at, frame.name("judge"), categories, frame.turn(), frame.whole("population"))


def _reasons(row: Row) -> tuple[str, ...]:
    """A JSON list, or as a person would type them in a spreadsheet."""
    cell = row.cells.get("reasons")
    listed = (
        re.split("[,;]", cell)
        if isinstance(cell, str) and not cell.startswith("[")
        else row.items("reasons")
    )
    return tuple(tag for item in listed or () if (tag := (as_text(item, "a reason") or "").strip()))


def _vote(row: Row, pair: Pair, reviewer: str, preference: float | None) -> Vote:
    if preference not in WINNERS or preference is None:
        raise BadRow("a vote must be model_a, model_b or tie")
    return Vote(
        pair,
        reviewer,
        preference,
        row.prose("note"),
        row.moment("voted_at"),
        row.name("queue"),
        _strict_side(row, "shown_first"),
        row.flag("blind"),
        row.name("seen_judge"),
        row.share("seen_probability_a"),
        row.number("seconds"),
        bool(row.flag("saw_colleagues")),
        row.moment("undone_at"),
        _draw(row),
        _reasons(row),
    )


def _weight(row: Row) -> float:
    if (weight := row.number("weight")) is not None and not 0 < weight <= 1e6:
        raise BadRow(f"weight is {weight:g}, but must be above 0 and at most a million")
    return weight or 1.0


def _as_ours(row: Row) -> Row:
    """Chatbot Arena's release of 55,000 votes has a column for each outcome, and a conversation as three JSON lists."""
    cells = dict(row.cells)
    cells["winner"] = next(
        (name.removeprefix("winner_") for name in _OUTCOME_COLUMNS if row.flag(name)), None
    )
    turns = row.items("prompt") or []
    for side in SIDES:
        exchanges = zip(turns, row.items(f"response_{side}") or [], strict=False)
        cells[f"conversation_{side}"] = [
            {"role": role, "content": text}
            for two in exchanges
            for role, text in zip(("user", "assistant"), two, strict=True)
        ]
    return replace(row, cells=cells)


def _verdict(row: Row, pair: Pair, judge: str, preference: float | None) -> Verdict:
    return Verdict(
        pair,
        judge,
        preference,
        (row.prose("failure") or "the file marks it as failed") if preference is None else None,
        _strict_side(row, "shown_first"),
        _strict_side(row, "baseline"),
        bool(row.flag("must_agree")),
        row.prose("reasoning") or row.prose("note"),
        row.prose("reply"),
        row.name("served_model"),
        row.whole("tokens"),
        row.number("cost"),
        row.number("seconds"),
        row.moment("recorded_at"),
        _weight(row),
    )


def with_baseline(verdict: Verdict, baseline: str | None) -> Verdict:
    """The verdict, with the side that `--baseline` names marked as such."""
    sides = [side for side in SIDES if verdict.pair.answer(side).model == baseline]
    return verdict._replace(baseline=sides[0]) if sides else verdict


def _reader(context: FileContext, first_rows: Sequence[Row]) -> RowReader:
    names = first_rows[0].cells.keys()
    is_arena = names >= _ARENA_COLUMNS
    absent = sorted(TABLE.optional - names)
    guesses = {
        name: get_close_matches(name.lower(), absent, 1, 0.75)
        for name in names
        - TABLE.optional
        - TABLE.required
        - _HARMLESS
        - (_ARENA_COLUMNS if is_arena else set())
    }
    if misspelt := [name for name, guess in guesses.items() if guess == ["winner"]]:
        raise RejudgeError(
            f"{context.path.name} has no column winner, but has {quoted(misspelt[0])}. Rename it."
        )
    ignored = join_truncated(
        [
            quoted(name) + "".join(f" (not {one}?)" for one in guesses[name])
            for name in sorted(guesses)
        ]
    )

    def read(row: Row) -> Iterator[Record]:
        pair = _pair(row := _as_ours(row) if is_arena else row, context)
        if ignored:
            context.remarks[
                f"these columns mean nothing to rejudge, and are ignored: {ignored}"
            ] += 1
        if row.name("winner") is None and row.share("probability_a") is None:
            yield pair
            return
        preference = _preference(row)
        who = context.decider(pair, judge=row.name("judge"), reviewer=row.name("reviewer"))
        if who.is_person:
            yield context.sampled(_vote(row, pair, who.name, preference))
        else:
            yield with_baseline(_verdict(row, pair, who.name, preference), context.options.baseline)

    return read


TABLE = Format(
    "pair table",
    columns("model_a model_b"),
    frozenset({*VERDICT_COLUMNS, *VOTE_COLUMNS, "prompt"}),
    _reader,
)
