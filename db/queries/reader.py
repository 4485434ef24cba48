"""Reading records out of the store, with their texts. It is the reverse of `db.rows`."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, lru_cache, partial
from typing import Any, Generic, Literal, NamedTuple, TypeVar

from rejudge.db.connection.store import Store
from rejudge.db.locate import locate
from rejudge.db.queries import criteria, tags
from rejudge.db.queries.draws import draw_of
from rejudge.db.queries.rules import IS_REMEMBERED, LAST_SCORE, SCORE, filter_sql
from rejudge.db.records import (
    OVERALL_GRADE,
    Answer,
    Columns,
    Filters,
    Item,
    Pair,
    Prompt,
    Side,
    Verdict,
    Vote,
    optional_share_of,
    share_of,
    side_from,
)
from rejudge.db.rows import vote_fields
from rejudge.db.scales import PREFERENCE
from rejudge.db.tables import AnswerRow, PromptRow, QuestionRow, VerdictRow, VoteRow
from rejudge.db.traces import Trace, decode_trace

RecordT = TypeVar("RecordT")

_PROMPT_CACHE_SIZE = 4096
_COLUMNS_CACHE_SIZE = 2 * _PROMPT_CACHE_SIZE

_COLUMN_NAMES = "SELECT nullif(json_group_array(name), '[]') FROM column_names"

# With `_ITEM_JOINS` after `items AS item`, these columns give `RecordReader._item` its values.
_ITEM_COLUMNS = """
    item.prompt_id,
    first.id, first.model, first.text_id, first_text.text, first.earlier, first.trace_id,
    second.id, second.model, second.text_id, second_text.text, second.earlier, second.trace_id
"""
_ITEM_JOINS = """
    CROSS JOIN answers AS first ON first.id = item.answer_a
    LEFT JOIN answers AS second ON second.id = item.answer_b
    LEFT JOIN texts AS first_text ON first_text.id = first.text_id
    LEFT JOIN texts AS second_text ON second_text.id = second.text_id
