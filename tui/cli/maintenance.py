"""Commands that look after a store, and set the shell up."""

from pathlib import Path

import click
from click.shell_completion import shell_complete

from rejudge.engine import Project, RejudgeError
from rejudge.engine.reports import Cell, Table
from rejudge.engine.support import pluralize
from rejudge.tui.cli import printing
from rejudge.tui.flags import with_flags

_MAX_CASES_LISTED = 20
_MAX_PROMPT_LENGTH = 60


@click.command()
@click.argument("to", required=False, type=click.Path())
@click.pass_obj
def backup(db: Path, /, to: str | None) -> None:
    """Copy the store, even while it is in use.

    TO is a new file or a folder. With no TO, the copy goes beside the store, with the time in its
    name.
    """
    with Project(db) as project:
        backup_path = project.backup(to)
        printing.echo(f"Wrote {backup_path}.")


@click.command()
@click.option(
    "--repair",
    is_flag=True,
    help="First rebuild the derived tables, and delete what interrupted imports left.",
)
@click.pass_obj
def check(db: Path, /, repair: bool) -> None:
    """Verify the store. It checks the file, references, texts and what is derived from them."""
    with Project(db) as project:
        problems = project.check(repair=repair)
        if problems:
            heading = (
                f"{db} has problems. Where --repair is not named, only a backup can put them right."
            )
            raise RejudgeError("\n  ".join([heading, *map(with_flags, problems)]))
        printing.echo(f"{db} is sound.")
        unfinished = project.browser.count_unfinished_imports()
    if unfinished:
        printing.echo(
            f"It holds rows of {pluralize(unfinished, 'unfinished import')}, which do not count. "
            "`rejudge check --repair` gives their space back."
        )


@click.command()
@click.option("--case", multiple=True, metavar="ID", help="A case id, question id or pair id.")
@click.option(
    "--matching",
    multiple=True,
    metavar="TEXT",
    help="Each case that has this text anywhere, in any letter case.",
)
@click.option("--yes", is_flag=True, help="Do not ask first.")
@click.pass_obj
def forget(db: Path, /, case: tuple[str, ...], matching: tuple[str, ...], yes: bool) -> None:
    """Erase cases from the store's file for good.

    It lists them, and asks. Their prompts, answers, traces, images, replies and notes go, and no
    import, run or merge brings them back.
    """
    with Project(db) as project:
        planned = project.forget(case=case, matching=matching, dry_run=True)
        rows: list[list[Cell]] = []
        for each in planned.cases[:_MAX_CASES_LISTED]:
            prompt = " ".join((each.prompt or "").split())[:_MAX_PROMPT_LENGTH]
            rows.append([each.name, prompt, each.prompts, each.answers, each.verdicts, each.votes])
        cases = pluralize(len(planned.cases), "case")
        if rows:
            header = ["Case", "Prompt", "Prompts", "Answers", "Verdicts", "Votes"]
            printing.print_table(Table("", header, rows))
            if len(planned.cases) > len(rows):
                printing.echo(f"and {len(planned.cases) - len(rows):,} more")
        if (rows or planned.mentions) and not yes:
            what = cases if rows else f"the text in {', '.join(planned.mentions)}"
            click.confirm(f"Erase {what} for good?", abort=True, err=True)
        done = project.forget(case=case, matching=matching)
    printing.echo(
        f"Forgot {pluralize(len(done.cases), 'case')}." if rows else "No case is left to forget."
    )
    printing.echo_notes(done.notes)
    for path in done.copies:
        printing.echo(f"{path} still holds forgotten cases. Delete it, or forget them there too.")
    if done.mentions:
        raise RejudgeError(
            f"The text is still in the store, in {', '.join(done.mentions)}. Names of models, "
            "judges, reviewers and the like are part of no case, and cannot be forgotten."
        )


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, /, shell: str) -> None:
    """Print a script for shell completion. It completes commands, flags and names.

    \b
    bash:  eval "$(rejudge completion bash)"    in ~/.bashrc
    zsh:   eval "$(rejudge completion zsh)"     in ~/.zshrc, after compinit
    fish:  rejudge completion fish | source     in config.fish
    """
    shell_complete(
        context.find_root().command,
        ctx_args={},
        prog_name="rejudge",
        complete_var="_REJUDGE_COMPLETE",
        instruction=f"{shell}_source",
    )
