"""Turning records into the rows of each table."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

from rejudge.db import ids
from rejudge.db.measures import Measures, measure
from rejudge.db.records import (
    Answer,
    Draw,
    Grade,
    Pair,
    Prompt,
    Record,
    Result,
    Side,
    Verdict,
    Vote,
    share_of,
    side_from,
)

Row = tuple[object, ...]
Tables = dict[str, list[Row]]

_NO_MEASURES = (None,) * len(Measures._fields)
_REMEMBERED = 200_000
_RECENT = 4096


class Placed(NamedTuple):
    """Where a record's pair is in the store."""

    pair_id: int
    listed_pair_id: int | None
    listed_first: Side


class Rows:
    """Collects rows, table by table, until they are taken."""

    def __init__(self, batch: int | None, now: str) -> None:
        self._batch = batch
        self._now = now
        self._tables: defaultdict[str, list[Row]] = defaultdict(list)
        self._seen: set[int] = set()
        self._repeats: Counter[int] = Counter()
        # Prompts and a baseline's answers come again in file after file.
        self._prompt = lru_cache(_RECENT)(self._new_prompt)
        self._answer = lru_cache(_RECENT)(self._new_answer)
        self.origin = ""
        """The file and row being read, kept for what cannot be checked until every file is in."""

    def take(self) -> Tables:
        tables, self._tables = self._tables, defaultdict(list)
        if (
            len(self._seen) > _REMEMBERED
        ):  # It only saves work: the tables' keys keep out duplicates.
            self._seen.clear()
        return tables

    def start_file(self) -> None:
        """A row repeated within a file is meant (it is a weight). The same row in another file is a copy."""
        self._repeats.clear()

    def add(self, record: Record) -> None:
        match record:
            case Verdict():
                self._verdict(record)
            case Vote():
                self._vote(record)
            case Grade():
                self._grade(record)
            case Result():
                self._tables["results"].append((None, self._batch, *record))
            case Pair():
                pair, listed, _ = self._pair(record)
                self._tables["undecided"].append((self._batch, pair, listed))
            case Answer():
                self._tables["given_answers"].append((self._answer(record)[1],))
            case Prompt():
                if not (
                    record.category or record.question_id
                ):  # This row is what makes a bare prompt live.
                    self._tables["questions"].append(
                        (self._prompt(record), self._batch, record.dataset, "", "")
                    )
                self._tables["given_prompts"].append((self._prompt(record),))

    def _is_new(self, key: int) -> bool:
        if key in self._seen:
            return False
        self._seen.add(key)
        return True

    def _numbered(self, key: int) -> int:
        self._repeats[key] += 1
        return self._repeats[key]

    def _text(self, text: str) -> int:
        key = ids.text_id(text)
        if self._is_new(key):
            self._tables["texts"].append((None, key, text))
        return key

    def _new_prompt(self, prompt: Prompt) -> int:
        key, *_ = row = _prompt_row(prompt, _text_ids(prompt.turns, self._text))
        if self._is_new(key):
            self._tables["prompts"].append(row)
        if prompt.category or (prompt.turns and prompt.question_id):
            said = (
                key,
                self._batch,
                prompt.dataset,
                prompt.question_id or "",
                prompt.category or "",
            )
            if self._is_new(hash(said)):
                self._tables["questions"].append(said)
        if prompt.excluded:
            self._tables["exclusions"].append((self._batch, key, "", prompt.excluded, self._now))
        return key

    def _new_answer(self, answer: Answer) -> tuple[int | None, int]:
        """The ids of the answer's last text and of the answer."""
        prompt = self._prompt(answer.prompt)
        text, earlier = _text_ids(answer.replies, self._text)
        key = ids.answer_id(prompt, answer.model, text, earlier)
        if self._is_new(key):
            counts = measure(answer.replies[-1]) if answer.replies else _NO_MEASURES
            self._tables["answers"].append((key, prompt, answer.model, text, earlier, *counts))
            if not (answer.replies and answer.prompt.turns):
                self._tables["origins"].append((key, self.origin))
        if answer.replies and self._is_new(~key ^ hash(answer.variant)):
            self._tables["batch_answers"].append((key, self._batch, answer.variant))
        return text, key

    def _pair(self, pair: Pair) -> Placed:
        a, b = self._answer(pair.a), self._answer(pair.b)
        key, listed, first = placed = _placed(pair, a, b)
        if self._is_new(key):
            sides = (
                (pair.a.model, pair.b.model, a[1], b[1])
                if first == "a"
                else (pair.b.model, pair.a.model, b[1], a[1])
            )
            self._tables["pairs"].append((key, self._prompt(pair.prompt), *sides, listed is None))
        return placed

    def _verdict(self, verdict: Verdict) -> None:
        pair, listed, first = self._pair(verdict.pair)
        said = (
            verdict.judge,
            None if verdict.preference is None else share_of(first, verdict.preference),
            float(verdict.weight),
            first,
            side_from(first, verdict.shown_first),
            side_from(first, verdict.baseline),
            int(verdict.must_agree),
            verdict.failure,
            None if verdict.reasoning is None else self._text(verdict.reasoning),
            None if verdict.reply is None else self._text(verdict.reply),
        )
        spent = (verdict.served_model, verdict.tokens, verdict.cost, verdict.seconds)
        identity = fingerprint(said, self._numbered(hash((pair, verdict.recorded_at, said))))
        self._tables["verdicts"].append(
            (
                None,
                self._batch,
                pair,
                listed,
                *said,
                *spent,
                verdict.recorded_at or self._now,
                identity,
                0,
            )
        )

    def _grade(self, grade: Grade) -> None:
        pair, listed, _ = self._pair(Pair(grade.answer, grade.answer))
        texts = (
            None if text is None else self._text(text) for text in (grade.reasoning, grade.reply)
        )
        said = (
            grade.judge,
            None if grade.grade is None else float(grade.grade),
            grade.failure,
            *texts,
        )
        spent = (grade.served_model, grade.tokens, grade.cost, grade.seconds)
        self._tables["grades"].append(
            (
                None,
                self._batch,
                pair,
                listed,
                *said,
                *spent,
                grade.recorded_at or self._now,
                fingerprint(said),
            )
        )

    def _vote(self, vote: Vote) -> None:
        placed = self._pair(vote.pair)
        said = (
            placed.pair_id,
            vote.reviewer,
            vote.voted_at,
            share_of(placed.listed_first, vote.preference),
        )
        row = vote_row(vote, placed, self._batch, self._now, self._numbered(hash(said)))
        self._tables["votes"].append(row)
        if vote.draw:
            matchup = sorted(answer.model for answer in vote.pair)
            self._tables["draws"].append(
                draw_row(vote.draw, self._batch, *placed[:2], matchup, vote.reviewer, self._now)
            )
        if vote.reasons:
            mark = (vote.reviewer, "reasons", json.dumps(vote.reasons), vote.voted_at or self._now)
            self._tables["marks"].append((None, self._batch, *placed[:2], *mark))
        if vote.undone_at:
            self._tables["retractions"].append((self._batch, row[1], vote.undone_at))


