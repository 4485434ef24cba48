"""The group of all commands, with the flags that come before any of them."""

from pathlib import Path

import click

from rejudge.engine import RejudgeError
from rejudge.engine.support import escape_controls
from rejudge.engine.version import __version__
from rejudge.tui import cli as commands
from rejudge.tui.flags import with_flags

COMMANDS_BY_JOB = {
    "Main commands": "demo import judge review leaderboard agreement compare grades status",
    "Follow up": "tags history generate align",
    "Work with others": "queue export settings exclude",
    "Public benchmarks": "evaluate evaluate_from_model correlate alias",
    "Upkeep": "imports take-back forget backup check keys completion",
}
"""The headings of the full help, each with its commands. The short help has only the first."""

_NAMES = [name for names in COMMANDS_BY_JOB.values() for name in names.split()]
_FUNCTIONS = {"import": "import_", "take-back": "take_back"}
"""The commands whose names cannot be those of their functions."""
_OUT_OF_MEMORY = "There is not enough memory for this. What was in the store is safe."


def _load_command(command_name: str) -> click.Command:
    command: click.Command = getattr(commands, _FUNCTIONS.get(command_name, command_name))
    return command


def _split_off_db_option(args: list[str]) -> tuple[list[str], list[str]]:
    """Return the first `--db FILE` or `--db=FILE` among the arguments, and all the others."""
    for start, argument in enumerate(args):
        if argument == "--":
            break
        if argument.startswith("--db="):
            end = start + 1
        elif argument == "--db" and start + 1 < len(args):
            end = start + 2
        else:
            continue
        return args[start:end], args[:start] + args[end:]
    return [], args


def _implies_evaluate(args: list[str]) -> bool:
    """Say whether the arguments are the flags of `evaluate`, with no command before them."""
    if not args or not args[0].startswith("--"):
        return False
    return any(argument.partition("=")[0] == "--model_outputs" for argument in args)


def _refuse_flag_as_value(parent: click.Context, command: click.Command, args: list[str]) -> None:
    """Refuse an option with no value, which would take the next flag, such as `--dry-run`."""
    context = click.Context(command, parent, resilient_parsing=True)
    params = command.get_params(context)
    flags = {flag for param in params for flag in param.opts if flag.startswith("--")}
    values, _, _ = command.make_parser(context).parse_args(list(args))
    for param in params:
        value = values.get(param.name or "")
        for word in value if isinstance(value, list) else [value]:
            if isinstance(param, click.Option) and word in flags and word in args:
                raise click.UsageError(f"Give {param.opts[0]} a value before {word}.")


class _LazyGroup(click.Group):
    """A group that imports a command's module only when that command is asked for."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_NAMES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _load_command(cmd_name) if cmd_name in _NAMES else None

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, args = super().resolve_command(ctx, args)
        if command and not ctx.resilient_parsing:
            _refuse_flag_as_value(ctx, command, args)
        return name, command, args

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """List the commands under the jobs that they do."""
        shows_all = ctx.meta.get("all commands")
        jobs = list(COMMANDS_BY_JOB.items())[: None if shows_all else 1]
        name_width = max(len(name) for _, names in jobs for name in names.split())
        help_width = formatter.width - name_width - 6
        for job, names in jobs:
            rows = [
                (name.ljust(name_width), _load_command(name).get_short_help_str(help_width))
                for name in names.split()
            ]
            with formatter.section(job):
                formatter.write_dl(rows)
        if not shows_all:
            formatter.write_paragraph()
            formatter.write_text("`rejudge --help-all` lists the others.")

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Let `--db` follow the command, and let `evaluate` be left out as in `alpaca_eval`."""
        db_option, other_args = _split_off_db_option(args)
        if _implies_evaluate(other_args):
            other_args = ["evaluate", *other_args]
        return super().parse_args(ctx, db_option + other_args)

    def invoke(self, ctx: click.Context) -> object:
        """Run the command, and print an error of ours as a message with no traceback."""
        try:
            return super().invoke(ctx)
        except RejudgeError as error:
            raise click.ClickException(escape_controls(with_flags(error))) from None
        except MemoryError:
            raise click.ClickException(_OUT_OF_MEMORY) from None


def _print_full_help(context: click.Context, option: click.Parameter, is_given: bool) -> None:
    if is_given:
        context.meta["all commands"] = True
        click.echo(context.get_help())
        context.exit()


@click.group(
    cls=_LazyGroup,
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.option(
    "--db",
    type=click.Path(path_type=Path),
    default="rejudge.db",
    envvar="REJUDGE_DB",
    metavar="FILE",
    help="The store. Default: REJUDGE_DB, else ./rejudge.db.",
)
@click.option(
    "--help-all",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_print_full_help,
    help="List every command.",
)
@click.version_option(__version__)
@click.pass_context
def cli(context: click.Context, db: Path) -> None:
    """Review an LLM judge's verdicts, override the wrong ones, and get calibrated results.

    With no command, opens the app where you left off. To look around first, run `rejudge demo`.
    """
    context.obj = db
    if context.invoked_subcommand is None:
        review = commands.review
        with review.make_context("review", [], parent=context) as review_context:
            review.invoke(review_context)
