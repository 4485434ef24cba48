"""Records out of the store, with their texts."""

import json
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from typing import Any, Generic, Literal, NamedTuple, TypeVar

from rejudge.db.connection.store import Store
from rejudge.db.queries.audit import draw_of
from rejudge.db.queries.filters import filter_sql
from rejudge.db.queries.grades import grade_of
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
    share_of,
    side_from,
)

T = TypeVar("T")

_VERDICT = """listed_first, judge, preference, failure, shown_first, baseline, must_agree, reasoning_id, reply_id,
              served_model, tokens, cost, seconds, recorded_at, weight"""
_VOTE = """listed_first, reviewer, preference, note, voted_at, queue, shown_first, blind, seen_judge,
           seen_preference, seconds, saw_colleagues, undone_at"""

_NOT_A_COPY = """NOT EXISTS (SELECT 1 FROM live_votes
    WHERE pair_id = v.pair_id AND id = v.id AND (voted_at, seq) > (v.voted_at, v.seq))"""
"""After a merge, one vote can be here twice: by itself, and from a file that the other store imported too."""


class Stored(NamedTuple, Generic[T]):
    """A record in the order that it was listed, and whether figures use it."""

    pair_id: int
    record: T
    standing: bool


class RecordReader:
    """Remembers recent prompts, so make a new one for each task."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.prompt = lru_cache(4096)(self._read_prompt)

    def pair(self, pair_id: int) -> Pair | None:
        """A pair in its stored order."""
        for prompt_id, *answers in self._store.rows(
            "SELECT prompt_id, answer_a, answer_b FROM pairs WHERE id = ?", [pair_id]
        ):
            prompt = self.prompt(prompt_id)
            return Pair(*(self.answer(answer, prompt) for answer in answers))
        return None

    def known_pair(self, pair_id: int) -> Pair:
        pair = self.pair(pair_id)
        assert pair is not None, "a foreign key guarantees it"
        return pair

    def score(self, judge: str, pair_id: int) -> float | None:
        score: float | None = self._store.value(
            "SELECT score FROM scores WHERE judge = ? AND pair_id = ?", [judge, pair_id]
        )
        return score

    def verdicts_on(
        self, pair_id: int, pair: Pair, judge: str, *, superseded: bool = False
    ) -> list[Verdict]:
        """A judge's standing verdicts on a pair, or its superseded ones, in the pair's stored order."""
        rows = self._store.rows(
            f"""SELECT {_VERDICT} FROM live_verdicts WHERE judge = ? AND pair_id = ?
                AND seq IN (SELECT verdict_seq FROM superseded) = ? ORDER BY seq""",
            [judge, pair_id, superseded],
        )
        return [self._verdict(pair, "a", *row[1:]) for row in rows]

    def votes_on(
        self,
        pair_id: int,
        pair: Pair,
        which: Literal["standing_votes", "adjudications", "live_votes"],
    ) -> list[Vote]:
        """Oldest first, in the pair's stored order."""
        rows = self._store.rows(
            f"SELECT {_VOTE} FROM {which} WHERE pair_id = ? ORDER BY voted_at, seq", [pair_id]
        )
        return [self._with_reasons(pair_id, self._vote(pair, "a", *row[1:])) for row in rows]

    def _with_reasons(self, pair_id: int, vote: Vote) -> Vote:
        return vote._replace(reasons=reasons_for(self._store, pair_id, vote.reviewer))

    def voters(self) -> list[str]:
        return self._store.column("SELECT DISTINCT reviewer FROM live_votes ORDER BY 1")

    def arrival(self, judge: str) -> dict[int, int]:
        """For each of a judge's pairs, a number that grows with the order of import."""
        return dict(
            self._store.rows("SELECT pair_id, seq FROM standing_verdicts WHERE judge = ?", [judge])
        )

    def verdicts(self, judge: str | None, filters: Filters) -> Iterator[Stored[Verdict]]:
        where, parameters = filter_sql(replace(filters, with_excluded=True))
        for pair_id, standing, *row in self._store.run(
            f"""SELECT pair_id, seq NOT IN (SELECT verdict_seq FROM superseded), {_VERDICT}
                FROM live_verdicts CROSS JOIN pairs AS p ON p.id = pair_id
                WHERE (:judge IS NULL OR judge = :judge) AND {where} ORDER BY seq""",
            {**parameters, "judge": judge},
        ):
            yield Stored(pair_id, self._verdict(self.known_pair(pair_id), *row), bool(standing))

    def grades(self, judge: str | None, filters: Filters) -> Iterator[Stored[Grade]]:
        where, parameters = filter_sql(replace(filters, with_excluded=True))
        for pair_id, standing, name, grade, failure, reasoning, reply, *rest in self._store.run(
            f"""SELECT pair_id, seq IN (SELECT seq FROM standing_grades), judge, grade, failure, reasoning_id, reply_id,
                    served_model, tokens, cost, seconds, recorded_at
                FROM grades CROSS JOIN pairs AS p ON p.id = pair_id
                WHERE batch_id IN live_batches AND (:judge IS NULL OR judge = :judge) AND {where} ORDER BY seq""",
            {**parameters, "judge": judge},
        ):
            said = (name, grade, failure, self._text(reasoning), self._text(reply))
            yield Stored(pair_id, Grade(self.known_pair(pair_id).a, *said, *rest), bool(standing))

    def grades_on(
        self, pair_id: int, judge: str
    ) -> list[tuple[float | None, str | None, str | None]]:
        """If the judge's verdict follows from grades: each side's grade, reasoning and raw reply."""
        answers = self._store.rows("SELECT answer_a, answer_b FROM pairs WHERE id = ?", [pair_id])[
            0
        ]
        found = [grade for answer in answers if (grade := grade_of(self._store, judge, answer))]
        return found if len(found) == 2 else []

    def votes(self, filters: Filters) -> Iterator[Stored[Vote]]:
        where, parameters = filter_sql(replace(filters, with_excluded=True))
        for pair_id, standing, *row in self._store.run(
            f"""SELECT pair_id, seq IN (SELECT seq FROM standing_votes UNION ALL SELECT seq FROM adjudications), {_VOTE}
                FROM live_votes AS v CROSS JOIN pairs AS p ON p.id = pair_id WHERE {where} AND {_NOT_A_COPY}
                ORDER BY voted_at, seq""",
            parameters,
        ):
            vote = self._vote(self.known_pair(pair_id), *row)
            vote = self._with_reasons(pair_id, vote) if standing else vote
            yield Stored(pair_id, vote._replace(draw=draw_of(self._store, pair_id)), bool(standing))

    def _text(self, text_id: int | None) -> str | None:
        return (
            None
            if text_id is None
            else str(self._store.value("SELECT text FROM texts WHERE id = ?", [text_id]))
        )

    def _texts(self, text_id: int | None, earlier: str | None) -> tuple[str, ...]:
        if text_id is None:
            return ()
        return tuple(self._text(key) or "" for key in [*json.loads(earlier or "[]"), text_id])

    def _read_prompt(self, prompt_id: int) -> Prompt:
        [(turn, text_id, earlier, *name)] = self._store.rows(
            "SELECT turn, text_id, earlier, dataset, question_id FROM prompts WHERE id = ?",
            [prompt_id],
        )
        said = self._store.rows(
            "SELECT dataset, question_id, category FROM live_questions WHERE prompt_id = ?",
            [prompt_id],
        )
        # A named data set says more than the unnamed one, so it is preferred.
        dataset, question_id = max((row[:2] for row in said if row[1]), default=name)
        category = min((row[2] for row in said if row[2]), default=None)
        excluded = self._store.value(
            "SELECT reason FROM excluded_prompts WHERE prompt_id = ?", [prompt_id]
        )
        return Prompt(
            self._texts(text_id, earlier), turn, question_id, dataset or "", category, excluded
        )

    def answer(self, answer_id: int, prompt: Prompt) -> Answer:
        [(model, text_id, earlier)] = self._store.rows(
            "SELECT model, text_id, earlier FROM answers WHERE id = ?", [answer_id]
        )
        return Answer(prompt, model, self._texts(text_id, earlier))

    def _verdict(self, pair: Pair, first: Side, *row: Any) -> Verdict:
        judge, preference, failure, shown_first, baseline, must_agree, reasoning, reply, *rest = row
        return Verdict(
            pair if first == "a" else pair.swapped(),
            judge,
            None if preference is None else share_of(first, preference),
            failure,
            side_from(first, shown_first),
            side_from(first, baseline),
            bool(must_agree),
            self._text(reasoning),
            self._text(reply),
            *rest,
        )

    def _vote(self, pair: Pair, first: Side, *row: Any) -> Vote:
        (
            reviewer,
            preference,
            note,
            voted_at,
            queue,
            shown_first,
            blind,
            seen_judge,
            seen,
            seconds,
            saw,
            undone_at,
        ) = row
        return Vote(
            pair if first == "a" else pair.swapped(),
            reviewer,
            share_of(first, preference),
            note,
            voted_at,
            queue,
            side_from(first, shown_first),
            None if blind is None else bool(blind),
            seen_judge,
            None if seen is None else share_of(first, seen),
            seconds,
            bool(saw),
            undone_at,
        )
