"""The `rejudge` command. Each command parses, calls the engine and prints."""

from importlib import import_module
from pathlib import Path

import click

from rejudge.engine import RejudgeError
from rejudge.engine.support import escape_controls
from rejudge.engine.version import __version__

FAMILIES = {
    "app": ("demo", "review", "keys"),
    "team": ("settings", "exclude"),
    "imports": ("import", "imports", "take-back"),
    "results": ("leaderboard", "compare", "agreement", "status"),
    "benchmarks": ("grades", "correlate", "alias"),
    "judging": ("generate", "judge"),
    "alpaca_eval": ("evaluate", "evaluate_from_model"),
    "exports": ("export", "queue"),
    "maintenance": ("backup", "check", "completion"),
}
"""The commands in each module. Only the one that is asked for is imported."""


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for names in FAMILIES.values() for name in names]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        for family, names in FAMILIES.items():
            if cmd_name in names:
                members = vars(import_module(f"{__name__}.{family}")).values()
                return next(
                    one
                    for one in members
                    if isinstance(one, click.Command) and one.name == cmd_name
                )
        return None

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """`--db` may also follow the command. As with `alpaca_eval`, the flags of `evaluate` need no command."""
        flags = args[: args.index("--")] if "--" in args else args
        at = next(
            (n for n, word in enumerate(flags) if word.partition("=")[0] == "--db"), len(args)
        )
        end = at + (1 if "=" in "".join(args[at : at + 1]) else 2)
        if end <= len(args):
            store, args = args[at:end], args[:at] + args[end:]
        else:
            store = []
        if (
            args
            and args[0].startswith("--")
            and any(word.partition("=")[0] == "--model_outputs" for word in args)
        ):
            args = ["evaluate", *args]
        args = store + args
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except RejudgeError as error:
            raise click.ClickException(escape_controls(str(error))) from None


@click.group(
    cls=_Commands,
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
@click.version_option(__version__)
@click.pass_context
def cli(context: click.Context, db: Path) -> None:
    """Review an LLM judge's verdicts, and export leaderboards that you can defend.

    With no command, opens the app. To look around first, run `rejudge demo`.
    """
    context.obj = db
    if context.invoked_subcommand is None:
        from rejudge.tui.cli.app import review

        with review.make_context("review", [], parent=context) as inner:
            review.invoke(inner)
