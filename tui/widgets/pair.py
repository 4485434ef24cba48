"""A pair on screen: the prompt, both answers, and the verdict with its reasoning."""

from textual.app import ComposeResult
from textual.containers import Container
from textual.content import Content
from textual.widget import Widget

from rejudge.engine.review.card import Card, Opinion
from rejudge.engine.review.dossier import vote_words
from rejudge.engine.text import counted, one_line
from rejudge.tui.widgets.bars import SIDE_BY_SIDE, Line
from rejudge.tui.widgets.marks import Marks
from rejudge.tui.widgets.pane import Pane
from rejudge.tui.widgets.source import Passage, lay_out

_METER = 10
PANE_FRAME = 5
"""Columns of a pane that hold no text: its borders, padding and scrollbar."""
_MUCH_LONGER = 1.25


def _turns(texts: tuple[str, ...]) -> tuple[Passage, ...]:
    def passage(text: str, heading: str, is_context: bool) -> Passage:
        return Passage(text, heading, is_context) if text.strip() else Passage("(blank)", heading, True)

    if not texts:
        return (Passage("(this text was not imported)", "", True),)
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
        return Content.styled(f"{'strongly ' * opinion.is_strong}prefers {pane}", "bold $primary")
    filled = round(confidence * _METER)
    percent = f"{confidence:.0%}" if confidence < 0.995 or confidence == 1 else ">99%"
    return Content.assemble(
        ("█" * filled, "$primary"),
        ("░" * (_METER - filled), "$foreground 60%"),
        (f" {percent} for {pane}", "bold $primary"),
    )


def _verdict_line(card: Card, in_view: bool) -> Content:
    opinion, first, second = card.opinion, card.pair.a.replies, card.pair.b.replies
    warnings = ["the answers are identical"] if first == second != () else []
    if opinion is None:
        said = Content.styled("no verdict on this pair", "$foreground 60%")
    elif not in_view:
        said = Content.styled("hidden until you vote", "italic $foreground 60%")
    else:
        said = verdict_words(opinion)
        picked, passed = (first, second) if opinion.pick else (second, first)
        if opinion.pick in (0, 1) and picked and passed and len(picked[-1]) > _MUCH_LONGER * len(passed[-1]):
            warnings.append("picked the longer one")
        if opinion.flipped:
            warnings.append("flips with the order")
    if card.pair.prompt.excluded:
        warnings.insert(0, f"excluded: {one_line(card.pair.prompt.excluded)}")
    return Content.assemble(("Judge  ", "bold"), said, *((f"   ! {warning}", "$warning") for warning in warnings))


