"""The command that counts tags, and changes them."""

from functools import partial
from pathlib import Path
from typing import Any

import click

from rejudge.engine import Project, judging, publishing, review
from rejudge.engine.support import pluralize
from rejudge.tui.cli import model_runs, options, printing
from rejudge.tui.cli.results import write_result


def _read_pairs(_context: click.Context, _option: click.Parameter, values: Any) -> dict[str, str]:
    return {name: rest for name, _, rest in (value.partition("=") for value in values)}


_pairs_option = partial(click.option, multiple=True, callback=_read_pairs)


@click.command()
@_pairs_option("--rename", metavar="OLD=NEW", help="Rename a tag, or merge it into another.")
@_pairs_option(
    "--to-criterion",
    metavar="TAG[=QUESTION]",
    help="Make the pass-fail criterion no-TAG, which the tagged answers fail.",
)
@click.option("--propose", metavar="MODEL", help="Have this model group the notes into tags.")
@_pairs_option("--accept", metavar="TAG[=NAME]", help="Assign a proposed tag, as model-labelled.")
@options.filters
@options.as_of
@options.output_format(["table", "json"])
@model_runs.run_options
@click.pass_obj
def tags(
    db: Path,
    /,
    rename: dict[str, str],
    to_criterion: dict[str, str],
    propose: str | None,
    accept: dict[str, str],
    as_of: str | None,
    output_format: str | None,
    **flags: Any,
) -> None:
    """Count each model's faults, by reviewers' tags."""
    if accept and not propose:
        raise click.UsageError("Give --accept with the --propose that proposed the tag.")
    if flags["dry_run"] and (rename or to_criterion or accept):
        raise click.UsageError("--dry-run only shows what --propose would cost.")
    filters = {name: flags[name] for name in ("model", "category", "where", "turn")}
    with Project(db, as_of=as_of) as project:
        if propose:
            dry_flags: dict[str, Any] = {**flags, "dry_run": True}
            plan = project.propose_tags(propose, **dry_flags)
            if not (plan.tags or flags["dry_run"]):
                printing.echo_err(plan.run.summary[-1:])
            flags["accept"] = {tag: name or tag for tag, name in accept.items()}
            show = (lambda proposal: None) if accept else partial(_show_proposal, output_format)
            model_runs.run_and_show(partial(project.propose_tags, propose), flags, show)
            if not accept:
                return
        result = project.tags(rename=rename, to_criterion=to_criterion, **filters)
    write_result(result, output_format, None, store=db)
    for name in map(review.criterion_name, to_criterion):
        printing.echo_err(
            [f"The tagged answers fail {name}. Next: `rejudge judge --criterion {name}`."]
        )


def _show_proposal(output_format: str | None, proposal: "judging.Proposal") -> None:
    notes = {name: [note.text for note in its] for name, its in proposal.tags.items()}
    if output_format == "json":
        click.echo(publishing.as_json(notes), nl=False)
        return
    model_runs.print_run(proposal.run)
    for name, texts in notes.items():
        printing.echo(f"{name}: {pluralize(len(texts), 'note')}, such as “{texts[0]}”")
    if notes:
        printing.echo("To assign any, add --accept TAG. That sends nothing.")
