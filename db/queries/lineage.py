"""Where aligned judges come from, and which prompts' votes they have learnt from."""

import json
from collections.abc import Iterable, Sequence

from rejudge.db.connection.store import Store
from rejudge.db.tables import LearntPromptRow, LineageRow


def add(store: Store, row: LineageRow, prompt_ids: Iterable[int]) -> None:
    """Record that a judge has learnt from these prompts, and from all that its parent has."""
    with store.writing():
        learnt = {*prompt_ids, *learnt_prompts(store, [row.parent])}
        store.insert(row)
        store.insert(*(LearntPromptRow(row.judge, prompt_id) for prompt_id in learnt))


def learnt_prompts(store: Store, judges: Sequence[str]) -> list[int]:
    """Return the ids of the prompts that any of these judges has learnt from."""
    return store.column(
        """
        SELECT DISTINCT prompt_id
        FROM learnt_prompts
        WHERE judge IN (SELECT value FROM json_each(?))
        """,
        [json.dumps(judges)],
    )


def has_judge(store: Store, judge: str) -> bool:
    """Return whether a judge's lineage is recorded."""
    return bool(store.value("SELECT 1 FROM lineage WHERE judge = ?", [judge]))


def has_file(store: Store, file_id: int) -> bool:
    """Return whether `align` has written a file whose text has this id."""
    return bool(store.value("SELECT 1 FROM lineage WHERE file_id = ?", [file_id]))


def count_tests(store: Store) -> int:
    """Count the uses of this criterion's test half. The same test again is no further use."""
    tests = "SELECT DISTINCT judge, test_prompts FROM lineage WHERE criterion = ?"
    return int(store.value(f"SELECT count(*) FROM ({tests})", [store.criterion]))


def voted_prompts(store: Store) -> list[int]:
    """Return the ids of the prompts that have a text, and a vote on any criterion."""
    return store.column(
        """
        SELECT DISTINCT prompt_id
        FROM all_votes
        CROSS JOIN pairs ON pairs.id = pair_id
        WHERE has_texts
        """
    )
