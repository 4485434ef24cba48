"""Finding cases by what they say, and erasing it.

A forgotten case keeps its rows, with their ids, values and times, and loses its words. So each
population stays as it was, and to a sample the case is one that was excluded for good.
"""

import json
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import NamedTuple

from rejudge.db import ids
from rejudge.db.connection.open import applied_formats, connect_readonly, translate_errors
from rejudge.db.connection.store import Store
from rejudge.db.derived.refresh import refresh_derived
from rejudge.db.queries.search_index import clear_index
from rejudge.db.queries.tags import renamings_in_use
from rejudge.db.records import FORGOTTEN
from rejudge.db.tables import (
    BLANK_TEXT,
    BLANK_TRACE,
    IS_BLANKED,
    TABLES,
    USED_ATTACHMENTS,
    Table,
    TextRow,
    TombstoneRow,
)

_GONE = "(SELECT prompt_id FROM tombstones)"
_DELETE = ""

CASE_COLUMNS = {
    "prompts.case_id": "stand_in(case_id)",
    "prompts.question_id": "stand_in(question_id)",
    "questions.question_id": "stand_in(question_id)",
    "questions.category": "''",
    "column_values.value": _DELETE,
    "column_values.name": _DELETE,
    "verdicts.failure": f"iif(is_derived, failure, '{FORGOTTEN}')",
    "votes.note": "NULL",
    "marks.note": _DELETE,
    "tags.tag": _DELETE,
    "exclusions.reason": f"'{FORGOTTEN}'",
}
"""The columns that hold a case's own words, apart from `texts`, and what each value becomes."""

_SLICES = ("questions.category", "column_values.name", "column_values.value")
"""A sample may be of the cases with one of these values, so one that others have too stays."""

_NAMES = ("prompts.case_id", "prompts.question_id", "questions.question_id", *_SLICES)
"""A path or a filter may repeat these. A tag or a question that a setting has too is no case's."""

LOOSE_COLUMNS = ("batches.source", "settings.value", "judges.definition", "draws.slice")
"""The columns that belong to no case, and may mention one."""

# A text's id is its hash, so another case may bring the words of one that was blanked.
_REFILL_TEXTS = f"""
    CREATE TRIGGER IF NOT EXISTS refill_texts BEFORE INSERT ON texts BEGIN
        UPDATE texts SET text = new.text WHERE id = new.id AND {IS_BLANKED};
    END
"""


class Case(NamedTuple):
    """A case as it was before it was forgotten."""

    name: str | None
    """Its case id or question id."""
    prompt: str | None
    prompts: int
    """How many turns and wordings it has."""
    answers: int
    verdicts: int
    votes: int


def prompts_named(store: Store, name: str) -> list[int]:
    """Return the prompts, forgotten or not, with this case id, question id or pair id."""
    sql = """
        SELECT id FROM prompts WHERE case_id IN (?1, ?2) OR question_id IN (?1, ?2)
        UNION SELECT prompt_id FROM questions WHERE question_id IN (?1, ?2)
        UNION SELECT prompt_id FROM items WHERE id = ?3
    """
    return store.column(sql, [name, _stand_in(name), ids.parse_pair_name(name)])


def prompts_matching(store: Store, matches: Callable[[str], bool]) -> list[int]:
    """Return the prompts of which anything that is stored matches."""
    store.db.conn.create_function("matches", 1, lambda text: bool(text and matches(text)))
    matching_texts = f"SELECT id FROM texts WHERE matches(text) AND NOT {IS_BLANKED}"
    queries = [f"SELECT prompt_id FROM ({_text_uses(store)}) WHERE text_id IN ({matching_texts})"]
    for table, column in map(_split, CASE_COLUMNS):
        where = f"{column} NOT NULL AND matches({column})"
        queries.append(f"SELECT {_prompt_of(table)} FROM {table.name} WHERE {where}")
    return store.column(" UNION ".join(queries))


def columns_matching(store: Store, matches: Callable[[str], bool]) -> list[str]:
    """Name the columns of any table in which a value matches."""
    sql = "SELECT name FROM pragma_table_info(?) WHERE type = 'TEXT' AND name NOT GLOB '*_at'"
    found = []
    for table in TABLES:
        for column in store.column(sql, [table]):
            distinct = "" if table == "texts" else "DISTINCT"
            values = store.run(f"SELECT {distinct} {column} FROM {table} WHERE {column} NOT NULL")
            with closing(values):
                if any(matches(value) for (value,) in values):
                    found.append(f"{table}.{column}")
    return found


