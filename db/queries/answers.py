"""Which answers a model's name means, and the prompts that it could answer.

A name means its model's latest run, and `NAME@N` means run N.
"""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import count
from typing import NamedTuple, TypeVar

from msgspec import structs

from rejudge.db import ids
from rejudge.db.connection.store import Store
from rejudge.db.derived.answer_runs import AnswerRun, History, histories
from rejudge.db.errors import RejudgeError
from rejudge.db.locate import prompt_id
from rejudge.db.queries import summary
from rejudge.db.queries.reader import RecordReader
from rejudge.db.queries.rules import IS_REPLACED, filter_sql
from rejudge.db.records import REFERENCE, Answer, Filters, Prompt
from rejudge.db.tables import AnswerRow

_PAGE_SIZE = 200
_MAX_RUNS_LISTED = 5
_RUN_NAME = re.compile(r"(.+)@([0-9]{1,9})")
_temp_table_numbers = count()

# `name_apart` puts copies of a run's answers under its label. Those do not make that a model.
_IS_A_MODEL = """
    SELECT 1
    FROM answers
    WHERE model = :label AND (
        text_id IS NULL
        OR id IN (SELECT answer_id FROM run_answers WHERE +batch_id IN active_batches)
        OR text_id NOT IN (SELECT text_id FROM answers WHERE model = :model AND text_id NOT NULL)
    )
"""

T = TypeVar("T")


class RunName(NamedTuple):
    """A run of a model."""

    label: str
    """What the user called it."""
    model: str
    number: int | None
    """From 1. None for the latest."""
    in_pairs: str
    """The name that its answers have in pairs."""

    def is_same(self, other: "RunName") -> bool:
        return (self.model, self.number) == (other.model, other.number)


class CurrentAnswer(NamedTuple):
    """An answer in a run."""

    row: AnswerRow
    """With the ids that it has in a pair, even if its file named the prompt only by an id."""
    arrived_at: str
    """When the first batch that has it began."""
    is_given: bool
    """Whether it came on its own, so that its run was meant to answer every prompt."""


def find_run(store: Store, label: str) -> RunName:
    """Return the run that a name means. A model that really has that name comes first."""
    model, number = split_name(store, label)
    found = [] if number is None else list(histories(store, [model]))
    if number is None or not found:
        return _latest(label)
    runs = found[0].runs
    if not 1 <= number <= len(runs):
        dated = [f"{model}@{n} of {run.started_at[:10]}" for n, run in enumerate(runs, 1)]
        listing = ", ".join(dated[-_MAX_RUNS_LISTED:])
        raise RejudgeError(f"There is no run {label}. The latest of {model}: {listing}.")
    return RunName(label, model, None if number == len(runs) else number, model)


def _runs_named(store: Store, name: str) -> list[RunName]:
    """Return the run that a name means or, for `NAME@*`, each of that model's."""
    model = name.removesuffix("@*")
    found = list(histories(store, [model])) if model != name else []
    if not found:
        return [find_run(store, name)]
    last = len(found[0].runs)
    return [RunName(f"{model}@{n}", model, n % last or None, model) for n in range(1, last + 1)]


def split_name(store: Store, label: str) -> tuple[str, int | None]:
    """Return the model in a name, and the number of its run if the name has one."""
    match = _RUN_NAME.fullmatch(str(label))
    if match is None or store.value(_IS_A_MODEL, {"label": label, "model": match[1]}):
        return label, None
    return match[1], int(match[2])


def _latest(model: str) -> RunName:
    return RunName(model, model, None, model)


def name_apart(a: RunName, b: RunName) -> tuple[RunName, RunName]:
    """Return two runs as they are paired. Of two of one model, the earlier goes by its number."""
    if a.model != b.model or a.is_same(b):
        return a, b
    if b.number is None or (a.number and a.number < b.number):
        return a._replace(in_pairs=f"{a.model}@{a.number}"), b
    return a, b._replace(in_pairs=f"{b.model}@{b.number}")


