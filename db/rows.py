"""Turning records into the rows of each table.

The values that are hashed here, and their order, are fixed by the stores that exist already.
"""

import json
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from msgspec.structs import astuple

from rejudge.db import ids
from rejudge.db.locate import (
    AnswerIds,
    Location,
    optional_trace_id,
    place_pair,
    place_single,
    prompt_row,
    text_ids,
)
from rejudge.db.measures import measure
from rejudge.db.records import (
    Answer,
    Draw,
    Pair,
    Prompt,
    Record,
    Result,
    Verdict,
    Vote,
    matchup_of,
    optional_share_of,
    share_of,
    side_from,
)
from rejudge.db.scales import Scale
from rejudge.db.tables import (
    AnswerRow,
    AttachmentRow,
    BatchAnswerRow,
    ColumnValueRow,
    CriterionRow,
    DrawRow,
    ExclusionRow,
    GivenAnswerRow,
    GivenPromptRow,
    ItemRow,
    LearntPromptRow,
    OriginRow,
    QuestionRow,
    ResultRow,
    RetractionRow,
    Row,
    RunAnswerRow,
    TagRow,
    TextRow,
    UndecidedRow,
    VerdictRow,
    VoteRow,
)
from rejudge.db.traces import Trace

PackedRows = dict[str, list[tuple[object, ...]]]
"""Rows by table name, packed for `Store.insert_packed`."""

_MAX_REMEMBERED_KEYS = 200_000
_CACHE_SIZE = 4096
_VOTE_FIELDS = [name for name in Vote._fields if name in VoteRow.table.columns]


def vote_fields(source: Vote | VoteRow) -> dict[str, Any]:
    """Return the fields which a vote and its row both have, by name."""
    return {name: getattr(source, name) for name in _VOTE_FIELDS}


