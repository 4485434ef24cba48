"""Prompts that are left out of every figure and queue."""

from dataclasses import dataclass

from rejudge.db.connection.store import Store
from rejudge.db.errors import RejudgeError
from rejudge.db.ids import pair_name
from rejudge.db.records import now_after


@dataclass(frozen=True, slots=True)
class Exclusion:
    pair_id: str
    """One of the prompt's pairs, by which to put it back."""
    instruction: str | None
    reason: str
    reviewer: str
    excluded_at: str


def set_excluded(store: Store, pair_id: int, reviewer: str, reason: str | None) -> None:
    """Exclude a pair's prompt, or with no reason put it back."""
    with store.writing():
        if (prompt := store.value("SELECT prompt_id FROM pairs WHERE id = ?", [pair_id])) is None:
            raise RejudgeError(f"There is no pair {pair_name(pair_id)} in this store.")
        if reason is None and not store.value(
            "SELECT 1 FROM excluded_prompts WHERE prompt_id = ?", [prompt]
        ):
            raise RejudgeError(
                "That pair's prompt is not excluded. `rejudge exclude` lists those that are."
            )
        now = now_after(
            store.value("SELECT max(changed_at) FROM exclusions WHERE prompt_id = ?", [prompt])
        )
        store.add("exclusions", [(None, prompt, reviewer, reason, now)])


def list_exclusions(store: Store) -> list[Exclusion]:
    rows = store.rows(
        """SELECT pair, text, reason, reviewer, changed_at FROM excluded_prompts
           JOIN (SELECT prompt_id, min(id) AS pair FROM pairs
                 WHERE prompt_id IN (SELECT prompt_id FROM excluded_prompts) GROUP BY 1) USING (prompt_id)
           JOIN prompts ON prompts.id = prompt_id LEFT JOIN texts ON texts.id = text_id ORDER BY changed_at"""
    )
    return [Exclusion(pair_name(pair), *rest) for pair, *rest in rows]


def count_excluded(store: Store) -> int:
    return int(store.value("SELECT count(*) FROM excluded_prompts"))


def changes_for(store: Store, pair_id: int) -> list[tuple[str, str, str | None]]:
    """When, by whom and why the pair's prompt was excluded or put back."""
    return store.rows(
        """SELECT changed_at, reviewer, reason FROM exclusions JOIN pairs USING (prompt_id)
           WHERE id = ? AND (batch_id IS NULL OR batch_id IN live_batches)""",
        [pair_id],
    )
