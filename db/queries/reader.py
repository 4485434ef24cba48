"""Reading records out of the store, with their texts. It is the reverse of `db.rows`."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any, Generic, Literal, NamedTuple, TypeVar

from rejudge.db.connection.store import Store
from rejudge.db.queries.audit import draw_of
from rejudge.db.queries.filters import filter_sql
from rejudge.db.queries.grades import GradeDetails, grade_of
from rejudge.db.queries.reviews import reasons_for
from rejudge.db.records import (
    Answer,
    Filters,
    Grade,
    Pair,
    Prompt,
    Side,
    Verdict,
    Vote,
    optional_share_of,
    share_of,
    side_from,
)
from rejudge.db.tables import GradeRow, PromptRow, QuestionRow, VerdictRow, VoteRow
from rejudge.db.traces import Trace, decode_trace

RecordT = TypeVar("RecordT")

_PROMPT_CACHE_SIZE = 4096

# With `_PAIR_JOINS` after `pairs AS pair`, these columns give `RecordReader._pair` its values.
_PAIR_COLUMNS = """
    pair.prompt_id,
    first.model, first_text.text, first.earlier, first.trace_id,
    second.model, second_text.text, second.earlier, second.trace_id
"""
_PAIR_JOINS = """
    CROSS JOIN answers AS first ON first.id = pair.answer_a
    CROSS JOIN answers AS second ON second.id = pair.answer_b
    LEFT JOIN texts AS first_text ON first_text.id = first.text_id
    LEFT JOIN texts AS second_text ON second_text.id = second.text_id
