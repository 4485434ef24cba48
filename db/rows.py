"""Turning records into the rows of each table.

The values that are hashed here, and their order, are fixed by the stores that exist already.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import lru_cache

from msgspec.structs import astuple

from rejudge.db import ids
from rejudge.db.locate import (
    AnswerIds,
    PairLocation,
    optional_trace_id,
    place_pair,
    prompt_row,
    text_ids,
)
from rejudge.db.measures import measure
from rejudge.db.records import (
    Answer,
    Draw,
    Grade,
    Pair,
    Prompt,
    Record,
    Result,
    Verdict,
    Vote,
    optional_share_of,
    share_of,
    side_from,
)
from rejudge.db.tables import (
    AnswerRow,
    BatchAnswerRow,
    DrawRow,
    ExclusionRow,
    GivenAnswerRow,
    GivenPromptRow,
    GradeRow,
    MarkRow,
    OriginRow,
    PairRow,
    QuestionRow,
    ResultRow,
    RetractionRow,
    Row,
    TextRow,
    UndecidedRow,
    VerdictRow,
    VoteRow,
)

PackedRows = dict[str, list[tuple[object, ...]]]
"""Rows by table name, packed for `Store.insert_packed`."""

_MAX_REMEMBERED_KEYS = 200_000
_CACHE_SIZE = 4096


class RowBuilder:
    """Turns records into rows, and holds them until they are taken."""

    def __init__(self, batch: int | None, now: str) -> None:
        self._batch = batch
        self._now = now
        self._rows: defaultdict[type[Row], list[Row]] = defaultdict(list)
        self._seen_keys: set[int] = set()
        self._repeats: Counter[int] = Counter()
        # Prompts and a baseline's answers come again in file after file.
        self._add_prompt = lru_cache(_CACHE_SIZE)(self._add_new_prompt)
        self._add_answer = lru_cache(_CACHE_SIZE)(self._add_new_answer)
        self.origin = ""
        """The file and row being read, kept for what cannot be checked until every file is in."""

    def take(self) -> PackedRows:
        """Return the rows that were made since the last call, and forget them."""
        tables: PackedRows = {
            row_class.table.name: list(map(astuple, rows)) for row_class, rows in self._rows.items()
        }
        self._rows.clear()
        # Remembering keys only saves work: the tables' own keys keep out duplicates.
        if len(self._seen_keys) > _MAX_REMEMBERED_KEYS:
            self._seen_keys.clear()
        return tables

    def start_file(self) -> None:
        """Start counting repeats afresh.

        A row that is repeated within a file is meant, as a weight. In another file it is a copy.
        """
        self._repeats.clear()

    def add(self, record: Record) -> None:
        """Make the rows of a record, and of the texts, answers and pair that it refers to."""
        match record:
            case Verdict():
                self._add_verdict(record)
            case Vote():
                self._add_vote(record)
            case Grade():
                self._add_grade(record)
            case Result():
                self._append(ResultRow(batch_id=self._batch, **record._asdict()))
            case Pair():
                location = self._add_pair(record)
                self._append(UndecidedRow(self._batch, location.pair_id, location.listed_pair_id))
            case Answer():
                self._append(GivenAnswerRow(self._add_answer(record).answer_id))
            case Prompt():
                self._add_given_prompt(record)

    def _append(self, row: Row) -> None:
        self._rows[type(row)].append(row)

    def _is_new(self, key: int) -> bool:
        if key in self._seen_keys:
            return False
        self._seen_keys.add(key)
        return True

    def _count_repeat(self, content: tuple[object, ...]) -> int:
        """Return how many times the file has had this content, this time included."""
        key = hash(content)
        self._repeats[key] += 1
        return self._repeats[key]

    def _add_text(self, text: str) -> int:
        text_id = ids.text_id(text)
        if self._is_new(text_id):
            self._append(TextRow(text_id, text))
        return text_id

    def _add_optional_text(self, text: str | None) -> int | None:
        return None if text is None else self._add_text(text)

    def _add_given_prompt(self, prompt: Prompt) -> None:
        key = self._add_prompt(prompt)
        if not (prompt.category or prompt.question_id):
            # Only a row in `questions` ties such a prompt to the batch, and so makes it active.
            self._append(QuestionRow(prompt_id=key, batch_id=self._batch, dataset=prompt.dataset))
        self._append(GivenPromptRow(key))

    def _add_new_prompt(self, prompt: Prompt) -> int:
        row = prompt_row(prompt, self._add_text)
        if self._is_new(row.id):
            self._append(row)
        if prompt.category or (prompt.turns and prompt.question_id):
            question = QuestionRow(
                prompt_id=row.id,
                batch_id=self._batch,
                dataset=prompt.dataset,
                question_id=prompt.question_id or "",
                category=prompt.category or "",
            )
            if self._is_new(hash(astuple(question))):
                self._append(question)
        if prompt.excluded:
            exclusion = ExclusionRow(
                batch_id=self._batch,
                prompt_id=row.id,
                reviewer="",
                reason=prompt.excluded,
                changed_at=self._now,
            )
            self._append(exclusion)
        return row.id

    def _add_new_answer(self, answer: Answer) -> AnswerIds:
        prompt = self._add_prompt(answer.prompt)
        text_id, earlier = text_ids(answer.replies, self._add_text)
        trace_id = optional_trace_id(answer.trace, self._add_text)
        key = ids.answer_id(prompt, answer.model, text_id, earlier, trace_id)
        if self._is_new(key):
            row = AnswerRow(
                id=key,
                prompt_id=prompt,
                model=answer.model,
                text_id=text_id,
                earlier=earlier,
                trace_id=trace_id,
            )
            if answer.replies:
                _set_measures(row, answer.replies[-1])
            self._append(row)
            if not (answer.replies and answer.prompt.turns):
                self._append(OriginRow(key, self.origin))
        # Inverting the id keeps this key apart from the answer's own, since hash("") is 0.
        if answer.replies and self._is_new(~key ^ hash(answer.variant)):
            self._append(BatchAnswerRow(key, self._batch, answer.variant))
        return AnswerIds(key, text_id)

    def _add_pair(self, pair: Pair) -> PairLocation:
        ids_a = self._add_answer(pair.a)
        ids_b = self._add_answer(pair.b)
        location = place_pair(pair, ids_a, ids_b)
        if self._is_new(location.pair_id):
            is_swapped = location.listed_first == "b"
            row = PairRow(
                id=location.pair_id,
                prompt_id=self._add_prompt(pair.prompt),
                model_a=pair.b.model if is_swapped else pair.a.model,
                model_b=pair.a.model if is_swapped else pair.b.model,
                answer_a=ids_b.answer_id if is_swapped else ids_a.answer_id,
                answer_b=ids_a.answer_id if is_swapped else ids_b.answer_id,
                has_texts=location.listed_pair_id is None,
            )
            self._append(row)
        return location

    def _add_verdict(self, verdict: Verdict) -> None:
        location = self._add_pair(verdict.pair)
        first = location.listed_first
        row = VerdictRow(
            batch_id=self._batch,
            pair_id=location.pair_id,
            listed_pair_id=location.listed_pair_id,
            judge=verdict.judge,
            preference=optional_share_of(first, verdict.preference),
            weight=float(verdict.weight),
            criterion=verdict.criterion,
            listed_first=first,
            shown_first=side_from(first, verdict.shown_first),
            baseline=side_from(first, verdict.baseline),
            must_agree=int(verdict.must_agree),
            failure=verdict.failure,
            reasoning_id=self._add_optional_text(verdict.reasoning),
            reply_id=self._add_optional_text(verdict.reply),
            served_model=verdict.served_model,
            tokens=verdict.tokens,
            cost=verdict.cost,
            seconds=verdict.seconds,
            recorded_at=verdict.recorded_at or self._now,
        )
        content = verdict_content(row)
        repeat = self._count_repeat((row.pair_id, verdict.recorded_at, content))
        row.fingerprint = fingerprint(content, repeat)
        self._append(row)

    def _add_grade(self, grade: Grade) -> None:
        # Paired with itself, an answer finds its texts in the same way as a verdict's pair.
        location = self._add_pair(Pair(grade.answer, grade.answer))
        row = GradeRow(
            batch_id=self._batch,
            pair_id=location.pair_id,
            listed_pair_id=location.listed_pair_id,
            judge=grade.judge,
            grade=None if grade.grade is None else float(grade.grade),
            failure=grade.failure,
            reasoning_id=self._add_optional_text(grade.reasoning),
            reply_id=self._add_optional_text(grade.reply),
            served_model=grade.served_model,
            tokens=grade.tokens,
            cost=grade.cost,
            seconds=grade.seconds,
            recorded_at=grade.recorded_at or self._now,
        )
        content = (row.judge, row.grade, row.failure, row.reasoning_id, row.reply_id)
        row.fingerprint = fingerprint(content)
        self._append(row)

    def _add_vote(self, vote: Vote) -> None:
        location = self._add_pair(vote.pair)
        preference = share_of(location.listed_first, vote.preference)
        repeat = self._count_repeat(
            (location.pair_id, vote.reviewer, vote.voted_at, preference, vote.criterion)
        )
        row = vote_row(vote, location, batch=self._batch, now=self._now, repeat=repeat)
        self._append(row)
        if vote.draw:
            draw = draw_row(
                vote.draw,
                batch=self._batch,
                location=location,
                matchup=sorted(answer.model for answer in vote.pair),
                reviewer=vote.reviewer,
                criterion=vote.criterion,
                now=self._now,
            )
            self._append(draw)
        if vote.reasons:
            mark = MarkRow(
                batch_id=self._batch,
                pair_id=location.pair_id,
                listed_pair_id=location.listed_pair_id,
                reviewer=vote.reviewer,
                kind="reasons",
                criterion=vote.criterion,
                note=json.dumps(vote.reasons),
                marked_at=row.voted_at,
            )
            self._append(mark)
        if vote.undone_at:
            self._append(RetractionRow(row.id, vote.undone_at, batch_id=self._batch))


def verdict_content(row: VerdictRow) -> tuple[object, ...]:
    """Return the values that make up a verdict's fingerprint."""
    return (
        row.judge,
        row.preference,
        row.weight,
        row.listed_first,
        row.shown_first,
        row.baseline,
        row.must_agree,
        row.failure,
        row.reasoning_id,
        row.reply_id,
        *_unless_empty(row.criterion),
    )


