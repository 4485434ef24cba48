"""A pair on screen: the prompt, both answers, and the verdict with its reasoning."""

from textual.app import ComposeResult
from textual.containers import Container
from textual.content import Content
from textual.widget import Widget

from rejudge.engine.review import ReviewItem, describe_vote
from rejudge.engine.support import one_line, pluralize
from rejudge.tui.widgets.highlights import Highlights
from rejudge.tui.widgets.line import Line
from rejudge.tui.widgets.pane import BORDER_ROWS, Pane
from rejudge.tui.widgets.text_layout import Passage, lay_out
from rejudge.tui.widgets.verdict_line import verdict_line

MIN_SIDE_BY_SIDE_WIDTH = 76
"""In fewer columns than this, the answers are stacked."""

_TALL_TERMINAL = 48


def _passage(text: str, heading: str = "", *, is_context: bool = False) -> Passage:
    if not text.strip():
        return Passage("(blank)", heading, is_context=True)
    return Passage(text, heading, is_context=is_context)


def _passages(turns: tuple[str, ...]) -> tuple[Passage, ...]:
    """Return a passage for each turn of a prompt or an answer. All but the last are faint."""
    if not turns:
        return (Passage("(this text was not imported)", is_context=True),)
    *earlier_turns, last_turn = turns
    if not earlier_turns:
        return (_passage(last_turn),)
    context = [
        _passage(text, f"turn {number}", is_context=True)
        for number, text in enumerate(earlier_turns, start=1)
    ]
    return (*context, _passage(last_turn, f"turn {len(turns)}, to judge"))


def _join_facts(*facts: str) -> Content:
    return Content(" · ".join(fact for fact in facts if fact))