def chosen_runs(runs: Sequence[RunName]) -> dict[str, int]:
    """Return the earlier runs that stand in their models' place, as `with_runs` takes them."""
    return {run.model: run.number for run in runs if run.number and run.in_pairs == run.model}


def pair_samples(first: Sequence[T], second: Sequence[T]) -> list[tuple[T, T]]:
    """Pair two models' answers to one prompt, so that each is used, in the fewest pairs."""
    count = max(len(first), len(second)) if first and second else 0
    return [(first[index % len(first)], second[index % len(second)]) for index in range(count)]


def current_answers(
    store: Store, names: Sequence[str | RunName], filters: Filters
) -> list[CurrentAnswer]:
    """Return the answers of some runs to the prompts that have texts and fit the filters.

    A plain name is a model's own, and means its latest run.
    """
    if not store.value("SELECT 1 FROM batch_answers LIMIT 1"):
        return []
    where, parameters = filter_sql(replace(filters, models=()))
    # The subquery stands in for `items`, of which the filters now read only the prompt.
    prompts = "SELECT id AS prompt_id FROM prompts WHERE text_id IS NOT NULL"
    wanted = set(
        store.column(f"SELECT prompt_id FROM ({prompts}) AS item WHERE {where}", parameters)
    )

    runs = [_latest(name) if isinstance(name, str) else name for name in names]
    answers = []
    for name, history, run in _find_runs(store, runs):
        for (prompt, variant), arrivals in run.answers.items():
            if variant == "" and prompt in wanted:
                for arrival in arrivals:
                    row = with_model(arrival.row, name.in_pairs)
                    arrived_at = history.first_seen[arrival.row.id]
                    answers.append(CurrentAnswer(row, arrived_at, arrival.round is not None))
    return answers


def _find_runs(
    store: Store, names: Sequence[RunName], *, with_all_latest: bool = False
) -> Iterator[tuple[RunName, History, AnswerRun]]:
    """Yield each of these runs that has answers, and if asked every model's latest too."""
    for history in histories(store, None if with_all_latest else [name.model for name in names]):
        model = history.model
        wanted = {name.label: name for name in names if name.model == model}
        if with_all_latest and split_name(store, model)[0] == model:
            wanted.setdefault(model, _latest(model))
        for name in wanted.values():
            yield name, history, history.runs[name.number - 1 if name.number else -1]


def with_model(row: AnswerRow, model: str) -> AnswerRow:
    """Return an answer under another name, with the id that it then has."""
    if model == row.model:
        return row
    answer_id = ids.answer_id(row.prompt_id, model, row.text_id, row.earlier, row.trace_id)
    return structs.replace(row, id=answer_id, model=model)


def is_replaced(store: Store, item_id: int) -> bool:
    """Say whether an item has an answer that is not in its model's latest run."""
    return bool(store.value(f"SELECT {IS_REPLACED} FROM items AS item WHERE id = ?", [item_id]))


def contestants_behind(store: Store, answer_ids: list[int], filters: Filters) -> list[str]:
    """Return the contestants that gave any of these answers to a prompt that may fit the filters.

    A prompt that is known only by an id may stand for any other.
    """
    where, parameters = filter_sql(replace(filters, models=()))
    # `answers` stands in for `items`, of which the filters now read only the prompt.
    sql = f"""
        SELECT DISTINCT model
        FROM json_each(:answer_ids) AS wanted
        CROSS JOIN answers AS item ON item.id = wanted.value
        WHERE ({where} OR +prompt_id IN (SELECT id FROM prompts WHERE text_id IS NULL))
            AND item.id NOT IN (SELECT answer_id FROM replaced_answers)
            AND EXISTS (
                SELECT 1
                FROM batch_answers
                WHERE answer_id = item.id AND variant = '' AND +batch_id IN active_batches
            )
    """
    return store.column(sql, {**parameters, "answer_ids": json.dumps(answer_ids)})


