"""A pair on screen: the prompt, both answers, and the verdict with its reasoning."""

from textual.app import ComposeResult
from textual.containers import Container
from textual.content import Content
from textual.widget import Widget

from rejudge.engine.review import JudgeSummary, ReviewItem, vote_words
from rejudge.engine.support import one_line, pluralize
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
        return (
            Passage(text, heading, is_context)
            if text.strip()
            else Passage("(blank)", heading, True)
        )

    if not texts:
        return (Passage("(this text was not imported)", "", True),)
    if len(texts) == 1:
        return (passage(texts[0], "", False),)
    earlier = (passage(text, f"turn {turn}", True) for turn, text in enumerate(texts[:-1], 1))
    return (*earlier, passage(texts[-1], f"turn {len(texts)}, to judge", False))


def passages_of(item: ReviewItem) -> list[tuple[Passage, ...]]:
    """For the prompt and the two answers."""
    return [
        _turns(texts)
        for texts in (item.pair.prompt.turns, item.pair.a.replies, item.pair.b.replies)
    ]


def verdict_words(judge_summary: JudgeSummary) -> Content:
    if judge_summary.score is None:
        return Content.styled("✗ failed", "bold $error")
    if judge_summary.pick == 0.5:
        return Content.styled("tie", "bold")
    pane, confidence = (
        (1, judge_summary.score) if judge_summary.pick else (2, 1 - judge_summary.score)
    )
    if not judge_summary.is_probability:
        return Content.styled(
            f"{'strongly ' * judge_summary.is_strong}prefers {pane}", "bold $primary"
        )
    filled = round(confidence * _METER)
    percent = f"{confidence:.0%}" if confidence < 0.995 or confidence == 1 else ">99%"
    return Content.assemble(
        ("█" * filled, "$primary"),
        ("░" * (_METER - filled), "$foreground 60%"),
        (f" {percent} for {pane}", "bold $primary"),
    )