class PairView(Widget):
    def __init__(self) -> None:
        super().__init__()
        self.prompt = Pane("prompt")
        self.answers = (Pane("first"), Pane("second"))
        self.verdict = Line("verdict")
        self.reasoning = Pane("reasoning")
        self.votes = Pane("votes")
        self.highlights = Highlights(self.prompt, self.answers)
        self.item: ReviewItem | None = None
        self.verdict_in_view = False
        self.renders_markdown = False
        self.selected_pane: Pane | None = None
        """The pane that the keys scroll. If there is none, both answers scroll together."""
        self._names_in_view = False

    def compose(self) -> ComposeResult:
        yield self.prompt
        yield Container(*self.answers, id="answers")
        yield self.verdict
        yield self.reasoning
        yield self.votes

    def on_resize(self) -> None:
        is_narrow = self.size.width < MIN_SIDE_BY_SIDE_WIDTH
        self.query_one("#answers").set_class(is_narrow, "-stacked")
        self._fit_prompt()

    def _turns_by_pane(self, item: ReviewItem) -> dict[Pane, tuple[str, ...]]:
        first, second = self.answers
        return {
            self.prompt: item.pair.prompt.turns,
            first: item.pair.a.replies,
            second: item.pair.b.replies,
        }

    def prepare(self, item: ReviewItem) -> None:
        """Lay a pair out ahead, so that showing it is quick."""
        for pane, turns in self._turns_by_pane(item).items():
            lay_out(_passages(turns), pane.text_width)

    def show(self, item: ReviewItem, *, verdict_in_view: bool, names_in_view: bool = False) -> None:
        """Show a pair. The models are named once it has a vote, or with `names_in_view`."""
        is_new_pair = self.item is None or self.item.pair_id != item.pair_id
        self.item = item
        self.verdict_in_view = verdict_in_view
        self._names_in_view = names_in_view

        self.prompt.show(_passages(item.pair.prompt.turns))
        self._fit_prompt()
        self.prompt.border_title = _join_facts("Prompt", one_line(item.pair.prompt.category or ""))
        for pane, answer in zip(self.answers, item.pair, strict=True):
            pane.show(_passages(answer.replies), rendered=self.renders_markdown)

        if is_new_pair:
            self.select_pane(pane=None)
            self.highlights.reset(item)
        self.highlights.apply()

        self._label_answer(item, number=1)
        self._label_answer(item, number=2)
        self._show_verdict(item)
        self._show_votes(item)

    def show_again(self) -> None:
        """Show the same pair, after a change to `renders_markdown` or the highlights."""
        if self.item:
            self.show(
                self.item, verdict_in_view=self.verdict_in_view, names_in_view=self._names_in_view
            )

    def _label_answer(self, item: ReviewItem, *, number: int) -> None:
        """Write the top and bottom borders of answer 1 or 2."""
        pane = self.answers[number - 1]
        answer = item.pair.a if number == 1 else item.pair.b
        winning_vote = 1.0 if number == 1 else 0.0

        title = Content.styled(str(number), "bold")
        if answer.replies:
            word_count = len(answer.replies[-1].split())
            title += Content(f" · {pluralize(word_count, 'word')}")
        if self.verdict_in_view and item.judge_summary and item.judge_summary.pick == winning_vote:
            title += Content.styled(" ◀ judge's pick", "bold $primary")
        pane.border_title = title

        facts = []
        if pane.is_rendered:
            facts.append("rendered: may hide text")
        elif self.renders_markdown:
            facts.append("too long to render")
        facts.append(self.highlights.describe_differences(pane))
        if item.vote == winning_vote:
            facts.append("✓ your vote")
        elif item.vote == 0.5:
            facts.append("= your tie")
        if (item.vote is not None or self._names_in_view) and not item.is_anonymous:
            facts.append(one_line(answer.model))
        pane.border_subtitle = _join_facts(*facts)

    def _show_verdict(self, item: ReviewItem) -> None:
        self.verdict.update(verdict_line(item, verdict_in_view=self.verdict_in_view))
        reasoning = ""
        if item.judge_summary and self.verdict_in_view:
            reasoning = item.judge_summary.reasoning
        self.reasoning.set_class(not reasoning, "-empty")
        self.reasoning.show((Passage(reasoning),))

    def _show_votes(self, item: ReviewItem) -> None:
        votes = "\n".join(one_line(describe_vote(item, vote)) for vote in item.votes)
        self.votes.set_class(not votes, "-empty")
        self.votes.show((Passage(votes),))
        if votes:
            title = "Votes to adjudicate" if item.is_adjudicating else "Colleagues"
            self.votes.border_title = Content(title)
            self.votes.styles.height = self._rows_needed(self.votes) + BORDER_ROWS

    def _rows_needed(self, pane: Pane) -> int:
        """Return how many rows a pane of the full width needs."""
        width = self.size.width or self.app.size.width  # It has no size until it is laid out.
        return pane.rows_needed(width)

    def _fit_prompt(self) -> None:
        """Give the prompt's pane the height of its text, or a minimum.

        Most prompts fit the minimum, so the answers seldom move from one pair to the next.
        """
        if self.is_zoomed:
            self.prompt.styles.height = None
            return
        if self.has_class("-preview"):
            min_rows = 1
        elif self.app.size.height < _TALL_TERMINAL:
            min_rows = 2
        else:
            min_rows = 3
        self.prompt.styles.height = max(self._rows_needed(self.prompt), min_rows) + BORDER_ROWS

    @property
    def is_zoomed(self) -> bool:
        return self.has_class("-zoomed")

    def select_pane(self, pane: Pane | None, *, zoomed: bool = False) -> None:
        """Make the keys scroll one pane, or both answers. If `zoomed`, it fills the screen."""
        if self.selected_pane:
            self.selected_pane.remove_class("-selected")
        self.selected_pane = pane
        if pane:
            pane.add_class("-selected")
        if zoomed or self.is_zoomed:
            self.set_class(zoomed, "-zoomed")
            self.set_class(zoomed and pane not in self.answers, "-no-answers")
            self._fit_prompt()

    def select_next_pane(self) -> None:
        """Select each pane in turn and then, unless zoomed, both answers again."""
        cycle: list[Pane | None] = [*self.answers, self.prompt]
        cycle += [pane for pane in (self.reasoning, self.votes) if not pane.has_class("-empty")]
        if not self.is_zoomed:
            cycle.append(None)
        next_pane = None
        if self.selected_pane in cycle:
            index = cycle.index(self.selected_pane) + 1
            next_pane = cycle[index % len(cycle)]
        self.select_pane(next_pane, zoomed=self.is_zoomed)

    def toggle_zoom(self, pane: Pane | None = None) -> None:
        """End the zoom, or zoom in on this pane, the selected one or else the first answer."""
        if self.is_zoomed:
            self.select_pane(pane=None)
        else:
            self.select_pane(pane or self.selected_pane or self.answers[0], zoomed=True)

    def text_to_copy(self) -> str:
        """Return the selected pane's text, or else the entire pair, with nothing that is hidden."""
        assert self.item is not None
        turns_by_pane = self._turns_by_pane(self.item)
        pane = self.selected_pane
        if pane is None:
            titles = (f"Prompt ({self.item.name})", "Answer 1", "Answer 2")
            paragraphs = []
            for title, turns in zip(titles, turns_by_pane.values(), strict=True):
                paragraphs += [f"## {title}", *turns]
            return "\n\n".join(paragraphs)
        if pane in turns_by_pane:
            turns = turns_by_pane[pane]
            return turns[-1] if turns else ""
        return pane.passages[0].text

    def scroll_panes(self, *, rows: int = 0, pages: int = 0) -> None:
        """Scroll the selected pane, or else both answers."""
        panes = [self.selected_pane] if self.selected_pane else self.answers
        for pane in panes:
            pane.scroll_rows(rows + pages * pane.rows_per_page)

    def on_pane_wheel(self, message: Pane.Wheel) -> None:
        if self.selected_pane is None and message.pane in self.answers:
            self.scroll_panes(rows=message.rows)
        else:
            message.pane.scroll_rows(message.rows)
