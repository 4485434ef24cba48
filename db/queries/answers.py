"""The prompts and answers that a run starts from."""

import json
from collections.abc import Iterator, Sequence
from itertools import count

from rejudge.db.connection.store import Store
from rejudge.db.derived.link_texts import TextLinker
from rejudge.db.queries.filters import filter_sql
from rejudge.db.queries.reader import RecordReader
from rejudge.db.records import Answer, Filters, Prompt
from rejudge.db.rows import prompt_id

_PAGE = 200
_names = count()


def _paged(store: Store, source: str, filters: Filters) -> Iterator[int]:
    """Prompt ids in order, which is a shuffle: a run that is cut short has judged a random part."""
    where, parameters = filter_sql(filters)
    last = -1
    while page := store.column(
        f"SELECT DISTINCT prompt_id FROM {source} AS p WHERE prompt_id > :last AND {where} ORDER BY 1 LIMIT {_PAGE}",
        {**parameters, "last": last},
    ):
        yield from page
        last = page[-1]


def active_prompts(store: Store, filters: Filters) -> Iterator[Prompt]:
    """Every prompt with a text that a live import or run has brought."""
    table = f"temp.prompts_{next(_names)}"
    store.run(f"CREATE TABLE {table} (prompt_id INTEGER PRIMARY KEY)")
    store.run(
        f"""INSERT INTO {table} SELECT id FROM prompts WHERE text_id IS NOT NULL AND id IN (
                SELECT prompt_id FROM live_questions UNION ALL
                SELECT prompt_id FROM batch_answers JOIN answers ON id = answer_id WHERE +batch_id IN live_batches)"""
    )
    reader = RecordReader(store)
    return (reader.prompt(key) for key in _paged(store, table, filters))


class LatestAnswers:
    """Each model's latest answer to each prompt, in each variant, as they are now.

    They are kept in a temporary table, not in memory.
    """

    def __init__(self, store: Store, models: Sequence[str] | None = None) -> None:
        self._store, self._reader, self._table = (
            store,
            RecordReader(store),
            f"temp.answers_{next(_names)}",
        )
        store.run(
            f"""CREATE TABLE {self._table} (
                prompt_id, model, variant, answer_id, PRIMARY KEY (prompt_id, variant, model))"""
        )
        with store.reading():
            (attacher := TextLinker(store)).read_questions()
            rows = store.run(
                """SELECT batch_id, answer_id, prompt_id, model, variant
                   FROM batch_answers JOIN answers ON answers.id = answer_id JOIN batches ON batches.id = batch_id
                   WHERE +batch_id IN live_batches AND (:all OR model IN (SELECT value FROM json_each(:models)))
                   ORDER BY started_at, uid""",
                {"all": models is None, "models": json.dumps(models)},
            )
            store.db.conn.executemany(
                f"REPLACE INTO {self._table} SELECT id, ?, ?, ? FROM prompts WHERE id = ? AND text_id IS NOT NULL",
                (
                    (model, variant, answer, attacher.prompt_meant(prompt, batch, answer, model))
                    for batch, answer, prompt, model, variant in rows
                ),
            )

    def models(self, *variants: str) -> list[str]:
        """The contestants, or the models that have one of these variants."""
        sql = f"SELECT DISTINCT model FROM {self._table} WHERE variant IN (SELECT value FROM json_each(?)) ORDER BY 1"
        return self._store.column(sql, [json.dumps(variants or [""])])

    def latest(self, prompt: Prompt, model: str | None, variant: str = "") -> Answer | None:
        """With no model, whichever came last."""
        key = self._store.value(
            f"""SELECT answer_id FROM {self._table}
                WHERE prompt_id = ? AND variant = ? AND model = coalesce(?, model) ORDER BY rowid DESC""",
            [prompt_id(prompt), variant, model],
        )
        return None if key is None else self._reader.answer(key, prompt)._replace(variant=variant)

    def unmatched(self, model: str, other: str) -> int:
        """How many of a model's prompts the other has not answered."""
        prompts = f"SELECT prompt_id FROM {self._table} WHERE model = ? AND variant = ''"
        return int(
            self._store.value(f"SELECT count(*) FROM ({prompts} EXCEPT {prompts})", [model, other])
        )

    def by_prompt(self, models: Sequence[str], filters: Filters) -> Iterator[dict[str, Answer]]:
        """For each prompt, the answers that these contestants gave."""
        for key in _paged(self._store, self._table, filters):
            prompt = self._reader.prompt(key)
            rows = self._store.rows(
                f"SELECT model, answer_id FROM {self._table} WHERE prompt_id = ? AND variant = ''",
                [key],
            )
            yield {
                model: self._reader.answer(answer, prompt)
                for model, answer in rows
                if model in models
            }
