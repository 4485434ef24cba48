"""Cleaning a private copy of a store, so that it can be published with a paper."""

import re
import secrets
from functools import partial

from rejudge.db import ids
from rejudge.db.connection.store import Store
from rejudge.db.derived.refresh import refresh_derived
from rejudge.db.ingest.forget import delete_unused_texts
from rejudge.db.queries.search_index import clear_index
from rejudge.db.queries.tags import present_names
from rejudge.db.records import MODEL_LABELLED
from rejudge.db.tables import TABLES, USED_ATTACHMENTS, Scope, Table, tables_in

_PRIVATE_TABLES = (
    "take_backs",
    "claims",
    "replies",
    "servers",
    "failures",
    "submitted",
    "submissions",
)
"""No result needs these, and they tell of servers and of who was at work."""

_CLEANING = (
    "DELETE FROM batches WHERE id NOT IN active_batches",
    "UPDATE batches SET source = 'a study'",
    "DELETE FROM settings WHERE reviewer != ''",
    # Notes are written for colleagues, and an error may quote a server's address.
    "UPDATE votes SET note = NULL",
    "DELETE FROM marks WHERE kind = 'note'",
    "UPDATE verdicts SET failure = 'failed' WHERE failure NOT NULL AND NOT is_derived",
    "UPDATE tombstones SET marks = '[]'",
    "UPDATE tags SET tag = without_names(present_name(tag))",
    "DELETE FROM settings WHERE name = 'reasons' OR name GLOB 'tag *'",
    "UPDATE exclusions SET reason = without_names(reason) WHERE reason NOT NULL",
    """UPDATE settings SET value = json_quote(without_names(json_extract(value, '$')))
        WHERE name = 'guidelines' AND value != 'null'""",
    # These ids are hashes of a reviewer's name, against which a guess could be tested.
    "UPDATE votes SET id = new_id(id)",
    "UPDATE retractions SET vote_id = new_id(vote_id)",
    "UPDATE draws SET walk = new_walk(walk) WHERE walk NOT NULL",
)


def is_as_of(store: Store) -> bool:
    """Say whether this connection sees an earlier moment than its file holds."""
    return bool(store.value("SELECT 1 FROM temp.sqlite_master WHERE name = 'batches'"))


def clean_for_study(copy: Store) -> dict[str, str]:
    """Delete what does not count or is private, and return the pseudonym of each reviewer."""
    salt = secrets.token_hex()
    copy.enlarge_cache()
    with copy.without_foreign_keys(), copy.writing():
        for table in tables_in(Scope.BATCH):
            copy.run(f"DELETE FROM {table.name} WHERE batch_id NOT IN active_batches")
        for name in _PRIVATE_TABLES:
            copy.run(f"DELETE FROM {name}")
        pseudonyms = _choose_pseudonyms(copy, salt)
        names = name_pattern(pseudonyms)
        functions = copy.db.conn.create_function
        functions("pseudonym", 1, lambda name: pseudonyms.get(name, name))
        functions("without_names", 1, lambda text: names.sub("[a reviewer]", text))
        functions("present_name", 1, present_names(copy))
        functions("new_id", 1, partial(ids.content_id, salt))
        functions("new_walk", 1, partial(ids.walk_id, salt))
        for statement in _CLEANING:
            copy.run(statement)
        for table in _having("reviewer"):
            copy.run(f"UPDATE {table.name} SET reviewer = pseudonym(reviewer)")
        clear_index(copy)
        refresh_derived(copy, everything=True)
        _delete_unused_content(copy)
    return pseudonyms


def name_pattern(names: dict[str, str]) -> re.Pattern[str]:
    """Return what finds any of the real names as a word, in any letter case."""
    choices = "|".join(map(re.escape, sorted(names, key=len, reverse=True))) or "(?!)"
    return re.compile(rf"(?<![^\W_])(?:{choices})(?![^\W_])", re.IGNORECASE)


def _having(column: str) -> list[Table]:
    return [table for table in TABLES.values() if column in table.columns]


def _all_of(*columns: str) -> str:
    """Return a query for the values of these columns, in every table that is not derived."""
    return " UNION ".join(
        f"SELECT {column} FROM {table.name} WHERE {column} NOT NULL"
        for column in columns
        for table in _having(column)
        if table.scope is not Scope.DERIVED
    )


def _choose_pseudonyms(copy: Store, salt: str) -> dict[str, str]:
    """Number the reviewers in a random order, which says nothing of their names."""
    names = [name for name in copy.column(_all_of("reviewer")) if name]
    names = [name for name in names if not name.startswith(MODEL_LABELLED)]
    names.sort(key=lambda name: ids.content_id(salt, name))
    return {name: f"reviewer-{number}" for number, name in enumerate(names, start=1)}


def _delete_unused_content(copy: Store) -> None:
    """Delete the items, answers, prompts, texts and images that only deleted rows had."""
    passed = "SELECT step.value FROM draws, json_each(passed) AS step"
    given = "(SELECT answer_id FROM batch_answers)"
    copy.run(
        f"""
        DELETE FROM items
        WHERE id NOT IN ({_all_of("item_id", "listed_item_id")} UNION {passed})
            AND (answer_a NOT IN {given} OR coalesce(answer_b, answer_a) NOT IN {given})
        """
    )
    copy.run(
        f"DELETE FROM answers WHERE id NOT IN ({_all_of('answer_id', 'answer_a', 'answer_b')})"
    )
    copy.run(f"DELETE FROM prompts WHERE id NOT IN ({_all_of('prompt_id')})")
    delete_unused_texts(copy)
    copy.run(f"DELETE FROM attachments WHERE id NOT IN ({USED_ATTACHMENTS})")