def prompts_that_fit(store: Store, filters: Filters, among: list[int]) -> set[int]:
    """Return those of some prompts that fit the filters, whatever models those name."""
    if not (filters.where or filters.turn or filters.prompts):
        excluded = "SELECT prompt_id FROM excluded_prompts"
        return set(among).difference(() if filters.with_excluded else store.column(excluded))
    where, parameters = filter_sql(replace(filters, models=()))
    # The subquery stands in for `items`, of which the filters now read only the prompt.
    prompts = "SELECT value AS prompt_id FROM json_each(:among)"
    sql = f"SELECT prompt_id FROM ({prompts}) AS item WHERE {where}"
    return set(store.column(sql, {**parameters, "among": json.dumps(among)}))


def active_prompts(store: Store, filters: Filters) -> Iterator[Prompt]:
    """Return every prompt with a text that an active import or run has brought."""
    table = f"temp.prompts_{next(_temp_table_numbers)}"
    store.run(f"CREATE TABLE {table} (prompt_id INTEGER PRIMARY KEY)")
    store.run(
        f"""
        INSERT INTO {table} (prompt_id)
        SELECT id
        FROM prompts
        WHERE text_id IS NOT NULL
            AND id IN (
                SELECT prompt_id
                FROM active_questions
                UNION ALL
                SELECT prompt_id
                FROM batch_answers
                JOIN answers ON answers.id = answer_id
                WHERE +batch_id IN active_batches
            )
        """
    )
    reader = RecordReader(store)
    return map(reader.prompt, _prompt_ids(store, table, filters))


class LatestAnswers:
    """The answers of models' latest runs, in each variant, as they are now.

    They are kept in a temporary table, not in memory.
    """

    def __init__(
        self, store: Store, models: Sequence[str] | None = None, *, also: Sequence[str] = ()
    ) -> None:
        """Collect the answers of these models, or of all, and `also` of some names such as a@2."""
        self._store = store
        self._reader = RecordReader(store)
        self._table = f"temp.answers_{next(_temp_table_numbers)}"
        store.run(
            f"""
            CREATE TABLE {self._table} (
                prompt_id, variant, model, position, answer_id, started_at, is_generated,
                PRIMARY KEY (prompt_id, variant, model, position)
            )
            """
        )
        self._runs = {model: _latest(model) for model in models or ()}
        self._runs |= {run.label: run for name in also for run in _runs_named(store, name)}
        runs = _find_runs(store, list(self._runs.values()), with_all_latest=models is None)
        with store.reading():
            store.db.conn.executemany(
                f"""
                INSERT INTO {self._table}
                SELECT id, ?, ?, ?, ?, ?, ? FROM prompts WHERE id = ? AND text_id IS NOT NULL
                """,
                (
                    (
                        variant,
                        name.label,
                        n,
                        each.stored_id,
                        each.started_at,
                        each.is_generated,
                        key,
                    )
                    for name, _history, run in runs
                    for (key, variant), arrivals in run.answers.items()
                    for n, each in enumerate(arrivals)
                ),
            )

    def run(self, name: str) -> RunName:
        """Return the run that a name of these answers means."""
        return self._runs.get(name) or _latest(name)

    def models(self, *variants: str) -> list[str]:
        """Return the contestants, or the models that have one of these variants."""
        return self._store.column(
            f"""
            SELECT DISTINCT model
            FROM {self._table}
            WHERE variant IN (SELECT value FROM json_each(?))
            ORDER BY model
            """,
            [json.dumps(variants or [""])],
        )

    def latest(self, prompt: Prompt, model: str, variant: str = "") -> Answer | None:
        """Return a model's answer to a prompt."""
        answer_id = self._store.value(
            f"""
            SELECT answer_id
            FROM {self._table}
            WHERE prompt_id = ? AND variant = ? AND model = ?
            ORDER BY started_at DESC, answer_id DESC
            """,
            [prompt_id(prompt), variant, model],
        )
        if answer_id is None:
            return None
        return self._reader.answer(answer_id, prompt)._replace(variant=variant)

    def is_generated(self, prompt: Prompt, model: str) -> bool:
        """Say whether a model has an answer to a prompt that `rejudge generate` got."""
        sql = f"SELECT max(is_generated) FROM {self._table} WHERE prompt_id = ? AND model = ?"
        return bool(self._store.value(sql, [prompt_id(prompt), model]))

    def unmatched(self, model: str, other: str) -> int:
        """Count the prompts that `model` has answered and `other` has not."""
        answered = f"SELECT prompt_id FROM {self._table} WHERE model = ? AND variant = ''"
        sql = f"SELECT count(*) FROM ({answered} EXCEPT {answered})"
        return int(self._store.value(sql, [model, other]))

    def by_prompt(
        self, models: Sequence[str], filters: Filters
    ) -> Iterator[dict[str, list[Answer]]]:
        """Yield, for each prompt, the answers that each of these contestants gave."""
        sql = f"""
            SELECT model, answer_id
            FROM {self._table}
            WHERE prompt_id = ? AND variant = ''
            ORDER BY model, position
        """
        for key in _prompt_ids(self._store, self._table, filters):
            prompt = self._reader.prompt(key)
            answers: dict[str, list[Answer]] = {}
            for model, answer_id in self._store.rows(sql, [key]):
                if model in models:
                    answers.setdefault(model, []).append(self._reader.answer(answer_id, prompt))
            yield answers


