"""The rules that hold for everyone who reviews in a store."""

from dataclasses import dataclass, fields
from typing import Any

from rejudge.db.connection.store import Store
from rejudge.db.errors import RejudgeError
from rejudge.db.queries.settings import PROJECT, read_setting, save_setting

MAX_REASONS = 9
"""Each has a digit for its key."""


@dataclass(frozen=True, slots=True)
class Settings:
    require_blind: bool = False
    overlap: float = 10
    """The percentage of pairs that go to two reviewers."""
    reasons: tuple[str, ...] = (
        "wrong facts",
        "ignored the instruction",
        "too long",
        "incomplete",
        "faulty reasoning or code",
        "style over substance",
        "unsafe",
        "too close to call",
    )
    """The tags that a reviewer can put on an override."""
    guidelines: str = ""


def read_settings(store: Store) -> Settings:
    saved = {field.name: read_setting(store, PROJECT, field.name) for field in fields(Settings)}
    saved["reasons"] = saved["reasons"] and tuple(saved["reasons"])
    return Settings(**{name: value for name, value in saved.items() if value is not None})


def change_settings(store: Store, changes: dict[str, Any]) -> None:
    Settings(**changes)  # Refuses an unknown name.
    if not 0 <= changes.get("overlap", 0) <= 100:
        raise RejudgeError("The overlap is a percentage, from 0 to 100.")
    if "reasons" in changes:
        changes["reasons"] = list(dict.fromkeys(filter(None, map(str.strip, changes["reasons"]))))
        if not 1 <= len(changes["reasons"]) <= MAX_REASONS:
            raise RejudgeError(
                f"Give from 1 to {MAX_REASONS} reasons, since each has a digit for its key."
            )
    with store.writing():
        for name, value in changes.items():
            save_setting(store, PROJECT, name, value)