"""

# After a merge, one vote can be here twice: by itself, and from a file that the other store
# imported too.
_IS_LATEST_COPY = """NOT EXISTS (
    SELECT 1
    FROM live_votes
    WHERE pair_id = vote.pair_id AND id = vote.id AND (voted_at, seq) > (vote.voted_at, vote.seq)
)"""


class Stored(NamedTuple, Generic[RecordT]):
    """A record whose answers are in the order that its file listed them."""

    pair_id: int
    record: RecordT
    is_current: bool
    """Whether it is current, so that results use it."""


class RecordReader:
    """Reads records. It remembers recent prompts, so make a new one for each task."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.prompt = lru_cache(_PROMPT_CACHE_SIZE)(self._read_prompt)

    def answer(self, answer_id: int, prompt: Prompt) -> Answer:
        """Return a stored answer to `prompt`."""
        [values] = self._store.rows(
            """
            SELECT model, text, earlier, trace_id
            FROM answers
            LEFT JOIN texts ON texts.id = text_id
            WHERE answers.id = ?
            """,
            [answer_id],
        )
        return self._answer(prompt, *values)

    def pair(self, pair_id: int) -> Pair | None:
        """Return a pair in its stored order, or None if the store does not have it."""
        values = self._store.row(
            f"SELECT {_PAIR_COLUMNS} FROM pairs AS pair {_PAIR_JOINS} WHERE pair.id = ?", [pair_id]
        )
        return None if values is None else self._pair(values)

    def known_pair(self, pair_id: int) -> Pair:
        """Return a pair whose id came from the store."""
        pair = self.pair(pair_id)
        assert pair is not None, "a foreign key guarantees it"
        return pair

    def score(self, judge: str, pair_id: int) -> float | None:
        """Return the share of a pair that a judge gave to its stored side a."""
        score: float | None = self._store.value(
            "SELECT score FROM scores WHERE judge = ? AND pair_id = ?", [judge, pair_id]
        )
        return score

    def verdicts_on(
        self, pair_id: int, pair: Pair, judge: str, *, superseded: bool = False
    ) -> list[Verdict]:
        """Return a judge's current or its superseded verdicts on a pair, with sides as stored."""
        rows = self._store.select(
            VerdictRow,
            """
            FROM live_verdicts
            WHERE judge = ? AND pair_id = ? AND (seq IN (SELECT verdict_seq FROM superseded)) = ?
            ORDER BY seq
            """,
            [judge, pair_id, superseded],
        )
        return [self._verdict(row, pair, first="a") for row in rows]

    def votes_on(
        self,
        pair_id: int,
        pair: Pair,
        which: Literal["standing_votes", "adjudications", "live_votes"],
    ) -> list[Vote]:
        """Return a pair's votes in the view `which`, oldest first, with sides as stored."""
        rows = self._store.rows(
            f"""
            SELECT undone_at, {VoteRow.table.column_list()}
            FROM {which}
            WHERE pair_id = ?
            ORDER BY voted_at, seq
            """,
            [pair_id],
        )
        votes = []
        for undone_at, *values in rows:
            vote = _vote(VoteRow(*values), pair, first="a", undone_at=undone_at)
            votes.append(self._with_reasons(pair_id, vote))
        return votes

    def grades_on(self, pair_id: int, judge: str) -> list[GradeDetails]:
        """Return the judge's grades for the stored sides a and b, if it has graded both."""
        answer_a, answer_b = self._store.row(
            "SELECT answer_a, answer_b FROM pairs WHERE id = ?", [pair_id]
        )
        grade_a = grade_of(self._store, judge, answer_a)
        grade_b = grade_of(self._store, judge, answer_b)
        if grade_a is None or grade_b is None:
            return []
        return [grade_a, grade_b]

    def voters(self) -> list[str]:
        """Return everyone who has voted, even if they undid it."""
        return self._store.column("SELECT DISTINCT reviewer FROM all_votes ORDER BY reviewer")

    def arrival_order(self, judge: str) -> dict[int, int]:
        """Return, for each of a judge's pairs, a number that grows with the order of import."""
        sql = "SELECT pair_id, seq FROM standing_verdicts WHERE judge = ?"
        return dict(self._store.rows(sql, [judge]))

    def verdicts(self, judge: str | None, filters: Filters) -> Iterator[Stored[Verdict]]:
        """Yield the active verdicts of one judge or of all, in order of arrival."""
        where, parameters = filter_sql(replace(filters, with_excluded=True))
        cursor = self._store.run(
            f"""
            SELECT {VerdictRow.table.column_list("verdict")},
                verdict.seq NOT IN (SELECT verdict_seq FROM superseded),
                {_PAIR_COLUMNS}
            FROM live_verdicts AS verdict
            CROSS JOIN pairs AS pair ON pair.id = verdict.pair_id
            {_PAIR_JOINS}
            WHERE (:judge IS NULL OR judge = :judge) AND {where}
            ORDER BY verdict.seq
            """,
            {**parameters, "judge": judge},
        )
        width = len(VerdictRow.table.columns)
        for values in cursor:
            row = VerdictRow(*values[:width])
            is_current = bool(values[width])
            pair = self._pair(values[width + 1 :])
            yield Stored(row.pair_id, self._verdict(row, pair, first=row.listed_first), is_current)

    def grades(self, judge: str | None, filters: Filters) -> Iterator[Stored[Grade]]:
        """Yield the active grades of one judge or of all, in order of arrival."""
        where, parameters = filter_sql(replace(filters, with_excluded=True))
        cursor = self._store.run(
            f"""
            SELECT seq IN (SELECT seq FROM standing_grades), {GradeRow.table.column_list("grades")}
            FROM grades
            CROSS JOIN pairs AS pair ON pair.id = grades.pair_id
            WHERE batch_id IN live_batches AND (:judge IS NULL OR judge = :judge) AND {where}
            ORDER BY seq
            """,
            {**parameters, "judge": judge},
        )
        for is_current, *values in cursor:
            row = GradeRow(*values)
            yield Stored(row.pair_id, self._grade(row), bool(is_current))

    def votes(self, filters: Filters) -> Iterator[Stored[Vote]]:
        """Yield the active votes, oldest first, with those that were undone or replaced."""
        where, parameters = filter_sql(replace(filters, with_excluded=True))
        cursor = self._store.run(
            f"""
            SELECT seq IN (SELECT seq FROM standing_votes UNION ALL SELECT seq FROM adjudications),
                undone_at,
                {VoteRow.table.column_list("vote")}
            FROM live_votes AS vote
            CROSS JOIN pairs AS pair ON pair.id = vote.pair_id
            WHERE {where} AND {_IS_LATEST_COPY}
            ORDER BY voted_at, seq
            """,
            parameters,
        )
        for is_current, undone_at, *values in cursor:
            row = VoteRow(*values)
            pair = self.known_pair(row.pair_id)
            vote = _vote(row, pair, first=row.listed_first, undone_at=undone_at)
            if is_current:
                vote = self._with_reasons(row.pair_id, vote)
            vote = vote._replace(draw=draw_of(self._store, row.pair_id, row.queue, row.voted_at))
            yield Stored(row.pair_id, vote, bool(is_current))

    def _with_reasons(self, pair_id: int, vote: Vote) -> Vote:
        return vote._replace(reasons=reasons_for(self._store, pair_id, vote.reviewer))

    def _text(self, text_id: int | None) -> str | None:
        if text_id is None:
            return None
        return str(self._store.value("SELECT text FROM texts WHERE id = ?", [text_id]))

    def _texts(self, last: str | None, earlier: str | None) -> tuple[str, ...]:
        """Return the texts in the JSON array of ids `earlier`, followed by the last one."""
        if last is None:
            return ()
        if not earlier:
            return (last,)
        earlier_texts = [self._text(text_id) or "" for text_id in json.loads(earlier)]
        return (*earlier_texts, last)

    def _pair(self, values: Sequence[Any]) -> Pair:
        """Make a pair of the values of `_PAIR_COLUMNS`."""
        prompt = self.prompt(values[0])
        return Pair(self._answer(prompt, *values[1:5]), self._answer(prompt, *values[5:9]))

    def _answer(
        self, prompt: Prompt, model: str, text: str | None, earlier: str | None, trace: int | None
    ) -> Answer:
        return Answer(prompt, model, self._texts(text, earlier), trace=self._trace(trace))

    def _trace(self, trace_id: int | None) -> Trace:
        text = self._text(trace_id)
        return decode_trace(text) if text else ()

    def _read_prompt(self, prompt_id: int) -> Prompt:
        [row] = self._store.select(PromptRow, "FROM prompts WHERE id = ?", [prompt_id])
        questions = self._store.select(
            QuestionRow, "FROM live_questions WHERE prompt_id = ?", [prompt_id]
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
        )

    def _verdict(self, row: VerdictRow, pair: Pair, *, first: Side) -> Verdict:
        """Return the record of a verdict on a stored pair, with the side `first` as its `a`."""
        return Verdict(
            pair=pair if first == "a" else pair.swapped(),
            judge=row.judge,
            preference=optional_share_of(first, row.preference),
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
        )

    def _grade(self, row: GradeRow) -> Grade:
        return Grade(
            answer=self.known_pair(row.pair_id).a,
            judge=row.judge,
            grade=row.grade,
            failure=row.failure,
            reasoning=self._text(row.reasoning_id),
            reply=self._text(row.reply_id),
            served_model=row.served_model,
            tokens=row.tokens,
            cost=row.cost,
            seconds=row.seconds,
            recorded_at=row.recorded_at,
        )


def _vote(row: VoteRow, pair: Pair, *, first: Side, undone_at: str | None) -> Vote:
    """Return the record of a vote on a stored pair, with the side `first` as its `a`."""
    return Vote(
        pair=pair if first == "a" else pair.swapped(),
        reviewer=row.reviewer,
        preference=share_of(first, row.preference),
        note=row.note,
        voted_at=row.voted_at,
        queue=row.queue,
        shown_first=side_from(first, row.shown_first),
        blind=None if row.blind is None else bool(row.blind),
        seen_judge=row.seen_judge,
        seen_preference=optional_share_of(first, row.seen_preference),
        seconds=row.seconds,
        saw_colleagues=bool(row.saw_colleagues),
        undone_at=undone_at,
        criterion=row.criterion,
    )