def describe_cases(store: Store, tombstones: Sequence[TombstoneRow]) -> list[Case]:
    """Say what the store has of the cases that these tombstones are for."""
    rows = store.rows(
        """
        WITH going AS MATERIALIZED (
            SELECT CAST(key AS INTEGER) AS prompt_id, value AS case_key FROM json_each(?)
        ), its_items AS MATERIALIZED (SELECT id, case_key FROM items JOIN going USING (prompt_id))
        SELECT min(name), min(text), total(kind = 1), total(kind = 2), total(kind = 3),
            total(kind = 4)
        FROM (
            SELECT case_key, 1 AS kind, (SELECT text FROM texts WHERE id = text_id) AS text,
                coalesce(case_id, question_id, (
                    SELECT nullif(max(question_id), '') FROM questions WHERE prompt_id = prompts.id
                )) AS name
            FROM going JOIN prompts ON id = prompt_id
            UNION ALL SELECT case_key, 2, NULL, NULL
                FROM answers JOIN going USING (prompt_id) WHERE text_id NOT NULL
            UNION ALL SELECT case_key, 3, NULL, NULL
                FROM verdicts JOIN its_items ON its_items.id = item_id WHERE NOT is_derived
            UNION ALL SELECT case_key, 4, NULL, NULL
                FROM votes JOIN its_items ON its_items.id = item_id
        )
        GROUP BY case_key
        ORDER BY 1, 2
        """,
        [json.dumps({each.prompt_id: each.case_key for each in tombstones})],
    )
    return [Case(name, text, *map(int, counts)) for name, text, *counts in rows]


def erase(
    store: Store,
    tombstones: Sequence[TombstoneRow],
    *,
    scrub: Callable[[set[str], str, str], str],
    read_reply: Callable[[str], tuple[str, str]],
) -> None:
    """Store tombstones, and erase the words of every forgotten case. Call it in `only_import`.

    `scrub` is given the ids and slices that were erased, a loose column's name and one of its
    values, and returns what may stay of that.
    `read_reply` returns the answer and the thinking in a model's raw reply.
    """
    store.db.conn.create_function("stand_in", 1, _stand_in)
    erased: set[str] = set()
    store.db.conn.create_function("scrub", 2, partial(scrub, erased))
    store.enlarge_cache()
    # To check a text's foreign keys would take a pass over every table for each one deleted.
    with store.without_foreign_keys(), store.writing():
        store.insert(*tombstones)
        store.run(_REFILL_TEXTS)
        renamings = renamings_in_use(store)
        for name, value in CASE_COLUMNS.items():
            values = _erase_column(store, name, value)
            erased.update(values if name in _NAMES else ())
        for setting in renamings - renamings_in_use(store):
            store.run("DELETE FROM settings WHERE name = ?", [setting])
        for name in LOOSE_COLUMNS:
            table, column = _split(name)
            scrubbed = f"scrub('{name}', {column})"
            store.run(f"UPDATE {table.name} SET {column} = {scrubbed} WHERE {column} != {scrubbed}")
        _erase_replies(store, read_reply)
        _erase_texts(store)
        store.run(f"DELETE FROM attachments WHERE id NOT IN ({USED_ATTACHMENTS})")
        clear_index(store)
        refresh_derived(store, everything=True)


def refill_texts(store: Store, other: Store) -> None:
    """Fill in the blanked texts that cases which were merged from the `other` store have."""
    blanked = store.column(f"SELECT id FROM texts WHERE {IS_BLANKED}")
    clauses = f"FROM texts WHERE id IN (SELECT value FROM json_each(?)) AND NOT {IS_BLANKED}"
    texts = other.select(TextRow, clauses, [json.dumps(blanked)])
    with store.writing():
        store.insert(*(TextRow(row.id, row.text) for row in texts))


def holds_any(path: Path, prompt_ids: Collection[int]) -> bool:
    """Say whether a store of any format has the words of these prompts. It is only read."""
    if not applied_formats(path):
        return False
    sql = "SELECT 1 FROM prompts WHERE id IN (SELECT value FROM json_each(?))"
    with translate_errors(path), closing(connect_readonly(path)) as db:
        if db["tombstones"].exists():
            sql += f" AND id NOT IN {_GONE}"
        return bool(db.execute(sql, [json.dumps(list(prompt_ids))]).fetchall())


def _stand_in(name: str) -> str:
    """Return a hash in place of an id, so that rows which the id joins stay joined."""
    if not name or name.startswith("forgotten-"):
        return name
    return f"forgotten-{ids.text_id(ids.question_key(name)):016x}"


