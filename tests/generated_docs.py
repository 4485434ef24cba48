"""The pages of docs/ that come from the code.

`make docs` writes them, and a test checks that they are current.
"""

import ast
import dataclasses
import inspect
import json
import re
import tempfile
import textwrap
import types
import typing
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import pairwise
from pathlib import Path

import click

import rejudge.engine
from rejudge.engine import Project
from rejudge.tui.actions import ACTIONS, PLACES
from rejudge.tui.cli import cli
from rejudge.tui.keymap import as_typed
from tests.samples import query

DOCS = Path(__file__).parents[1] / "docs"
MARK = "<!-- The rest of this page is generated: make docs -->\n"

VIEW_COMMENT = re.compile(r"^\s+-- (.*)", re.MULTILINE)
COMMENTED_COLUMN = re.compile(r"(\w+),?  -- (.*)")

JSON_TYPES = {str: "string", int: "integer", float: "number", bool: "boolean", type(None): "null"}
# This sentence of a class's docstring is about a private field, which the JSON leaves out.
ORDER_OF_PAIRS = re.compile(r" Its pairs start with [^.]*\.")


def commands():
    """Return the help of every command."""
    root = click.Context(cli, info_name="rejudge", terminal_width=100, **cli.context_settings)
    contexts = [root]
    for name in cli.list_commands(root):
        contexts.append(click.Context(cli.get_command(root, name), parent=root, info_name=name))
    return "".join(
        f"\n## {context.command_path}\n\n```\n{context.get_help()}\n```\n" for context in contexts
    )


def documented_views():
    """Return the columns and their meanings for each view whose columns have comments."""
    columns = {name: COMMENTED_COLUMN.findall(sql) for name, sql in view_definitions().items()}
    return {name: listed for name, listed in columns.items() if listed}


@cache
def view_definitions():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "empty.db")
        Project(path, create=True).close()
        return dict(query(path, "SELECT name, sql FROM sqlite_master WHERE type = 'view'"))


def views():
    """Return a section for each view that users may read."""
    text = ""
    for name, columns in documented_views().items():
        description = " ".join(VIEW_COMMENT.findall(view_definitions()[name]))
        text += f"\n## {name}\n\n{description}\n\n| Column | Meaning |\n|---|---|\n"
        text += "".join(f"| `{column}` | {meaning} |\n" for column, meaning in columns)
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


def result_classes():
    """Return the exported classes that can be written as JSON."""
    exported = [getattr(rejudge.engine, name) for name in rejudge.engine.__all__]
    return [kind for kind in exported if hasattr(kind, "to_dict")]


def public_fields(kind):
    """Return the type of each field of a dataclass that reaches the JSON, inherited ones first."""
    hints = typing.get_type_hints(kind)
    names = [field.name for field in dataclasses.fields(kind)]
    return {name: hints[name] for name in names if not name.startswith("_")}


def classes_in(hint):
    """Yield the dataclasses in a type at any depth, each before those that it holds."""
    if dataclasses.is_dataclass(hint):
        yield hint
        parts = public_fields(hint).values()
    else:
        parts = typing.get_args(hint)
    for part in parts:
        yield from classes_in(part)


def field_docstrings(kind):
    """Return the string that stands under each field of a class or of its bases, by name."""
    docstrings = {}
    for base in filter(dataclasses.is_dataclass, reversed(kind.__mro__)):
        (definition,) = ast.parse(textwrap.dedent(inspect.getsource(base))).body
        for statements in pairwise(definition.body):
            match statements:
                case ast.AnnAssign(target=ast.Name(name)), ast.Expr(ast.Constant(str(docstring))):
                    docstrings[name] = docstring
    return docstrings


def json_type(hint):
    """Describe a Python type in JSON's words, with a link for each class."""
    if dataclasses.is_dataclass(hint):
        return f"[{hint.__name__}](#{hint.__name__.lower()})"
    origin = typing.get_origin(hint)
    parts = [part for part in typing.get_args(hint) if part is not Ellipsis]
    if origin is typing.Literal:
        return " or ".join(f"`{json.dumps(part)}`" for part in parts)
    names = [json_type(part) for part in parts]
    if origin in (types.UnionType, typing.Union):
        return " or ".join(names)
    if origin in (dict, Mapping):
        names = names[1:]
    contents = " or ".join(dict.fromkeys(names))
    if " or " in contents:
        contents = f"({contents})"
    if origin in (dict, Mapping):
        return f"map to {contents}"
    if origin in (list, tuple, Sequence):
        return f"list of {contents}"
    return JSON_TYPES[hint]


def json_prose(docstring):
    """Return a docstring as one line about JSON, where Python's None is null."""
    line = " ".join(docstring.split())
    line = ORDER_OF_PAIRS.sub("", line)
    return re.sub(r"`?\bNone\b`?", "`null`", line)


def key_table(kind):
    """Return a table of a class's JSON keys. Every one must have a docstring."""
    docstrings = field_docstrings(kind)
    text = "| Key | Type | Meaning |\n|---|---|---|\n"
    for name, hint in public_fields(kind).items():
        if not docstrings.get(name, "").strip():
            raise ValueError(f"{kind.__name__}.{name} is a JSON key, so it needs a docstring.")
        meaning = json_prose(docstrings[name]).replace("|", "\\|")
        text += f"| `{name}` | {json_type(hint)} | {meaning} |\n"
    return text


def json_keys():
    """Return a section for each result, and one for each kind of object inside it."""
    main_classes = [rejudge.engine.Estimate, *result_classes()]
    headings = {}
    for main_class in main_classes:
        headings[main_class] = "##"
        for kind in classes_in(main_class):
            if kind not in main_classes:
                headings.setdefault(kind, "###")
    return "".join(
        f"\n{heading} {kind.__name__}\n\n{json_prose(kind.__doc__)}\n\n{key_table(kind)}"
        for kind, heading in headings.items()
    )


def pages():
    """Yield each page's path and the text that it should have. What is above the mark is kept."""
    generators = {"commands": commands, "views": views, "keys": keys, "json": json_keys}
    for name, generate in generators.items():
        path = DOCS / "reference" / f"{name}.md"
        introduction, _, _ = path.read_text(encoding="utf-8").partition(MARK)
        yield path, introduction + MARK + generate()


if __name__ == "__main__":
    for path, text in pages():
        path.write_text(text, encoding="utf-8")
