"""The pages of docs/ that come from the code.

`make docs` writes them, and a test checks that they are current.
"""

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

# In the schema, a comment on a line of its own is about the table, and one after a column is about
# that column.
TABLE_COMMENT = re.compile(r"^\s+-- (.*)", re.MULTILINE)
COMMENTED_COLUMN = re.compile(r"^\s+(\w+) (INTEGER|TEXT|REAL)(.*?)  -- (.*)", re.MULTILINE)
ADDED_COLUMN = re.compile(r"(\w+) /\* (.*?) \*/\s+(INTEGER|TEXT|REAL)([^,]*)")


def commands():
    """Return the help of every command."""
    root = click.Context(cli, info_name="rejudge", terminal_width=100, **cli.context_settings)
    contexts = [root]
    for name in cli.list_commands(root):
        contexts.append(click.Context(cli.get_command(root, name), parent=root, info_name=name))
    return "".join(
        f"\n## {context.command_path}\n\n```\n{context.get_help()}\n```\n" for context in contexts
    )


def schema():
    """Return a section for each table and view that has comments in the schema."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "empty.db")
        Project(path, create=True).close()
        with closing(sqlite3.connect(path)) as connection:
            objects = connection.execute(
                "SELECT type, name, sql FROM sqlite_master WHERE sql LIKE '%--%'"
            ).fetchall()
    text = ""
    for kind, name, sql in objects:
        title = f"{name} (view)" if kind == "view" else name
        description = " ".join(TABLE_COMMENT.findall(sql))
        text += f"\n## {title}\n\n{description}\n{column_table(sql)}"
    return text


def column_table(sql):
    """Return a table of the commented columns in a CREATE statement, if it has any."""
    columns = COMMENTED_COLUMN.findall(sql)
    for name, meaning, sql_type, constraints in ADDED_COLUMN.findall(sql):
        columns.append((name, sql_type, constraints, meaning))
    if not columns:
        return ""
    text = "\n| Column | Type | Meaning |\n|---|---|---|\n"
    for name, sql_type, constraints, meaning in columns:
        shown_type = sql_type.lower()
        parent = re.search(r"REFERENCES (\w+)", constraints)
        if parent:
            shown_type += f" → {parent[1]}"
        text += f"| `{name}` | {shown_type} | {meaning} |\n"
    return text


def keys():
    """Return a table of keys for each part of the app."""
    text = ""
    for place, title in PLACES.items():
        actions = [action for action in ACTIONS if action.place == place]
        if actions:
            text += f"\n## {title}\n\n| Key | Does |\n|---|---|\n"
        for action in actions:
            shown_keys = " ".join(f"`{as_typed(key)}`" for key in action.keys.split(","))
            text += f"| {shown_keys} | {action.help} |\n"
    return text


def pages():
    """Yield each page's path and the text that it should have. What is above the mark is kept."""
    for name, generate in (("commands", commands), ("schema", schema), ("keys", keys)):
        path = DOCS / f"{name}.md"
        introduction, _, _ = path.read_text(encoding="utf-8").partition(MARK)
        yield path, introduction + MARK + generate()


if __name__ == "__main__":
    for path, text in pages():
        path.write_text(text, encoding="utf-8")
