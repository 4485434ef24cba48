"""Prompts that are left out of every result and queue."""

from dataclasses import dataclass
from typing import NamedTuple

from rejudge.db.connection.store import Store
from rejudge.db.errors import RejudgeError
from rejudge.db.ids import pair_name
from rejudge.db.queries.forgotten import refuse_forgotten
from rejudge.db.queries.rules import IS_ACTIVE, IS_REMEMBERED
from rejudge.db.records import now_after
from rejudge.db.tables import ExclusionRow


@dataclass(frozen=True, slots=True)
class Exclusion:
    """A prompt that is excluded now."""

    pair_id: str
    """One of the prompt's pairs, by which to put it back."""
    instruction: str | None
    reason: str
    reviewer: str
    excluded_at: str


class ExclusionChange(NamedTuple):
    """One time that a prompt was excluded or put back."""

    changed_at: str
    reviewer: str
    reason: str | None
    """None if it was put back."""


def set_excluded(store: Store, pair_id: int, reviewer: str, reason: str | None) -> None:
    """Exclude a pair's prompt, or with no reason put it back."""
    with store.writing():
        prompt_id = store.value("SELECT prompt_id FROM items WHERE id = ?", [pair_id])
        if prompt_id is None:
            raise RejudgeError(f"There is no pair {pair_name(pair_id)} in this store.")
        refuse_forgotten(store, pair_id)
        is_excluded = store.value("SELECT 1 FROM excluded_prompts WHERE prompt_id = ?", [prompt_id])
        if reason is None and not is_excluded:
            raise RejudgeError(
                "That pair's prompt is not excluded. `rejudge exclude` lists those that are."
            )
        latest = store.value(
            "SELECT max(changed_at) FROM exclusions WHERE prompt_id = ?", [prompt_id]
        )
        row = ExclusionRow(
            prompt_id=prompt_id, reviewer=reviewer, reason=reason, changed_at=now_after(latest)
        )
        store.insert(row)


def list_exclusions(store: Store) -> list[Exclusion]:
    """Return the excluded prompts that have a pair, in the order that they were excluded."""
    rows = store.rows(
        f"""
        SELECT first_item_id, text, reason, reviewer, changed_at
        FROM excluded_prompts
        JOIN (
            SELECT prompt_id,
                coalesce(min(id) FILTER (WHERE model_b != ''), min(id)) AS first_item_id
            FROM items AS item
            WHERE prompt_id IN (SELECT prompt_id FROM excluded_prompts) AND {IS_REMEMBERED}
            GROUP BY prompt_id
        ) USING (prompt_id)
        JOIN prompts ON prompts.id = prompt_id
        LEFT JOIN texts ON texts.id = text_id
        ORDER BY changed_at
        """
    )
    return [
        Exclusion(
            pair_id=pair_name(pair_id),
            instruction=text,
            reason=reason,
            reviewer=reviewer,
            excluded_at=changed_at,
        )
        for pair_id, text, reason, reviewer, changed_at in rows
    ]


def count_excluded(store: Store) -> int:
    """Count the prompts that are excluded now, apart from those that were forgotten."""
    return int(store.value(f"SELECT count(*) FROM excluded_prompts AS item WHERE {IS_REMEMBERED}"))


def changes_for(store: Store, pair_id: int) -> list[ExclusionChange]:
    """Return each time that the pair's prompt was excluded or put back."""
    rows = store.rows(
        f"""
        SELECT changed_at, reviewer, reason
        FROM exclusions
        JOIN items USING (prompt_id)
        WHERE items.id = ? AND {IS_ACTIVE}
        """,
        [pair_id],
    )
    return [ExclusionChange(*row) for row in rows]
