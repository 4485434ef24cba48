"""What the review screen says on its message line, and in a store that has no pairs."""

import shlex

from textual.content import Content

from rejudge.engine.review import ReviewItem, ReviewSession
from rejudge.engine.support import one_line, pluralize
from rejudge.tui.themes import MUTED
from rejudge.tui.widgets.line import short_line
from rejudge.tui.workspace import Workspace

_NOTE_LABEL = "Note  "
_RECONSIDER = "Saved, but the judge disagrees. Keep or change your vote."

_HOW_TO_JUDGE = (
    "Choose a job, such as comparing two models by your own votes.\n\n"
    "Or run `rejudge judge --baseline {model}` in another terminal, and verdicts will appear here."
)
_HOW_TO_IMPORT = (
    "Import a judge's verdicts: AlpacaEval's results, MT-Bench's files, or any table with the "
    "columns instruction, model_a, model_b, output_a, output_b, winner and judge."
)


_WHY_DISABLED = {
    "review.accept": "The verdict is hidden until you vote.",
    "review.blind": "This queue is always blind.",
    "review.stops": "Only a blind vote on a verdict stops for the judge.",
    "review.keep": "There is no blind override to keep.",
    "review.skip": _RECONSIDER,
    "review.forward": "This is the newest one. Vote on it, or skip it.",
    "review.leave": "There is nothing to close.",
}
"""For each action that can be disabled while a pair is in view."""


def describe_disabled(action_id: str, review: ReviewSession) -> str:
    """Return why the key of a disabled action did nothing."""
    if review.item is None:
        return f"Ignored that key. There is no {review.scope.scale.noun} in view."
    if review.item.is_anonymous and action_id == "review.accept":
        return "Ignored that key. A head to head has no verdict to accept."
    if review.item.judge_summary is None and action_id == "review.accept":
        return "Ignored that key. There is no verdict to accept."
    return f"Ignored that key. {_WHY_DISABLED[action_id]}"


def describe_check(keys: str) -> str:
    """Return why the key that accepts did nothing on a check, and which keys vote."""
    return f"A blind check tests the judge, so there is nothing to accept. Vote {keys}."


def _describe_choice(item: ReviewItem, value: float | None, *, with_names: bool) -> str:
    """Return what someone did who voted this value, such as "chose 1" or "said fail"."""
    assert value is not None
    if item.scale.arity == 1:
        return f"said {item.scale.label(value)}"
    if value == 0.5:
        return "called a tie"
    pane = 1 if value else 2
    return f"chose {short_line(item.answers[pane - 1].model) if with_names else pane}"


def describe_blind_vote(item: ReviewItem, *, is_check: bool, with_names: bool) -> Content:
    """Return whether the judge agrees with a vote that was cast without its verdict."""
    pick = item.judge_summary.pick if item.judge_summary else None
    if pick is None or item.is_adjudicating:
        return describe_vote(item, with_names=with_names)
    opening = (f"Last {'check' if is_check else item.scale.noun}: ", MUTED)
    its, yours = (_describe_choice(item, each, with_names=with_names) for each in (pick, item.vote))
    if item.is_override:
        outcome = f"it {its}, you {yours}"
        return Content.assemble(opening, ("≠ The judge differs  ", "$warning"), (outcome, MUTED))
    outcome = f"you both {yours}"
    return Content.assemble(opening, ("✓ The judge agrees  ", "$success"), (outcome, MUTED))


def describe_vote(item: ReviewItem, *, with_names: bool) -> Content:
    """Return what was voted on the last pair, in words that cannot be taken for this pair's."""
    first, second = (short_line(item.answers[index].model) for index in (0, -1))
    if item.is_anonymous or not with_names or item.scale.arity == 1:
        outcome = f"you {_describe_choice(item, item.vote, with_names=False)}"
    elif item.vote == 0.5:
        outcome = f"{first} ties {second}"
    elif item.vote == 0:
        outcome = f"{second} beats {first}"
    else:
        outcome = f"{first} beats {second}"

    if item.is_adjudicating:
        label = ("✓ Adjudicated  ", "$success")
    elif item.is_override:
        label = ("≠ Overrode  ", "$warning")
    elif item.judge_summary and item.judge_summary.pick is not None:
        label = ("✓ Accepted  ", "$success")
    else:
        label = ("✓ Saved  ", "$success")
    return Content.assemble((f"Last {item.scale.noun}: ", MUTED), label, (outcome, MUTED))


def message_line(review: ReviewSession, outcome: Content | None, *, is_picking: bool) -> Content:
    """Return the pair's note, the outcome of the last step, and what a vote would do now."""
    item = review.item
    parts = []
    # An outcome that is an earlier message line, shown again, has the note already.
    has_note_already = outcome is not None and outcome.plain.startswith(_NOTE_LABEL)
    if item and item.note and not has_note_already:
        parts.append(Content.assemble((_NOTE_LABEL, "bold $accent"), short_line(item.note)))

    if review.reconsidering:
        parts.append(Content.styled(_RECONSIDER, "bold $warning"))
        return Content("   ").join(parts)

    if outcome:
        parts.append(outcome)
    if review.is_looking_back and not outcome:
        parts.append(Content.styled("An earlier one; voting again changes your vote.", MUTED))
    elif is_picking and item and item.vote is not None:
        parts.append(Content.styled("You have voted here; voting again changes it.", MUTED))
    return Content("   ").join(parts)


def welcome_text(workspace: Workspace, hints: Content) -> Content:
    """Return what the store holds so far, and what to do next."""
    name = one_line(workspace.path.name)
    status = workspace.project.status()
    if status.grades or (status.benchmarks and not status.answers):
        state = f"{name} has no pairs yet."
        next_step = status.next_step
    elif status.answers:
        state = f"{name} has {pluralize(status.answers, 'answer')}, but no pairs yet."
        next_step = _HOW_TO_JUDGE.format(model=shlex.quote(one_line(status.models[0])))
    elif workspace.path.exists():
        state = f"{name} has no pairs yet."
        next_step = _HOW_TO_IMPORT
    else:
        state = f"There is no store named {name} in {one_line(str(workspace.path.parent))} yet."
        next_step = _HOW_TO_IMPORT

    paragraphs = [
        Content.styled("rejudge", "bold $accent"),
        Content.styled(state, "bold"),
        Content(next_step),
        hints,
        Content.styled("To look around first, quit and run `rejudge demo`.", MUTED),
    ]
    return Content("\n\n").join(paragraphs)
