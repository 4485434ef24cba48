"""Choices that outlast a run of the app: each reviewer's own, and the project's."""

import json
from typing import Any

from rejudge.db.connection.store import Store
from rejudge.db.queries.rules import IS_ACTIVE
from rejudge.db.records import now_after
from rejudge.db.tables import SettingRow

PROJECT = ""
"""The owner of settings that hold for everyone."""


def read_setting(store: Store, owner: str, name: str) -> Any:
    """Return a setting's latest value, or None if it has none."""
    encoded = store.value(
        f"""
        SELECT value
        FROM settings
        WHERE reviewer = ? AND name = ? AND {IS_ACTIVE}
        ORDER BY changed_at DESC, value
        LIMIT 1
        """,
        [owner, name],
    )
    return json.loads(encoded) if encoded else None


def save_setting(
    store: Store, owner: str, name: str, value: object, *, batch: int | None = None
) -> None:
    """Record a setting's value, unless it has that value already. It may be a `batch`'s own."""
    encoded = json.dumps(value)
    with store.writing():
        # The value is compared as it would be read back, when a tuple has become a list.
        if batch is None and json.loads(encoded) == read_setting(store, owner, name):
            return
        latest = store.value(
            "SELECT max(changed_at) FROM settings WHERE reviewer = ? AND name = ?", [owner, name]
        )
        store.insert(SettingRow(owner, name, encoded, now_after(latest), batch_id=batch))


def read_prefixed_settings(store: Store, prefix: str) -> dict[str, str]:
    """Return the project's settings that start with a prefix, by the rest of their names."""
    names = store.column(
        "SELECT DISTINCT name FROM settings WHERE reviewer = ? AND name GLOB ? ORDER BY name",
        [PROJECT, f"{prefix}*"],
    )
    values = {name.removeprefix(prefix): read_setting(store, PROJECT, name) for name in names}
    return {name: value for name, value in values.items() if value}