class References:
    """Each prompt's reference answer as it is now: the one that a judge would be shown."""

    def __init__(self, store: Store, only_by: str | None = None) -> None:
        self._reader = RecordReader(store)
        authors = store.column(
            f"""
            SELECT DISTINCT model
            FROM batch_answers
            CROSS JOIN answers ON answers.id = answer_id
            WHERE variant = '{REFERENCE}' AND model = coalesce(?, model)
            """,
            [only_by],
        )
        arrivals = [
            (arrival.started_at, arrival.stored_id, prompt, history.model)
            for history in (histories(store, authors) if authors else ())
            for (prompt, variant), of_prompt in history.runs[-1].answers.items()
            for arrival in of_prompt
            if variant == REFERENCE
        ]
        self._latest = {prompt: answer_id for _time, answer_id, prompt, _model in sorted(arrivals)}
        self.authors = sorted({model for *_, model in arrivals})
        self.exist = bool(self._latest)

    def replies(self, prompt: Prompt) -> tuple[str, ...]:
        """Return the replies of a prompt's reference answer, if it has one."""
        answer_id = self._latest.get(prompt_id(prompt)) if self.exist else None
        return self._reader.answer(answer_id, prompt).replies if answer_id else ()

    def text(self, prompt: Prompt) -> str | None:
        """Return the last of those replies."""
        return next(reversed(self.replies(prompt)), None)


def reference_text(store: Store, prompt: Prompt) -> str | None:
    """Return a prompt's reference answer. They are read again only when the store has changed."""
    return _references(store, summary.verdict_revision(store)).text(prompt)


@lru_cache(1)
def _references(store: Store, _revision: object) -> References:
    return References(store)


def _prompt_ids(store: Store, table: str, filters: Filters) -> Iterator[int]:
    """Yield the prompt ids in a table, in order.

    Ids are hashes, so that is a shuffle: a run that is cut short has judged a random part.
    """
    where, parameters = filter_sql(filters)
    # The table stands in for `items`, so only the filters on a pair's prompt can be used.
    sql = f"""
        SELECT DISTINCT prompt_id
        FROM {table} AS item
        WHERE prompt_id > :after AND {where}
        ORDER BY prompt_id
        LIMIT {_PAGE_SIZE}
    """
    after = -1
    while True:
        page = store.column(sql, {**parameters, "after": after})
        if not page:
            return
        yield from page
        after = page[-1]