class PairView(Widget):
    def __init__(self) -> None:
        super().__init__()
        self.prompt, self.reasoning, self.votes = Pane("prompt"), Pane("reasoning"), Pane("votes")
        self.answers = (Pane("first"), Pane("second"))
        self.verdict = Line("verdict")
        self.marks = Marks(self.prompt, self.answers)
        self.markdown = False
        self.alone: Pane | None = None
        """The pane that the keys scroll. If none, both answers scroll together."""
        self.card: Card | None = None
        self.verdict_in_view = self._names_in_view = False

    def compose(self) -> ComposeResult:
        yield self.prompt
        yield Container(*self.answers, id="answers")
        yield self.verdict
        yield self.reasoning
        yield self.votes

    def prepare(self, card: Card) -> None:
        """Lay a pair out ahead, so that showing it is quick."""
        for pane, passages in zip((self.prompt, *self.answers), passages_of(card), strict=True):
            lay_out(passages, pane.text_width)

    def show(self, card: Card, verdict_in_view: bool, *, names_in_view: bool = False) -> None:
        is_new = self.card is None or self.card.pair_id != card.pair_id
        self.card, self.verdict_in_view, self._names_in_view = card, verdict_in_view, names_in_view
        prompt, *answers = passages_of(card)
        self.prompt.show(prompt)
        self._fit_prompt()
        about = ["Prompt", one_line(card.pair.prompt.category or "")]
        self.prompt.border_title = Content(" · ".join(filter(None, about)))
        for pane, passages in zip(self.answers, answers, strict=True):
            pane.show(passages, rendered=self.markdown)
        if is_new:
            self.single_out(None)
            self.marks.start(card)
        self.marks.apply()
        for number in (1, 2):
            self._label(card, number)
        self.verdict.update(_verdict_line(card, verdict_in_view))
        reasoning = card.opinion.reasoning if card.opinion and verdict_in_view else ""
        self.reasoning.set_class(not reasoning, "-empty").show((Passage(reasoning),))
        votes = "\n".join(one_line(vote_words(card, vote)) for vote in card.votes)
        self.votes.set_class(not votes, "-empty").show((Passage(votes),))
        if votes:
            self.votes.border_title = Content("Votes to settle" if card.is_settling else "Colleagues")
            self.votes.styles.height = len(lay_out(self.votes.passages, self._text_width).rows) + 2

    def _label(self, card: Card, number: int) -> None:
        pane, answer, wins = self.answers[number - 1], card.pair[number - 1], 2.0 - number
        title = Content.styled(str(number), "bold")
        if answer.replies:
            title += Content(f" · {counted(len(answer.replies[-1].split()), 'word')}")
        if card.opinion and self.verdict_in_view and card.opinion.pick == wins:
            title += Content.styled(" ◀ judge's pick", "bold $primary")
        pane.border_title = title
        facts = [
            "rendered: may hide text" if pane.is_rendered else "too long to render" if self.markdown else "",
            self.marks.summary(pane),
            "✓ your vote" if card.vote == wins else "= your tie" if card.vote == 0.5 else "",
            one_line(answer.model) if card.vote is not None or self._names_in_view else "",
        ]
        pane.border_subtitle = Content(" · ".join(filter(None, facts)))

    def show_again(self) -> None:
        if self.card:
            self.show(self.card, self.verdict_in_view, names_in_view=self._names_in_view)

    @property
    def _text_width(self) -> int:
        return (self.size.width or self.app.size.width) - PANE_FRAME

    def _fit_prompt(self) -> None:
        """Most prompts fit the least height, so the answers seldom move from one pair to the next."""
        least = 1 if self.has_class("-preview") else 2 if self.app.size.height < 48 else 3
        rows = len(lay_out(self.prompt.passages, self._text_width).rows)
        self.prompt.styles.height = None if self.is_zoomed else max(rows, least) + 2

    def on_resize(self) -> None:
        self.query_one("#answers").set_class(self.size.width < SIDE_BY_SIDE, "-stacked")
        self._fit_prompt()

    @property
    def is_zoomed(self) -> bool:
        return self.has_class("-zoomed")

    def single_out(self, pane: Pane | None, *, zoomed: bool = False) -> None:
        if self.alone:
            self.alone.remove_class("-alone")
        self.alone = pane and pane.add_class("-alone")
        if zoomed or self.is_zoomed:
            self.set_class(zoomed, "-zoomed").set_class(zoomed and pane not in self.answers, "-no-answers")
            self._fit_prompt()

    def next_pane(self) -> None:
        order: list[Pane | None] = [*self.answers, self.prompt]
        order += [pane for pane in (self.reasoning, self.votes) if not pane.has_class("-empty")]
        order += [] if self.is_zoomed else [None]
        self.single_out(
            order[(order.index(self.alone) + 1) % len(order)] if self.alone in order else None, zoomed=self.is_zoomed
        )

    def toggle_zoom(self, pane: Pane | None = None) -> None:
        self.single_out(None if self.is_zoomed else pane or self.alone or self.answers[0], zoomed=not self.is_zoomed)

    def text(self) -> str:
        """What to copy: the chosen pane's text, or else the whole pair, with nothing that is hidden."""
        assert self.card is not None
        pair = self.card.pair
        texts = {self.prompt: pair.prompt.turns, self.answers[0]: pair.a.replies, self.answers[1]: pair.b.replies}
        if self.alone:
            return "".join(texts[self.alone][-1:]) if self.alone in texts else self.alone.passages[0].text
        titles = (f"Prompt ({self.card.name})", "Answer 1", "Answer 2")
        return "\n\n".join(
            "\n\n".join([f"## {title}", *turns]) for title, turns in zip(titles, texts.values(), strict=True)
        )

    def move(self, rows: int = 0, pages: int = 0, pane: Pane | None = None) -> None:
        for one in [chosen] if (chosen := pane or self.alone) else self.answers:
            one.go_to(one.top + rows + pages * max(one.size.height - 1, 1))

    def on_pane_wheel(self, message: Pane.Wheel) -> None:
        together = self.alone is None and message.pane in self.answers
        self.move(message.rows, pane=None if together else message.pane)
