"""Read the pair table, which is rejudge's own format.

Each row is a pair with a judge's verdict, a person's vote, or no winner yet. MT-Bench's and Chatbot
Arena's votes are pair tables too. `pair_lookup.py` finds a row's pair, and `pair_rows.py` has the
columns and writes the table.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from difflib import get_close_matches

from rejudge.db.errors import Option, RejudgeError
from rejudge.db.ids import parse_pair_name
from rejudge.db.records import (
    Pair,
    Record,
    Verdict,
    Vote,
)
from rejudge.engine.formats.benchmarks.mt_bench import read_judge
from rejudge.engine.formats.kit.base import FileContext, Format, RowReader, columns, with_baseline
from rejudge.engine.formats.kit.row import BadRow, Row, quoted
from rejudge.engine.formats.kit.times import common_layouts, readings_of
from rejudge.engine.formats.kit.winners import (
    PLACE_WORDS,
    SHARES,
    UnknownWinner,
    plain_meaning,
    spelling,
)
from rejudge.engine.formats.native.grade_table import LABEL_COLUMNS, GradeReader
from rejudge.engine.formats.native.pair_lookup import read_pair
from rejudge.engine.formats.native.pair_rows import (
    SIDES,
    VERDICT_COLUMNS,
    VERDICT_DETAILS,
    VOTE_COLUMNS,
    VOTE_DETAILS,
    WINNERS,
    find_side,
    read_criterion,
    read_draw,
    read_side,
    winner_of,
)
from rejudge.engine.support.text import normalize_name

_HANDOUT_KEYS = {"1": "model_a", "2": "model_b", "3": "tie", "t": "tie"}
"""The keys that vote in the app, which reviewers also type into a handout."""
_NOT_EXCLUDED = columns("false no n 0 0.0 none null nan na n/a -")

_ARENA_OUTCOME_COLUMNS = ("winner_model_a", "winner_model_b", "winner_tie")
_ARENA_TEXT_COLUMNS = ("prompt", "response_a", "response_b")


def _parse_winner(row: Row, winner: str) -> float | None:
    """Return the share that a `winner` cell gives to `model_a`, or None for a failure."""
    if winner in ("model_a", "model_b"):
        return SHARES[winner]
    side = find_side(row, winner)
    if side is not None:
        _check_place_word(row, winner)
        return 1.0 if side == "a" else 0.0
    meaning = plain_meaning(winner)
    if meaning is None and parse_pair_name(row.name("pair_id") or "") is not None:
        meaning = _HANDOUT_KEYS.get(spelling(winner).lower())
    if meaning is None:
        raise UnknownWinner(
            "winner",
            f"winner is {quoted(winner)}, but must be model_a, model_b, tie or the name of "
            "either model",
        )
    return SHARES[meaning]


def _check_place_word(row: Row, winner: str) -> None:
    """Refuse a winner such as `left` if the answers were shown in another order than the row's."""
    is_model = winner in (row.name("model_a"), row.name("model_b"))
    if is_model or normalize_name(winner) not in PLACE_WORDS:
        return
    if read_side(row, "shown_first") == "b":
        raise BadRow(
            f"winner is {quoted(winner)}, but model_b was shown first, so it could mean either. "
            "Write model_a or model_b"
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


def _read_vote(row: Row, pair: Pair, reviewer: str, preference: float | None) -> Vote:
    if preference is None or preference not in WINNERS:
        raise BadRow("a vote must be model_a, model_b or tie")
    details = VOTE_DETAILS.read(row)
    return Vote(
        pair, reviewer, preference, draw=read_draw(row), criterion=read_criterion(row), **details
    )


def _read_verdict(row: Row, pair: Pair, judge: str, preference: float | None) -> Verdict:
    details = VERDICT_DETAILS.read(row)
    if preference is None:
        details["failure"] = row.optional_text("failure") or "the file marks it as failed"
    if "note" in row.cells and "reasoning" not in details:
        details["reasoning"] = row.optional_text("note")
    return Verdict(pair, judge, preference, criterion=read_criterion(row), **details)


def _read_record(row: Row, pair: Pair, context: FileContext, *, is_arena: bool) -> Record:
    """Return the row's vote or verdict, or the bare pair if nobody has decided it."""
    winner = row.name("winner")
    probability = row.probability("probability_a")
    if winner is None and probability is None:
        return pair
    preference = _resolve_preference(row, winner, probability)
    decider = context.decider(
        pair, judge=read_judge(row), reviewer=row.name("reviewer"), usually_votes=is_arena
    )
    if decider.is_person:
        vote = _read_vote(row, pair, decider.name, preference)
        return context.mark_sampled(vote)
    verdict = _read_verdict(row, pair, decider.name, preference)
    return with_baseline(verdict, context.options.baseline)


def _read_arena_winner(row: Row) -> str | None:
    """Return the winner of a row that has a column for each outcome."""
    marked = [column for column in _ARENA_OUTCOME_COLUMNS if row.flag(column)]
    if len(marked) > 1:
        raise BadRow(f"{' and '.join(marked)} are true together, but only one can be")
    return marked[0].removeprefix("winner_") if marked else None


def _read_arena_texts(row: Row) -> dict[str, object]:
    """Return our cells for Arena's texts, which are three JSON lists or three plain texts."""
    lists = []
    with suppress(BadRow):
        lists = [row.json_list(column) for column in _ARENA_TEXT_COLUMNS]
    if not lists or lists[0] is None:
        return {f"output_{side}": row.cells.get(f"response_{side}") for side in SIDES}

    turns, *replies_by_side = lists
    cells: dict[str, object] = {}
    for side, replies in zip(SIDES, replies_by_side, strict=True):
        messages = []
        for turn, reply in zip(turns or [], replies or [], strict=False):
            messages.append({"role": "user", "content": turn})
            messages.append({"role": "assistant", "content": reply})
        cells[f"conversation_{side}"] = messages
    return cells


def _check_winner_spelling(context: FileContext, names: set[str]) -> None:
    """Refuse a misspelt `winner`, because every row would lose its verdict."""
    absent = sorted(TABLE.optional - names)
    for name in sorted(names - TABLE.required - TABLE.optional):
        if get_close_matches(name.lower(), absent, n=1, cutoff=0.75) == ["winner"]:
            raise RejudgeError(
                f"{context.path.name} has no column winner, but has {quoted(name)}. "
                "Rename it, or add ",
                Option("columns", {name: "winner"}),
                ".",
            )


def _make_reader(context: FileContext, first_rows: Sequence[Row]) -> RowReader:
    names = set(first_rows[0].cells)
    has_outcome_columns = names.issuperset(_ARENA_OUTCOME_COLUMNS[:2])
    has_arena_texts = names.issuperset(_ARENA_TEXT_COLUMNS[1:]) and "output_a" not in names
    is_arena = has_outcome_columns and has_arena_texts
    has_spare_texts = not has_arena_texts and not names.isdisjoint(_ARENA_TEXT_COLUMNS[1:])
    if not has_outcome_columns:
        _check_winner_spelling(context, names)
    layouts = common_layouts(str(row.cells.get("voted_at") or "") for row in first_rows)
    has_own_layout = len(layouts) == 1 and not layouts[0].startswith("%Y")
    read_single = GradeReader(context, first_rows)

    def read(row: Row) -> Iterator[Record]:
        if "scale" in row.cells and not row.name("model_a") and row.name("model"):
            yield from read_single(row)
            return
        changes: dict[str, object] = {}
        if has_outcome_columns:
            changes["winner"] = _read_arena_winner(row) or row.cells.get("winner")
        if has_arena_texts:
            changes |= _read_arena_texts(row)
        elif has_spare_texts:
            context.remark("response_a and response_b are read only together, in place of outputs")
        if "excluded" in row.cells and (row.name("excluded") or "").lower() in _NOT_EXCLUDED:
            changes["excluded"] = None
        if has_own_layout:
            for time in readings_of(row.name("voted_at") or "", layouts):
                changes["voted_at"] = time.isoformat()
        if changes:
            row = replace(row, cells=row.cells | changes)
        pair = read_pair(row, context)
        yield _read_record(row, pair, context, is_arena=is_arena)

    return read


TABLE = Format(
    name="pair table",
    required=columns("model_a model_b"),
    optional=frozenset(
        {
            *VERDICT_COLUMNS,
            *VOTE_COLUMNS,
            *_ARENA_OUTCOME_COLUMNS,
            *_ARENA_TEXT_COLUMNS,
            "why",
            "question",
        }
    ),
    reader=_make_reader,
)
EXPORTED_VOTES = replace(
    TABLE,
    required=columns("model_a model_b reviewer standing"),
    optional=TABLE.optional.union(LABEL_COLUMNS),
    quotes_answers=True,
)
"""An export of votes, which has the labels of single answers after the pairs."""
