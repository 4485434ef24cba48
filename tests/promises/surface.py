"""Everything that programs may rely on, one promise a line. `make promises` adds new ones to the list."""

import dataclasses
import inspect
import types
import typing
from hashlib import sha256
from pathlib import Path

import click

import rejudge.engine
from rejudge.db.connection import migrations
from rejudge.db.ingest.batches import Batch
from rejudge.db.queries import exclusions
from rejudge.engine.exporting import handouts, tables
from rejudge.engine.formats.base import ImportOptions
from rejudge.engine.judging.configs import built_in
from rejudge.engine.judging.parsers import PARSERS
from rejudge.tui.actions import ACTIONS
from rejudge.tui.cli import cli

LIST = Path(__file__).with_name("promised.txt")


def commands():
    root = click.Context(cli)
    for name, command in [
        ("", cli),
        *((name, cli.get_command(root, name)) for name in cli.list_commands(root)),
    ]:
        yield f"command rejudge {name}".rstrip()
        for place, parameter in enumerate(command.params):
            spellings = (
                [f"argument {place}"]
                if isinstance(parameter, click.Argument)
                else parameter.opts + parameter.secondary_opts
            )
            for spelling in spellings:
                start = " ".join(f"command rejudge {name} {spelling}".split())
                yield from (
                    start,
                    *(f"{start} {choice}" for choice in getattr(parameter.type, "choices", ())),
                )


def fields(kind, path):
    """For a result, these are also its JSON keys."""
    if dataclasses.is_dataclass(kind):
        for name, hint in typing.get_type_hints(kind).items():
            if not name.startswith("_"):
                yield f"field {path}.{name}"
                yield from (
                    fields(hint, f"{path}.{name}") if hint is not rejudge.engine.Estimate else ()
                )
    elif isinstance(kind, types.UnionType | types.GenericAlias):
        for part in set(typing.get_args(kind)) - {rejudge.engine.Estimate}:
            yield from fields(part, path)


def arguments(name, function):
    yield f"python {name}"
    for place, one in enumerate(inspect.signature(function).parameters.values()):
        default = "" if one.default is one.empty else f"={one.default!r}"
        if one.name != "self" and one.kind != one.VAR_KEYWORD:
            yield f"python {name}({one.name}{default})" + (
                "" if one.kind == one.KEYWORD_ONLY else f" at {place}"
            )


def python():
    for name in rejudge.engine.__all__:
        exported = getattr(rejudge.engine, name)
        yield from (
            arguments(name, exported) if name in ("Project", "render") else [f"python {name}"]
        )
        yield from fields(exported, name)
        for method, function in vars(exported).items():
            if inspect.isfunction(function) and not method.startswith("_"):
                yield from arguments(f"{name}.{method}", function)
    returned = {
        "imports()": Batch,
        "exclusions()": exclusions.Exclusion,
        "export()": tables.ExportReport,
    }
    for name, kind in {**returned, "import_files(**)": ImportOptions}.items():
        yield from fields(kind, f"Project.{name}")


def files():
    for name, columns in {
        **{name: kind.columns for name, kind in tables.EXPORT_KINDS.items()},
        "queue": handouts.COLUMNS,
    }.items():
        yield from (f"column {name}.{column}" for column in columns)
    yield from (f"judge {name}" for name in built_in())
    yield from (f"parser {name}" for name in PARSERS)
    yield from (f"key {action.id}" for action in ACTIONS)
    for path in Path(migrations.__file__).parent.glob("schema_*.sql"):
        statements = " ".join(
            word
            for line in path.read_text().splitlines()
            for word in line.partition("--")[0].split()
        )
        yield f"migration {path.name} {sha256(statements.encode()).hexdigest()[:16]}"


def surface():
    return {*commands(), *python(), *files()}


def promised():
    return set(LIST.read_text(encoding="utf-8").splitlines())


if __name__ == "__main__":
    LIST.write_text(
        "".join(f"{line}\n" for line in sorted(promised() | surface())), encoding="utf-8"
    )