class RowBuilder:
    """Turns records into rows, and holds them until they are taken."""

    def __init__(self, batch: int | None, now: str, *, is_update: bool = False) -> None:
        """`is_update` says that answers are to join their model's latest run."""
        self._batch = batch
        self._now = now
        self._is_update = is_update
        self._file = 0
        self._rows: defaultdict[type[Row], list[Row]] = defaultdict(list)
        self._seen_keys: set[int] = set()
        self._repeats: dict[int, int] = {}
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

        A pair's row that is repeated within a file is meant, as a weight. In another it is a copy.
        """
        self._repeats.clear()
        self._file += 1

    def add(self, record: Record) -> None:
        """Make the rows of a record, and of the texts, answers and item that it refers to."""
        match record:
            case Verdict():
                self._add_verdict(record)
            case Vote():
                self._add_vote(record)
            case Result():
                self._append(ResultRow(batch_id=self._batch, **record._asdict()))
            case Pair():
                location = self._add_pair(record)
                self._append(UndecidedRow(self._batch, location.item_id, location.listed_item_id))
            case Answer():
                self.add_given_answer(record)
            case Prompt():
                self._add_given_prompt(record)

    def add_given_answer(self, answer: Answer, round_: int = 0, *, is_repeat: bool = False) -> None:
        """Make the rows of an answer that came on its own. The rest is as in `run_answers`."""
        key = self._add_answer(answer).answer_id
        if answer.tags:
            self._add_single(answer)
        self._append(GivenAnswerRow(key))
        if answer.replies and not answer.variant:
            self._append(
                RunAnswerRow(key, self._batch, round_, self._file, self._is_update, is_repeat)
            )

    def add_ungraded(self, answer: Answer) -> None:
        """Make the rows of an answer whose grade is still to come. It starts no run."""
        self._append(GivenAnswerRow(self._add_single(answer).item_id))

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
        count = self._repeats[key] = self._repeats.get(key, 0) + 1
        return count

    def _add_text(self, text: str) -> int:
        text_id = ids.text_id(text)
        if self._is_new(text_id):
            self._append(TextRow(text_id, text))
        return text_id

    def _add_optional_text(self, text: str | None) -> int | None:
        return None if text is None else self._add_text(text)

    def _add_images(self, trace: Trace) -> None:
        """Make rows of the images that came from a file. The others came from the store."""
        for step in trace:
            image = step.image
            if image and isinstance(image.source, bytes) and self._is_new(image.id):
                self._append(AttachmentRow(image.id, image.media_type, image.source))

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
            self._add_images(prompt.trace)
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
        for name, value in prompt.columns:
            self._append(ColumnValueRow(name, row.id, 0, value, self._batch))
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
                measures = measure(answer.replies[-1])
                row.chars, row.headings, row.list_items, row.bold, row.has_list = measures
            self._append(row)
            self._add_images(answer.trace)
            if not (answer.replies and answer.prompt.turns):
                self._append(OriginRow(key, self.origin))
        # Inverting the id keeps this key apart from the answer's own, since hash("") is 0.
        if answer.replies and self._is_new(~key ^ hash(answer.variant)):
            self._append(BatchAnswerRow(key, self._batch, answer.variant))
        for name, value in answer.columns:
            self._append(ColumnValueRow(name, prompt, key, value, self._batch))
        return AnswerIds(key, text_id)

    def _add_pair(self, pair: Pair) -> Location:
        ids_a = self._add_answer(pair.a)
        ids_b = self._add_answer(pair.b)
        location = place_pair(pair, ids_a, ids_b)
        if self._is_new(location.item_id):
            is_swapped = location.listed_first == "b"
            row = ItemRow(
                id=location.item_id,
                prompt_id=self._add_prompt(pair.prompt),
                model_a=pair.b.model if is_swapped else pair.a.model,
                model_b=pair.a.model if is_swapped else pair.b.model,
                answer_a=ids_b.answer_id if is_swapped else ids_a.answer_id,
                answer_b=ids_a.answer_id if is_swapped else ids_b.answer_id,
                has_texts=location.listed_item_id is None,
            )
            self._append(row)
        for answer in pair:
            if answer.tags:
                self._add_single(answer)
                self._add_tags(answer, location, on_pair=True)
        return location

    def _add_single(self, answer: Answer) -> Location:
        answer_ids = self._add_answer(answer)
        location = place_single(answer, answer_ids)
        # The item has its answer's id, so its key is marked to keep the two apart.
        if self._is_new(hash(("item", location.item_id))):
            row = ItemRow(
                id=location.item_id,
                prompt_id=self._add_prompt(answer.prompt),
                model_a=answer.model,
                model_b="",
                answer_a=answer_ids.answer_id,
                answer_b=None,
                has_texts=location.listed_item_id is None,
            )
            self._append(row)
        if answer.tags:
            self._add_tags(answer, location, on_pair=False)
        return location

    def _add_tags(self, answer: Answer, location: Location, *, on_pair: bool) -> None:
        for tag in answer.tags:
            if tag.is_on_pair == on_pair:
                time = tag.tagged_at or self._now
                row = TagRow(location.item_id, tag.reviewer, tag.name, tag.by_model, time)
                row.is_removed = tag.is_removed
                row.batch_id = self._batch
                row.listed_item_id = location.listed_item_id
                self._append(row)

    def _add_criterion(self, name: str, scale: Scale) -> None:
        if name and self._is_new(hash((name, scale))):
            self._append(CriterionRow(name, *scale))

    def _add_verdict(self, verdict: Verdict) -> None:
        item = verdict.item
        if isinstance(item, Pair):
            location = self._add_pair(item)
            value = optional_share_of(location.listed_first, verdict.value)
        else:
            location = self._add_single(item)
            value = verdict.value
        self._add_criterion(verdict.criterion, verdict.scale)
        first = location.listed_first
        row = VerdictRow(
            batch_id=self._batch,
            item_id=location.item_id,
            judge=verdict.judge,
            value=value,
            recorded_at=verdict.recorded_at or self._now,
            listed_item_id=location.listed_item_id,
            listed_first=first,
            shown_first=side_from(first, verdict.shown_first),
            baseline=side_from(first, verdict.baseline),
            failure=verdict.failure,
            reasoning_id=self._add_optional_text(verdict.reasoning),
            reply_id=self._add_optional_text(verdict.reply),
            served_model=verdict.served_model,
            tokens=verdict.tokens,
            cost=verdict.cost,
            seconds=verdict.seconds,
            criterion=verdict.criterion,
            # These are hashed as text, so 1 and 1.0 and True must each be written in one way.
            weight=float(verdict.weight),
            must_agree=int(verdict.must_agree),
        )
        content = verdict_content(row)
        repeat = 1
        if isinstance(item, Pair):
            repeat = self._count_repeat((row.item_id, verdict.recorded_at, content))
        row.fingerprint = fingerprint(content, repeat)
        self._append(row)
        if verdict.learnt:
            self._append(LearntPromptRow(verdict.judge, self._add_prompt(item.prompt)))

    def _add_vote(self, vote: Vote) -> None:
        item = vote.item
        location = self._add_pair(item) if isinstance(item, Pair) else self._add_single(item)
        self._add_criterion(vote.criterion, vote.scale)
        value = share_of(location.listed_first, vote.value)
        repeat = self._count_repeat(
            (location.item_id, vote.reviewer, vote.voted_at, value, vote.criterion)
        )
        row = vote_row(vote, location, batch=self._batch, now=self._now, repeat=repeat)
        self._append(row)
        if vote.draw:
            draw = draw_row(
                vote.draw,
                batch=self._batch,
                location=location,
                matchup=matchup_of(item),
                reviewer=vote.reviewer,
                criterion=vote.criterion,
                now=self._now,
            )
            self._append(draw)
        if vote.undone_at:
            self._append(RetractionRow(row.id, vote.undone_at, batch_id=self._batch))


def verdict_content(row: VerdictRow) -> tuple[object, ...]:
    """Return the values that make up a verdict's fingerprint."""
    return (
        row.judge,
        row.value,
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
    """Return the hash of what a verdict says. `repeat` numbers its copies in one file."""
    return ids.content_id("verdict", repeat, *content)


def vote_row(
    vote: Vote, location: Location, *, batch: int | None, now: str, repeat: int = 1
) -> VoteRow:
    """Return a vote's row, with its sides turned to the pair's stored order."""
    first = location.listed_first
    value = share_of(first, float(vote.value))
    content = (
        vote.voted_at,
        value,
        vote.reviewer,
        vote.queue,
        vote.note,
        *_unless_empty(vote.criterion),
    )
    row = VoteRow(
        id=ids.content_id("vote", location.item_id, repeat, *content),
        batch_id=batch,
        item_id=location.item_id,
        listed_item_id=location.listed_item_id,
        listed_first=first,
        **vote_fields(vote),
    )
    row.value = value
    row.shown_first = side_from(first, vote.shown_first)
    row.seen_value = optional_share_of(first, vote.seen_value)
    row.voted_at = vote.voted_at or now
    return row


def draw_row(
    draw: Draw,
    *,
    batch: int | None,
    location: Location,
    matchup: Sequence[str],
    reviewer: str,
    criterion: str,
    now: str,
) -> DrawRow:
    """Return the row that records a draw of one pair for one reviewer."""
    model_a, model_b = matchup
    fields = draw._asdict()
    where = sorted(fields.pop("where"))
    row = DrawRow(
        batch_id=batch,
        item_id=location.item_id,
        listed_item_id=location.listed_item_id,
        model_a=model_a,
        model_b=model_b,
        reviewer=reviewer,
        criterion=criterion,
        slice=json.dumps(where, ensure_ascii=False, separators=(",", ":")),
        **fields,
    )
    row.drawn_at = draw.drawn_at or now
    row.passed = json.dumps(draw.passed)
    row.lottery = json.dumps(draw.lottery) if draw.lottery else None
    return row


def _unless_empty(criterion: str) -> tuple[str, ...]:
    """Return a criterion as a part of an id. The overall one adds nothing, so old ids stay."""
    return (criterion,) if criterion else ()
