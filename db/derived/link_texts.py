"""Attaching rows that came without texts to the pairs that have them.

Each row keeps the pair as its file named it, in `listed_pair_id`. Its `pair_id` is worked out from that and from
the live imports, so it comes out the same in any order of import, and again after an import is taken back.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from rejudge.db import ids
from rejudge.db.connection.store import Store

ATTACHED_TABLES = ("verdicts", "grades", "votes", "undecided", "draws", "marks")

T = TypeVar("T", bound=Hashable)


@dataclass(slots=True)
class _Offers(Generic[T]):
    """What each import offered under one name. Imports go by their place in time, which is the same in any store."""

    by_batch: defaultdict[int, set[T]] = field(default_factory=lambda: defaultdict(set))

    def meant_by(self, batch: int) -> set[T]:
        """What a row of `batch` may mean: what came with it, else before it, else first after it."""
        if batch in self.by_batch:
            return self.by_batch[batch]
        before = {
            offer for number, offers in self.by_batch.items() if number < batch for offer in offers
        }
        return before or self.by_batch[min(self.by_batch)]


@dataclass(frozen=True, slots=True)
class Ambiguity:
    """An answer in a file that could stand for more than one prompt or text."""

    answer_id: int
    model: str
    question_id: str | None
    """Set if it is the prompt that is ambiguous."""


class TextLinker:
    """Works on the store, or on a staged import as if it were already in the store."""

    def __init__(self, store: Store, staged: str | None = None) -> None:
        self._store = store
        self._staged = staged
        self._prefix = f"{staged}." if staged else ""
        self._prompts: defaultdict[int, _Offers[int]] = defaultdict(_Offers)
        self._places = dict(
            store.rows("SELECT id, dense_rank() OVER (ORDER BY started_at, uid) FROM batches")
        )
        self._question_ids: dict[int, str] = {}
        self._texts: defaultdict[tuple[int, str], _Offers[tuple[Any, ...]]] = defaultdict(_Offers)
        self.ambiguous: dict[int, Ambiguity] = {}
        """By the id of the answer, or of the pair as listed."""

    def run(self) -> dict[str, list[int]]:
        """Returns, for each table, the pairs to which rows have moved."""
        moved = {}
        listed = {table: self._listed(table) for table in ATTACHED_TABLES}
        models = {model for rows in listed.values() for row in rows for model in row[4:6]}
        if models or self._staged:
            self.read_questions()
            self._read_answers(models)
        for table, rows in listed.items():
            if not (self._prompts or self._texts):
                moves = [(row[1], row[0]) for row in rows if row[1] != row[2]]
            else:
                moves = [
                    (target, row[0]) for row in rows if (target := self._target(row)) != row[2]
                ]
            self._store.db.conn.executemany(
                f"UPDATE OR REPLACE {self._prefix}{table} SET pair_id = ? WHERE rowid = ?", moves
            )
            moved[table] = [pair for pair, _ in moves]
        return moved

    def _place(self, batch: int) -> int:
        """A staged import has no place yet, and its number puts it last."""
        return int(self._places.get(batch, batch))

    def _listed(self, table: str) -> list[Any]:
        live = "" if self._staged else "AND r.batch_id IN live_batches"
        return self._store.rows(
            f"""SELECT r.rowid, r.listed_pair_id, r.pair_id, r.batch_id,
                    p.model_a, p.model_b, p.prompt_id, p.answer_a, p.answer_b
                FROM {self._prefix}{table} AS r CROSS JOIN {self._prefix}pairs AS p ON p.id = r.listed_pair_id
                WHERE r.listed_pair_id IS NOT NULL {live}"""
        )

    def _everywhere(self, query: str) -> Iterator[Any]:
        """The rows of a query over live imports and the staged one. `{}` marks each table."""
        yield from self._store.rows(query.replace("{}", "") + " AND +batch_id IN live_batches")
        if self._staged:
            yield from self._store.rows(query.replace("{}", self._prefix))

    def read_questions(self) -> None:
        named = defaultdict(list)
        for question, turn, dataset, batch, prompt in self._everywhere(
            """SELECT q.question_id, p.turn, q.dataset, batch_id, p.id
               FROM {}questions AS q JOIN {}prompts AS p ON p.id = q.prompt_id
               WHERE q.question_id != '' AND p.text_id IS NOT NULL"""
        ):
            named[question, turn].append((dataset, batch, prompt))
        for prefix in {"", self._prefix} if named else ():
            for bare, question, turn, wanted in self._store.rows(
                f"SELECT id, question_id, turn, dataset FROM {prefix}prompts WHERE text_id IS NULL"
            ):
                for dataset, batch, prompt in named.get((question, turn), ()):
                    if wanted in ("", dataset):
                        self._prompts[bare].by_batch[self._place(batch)].add(prompt)
                        self._question_ids[bare] = question

    def _read_answers(self, models: set[str]) -> None:
        if not (models or self._prompts):
            return
        for batch, answer, prompt, model, *content in self._everywhere(
            "SELECT batch_id, a.* FROM {}batch_answers JOIN {}answers AS a ON a.id = answer_id WHERE variant = ''"
        ):
            prompt = self.prompt_meant(prompt, batch, answer, model)
            if model in models:
                self._texts[prompt, model].by_batch[self._place(batch)].add(tuple(content))

    def prompt_meant(self, prompt: int, batch: int, answer: int, model: str) -> int:
        if prompt not in self._prompts:
            return prompt
        meant = self._prompts[prompt].meant_by(self._place(batch))
        if len(meant) == 1:
            return next(iter(meant))
        self.ambiguous[answer] = Ambiguity(answer, model, self._question_ids[prompt])
        return prompt

    def _target(self, row: tuple[Any, ...]) -> int:
        _, listed, _, batch, model_a, model_b, listed_prompt, answer_a, answer_b = row
        prompt = self.prompt_meant(listed_prompt, batch, answer_a, model_a)
        a, b = self._answer(answer_a, prompt, batch), self._answer(answer_b, prompt, batch)
        if ambiguity := self.ambiguous.get(answer_a) or self.ambiguous.get(answer_b):
            self.ambiguous[listed] = ambiguity
        target = ids.pair_id(a[0], b[0])
        if target != listed and not self._has_pair(target):
            has_prompt = prompt != listed_prompt or self._store.value(
                f"SELECT text_id IS NOT NULL FROM {self._prefix}prompts WHERE id = ?", [prompt]
            )
            has_texts = bool(has_prompt) and a[3] is not None and b[3] is not None
            self._store.add(f"{self._prefix}answers", [a, b])
            self._store.add(
                f"{self._prefix}pairs", [(target, prompt, model_a, model_b, a[0], b[0], has_texts)]
            )
        return target

    def _has_pair(self, pair: int) -> bool:
        return bool(self._store.value(f"SELECT 1 FROM {self._prefix}pairs WHERE id = ?", [pair]))

    def _answer(self, listed: int, prompt: int, batch: int) -> tuple[Any, ...]:
        """The row of the answer that a listed answer stands for."""
        [(_, _, model, *content)] = self._store.rows(
            f"SELECT * FROM {self._prefix}answers WHERE id = ?", [listed]
        )
        if content[0] is None and (prompt, model) in self._texts:
            meant = self._texts[prompt, model].meant_by(self._place(batch))
            if len(meant) == 1:
                content = list(next(iter(meant)))
            else:
                self.ambiguous[listed] = Ambiguity(listed, model, None)
        return (ids.answer_id(prompt, model, content[0], content[1]), prompt, model, *content)
