"""Commands that write rows of the store to a file or to stdout."""

from pathlib import Path
from typing import Any

import click

from rejudge.engine import Project
from rejudge.engine.exporting import EXPORT_FORMATS, EXPORT_KINDS
from rejudge.engine.handouts import HANDOUT_FORMATS, handout_format
from rejudge.engine.reports import short_time
from rejudge.engine.selection import Selection
from rejudge.engine.support import pluralize
from rejudge.engine.version import __version__
from rejudge.tui.cli import options, printing

_SECOND_OPINIONS = (
    "For second opinions on pairs that a colleague voted on in a random or the `all` queue, "
    "run `rejudge settings --overlap 100`."
)
_NEXT_STEPS = {
    "html": "Send the ballot to its reviewer, and import the file of votes that it saves.",
    "xlsx": "Send the workbook to its reviewer, and import it when it comes back.",
}


@click.command()
@click.argument("what", type=click.Choice([*EXPORT_KINDS, "study"]))
@click.option(
    "--judge", metavar="NAME", help="Default: every judge for verdicts, else the one with the most."
)
@options.baseline
@click.option(
    "--with-verdicts",
    is_flag=True,
    help="For preferences: use the verdict where a pair has no vote.",
)
@options.reviewers
@options.criterion
@options.filters
@options.result_options(EXPORT_FORMATS)
@click.pass_obj
def export(
    db: Path,
    /,
    what: str,
    as_of: str | None,
    output_format: str | None,
    output: Path | None,
    **arguments: Any,
) -> None:
    """Write votes, verdicts, other data or a whole study.

    Votes, verdicts and grades are tables that import back whole; `standing` is false on those that
    were undone or replaced. Annotations are AlpacaEval's, with the overrides applied: give -o a
    folder for one file per model. Preferences have a prompt, a chosen and a rejected answer as chat
    messages, for DPO training. A study, -o FILE.zip, gives a reader the same results with one
    import, and has reviewers under pseudonyms.
    """
    destination = output or printing.stdout()
    with Project(db, as_of=as_of) as project:
        report = project.export(what, destination, format=output_format, **arguments)
    printing.echo_notes(report.notes)

    noun = "judgment" if what == "study" else what.removesuffix("s")
    summary = f"Wrote {pluralize(report.rows, noun)}"
    if output:
        summary += f" to {output}"
    printing.echo_err([f"{summary}. rejudge {__version__}, data as of {short_time(report.as_of)}"])


@click.command()
@options.queue
@click.option(
    "--limit", type=options.COUNT, default=50, metavar="N", help="How many pairs. Default: 50."
)
@click.option(
    "--show-models",
    is_flag=True,
    help="Name the models. The votes record that, and the methods say so.",
)
@click.option("--blind", is_flag=True, help="Leave out the models' names, which is the default.")
@options.judge
@options.filters
@options.output_format(HANDOUT_FORMATS)
@options.output
@click.pass_obj
def queue(db: Path, /, output_format: str | None, output: Path | None, **arguments: Any) -> None:
    """Hand out a queue's next pairs, to vote on elsewhere.

    -o ballot.html is a page to vote in, offline, in any browser. -o sheet.xlsx is a workbook for
    Excel. In the other formats, fill in `winner` with model_a, model_b or tie, or `grade` for a
    --criterion of single answers, and keep the other columns. Import the file that comes back. The
    same pairs come again until they have votes, so give each colleague their own --reviewer.
    """
    destination = output or printing.stdout()
    with Project(db) as project:
        count = project.hand_out(destination, format=output_format, **arguments)
        selection = Selection.from_dict(arguments)
        scale = project.browser.scale(selection)
        if arguments["focus"]:
            printing.echo_err([project.browser.audit_progress(selection).describe_top()])
        advice = "" if count else _advice_on_empty_queue(project, arguments["compare"], scale.arity)
    noun, fill_in = "pair", "`winner` with model_a, model_b or tie"
    if scale.arity == 1:
        *labels, last = (choice.label for choice in scale.choices)
        noun, fill_in = "answer", f"`grade` with {', '.join(labels)} or {last}"
        if len(arguments["criterion"]) > 1:
            fill_in = "`grade` on each row's `scale`"
    if count:
        next_step = _NEXT_STEPS.get(
            handout_format(destination, output_format), f"Fill in {fill_in}, and import the file."
        )
        message = f"Handed out {pluralize(count, noun)}. {next_step}"
    else:
        message = f"The queue has no {noun}s left. {advice}".rstrip()
    printing.echo_err([message])


def _advice_on_empty_queue(project: Project, compare: tuple[str, str] | None, arity: int) -> str:
    if compare:
        return "Every prompt that the two models share has a blind vote, or one by this reviewer."
    advice = []
    if arity == 2 and not project.browser.judges():
        advice.append("To pair two models' answers, add --compare A B.")
    if project.settings().overlap < 100 and project.status().reviewers:
        advice.append(_SECOND_OPINIONS)
    return " ".join(advice)
