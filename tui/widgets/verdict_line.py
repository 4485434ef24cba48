"""The line under the answers: the judge's verdict, and any reason to doubt it."""

from textual.content import Content

from rejudge.engine.review import (
    MAX_COUNTED_CHARACTERS,
    JudgeSummary,
    ReviewItem,
    Scale,
    count_words,
)
from rejudge.tui.widgets.line import short_line

_CHECK_BADGE = Content.assemble((" BLIND CHECK ", "bold reverse $accent"), "  ")
_METER_WIDTH = 10
_MUCH_LONGER = 1.25
_MIN_EXTRA_WORDS = 10
"""An answer that is longer by both that factor and these words may have won by its length."""


def verdict_line(item: ReviewItem, *, verdict_in_view: bool, is_check: bool) -> Content:
    """Return the line for a pair. Unless `verdict_in_view`, it gives nothing away."""
    warnings = []
    if item.shown.prompt.excluded:
        warnings.append(f"excluded: {short_line(item.shown.prompt.excluded)}")
    first, *others = item.answers
    if others and first.replies and first.replies == others[0].replies:
        if item.pair.is_identical:
            warnings.append("the answers are identical")
        else:
            warnings.append("same reply, different steps")

    summary = item.judge_summary
    if item.is_anonymous:
        verdict = Content.styled("hidden in a head to head", "italic $foreground 60%")
    elif summary is None:
        verdict = Content.styled(f"no verdict on this {item.scale.noun}", "$foreground 60%")
    elif not verdict_in_view:
        verdict = Content.styled("hidden until you vote", "italic $foreground 60%")
    else:
        verdict = _describe_verdict(summary)
        if others and _picked_much_longer(item, summary):
            warnings.append("picked the longer one")
        if summary.flipped:
            warnings.append("flips with the order")

    styled_warnings = [(f"   ! {warning}", "$warning") for warning in warnings]
    badge = _CHECK_BADGE if is_check and (summary or others) else ""
    return Content.assemble(badge, ("Judge  ", "bold"), verdict, *styled_warnings)


def _describe_verdict(summary: JudgeSummary) -> Content:
    if summary.score is None:
        return Content.styled(
            "✗ failed" if summary.scale.arity == 2 else "✗ gave no grade", "bold $error"
        )
    if summary.scale.arity == 1:
        return _describe_grade(summary.scale, summary.score)
    if summary.pick == 0.5:
        return Content.styled("tie", "bold")

    winner = 1 if summary.pick == 1 else 2
    if not summary.is_probability:
        verb = "strongly prefers" if summary.is_strong else "prefers"
        return Content.styled(f"{verb} {winner}", "bold $primary")

    confidence = summary.score if winner == 1 else 1 - summary.score
    would_round_to_certain = 0.995 <= confidence < 1
    percent = ">99%" if would_round_to_certain else f"{confidence:.0%}"
    filled = round(confidence * _METER_WIDTH)
    return Content.assemble(
        ("█" * filled, "$primary"),
        ("░" * (_METER_WIDTH - filled), "$foreground 60%"),
        (f" {percent} for {winner}", "bold $primary"),
    )


def _describe_grade(scale: Scale, value: float) -> Content:
    if scale.kind == "score":
        return Content.styled(f"{scale.label(value)} of {scale.high:g}", "bold $primary")
    return Content.styled(
        scale.label(value), "bold $success" if scale.outcome(value) else "bold $error"
    )


def _picked_much_longer(item: ReviewItem, summary: JudgeSummary) -> bool:
    if summary.pick not in (0, 1):
        return False
    winner = item.pair.a if summary.pick == 1 else item.pair.b
    loser = item.pair.b if summary.pick == 1 else item.pair.a
    if not winner.replies or not loser.replies:
        return False
    if len(loser.replies[-1]) > MAX_COUNTED_CHARACTERS:
        return False
    longer = count_words(winner.replies[-1])
    shorter = count_words(loser.replies[-1])
    return longer > _MUCH_LONGER * shorter and longer - shorter >= _MIN_EXTRA_WORDS
