"""Verifying a store."""

from collections import Counter
from collections.abc import Iterator

from rejudge.db import ids
from rejudge.db.connection.store import Store
from rejudge.db.derived.link_texts import ATTACHED_TABLES
from rejudge.db.derived.refresh import refresh_derived
from rejudge.db.derived.temp_copies import REFRESHED_TABLES, copy_derived_to_temp

_DERIVED = {
    "live_batches": "id",
    "superseded": "verdict_seq",
    "matchups": "judge, model_a, model_b, pairs, with_texts",
    **dict.fromkeys(ATTACHED_TABLES, "batch_id, pair_id, listed_pair_id"),
    "verdicts": "batch_id, pair_id, judge, fingerprint",
}
_MOST_NAMED = 5


def _wrong_ids(store: Store) -> Iterator[str]:
    """Ids come from content, so they show an edit that SQLite itself would not mind."""
    connection = store.db.conn
    connection.create_function("text_id", 1, ids.bytes_id)
    connection.create_function("answer_id", 4, ids.answer_id)
    connection.create_function("pair_id", 2, ids.pair_id)
    connection.create_function("content_id", -1, ids.content_id)
    for table, made in (
        ("texts", "text_id(CAST(text AS BLOB))"),
        ("prompts", "content_id('prompt', turn, text_id, earlier, dataset, question_id)"),
        ("answers", "answer_id(prompt_id, model, text_id, earlier)"),
        ("pairs", "pair_id(answer_a, answer_b)"),
    ):
        if count := store.value(f"SELECT count(*) FROM {table} WHERE id != {made}"):
            yield f"Rows of {table} that were changed after they were stored: {count:,}."


def find_problems(store: Store) -> list[str]:
    """It changes nothing in the file, and leaves the connection fit only to be closed."""
    with store.reading():
        if (damage := store.column(f"PRAGMA integrity_check({_MOST_NAMED})")) != ["ok"]:
            return [f"SQLite finds damage: {' '.join(line.split())}" for line in damage]
        orphans = Counter(
            (table, parent) for table, _, parent, _ in store.rows("PRAGMA foreign_key_check")
        )
        found = [
            f"Rows of {table} whose row in {parent} is gone: {n:,}."
            for (table, parent), n in orphans.items()
        ]
        if found := [*found, *_wrong_ids(store)]:
            return found
    store.run("PRAGMA foreign_keys = OFF")
    with store.reading():
        copy_derived_to_temp(store, list(dict.fromkeys([*REFRESHED_TABLES, *ATTACHED_TABLES])))
        refresh_derived(store, everything=True)
        for table, columns in _DERIVED.items():
            ours, fresh = (f"SELECT {columns} FROM {schema}.{table}" for schema in ("main", "temp"))
            if store.rows(f"{ours} EXCEPT {fresh} LIMIT 1") or store.rows(
                f"{fresh} EXCEPT {ours} LIMIT 1"
            ):
                found.append(
                    f"The table {table} does not follow from the rest. `rejudge check --repair` rebuilds it."
                )
    return found