def fingerprint(said: Row, repeat: int = 1) -> int:
    return ids.content_id("verdict", repeat, *said)


def _text_ids(
    texts: tuple[str, ...], name: Callable[[str], int] = ids.text_id
) -> tuple[int | None, str | None]:
    """The id of the last text, and those before it as JSON."""
    if not texts:
        return None, None
    return name(texts[-1]), str([name(text) for text in texts[:-1]]) if len(texts) > 1 else None


def _prompt_row(prompt: Prompt, texts: tuple[int | None, str | None]) -> tuple[int, *Row]:
    cells = (
        prompt.turn,
        *texts,
        *((None, None) if prompt.turns else (prompt.dataset, prompt.question_id)),
    )
    return (ids.content_id("prompt", *cells), *cells)


def answer_id(answer: Answer) -> int:
    return ids.answer_id(prompt_id(answer.prompt), answer.model, *_text_ids(answer.replies))


def prompt_id(prompt: Prompt) -> int:
    return _prompt_row(prompt, _text_ids(prompt.turns))[0]


def _placed(pair: Pair, a: tuple[int | None, int], b: tuple[int | None, int]) -> Placed:
    """`a` and `b` are each answer's text id and own id. The model whose name sorts first is stored as side a."""
    first: Side = "b" if (pair.a.model, a[0] or 0) > (pair.b.model, b[0] or 0) else "a"
    key = ids.pair_id(a[1], b[1]) if first == "a" else ids.pair_id(b[1], a[1])
    return Placed(
        key, None if pair.a.prompt.turns and pair.a.replies and pair.b.replies else key, first
    )


def place(pair: Pair) -> Placed:
    """Where a pair is in the store, or would be."""
    prompt, (of_a, of_b) = prompt_id(pair.prompt), (_text_ids(answer.replies) for answer in pair)
    return _placed(
        pair,
        (of_a[0], ids.answer_id(prompt, pair.a.model, *of_a)),
        (of_b[0], ids.answer_id(prompt, pair.b.model, *of_b)),
    )


def vote_row(vote: Vote, placed: Placed, batch: int | None, now: str, repeat: int = 1) -> Row:
    pair, listed, first = placed
    preference = share_of(first, float(vote.preference))
    return (
        None,
        ids.content_id(
            "vote", pair, repeat, vote.voted_at, preference, vote.reviewer, vote.queue, vote.note
        ),
        batch,
        pair,
        listed,
        vote.reviewer,
        preference,
        vote.note,
        vote.voted_at or now,
        vote.queue,
        first,
        side_from(first, vote.shown_first),
        vote.blind,
        vote.seen_judge,
        None if vote.seen_preference is None else share_of(first, vote.seen_preference),
        vote.seconds,
        vote.saw_colleagues,
    )


def draw_row(
    draw: Draw,
    batch: int | None,
    pair: int,
    listed: int | None,
    matchup: Sequence[str],
    reviewer: str,
    now: str,
) -> Row:
    frame = (draw.judge, json.dumps(sorted(draw.categories)), draw.turn, draw.population)
    return (None, batch, pair, listed, *matchup, reviewer, draw.drawn_at or now, *frame)