"""

# After a merge, one vote can be here twice: by itself, and from a file that the other store
# imported too.
_IS_LATEST_COPY = """NOT EXISTS (
    SELECT 1
    FROM active_votes
    WHERE item_id = vote.item_id AND id = vote.id AND (voted_at, seq) > (vote.voted_at, vote.seq)
)"""


class Stored(NamedTuple, Generic[RecordT]):
    """A record whose answers are in the order that its file listed them."""

    item_id: int
    record: RecordT
    is_current: bool
    """Whether it is current, so that results use it."""


class RecordReader:
    """Reads records. It remembers recent prompts, so make a new one for each task."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._scales = cache(partial(criteria.scales, store))
        self._has_tags = cache(partial(store.value, "SELECT 1 FROM tags LIMIT 1"))
        self._names = cache(partial(store.value, _COLUMN_NAMES))
        self._columns = lru_cache(_COLUMNS_CACHE_SIZE)(self._read_columns)
        self.prompt = lru_cache(_PROMPT_CACHE_SIZE)(self._read_prompt)

    def answer(self, answer_id: int, prompt: Prompt) -> Answer:
        """Return a stored answer to `prompt`."""
        [values] = self._store.rows(
            """
            SELECT answers.id, model, text_id, text, earlier, trace_id
            FROM answers
            LEFT JOIN texts ON texts.id = text_id
            WHERE answers.id = ?
            """,
            [answer_id],
        )
        return self._answer(prompt, *values)

    def answer_of(self, row: AnswerRow) -> Answer:
        """Return the answer that a row stands for. The row itself need not be stored."""
        prompt = self.prompt(row.prompt_id)
        text = self._text(row.text_id)
        return self._answer(prompt, row.id, row.model, row.text_id, text, row.earlier, row.trace_id)

    def item(self, item_id: int) -> Item | None:
        """Return an item in its stored order, or None if the store does not have it."""
        values = self._store.row(
            f"SELECT {_ITEM_COLUMNS} FROM items AS item {_ITEM_JOINS} WHERE item.id = ?", [item_id]
        )
        return None if values is None else self._item(values)

    def known_item(self, item_id: int) -> Item:
        """Return an item whose id came from the store."""
        item = self.item(item_id)
        assert item is not None, "a foreign key guarantees it"
        return item

    def pair(self, item_id: int) -> Pair | None:
        """Return the item with this id, if it is a pair."""
        item = self.item(item_id)
        return item if isinstance(item, Pair) else None

    def known_pair(self, item_id: int) -> Pair:
        """Return a pair whose id came from the store."""
        pair = self.pair(item_id)
        assert pair is not None, "a foreign key guarantees it"
        return pair

    def score(
        self, item_id: int, criterion: str, judge: str, *, any_run: bool = False
    ) -> float | None:
        """Return the share of a pair that a judge gave to its stored side a."""
        sql = f"SELECT {LAST_SCORE if any_run else SCORE} FROM (SELECT :item AS id) AS item"
        parameters = {"item": item_id, "criterion": criterion, "judge": judge}
        score: float | None = self._store.value(sql, parameters)
        return score

    def verdicts_on(
        self, item_id: int, item: Item, criterion: str, judge: str, *, superseded: bool = False
    ) -> list[Verdict]:
        """Return a judge's current or its superseded verdicts on an item, with sides as stored."""
        rows = self._store.select(
            VerdictRow,
            """
            FROM active_verdicts
            WHERE judge = ? AND item_id = ? AND criterion = ?
                AND (seq IN (SELECT verdict_seq FROM superseded)) = ?
            ORDER BY seq
            """,
            [judge, item_id, criterion, superseded],
        )
        return [self._verdict(row, item, first="a") for row in rows]

    def votes_on(
        self,
        item_id: int,
        item: Item,
        criterion: str,
        which: Literal["current_votes", "adjudications", "active_votes"],
    ) -> list[Vote]:
        """Return an item's votes in the view `which`, oldest first, with sides as stored."""
        rows = self._store.rows(
            f"""
            SELECT undone_at, {VoteRow.table.column_list()}
            FROM {which}
            WHERE item_id = ? AND criterion = ?
            ORDER BY voted_at, seq
            """,
            [item_id, criterion],
        )
        votes = []
        for undone_at, *values in rows:
            vote = self._vote(VoteRow(*values), item, first="a", undone_at=undone_at)
            votes.append(self._with_reasons(item_id, vote))
        return votes

    def grades_behind(self, pair: Pair, judge: str) -> list[Verdict]:
        """Return the judge's overall grades for a pair's answers, if it has graded both."""
        grades = []
        for answer in pair:
            grades += self.verdicts_on(locate(answer).item_id, answer, OVERALL_GRADE, judge)
        return grades if len(grades) == len(pair) else []

    def voters(self) -> list[str]:
        """Return everyone who has voted, even if they undid it."""
        return self._store.column("SELECT DISTINCT reviewer FROM active_votes ORDER BY reviewer")

    def arrival_order(self, judge: str) -> dict[int, int]:
        """Return, for each pair of a judge's overall, a number that grows with its import."""
        sql = "SELECT item_id, seq FROM current_verdicts WHERE judge = ? AND criterion = ''"
        return dict(self._store.rows(sql, [judge]))

    def verdicts(self, judge: str | None, filters: Filters) -> Iterator[Stored[Verdict]]:
        """Yield the active verdicts of one judge or of all, in order of arrival."""
        where, parameters = filter_sql(replace(filters, with_excluded=True))
        cursor = self._store.run(
            f"""
            SELECT {VerdictRow.table.column_list("verdict")},
                verdict.seq NOT IN (SELECT verdict_seq FROM superseded),
                {_ITEM_COLUMNS}
            FROM active_verdicts AS verdict
            CROSS JOIN items AS item ON item.id = verdict.item_id
            {_ITEM_JOINS}
            WHERE criterion = :criterion AND (:judge IS NULL OR judge = :judge) AND {where}
                AND {IS_REMEMBERED}
            ORDER BY verdict.seq
            """,
            {**parameters, "judge": judge},
        )
        width = len(VerdictRow.table.columns)
        for values in cursor:
            row = VerdictRow(*values[:width])
            is_current = bool(values[width])
            item = self._item(values[width + 1 :])
            yield Stored(row.item_id, self._verdict(row, item, first=row.listed_first), is_current)

    def votes(self, filters: Filters) -> Iterator[Stored[Vote]]:
        """Yield the active votes, oldest first, with those that were undone or replaced."""
        where, parameters = filter_sql(replace(filters, with_excluded=True))
        cursor = self._store.run(
            f"""
            SELECT seq IN (SELECT seq FROM current_votes UNION ALL SELECT seq FROM adjudications),
                undone_at,
                {VoteRow.table.column_list("vote")}
            FROM active_votes AS vote
            CROSS JOIN items AS item ON item.id = vote.item_id
            WHERE criterion = :criterion AND {where} AND {IS_REMEMBERED} AND {_IS_LATEST_COPY}
            ORDER BY voted_at, seq
            """,
            parameters,
        )
        for is_current, undone_at, *values in cursor:
            row = VoteRow(*values)
            item = self.known_item(row.item_id)
            vote = self._vote(row, item, first=row.listed_first, undone_at=undone_at)
            if is_current:
                vote = self._with_reasons(row.item_id, vote)
            draw = draw_of(self._store, row.item_id, row.criterion, row.queue)
            vote = vote._replace(draw=draw)
            yield Stored(row.item_id, vote, bool(is_current))

    def tags_in(self, item_id: int, reviewer: str) -> list[tags.Tagged]:
        """Return a reviewer's tags on an item and on its answers."""
        if not self._has_tags():
            return []
        tagged = tags.current_tags(self._store, tags.parts_of(self._store, item_id))
        return [each for each in tagged if each.tag.reviewer == reviewer]

    def _with_reasons(self, item_id: int, vote: Vote) -> Vote:
        labels = [each.tag.label for each in self.tags_in(item_id, vote.reviewer)]
        return vote._replace(reasons=tuple(dict.fromkeys(labels))) if labels else vote

    def _text(self, text_id: int | None) -> str | None:
        if text_id is None:
            return None
        text = self._store.value("SELECT text FROM texts WHERE id = ?", [text_id])
        return self._store.verified_text(text_id, text)

    def _texts(self, last: str | None, earlier: str | None) -> tuple[str, ...]:
        """Return the texts in the JSON array of ids `earlier`, followed by the last one."""
        if last is None:
            return ()
        if not earlier:
            return (last,)
        earlier_texts = [self._text(text_id) or "" for text_id in json.loads(earlier)]
        return (*earlier_texts, last)

    def _item(self, values: Sequence[Any]) -> Item:
        """Make an item of the values of `_ITEM_COLUMNS`."""
        prompt = self.prompt(values[0])
        first = self._answer(prompt, *values[1:7])
        return first if values[7] is None else Pair(first, self._answer(prompt, *values[7:13]))

    def _answer(
        self,
        prompt: Prompt,
        answer_id: int,
        model: str,
        text_id: int | None,
        text: str | None,
        earlier: str | None,
        trace: int | None,
    ) -> Answer:
        text = self._store.verified_text(text_id, text)
        replies = self._texts(text, earlier)
        columns = self._columns(None, answer_id) if self._names() else ()
        return Answer(prompt, model, replies, "", self._trace(trace) if trace else (), columns)

    def _read_columns(self, prompt_id: int | None, answer_id: int) -> Columns:
        """Return the columns of an answer, or with 0 of the prompt, that have just one value."""
        sql = """
            SELECT name, own.value
            FROM json_each(:names) AS names
            CROSS JOIN current_columns AS own ON name = names.value
            WHERE prompt_id = ifnull(:prompt, (SELECT prompt_id FROM answers WHERE id = :answer))
                AND answer_id = :answer
        """
        parameters = {"names": self._names(), "prompt": prompt_id, "answer": answer_id}
        rows = sorted(set(self._store.rows(sql, parameters)))
        names = [name for name, _value in rows]
        return tuple(row for row in rows if names.count(row[0]) == 1)

    def _trace(self, trace_id: int | None) -> Trace:
        text = self._text(trace_id)
        return decode_trace(text, self._store.image_reader()) if text else ()

    def _read_prompt(self, prompt_id: int) -> Prompt:
        [row] = self._store.select(PromptRow, "FROM prompts WHERE id = ?", [prompt_id])
        questions = self._store.select(
            QuestionRow, "FROM active_questions WHERE prompt_id = ?", [prompt_id]
        )
        names = [
            (question.dataset, question.question_id)
            for question in questions
            if question.question_id
        ]
        # A named data set says more than the unnamed one, so it is preferred.
        dataset, question_id = max(names, default=(row.dataset, row.question_id))
        categories = [question.category for question in questions if question.category]
        reason = self._store.value(
            "SELECT reason FROM excluded_prompts WHERE prompt_id = ?", [prompt_id]
        )
        return Prompt(
            turns=self._texts(self._text(row.text_id), row.earlier),
            turn=row.turn,
            question_id=question_id,
            dataset=dataset or "",
            category=min(categories, default=None),
            excluded=reason,
            case_id=row.case_id,
            trace=self._trace(row.trace_id),
            columns=self._read_columns(prompt_id, 0) if self._names() else (),
        )

    def _verdict(self, row: VerdictRow, item: Item, *, first: Side) -> Verdict:
        """Return the record of a verdict on a stored item, with the side `first` as its `a`."""
        value = row.value
        if first == "b" and isinstance(item, Pair):
            item = item.swapped()
            value = optional_share_of(first, value)
        return Verdict(
            item=item,
            judge=row.judge,
            value=value,
            failure=row.failure,
            shown_first=side_from(first, row.shown_first),
            baseline=side_from(first, row.baseline),
            must_agree=bool(row.must_agree),
            reasoning=self._text(row.reasoning_id),
            reply=self._text(row.reply_id),
            served_model=row.served_model,
            tokens=row.tokens,
            cost=row.cost,
            seconds=row.seconds,
            recorded_at=row.recorded_at,
            weight=row.weight,
            criterion=row.criterion,
            scale=self._scales()[row.criterion] if row.criterion else PREFERENCE,
        )

    def _vote(self, row: VoteRow, item: Item, *, first: Side, undone_at: str | None) -> Vote:
        """Return the record of a vote on a stored item, with the side `first` as its `a`."""
        fields = vote_fields(row)
        fields["value"] = share_of(first, row.value)
        fields["shown_first"] = side_from(first, row.shown_first)
        fields["seen_value"] = optional_share_of(first, row.seen_value)
        fields["blind"] = None if row.blind is None else bool(row.blind)
        fields["saw_colleagues"] = bool(row.saw_colleagues)
        fields["saw_models"] = bool(row.saw_models)
        if first == "b" and isinstance(item, Pair):
            item = item.swapped()
        return Vote(item, undone_at=undone_at, scale=self._scales()[row.criterion], **fields)