def fingerprint(content: tuple[object, ...], repeat: int = 1) -> int:
    """Return the hash of what a verdict or grade says. `repeat` numbers its copies in one file."""
    return ids.content_id("verdict", repeat, *content)


def vote_row(
    vote: Vote, location: PairLocation, *, batch: int | None, now: str, repeat: int = 1
) -> VoteRow:
    """Return a vote's row, with its sides turned to the pair's stored order."""
    first = location.listed_first
    preference = share_of(first, float(vote.preference))
    content = (
        vote.voted_at,
        preference,
        vote.reviewer,
        vote.queue,
        vote.note,
        *_unless_empty(vote.criterion),
    )
    return VoteRow(
        id=ids.content_id("vote", location.pair_id, repeat, *content),
        batch_id=batch,
        pair_id=location.pair_id,
        listed_pair_id=location.listed_pair_id,
        reviewer=vote.reviewer,
        preference=preference,
        note=vote.note,
        voted_at=vote.voted_at or now,
        queue=vote.queue,
        listed_first=first,
        shown_first=side_from(first, vote.shown_first),
        blind=vote.blind,
        seen_judge=vote.seen_judge,
        seen_preference=optional_share_of(first, vote.seen_preference),
        seconds=vote.seconds,
        saw_colleagues=vote.saw_colleagues,
        criterion=vote.criterion,
    )


def draw_row(
    draw: Draw,
    *,
    batch: int | None,
    location: PairLocation,
    matchup: Sequence[str],
    reviewer: str,
    criterion: str,
    now: str,
) -> DrawRow:
    """Return the row that records a draw of one pair for one reviewer."""
    model_a, model_b = matchup
    return DrawRow(
        batch_id=batch,
        pair_id=location.pair_id,
        listed_pair_id=location.listed_pair_id,
        model_a=model_a,
        model_b=model_b,
        reviewer=reviewer,
        drawn_at=draw.drawn_at or now,
        judge=draw.judge,
        categories=json.dumps(sorted(draw.categories)),
        turn=draw.turn,
        population=draw.population,
        queue=draw.queue,
        criterion=criterion,
        against=draw.against,
    )


def _unless_empty(criterion: str) -> tuple[str, ...]:
    """Return a criterion as a part of an id. The overall one adds nothing, so old ids stay."""
    return (criterion,) if criterion else ()


def _set_measures(row: AnswerRow, text: str) -> None:
    measures = measure(text)
    row.chars = measures.chars
    row.headings = measures.headings
    row.list_items = measures.list_items
    row.bold = measures.bold
    row.has_list = measures.has_list
