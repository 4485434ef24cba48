"""Everything that programs may rely on, as one promise a line.

`make promises` adds the new ones to the list. A line may leave it only if users gain by that, and
the changelog has the upgrade step.
"""

import dataclasses
import inspect
import types
import typing
from hashlib import sha256
from pathlib import Path

import click
from openpyxl.styles import Alignment

import rejudge.engine
from rejudge.db.connection import migrations
from rejudge.db.ingest.batches import Batch
from rejudge.db.queries import exclusions
from rejudge.engine.exporting import tables
from rejudge.engine.formats.kit.options import ImportOptions
from rejudge.engine.formats.native import grade_table
from rejudge.engine.handouts import rows as handouts
from rejudge.engine.judging.built_in import BUILT_IN
from rejudge.engine.judging.parsers import PARSERS
from rejudge.tui.actions import ACTIONS
from rejudge.tui.cli import cli
from tests.generated_docs import documented_views

RELEASED_SCRIPTS = ["upgrade_2.sql"]
"""Stores have been through these, so they must not change."""

SHARED_TYPES = (rejudge.engine.Estimate, rejudge.engine.Leaderboard, rejudge.engine.RunResult)

LIST = Path(__file__).with_name("promised.txt")


def commands():
    """Yield each command, with its arguments, its flags and their choices."""
    root = click.Context(cli)
    yield from command_promises("command rejudge", cli)
    for name in cli.list_commands(root):
        yield from command_promises(f"command rejudge {name}", cli.get_command(root, name))


def command_promises(prefix, command):
    yield prefix
    for position, parameter in enumerate(command.params):
        if isinstance(parameter, click.Argument):
            spellings = [f"argument {position}"]
        else:
            spellings = parameter.opts + parameter.secondary_opts
        for spelling in spellings:
            yield f"{prefix} {spelling}"
            for choice in getattr(parameter.type, "choices", ()):
                yield f"{prefix} {spelling} {choice}"


def fields(kind, path):
    """Yield the public fields of a type, at any depth. For a result, they are also its JSON keys.

    The fields of the `SHARED_TYPES` are promised once, rather than under every field that has one.
    """
    if dataclasses.is_dataclass(kind):
        for name, hint in typing.get_type_hints(kind).items():
            if name.startswith("_"):
                continue
            yield f"field {path}.{name}"
            if hint not in SHARED_TYPES:
                yield from fields(hint, f"{path}.{name}")
    elif isinstance(kind, types.UnionType | types.GenericAlias):
        for part in set(typing.get_args(kind)) - set(SHARED_TYPES):
            yield from fields(part, path)


def arguments(name, function):
    """Yield a function, and each parameter with its default and any position that it has."""
    yield f"python {name}"
    for position, parameter in enumerate(inspect.signature(function).parameters.values()):
        if parameter.name == "self" or parameter.kind == parameter.VAR_KEYWORD:
            continue
        default = "" if parameter.default is parameter.empty else f"={parameter.default!r}"
        place = "" if parameter.kind == parameter.KEYWORD_ONLY else f" at {position}"
        yield f"python {name}({parameter.name}{default}){place}"


def python():
    """Yield what `rejudge.engine` exports, with its fields and methods."""
    for name in rejudge.engine.__all__:
        exported = getattr(rejudge.engine, name)
        if name in ("Project", "render"):
            yield from arguments(name, exported)
        else:
            yield f"python {name}"
        yield from fields(exported, name)
        for method, function in inspect.getmembers(exported):
            if inspect.isfunction(function) and not method.startswith("_"):
                yield from arguments(f"{name}.{method}", function)

    # These types are not exported, but methods of `Project` take or return them.
    yield from fields(Alignment, "Project.align()")
    yield from fields(Batch, "Project.imports()")
    yield from fields(exclusions.Exclusion, "Project.exclusions()")
    yield from fields(tables.ExportReport, "Project.export()")
    yield from fields(ImportOptions, "Project.import_files(**)")


def files():
    """Yield the names that appear in users' files, and a hash of each migration."""
    for name, kind in tables.EXPORT_KINDS.items():
        yield from (f"column {name}.{column}" for column in kind.columns)
    yield from (f"column votes.{column}" for column in grade_table.LABEL_COLUMNS)
    yield from (f"column queue.{column}" for column in handouts.COLUMNS)
    yield from (f"judge {name}" for name in BUILT_IN)
    yield from (f"parser {name}" for name in PARSERS)
    yield from (f"key {action.id}" for action in ACTIONS)
    for name in RELEASED_SCRIPTS:
        yield f"migration {name} {sql_hash(Path(migrations.__file__).with_name(name))}"
    for name, columns in documented_views().items():
        yield from (f"view {name}.{column}" for column, _meaning in columns)


def sql_hash(path):
    """Hash a file of SQL, leaving out its comments and its layout."""
    words = []
    for line in path.read_text().splitlines():
        code, _, _ = line.partition("--")
        words += code.split()
    return sha256(" ".join(words).encode()).hexdigest()[:16]


def surface():
    """Return the promises that the code keeps today."""
    return {*commands(), *python(), *files()}


def promised():
    """Return the promises that have been made."""
    return set(LIST.read_text(encoding="utf-8").splitlines())


if __name__ == "__main__":
    lines = sorted(promised() | surface())
    LIST.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
