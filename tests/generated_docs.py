"""The pages of docs/ that come from the code. `make docs` writes them, and a test checks that they are current."""

import re
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import click

from rejudge.engine import Project
from rejudge.tui.actions import ACTIONS, PLACES
from rejudge.tui.cli import cli
from rejudge.tui.keymap import as_typed

DOCS = Path(__file__).parents[1] / "docs"
MARK = "<!-- The rest of this page is generated: make docs -->\n"


def commands():
    root = click.Context(cli, info_name="rejudge", terminal_width=100, **cli.context_settings)
    contexts = [
        root,
        *(
            click.Context(cli.get_command(root, name), root, name)
            for name in cli.list_commands(root)
        ),
    ]
    return "".join(f"\n## {one.command_path}\n\n```\n{one.get_help()}\n```\n" for one in contexts)


def schema():
    with tempfile.TemporaryDirectory() as folder:
        Project(path := Path(folder, "empty.db"), create=True).close()
        with closing(sqlite3.connect(path)) as connection:
            objects = connection.execute(
                "SELECT type, name, sql FROM sqlite_master WHERE sql LIKE '%--%'"
            ).fetchall()
    text = ""
    for kind, name, sql in objects:
        about = " ".join(re.findall(r"^\s+-- (.*)", sql, re.MULTILINE))
        text += f"\n## {name}{' (view)' if kind == 'view' else ''}\n\n{about}\n"
        if columns := re.findall(r"^\s+(\w+) (INTEGER|TEXT|REAL)(.*?)  -- (.*)", sql, re.MULTILINE):
            text += "\n| Column | Type | Meaning |\n|---|---|---|\n"
        for column, kind, rest, meaning in columns:
            parent = re.search(r"REFERENCES (\w+)", rest)
            text += f"| `{column}` | {kind.lower()}{f' → {parent[1]}' if parent else ''} | {meaning} |\n"
    return text


def keys():
    text = ""
    for place, title in PLACES.items():
        rows = [
            f"| {' '.join(f'`{as_typed(key)}`' for key in action.keys.split(','))} | {action.help} |\n"
            for action in ACTIONS
            if action.place == place
        ]
        text += f"\n## {title}\n\n| Key | Does |\n|---|---|\n{''.join(rows)}" if rows else ""
    return text


def pages():
    for name, generate in (("commands", commands), ("schema", schema), ("keys", keys)):
        path = DOCS / f"{name}.md"
        yield path, path.read_text(encoding="utf-8").partition(MARK)[0] + MARK + generate()


if __name__ == "__main__":
    for path, text in pages():
        path.write_text(text, encoding="utf-8")