def _verdict_line(item: ReviewItem, in_view: bool) -> Content:
    judge_summary, first, second = item.judge_summary, item.pair.a.replies, item.pair.b.replies
    warnings = ["the answers are identical"] if first == second != () else []
    if judge_summary is None:
        said = Content.styled("no verdict on this pair", "$foreground 60%")
    elif not in_view:
        said = Content.styled("hidden until you vote", "italic $foreground 60%")
    else:
        said = verdict_words(judge_summary)
        picked, passed = (first, second) if judge_summary.pick else (second, first)
        if (
            judge_summary.pick in (0, 1)
            and picked
            and passed
            and len(picked[-1]) > _MUCH_LONGER * len(passed[-1])
        ):
            warnings.append("picked the longer one")
        if judge_summary.flipped:
            warnings.append("flips with the order")
    if item.pair.prompt.excluded:
        warnings.insert(0, f"excluded: {one_line(item.pair.prompt.excluded)}")
    return Content.assemble(
        ("Judge  ", "bold"), said, *((f"   ! {warning}", "$warning") for warning in warnings)
    )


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
        self.item: ReviewItem | None = None
        self.verdict_in_view = self._names_in_view = False

    def compose(self) -> ComposeResult:
        yield self.prompt
        yield Container(*self.answers, id="answers")
        yield self.verdict
        yield self.reasoning
        yield self.votes

    def prepare(self, item: ReviewItem) -> None:
        """Lay a pair out ahead, so that showing it is quick."""
        for pane, passages in zip((self.prompt, *self.answers), passages_of(item), strict=True):
            lay_out(passages, pane.text_width)

    def show(self, item: ReviewItem, verdict_in_view: bool, *, names_in_view: bool = False) -> None:
        is_new = self.item is None or self.item.pair_id != item.pair_id
        self.item, self.verdict_in_view, self._names_in_view = item, verdict_in_view, names_in_view
        prompt, *answers = passages_of(item)
        self.prompt.show(prompt)
        self._fit_prompt()
        about = ["Prompt", one_line(item.pair.prompt.category or "")]
        self.prompt.border_title = Content(" · ".join(filter(None, about)))
        for pane, passages in zip(self.answers, answers, strict=True):
            pane.show(passages, rendered=self.markdown)
        if is_new:
            self.single_out(None)
            self.marks.start(item)
        self.marks.apply()
        for number in (1, 2):
            self._label(item, number)
        self.verdict.update(_verdict_line(item, verdict_in_view))
        reasoning = item.judge_summary.reasoning if item.judge_summary and verdict_in_view else ""
        self.reasoning.set_class(not reasoning, "-empty").show((Passage(reasoning),))
        votes = "\n".join(one_line(vote_words(item, vote)) for vote in item.votes)
        self.votes.set_class(not votes, "-empty").show((Passage(votes),))
        if votes:
            self.votes.border_title = Content(
                "Votes to settle" if item.is_adjudicating else "Colleagues"
            )
            self.votes.styles.height = len(lay_out(self.votes.passages, self._text_width).rows) + 2

    def _label(self, item: ReviewItem, number: int) -> None:
        pane, answer, wins = self.answers[number - 1], item.pair[number - 1], 2.0 - number
        title = Content.styled(str(number), "bold")
        if answer.replies:
            title += Content(f" · {pluralize(len(answer.replies[-1].split()), 'word')}")
        if item.judge_summary and self.verdict_in_view and item.judge_summary.pick == wins:
            title += Content.styled(" ◀ judge's pick", "bold $primary")
        pane.border_title = title
        facts = [
            "rendered: may hide text"
            if pane.is_rendered
            else "too long to render"
            if self.markdown
            else "",
            self.marks.summary(pane),
            "✓ your vote" if item.vote == wins else "= your tie" if item.vote == 0.5 else "",
            one_line(answer.model) if item.vote is not None or self._names_in_view else "",
        ]
        pane.border_subtitle = Content(" · ".join(filter(None, facts)))

    def show_again(self) -> None:
        if self.item:
            self.show(self.item, self.verdict_in_view, names_in_view=self._names_in_view)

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
            self.set_class(zoomed, "-zoomed").set_class(
                zoomed and pane not in self.answers, "-no-answers"
            )
            self._fit_prompt()

    def next_pane(self) -> None:
        order: list[Pane | None] = [*self.answers, self.prompt]
        order += [pane for pane in (self.reasoning, self.votes) if not pane.has_class("-empty")]
        order += [] if self.is_zoomed else [None]
        self.single_out(
            order[(order.index(self.alone) + 1) % len(order)] if self.alone in order else None,
            zoomed=self.is_zoomed,
        )

    def toggle_zoom(self, pane: Pane | None = None) -> None:
        self.single_out(
            None if self.is_zoomed else pane or self.alone or self.answers[0],
            zoomed=not self.is_zoomed,
        )

    def text(self) -> str:
        """What to copy: the chosen pane's text, or else the whole pair, with nothing that is hidden."""
        assert self.item is not None
        pair = self.item.pair
        texts = {
            self.prompt: pair.prompt.turns,
            self.answers[0]: pair.a.replies,
            self.answers[1]: pair.b.replies,
        }
        if self.alone:
            return (
                "".join(texts[self.alone][-1:])
                if self.alone in texts
                else self.alone.passages[0].text
            )
        titles = (f"Prompt ({self.item.name})", "Answer 1", "Answer 2")
        return "\n\n".join(
            "\n\n".join([f"## {title}", *turns])
            for title, turns in zip(titles, texts.values(), strict=True)
        )

    def move(self, rows: int = 0, pages: int = 0, pane: Pane | None = None) -> None:
        for one in [chosen] if (chosen := pane or self.alone) else self.answers:
            one.go_to(one.top + rows + pages * max(one.size.height - 1, 1))

    def on_pane_wheel(self, message: Pane.Wheel) -> None:
        together = self.alone is None and message.pane in self.answers
        self.move(message.rows, pane=None if together else message.pane)
