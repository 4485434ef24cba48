"""A pair on screen: the prompt, both answers, and the verdict with its reasoning."""

from textual.app import ComposeResult
from textual.containers import Container
from textual.content import Content
from textual.widget import Widget

from rejudge.engine.review.card import Card, Opinion
from rejudge.engine.text import counted, one_line
from rejudge.tui.widgets.bars import SIDE_BY_SIDE, Line
from rejudge.tui.widgets.pane import Pane
from rejudge.tui.widgets.source import Passage, lay_out

_METER = 10
PANE_FRAME = 5
"""Columns of a pane that hold no text: its borders, padding and scrollbar."""
_MUCH_LONGER = 1.25


def _turns(texts: tuple[str, ...]) -> tuple[Passage, ...]:
    def passage(text: str, heading: str, is_context: bool) -> Passage:
        return Passage(text, heading, is_context) if text.strip() else Passage("(blank)", heading, True)

    if len(texts) == 1:
        return (passage(texts[0], "", False),)
    earlier = (passage(text, f"turn {turn}", True) for turn, text in enumerate(texts[:-1], 1))
    return (*earlier, passage(texts[-1], f"turn {len(texts)}, to judge", False))


def passages_of(card: Card) -> list[tuple[Passage, ...]]:
    """For the prompt and the two answers."""
    return [_turns(texts) for texts in (card.pair.prompt.turns, card.pair.a.replies, card.pair.b.replies)]


def verdict_words(opinion: Opinion) -> Content:
    if opinion.score is None:
        return Content.styled("✗ failed", "bold $error")
    if opinion.pick == 0.5:
        return Content.styled("tie", "bold")
    pane, confidence = (1, opinion.score) if opinion.pick else (2, 1 - opinion.score)
    if not opinion.is_probability:
        return Content.styled(f"prefers {pane}", "bold $primary")
    filled = round(confidence * _METER)
    percent = f"{confidence:.0%}" if confidence < 0.995 or confidence == 1 else ">99%"
    return Content.assemble(
        ("█" * filled, "$primary"),
        ("░" * (_METER - filled), "$foreground 60%"),
        (f" {percent} for {pane}", "bold $primary"),
    )


def _verdict_line(card: Card, in_view: bool) -> Content:
    opinion, first, second = card.opinion, card.pair.a.replies, card.pair.b.replies
    warnings = ["the answers are identical"] if first == second else []
    if opinion is None:
        said = Content.styled("no verdict on this pair", "$foreground 60%")
    elif not in_view:
        said = Content.styled("hidden until you vote", "italic $foreground 60%")
    else:
        said = verdict_words(opinion)
        picked, passed = (first, second) if opinion.pick else (second, first)
        if opinion.pick in (0, 1) and len(picked[-1]) > _MUCH_LONGER * len(passed[-1]):
            warnings.append("picked the longer one")
        if opinion.flipped:
            warnings.append("flips with the order")
    return Content.assemble(("Judge  ", "bold"), said, *((f"   ! {warning}", "$warning") for warning in warnings))


class PairView(Widget):
    def __init__(self) -> None:
        super().__init__()
        self.prompt, self.reasoning = Pane("prompt"), Pane("reasoning")
        self.answers = (Pane("first"), Pane("second"))
        self.verdict = Line("verdict")
        self.markdown = False
        self.alone: Pane | None = None
        """The pane that the keys scroll. If none, both answers scroll together."""
        self._shown: tuple[Card, bool] | None = None

    def compose(self) -> ComposeResult:
        yield self.prompt
        yield Container(*self.answers, id="answers")
        yield self.verdict
        yield self.reasoning

    def prepare(self, card: Card) -> None:
        """Lay a pair out ahead, so that showing it is quick."""
        for pane, passages in zip((self.prompt, *self.answers), passages_of(card), strict=True):
            lay_out(passages, pane.text_width)

    def show(self, card: Card, verdict_in_view: bool) -> None:
        if self._shown and self._shown[0].pair_id != card.pair_id:
            self._single_out(None)
        self._shown = (card, verdict_in_view)
        prompt, *answers = passages_of(card)
        self.prompt.show(prompt)
        self._fit_prompt()
        self.prompt.border_title = Content(
            " · ".join(filter(None, ["Prompt", one_line(card.pair.prompt.category or "")]))
        )
        pick = card.opinion.pick if card.opinion and verdict_in_view else None
        for number, pane, passages, wins in zip((1, 2), self.answers, answers, (1.0, 0.0), strict=True):
            answer = card.pair.a if wins else card.pair.b
            pane.show(passages, rendered=self.markdown)
            title = Content.assemble((str(number), "bold"), f" · {counted(len(answer.replies[-1].split()), 'word')}")
            if pick == wins:
                title += Content.styled(" ◀ judge's pick", "bold $primary")
            pane.border_title = title
            facts = [
                "rendered: may hide text" if pane.is_rendered else "too long to render" if self.markdown else "",
                "✓ your vote" if card.vote == wins else "= your tie" if card.vote == 0.5 else "",
                one_line(answer.model) if card.vote is not None else "",
            ]
            pane.border_subtitle = Content(" · ".join(filter(None, facts)))
        self.verdict.update(_verdict_line(card, verdict_in_view))
        reasoning = card.opinion.reasoning if card.opinion and verdict_in_view else ""
        self.reasoning.display = bool(reasoning)
        self.reasoning.show((Passage(reasoning),))

    def _fit_prompt(self) -> None:
        """Most prompts fit the least height, so the answers seldom move from one pair to the next."""
        least = 2 if self.app.size.height < 48 else 3
        rows = len(lay_out(self.prompt.passages, (self.size.width or self.app.size.width) - PANE_FRAME).rows)
        self.prompt.styles.height = max(rows, least) + 2

    def on_resize(self) -> None:
        self.query_one("#answers").set_class(self.size.width < SIDE_BY_SIDE, "-stacked")
        self._fit_prompt()

    def toggle_markdown(self) -> None:
        self.markdown = not self.markdown
        if self._shown:
            self.show(*self._shown)

    def _single_out(self, pane: Pane | None) -> None:
        if self.alone:
            self.alone.remove_class("-alone")
        self.alone = pane and pane.add_class("-alone")

    def next_pane(self) -> None:
        order = [None, *self.answers, self.prompt, *([self.reasoning] if self.reasoning.display else [])]
        self._single_out(order[(order.index(self.alone) + 1) % len(order)] if self.alone in order else None)

    def move(self, rows: int = 0, pages: int = 0, pane: Pane | None = None) -> None:
        for one in [chosen] if (chosen := pane or self.alone) else self.answers:
            one.go_to(one.top + rows + pages * max(one.size.height - 1, 1))

    def on_pane_wheel(self, message: Pane.Wheel) -> None:
        together = self.alone is None and message.pane in self.answers
        self.move(message.rows, pane=None if together else message.pane)
