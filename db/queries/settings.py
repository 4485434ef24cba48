"""Choices that outlast a run of the app: each reviewer's own, and the project's."""

import json
from typing import Any

from rejudge.db.connection.store import Store
from rejudge.db.records import now_after

PROJECT = ""
"""The owner of settings that hold for everyone."""


def read_setting(store: Store, owner: str, name: str) -> Any:
    value = store.value(
        """SELECT value FROM settings WHERE reviewer = ? AND name = ? AND (batch_id IS NULL OR batch_id IN live_batches)
           ORDER BY changed_at DESC, value LIMIT 1""",
        [owner, name],
    )
    return json.loads(value or "null")


def save_setting(store: Store, owner: str, name: str, value: object) -> None:
    with store.writing():
        if json.loads(text := json.dumps(value)) != read_setting(store, owner, name):
            latest = store.value(
                "SELECT max(changed_at) FROM settings WHERE reviewer = ? AND name = ?",
                [owner, name],
            )
            store.add("settings", [(None, owner, name, text, now_after(latest))])
