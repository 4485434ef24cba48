"""The user's own keys, from a TOML file."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from textual.binding import Binding
from textual.keys import Keys, key_to_character

from rejudge.engine import RejudgeError
from rejudge.engine.support import unknown_name_message
from rejudge.tui.actions import ACTIONS, PLACES, TOGETHER

Keymap = dict[str, list[str]]
"""Each action's keys, by Textual's names for them."""

DEFAULTS: Keymap = {action.id: action.keys.split(",") for action in ACTIONS}


def keymap_path() -> Path:
    return Path(
        os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "rejudge", "keys.toml"
    )


def as_typed(key: str) -> str:
    """`?` for `question_mark`."""
    character = (
        "/" if key == "slash" else key_to_character(key)
    )  # Textual knows that one in one direction only.
    return character if character and character.isprintable() and character != " " else key


def _key(word: object) -> str:
    word = str(word).strip() if isinstance(word, str | int) else ""
    if len(word) == 1:
        return (
            "comma" if word == "," else next(iter(Binding.make_bindings([Binding(word, "")]))).key
        )
    *modifiers, name = (word := {"esc": "escape"}.get(word.lower(), word.lower())).split("+")
    is_known = len(name) == 1 or name in {key.value for key in Keys} or as_typed(name) != name
    if not is_known or not set(modifiers) <= {"ctrl", "shift", "alt"}:
        raise ValueError(
            f'\'{word}\' is not a key. Keys look like "a", "?", "ctrl+a", "left" or "f2"'
        )
    return word


def _changes(tables: Mapping[str, Any]) -> Keymap:
    changes = {}
    for place, table in tables.items():
        for name, keys in table.items() if isinstance(table, dict) else [("", table)]:
            if (action := f"{place}.{name}".rstrip(".")) not in DEFAULTS:
                raise ValueError(
                    unknown_name_message("action", action, list(DEFAULTS))
                    .partition(" The store")[0]
                    .rstrip(".")
                )
            changes[action] = [_key(key) for key in (keys if isinstance(keys, list) else [keys])]
            if not changes[action]:
                raise ValueError(f"{action} has no key")
    return changes


def _resolved(changes: Keymap) -> Keymap:
    """A key that the user has moved leaves its old action, as long as that has another."""
    keymap = DEFAULTS | changes
    for places in TOGETHER:
        together = [action.id for action in ACTIONS if action.place in places]
        for mine in filter(changes.__contains__, together):
            for other in together:
                if other != mine and (
                    shared := [key for key in keymap[other] if key in keymap[mine]]
                ):
                    keymap[other] = [key for key in keymap[other] if key not in shared]
                    if other in changes or not keymap[other]:
                        raise ValueError(
                            f"'{as_typed(shared[0])}' is the key of both {mine} and {other}. Give one another"
                        )
    return keymap


def read_keymap() -> Keymap:
    if not (path := keymap_path()).exists():
        return DEFAULTS
    import tomllib

    try:
        return _resolved(_changes(tomllib.loads(path.read_text(encoding="utf-8-sig"))))
    except (ValueError, OSError) as error:
        raise RejudgeError(
            f"Cannot use {path}: {error}. `rejudge keys` prints a file to start from."
        ) from None


def keymap_text() -> str:
    lines = [f"# To change a key, save this as {keymap_path()} and remove the # before its line."]
    for place, title in PLACES.items():
        lines += ["", f"[{place}]  # {title}"]
        for action in ACTIONS:
            if action.place == place:
                keys = ", ".join(f'"{as_typed(key)}"' for key in DEFAULTS[action.id])
                lines.append(f"# {f'{action.name} = [{keys}]':<38}# {action.help}")
    return "\n".join(lines) + "\n"