def _split(name: str) -> tuple[Table, str]:
    table, column = name.split(".")
    return TABLES[table], column


def _prompt_of(table: Table) -> str:
    """Return the expression for the prompt that a table's row is about."""
    if table.name == "prompts":
        return "prompts.id"
    if "prompt_id" in table.columns:
        return "prompt_id"
    return "(SELECT prompt_id FROM items WHERE items.id = item_id)"


def _text_uses(store: Store) -> str:
    """Return a query for each `prompt_id` with each `text_id` that a row about it refers to."""
    return " UNION ALL ".join(
        f"SELECT {_prompt_of(table)} AS prompt_id, {text_id} AS text_id FROM {rows}"
        for table, text_id, rows in _text_references(store)
    )


def _text_references(store: Store) -> Iterator[tuple[Table, str, str]]:
    sql = """SELECT "from" FROM pragma_foreign_key_list(?) WHERE "table" = 'texts'"""
    for table in TABLES.values():
        if "earlier" in table.columns:
            yield table, "value", f"{table.name}, json_each(earlier) WHERE earlier NOT NULL"
        # A reply is to a request, and has no prompt of its own.
        if table.name != "replies":
            for column in store.column(sql, [table.name]):
                yield table, column, f"{table.name} WHERE {column} NOT NULL"


def _erase_column(store: Store, name: str, value: str) -> list[str]:
    """Erase the forgotten cases' values in a column, and return them."""
    table, column = _split(name)
    is_gone = f"{_prompt_of(table)} IN {_GONE}"
    where = f"{column} NOT NULL AND {is_gone}"
    if name in _SLICES:
        where += f" AND {column} NOT IN (SELECT {column} FROM {table.name} WHERE NOT {is_gone})"
    erased = store.column(f"SELECT DISTINCT {column} FROM {table.name} WHERE {where}")
    if value == _DELETE:
        store.run(f"DELETE FROM {table.name} WHERE {where}")
    else:
        store.run(f"UPDATE OR REPLACE {table.name} SET {column} = {value} WHERE {where}")
    return erased


def _erase_replies(store: Store, read_reply: Callable[[str], tuple[str, str]]) -> None:
    """Keep only the replies and errors that other cases use. Any other may quote this one."""
    kept = f"FROM verdicts CROSS JOIN items ON items.id = item_id WHERE prompt_id NOT IN {_GONE}"
    generated = store.rows(
        f"""
        SELECT text_id, iif(json_extract(text, '$[#-1].kind') = 'reasoning',
            json_extract(text, '$[#-1].text'), '')
        FROM answers LEFT JOIN texts ON texts.id = trace_id
        WHERE prompt_id NOT IN {_GONE} AND answers.id IN (
            SELECT answer_id FROM batch_answers
            WHERE batch_id IN (SELECT id FROM batches WHERE kind = 'run')
        )
        """
    )
    used = set(generated)

    def is_used(raw: str) -> bool:
        answer, thinking = read_reply(raw)
        return any((ids.text_id(text), thinking) in used for text in (answer, answer.strip()))

    store.db.conn.create_function("is_used", 1, is_used)
    store.run(
        f"""
        DELETE FROM replies
        WHERE CASE
            WHEN reply_id IN (SELECT reply_id {kept} AND reply_id NOT NULL) THEN false
            ELSE NOT coalesce(
                (SELECT is_used(text) FROM texts WHERE id = reply_id AND NOT {IS_BLANKED}), false
            )
        END
        """
    )
    causes = f"SELECT failure {kept} AND failure NOT NULL"
    store.run(f"UPDATE failures SET cause = '{FORGOTTEN}' WHERE cause NOT IN ({causes})")


def delete_unused_texts(store: Store) -> None:
    store.run(f"DELETE FROM texts WHERE id NOT IN (SELECT text_id FROM {_all_text_uses(store)})")


def _all_text_uses(store: Store) -> str:
    return f"({_text_uses(store)} UNION ALL SELECT 0, reply_id FROM replies)"


def _erase_texts(store: Store) -> None:
    """Delete the texts that nothing uses, and blank those that only forgotten cases do."""
    uses = _all_text_uses(store)
    traces = "SELECT trace_id FROM prompts UNION SELECT trace_id FROM answers"
    delete_unused_texts(store)
    store.run(
        f"""
        UPDATE texts
        SET text = iif(id IN ({traces}), {BLANK_TRACE}, {BLANK_TEXT})
        WHERE id NOT IN (SELECT text_id FROM {uses} WHERE prompt_id NOT IN {_GONE})
        """
    )
