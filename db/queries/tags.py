"""What reviewers have said is wrong: tags and notes. They are few, so they are read whole."""

import json
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from rejudge.db import ids
from rejudge.db.connection.store import Store
from rejudge.db.queries.forgotten import refuse_forgotten
from rejudge.db.queries.rules import IS_ACTIVE, IS_REMEMBERED, filter_sql
from rejudge.db.queries.settings import PROJECT, read_setting, save_setting
from rejudge.db.queries.singles import add_singles
from rejudge.db.records import Filters, Tag, now_after
from rejudge.db.tables import TagRow

# A note is either on a vote, or in the latest mark that a reviewer left for their next vote.
NOTES = """
    SELECT item_id, criterion, reviewer, note, value
    FROM active_votes
    WHERE note IS NOT NULL AND undone_at IS NULL
    UNION ALL
    SELECT item_id, criterion, reviewer, note, NULL
    FROM (
        SELECT item_id, criterion, reviewer, note, max(marked_at)
        FROM active_marks
        WHERE kind = 'note'
        GROUP BY item_id, reviewer, criterion
    )
    WHERE note IS NOT NULL
"""


class Tagged(NamedTuple):
    """A tag where it stands: on an answer by `model`, or on a pair, which has no model."""

    item_id: int
    model: str | None
    tag: Tag


class Note(NamedTuple):
    item_id: int
    reviewer: str
    text: str
    about: int
    """The item whose fault it names: the answer that lost its writer's vote, if one did."""


def current_tags(store: Store, item_ids: Iterable[int]) -> list[Tagged]:
    """Return the tags on these very items, oldest first."""
    return _read(store, "item_id IN (SELECT value FROM json_each(?))", [json.dumps([*item_ids])])


def all_tags(store: Store, filters: Filters) -> list[Tagged]:
    """Return the tags that fit the filters, in any run and whatever the criterion."""
    return _read(store, *filter_sql(filters))


def _read(store: Store, where: str, parameters: Sequence[str] | dict[str, object]) -> list[Tagged]:
    rows = store.rows(
        f"""
        SELECT item_id, iif(model_b = '', model_a, NULL), tag, reviewer, by_model, is_removed
        FROM tags
        CROSS JOIN items AS item ON item.id = item_id
        WHERE {IS_ACTIVE} AND {where}
        ORDER BY tagged_at, seq
        """,
        parameters,
    )
    name_of = present_names(store)
    standing: dict[tuple[int, str, str], Tagged] = {}
    for item_id, model, given_name, reviewer, by_model, is_removed in rows:
        tag = Tag(name_of(given_name), reviewer, bool(by_model), is_on_pair=model is None)
        key = (item_id, reviewer, tag.name)
        if is_removed:
            standing.pop(key, None)
        elif key not in standing or not by_model:
            standing[key] = Tagged(item_id, model, tag)
    return list(standing.values())


def add_tag(store: Store, item_id: int, tag: Tag, *, is_removed: bool = False) -> None:
    """Put a tag on a pair or an answer, or take it off."""
    with store.writing():
        add_singles(store, [item_id])
        refuse_forgotten(store, item_id)
        now = now_after(store.value("SELECT max(tagged_at) FROM tags WHERE item_id = ?", [item_id]))
        store.insert(TagRow(item_id, tag.reviewer, tag.name, tag.by_model, now, is_removed))


def parts_of(store: Store, item_id: int) -> list[int]:
    """Return what can be tagged in an item: its answers in stored order, and then any pair."""
    sql = "SELECT answer_a, answer_b, id FROM items WHERE id = ? AND answer_b IS NOT NULL"
    return list(store.row(sql, [item_id]) or [item_id])


def present_names(store: Store) -> Callable[[str], str]:
    """Return a function that follows a tag's renamings."""

    @cache
    def name_of(name: str) -> str:
        way = []
        while name not in way:
            way.append(name)
            name = read_setting(store, PROJECT, _setting(name)) or name
        # Two merged stores may have renamed two tags to each other.
        return min(way[way.index(name) :])

    return name_of


def save_renaming(store: Store, old: str, new: str) -> None:
    """Make a tag mean another from now on, wherever it has been given or will be."""
    with store.writing():
        save_setting(store, PROJECT, _setting(new), None)
        save_setting(store, PROJECT, _setting(old), new)


def renamings_in_use(store: Store) -> set[str]:
    """Return the names of the settings that hold anything that a stored tag was ever called."""
    waiting = store.column("SELECT DISTINCT tag FROM tags")
    settings = set()
    while waiting:
        setting = _setting(waiting.pop())
        if setting not in settings:
            settings.add(setting)
            values = store.column("SELECT value FROM settings WHERE name = ?", [setting])
            waiting += filter(None, map(json.loads, values))
    return settings


def _setting(name: str) -> str:
    """A setting's name outlasts `forget`, so it has only a hash of the tag."""
    return f"tag {ids.text_id(name):016x}"


def read_notes(store: Store, filters: Filters) -> list[Note]:
    """Return each reviewer's notes on the items that fit the filters, on any criterion."""
    where, parameters = filter_sql(filters)
    rows = store.rows(
        f"""
        SELECT item_id, reviewer, note,
            coalesce(CASE max(value) WHEN 1 THEN answer_b WHEN 0 THEN answer_a END, item_id)
        FROM ({NOTES}) CROSS JOIN items AS item ON item.id = item_id
        WHERE {where} AND {IS_REMEMBERED}
        GROUP BY item_id, reviewer, note
        """,
        parameters,
    )
    return list(map(Note._make, rows))


def items_showing(store: Store, item_ids: Collection[int], arity: int) -> list[int]:
    """Return for each of these pairs and answers an item of this arity in which to read it.

    An answer may be in many pairs. It gets one that somebody has looked at, if there is any.
    """
    rows = store.rows(
        """
        WITH wanted AS (SELECT value FROM json_each(:ids))
        SELECT id, answer_a, answer_b
        FROM items
        WHERE (answer_b IS NULL) = :is_single
            AND (+id IN wanted OR answer_a IN wanted OR answer_b IN wanted)
        ORDER BY id IN (SELECT item_id FROM votes), id IN (SELECT item_id FROM marks)
        """,
        {"ids": json.dumps([*item_ids]), "is_single": arity == 1},
    )
    shown_in = {part: row[0] for row in rows for part in row}
    return list(dict.fromkeys(shown_in[each] for each in item_ids if each in shown_in))


def items_saying(store: Store, terms: Sequence[str], filters: Filters, reader: str) -> list[int]:
    """Return the pairs and answers with a note or a tag that has all the terms.

    A colleague's count only where the reader has voted.
    """
    everywhere = replace(filters, models=(), with_excluded=True)
    remarks = [(note.item_id, note.reviewer, note.text) for note in read_notes(store, everywhere)]
    remarks += [
        (item_id, tag.reviewer, tag.name) for item_id, _, tag in all_tags(store, everywhere)
    ]
    found = [each for each in remarks if all(term.lower() in each[2].lower() for term in terms)]
    sql = """
        SELECT items.id, answer_a, answer_b
        FROM current_votes CROSS JOIN items ON items.id = item_id
        WHERE reviewer = ? AND criterion = ?
    """
    rows = store.rows(sql, [reader, filters.criterion]) if found else []
    voted = {part for row in rows for part in row}
    return [item_id for item_id, reviewer, _ in found if reviewer == reader or item_id in voted]
