"""An item on screen: the prompt, its one answer or two, and the verdict with its reasoning."""

from typing import NamedTuple

from textual.app import ComposeResult
from textual.content import Content

from rejudge.engine.review import MAX_COUNTED_CHARACTERS, ReviewItem, count_words, describe_vote
from rejudge.engine.support import pluralize
from rejudge.tui.widgets.box import Box
from rejudge.tui.widgets.folding import first_to_open, fold_entries
from rejudge.tui.widgets.highlights import Highlights
from rejudge.tui.widgets.line import Line, short_line
from rejudge.tui.widgets.pair_passages import pair_passages
from rejudge.tui.widgets.pane import BORDER_ROWS, Pane
from rejudge.tui.widgets.text_layout import Passage, lay_out
from rejudge.tui.widgets.verdict_line import verdict_line

MIN_SIDE_BY_SIDE_WIDTH = 76
"""In fewer columns than this, the answers are stacked."""

_TALL_TERMINAL = 48
_MIN_ANSWERS_HEIGHT = 6
_PROMPT_SHARE = 0.3
_READING_SHARE = 0.6
"""The prompt may take these shares of the height even from answers that need it: the first at any
time, and the second while it is selected or has a step open."""


class Disclosure(NamedTuple):
    """What a reviewer may see of a pair, besides its texts."""

    verdict: bool = False
    names: bool = False
    metadata: bool = False
    reasoning_first: bool = False
    """Whether the judge's reasoning is now the thing to read, and gets more room."""
    is_check: bool = False


def _join_facts(*facts: str) -> Content:
    return Content(" · ".join(fact for fact in facts if fact))


def _describe_length(reply: str) -> str:
    words = pluralize(count_words(reply), "word")
    return f"at least {words}" if len(reply) > MAX_COUNTED_CHARACTERS else words


class PairView(Box):
    def __init__(self) -> None:
        super().__init__()
        self.prompt = Pane("prompt")
        self.answers = (Pane("first"), Pane("second"))
        self.verdict = Line("verdict")
        self.reasoning = Pane("reasoning")
        self.votes = Pane("votes")
        self.highlights = Highlights(self.prompt, self.answers)
        self.item: ReviewItem | None = None
        self.disclosure = Disclosure()
        self.renders_markdown = False
        self.selected_pane: Pane | None = None
        """The pane that the keys scroll. If there is none, both answers scroll together."""
        self._walked_step: tuple[Pane, int] | None = None
        """The step that `open_next_step` opened last."""

    def compose(self) -> ComposeResult:
        yield self.prompt
        yield Box(*self.answers, id="answers")
        yield self.verdict
        yield self.reasoning
        yield self.votes

    def on_resize(self) -> None:
        is_narrow = self.size.width < MIN_SIDE_BY_SIDE_WIDTH
        self.query_one("#answers").set_class(is_narrow, "-stacked")
        self._fit_panes()

    @property
    def _text_panes(self) -> tuple[Pane, ...]:
        return (self.prompt, *self._answer_panes)

    @property
    def _answer_panes(self) -> tuple[Pane, ...]:
        return self.answers[:1] if self.has_class("-single") else self.answers

    def prepare(self, item: ReviewItem) -> None:
        """Lay a pair out ahead, so that showing it is quick."""
        passages = pair_passages(item.shown, item.reference, with_metadata=self.disclosure.metadata)
        lay_out(passages.prompt, self.prompt.text_width, frozenset(), 0)
        lay_out(passages.first, self.answers[0].text_width, frozenset(), 0)
        lay_out(passages.second, self.answers[1].text_width, frozenset(), 0)

    def show(self, item: ReviewItem, disclosure: Disclosure, *, markdown: bool) -> None:
        """Show a pair. If it is not the one in view, `markdown` says whether to render it."""
        is_new_pair = self.item is None or self.item.pair_id != item.pair_id
        self.item = item
        self.disclosure = disclosure
        self.set_class(len(item.answers) == 1, "-single")
        if is_new_pair:
            self.renders_markdown = markdown

        passages = pair_passages(item.shown, item.reference, with_metadata=disclosure.metadata)
        self.prompt.show(passages.prompt)
        self.answers[0].show(passages.first, rendered=self.renders_markdown)
        self.answers[1].show(passages.second, rendered=self.renders_markdown)

        if is_new_pair:
            self._walked_step = None
            self._fold(self._text_panes)
            if self.selected_pane:
                self.select_pane(pane=None)
            self.highlights.reset()
        self.highlights.apply()

        self._label_prompt(item, passages.shared_step_count)
        for number in range(1, len(item.answers) + 1):
            self._label_answer(item, number=number)
        self._show_verdict(item)
        self._show_votes(item)
        self._fit_panes()

    def show_again(self) -> None:
        """Show the same pair, after a change to `renders_markdown` or the highlights."""
        if self.item:
            self.show(self.item, self.disclosure, markdown=self.renders_markdown)

    def _label_prompt(self, item: ReviewItem, step_count: int) -> None:
        steps = (
            pluralize(step_count, "shared step" if len(item.answers) == 2 else "step")
            if step_count
            else ""
        )
        category = short_line(item.shown.prompt.category or "")
        self.prompt.border_title = _join_facts("Prompt", category, steps)

    def _label_answer(self, item: ReviewItem, *, number: int) -> None:
        """Write the top and bottom borders of answer 1 or 2."""
        pane = self.answers[number - 1]
        answer = item.answers[number - 1]
        is_single = len(item.answers) == 1
        winning_vote = 1.0 if number == 1 else 0.0

        title = Content.styled("Answer" if is_single else str(number), "bold")
        if answer.replies:
            title += Content(f" · {_describe_length(answer.replies[-1])}")
        summary = item.judge_summary
        if self.disclosure.verdict and summary and summary.pick == winning_vote and not is_single:
            title += Content.styled(" ◀ judge's pick", "bold $primary")
        pane.border_title = title

        facts = []
        if pane.is_rendered:
            facts.append("rendered")
        elif self.renders_markdown:
            facts.append("too long or complex to render")
        facts.append(self.highlights.describe_differences(pane))
        if is_single and item.vote is not None:
            facts.append(f"✓ you said {item.scale.label(item.vote)}")
        elif item.vote == winning_vote:
            facts.append("✓ your vote")
        elif item.vote == 0.5:
            facts.append("= your tie")
        facts.append(short_line(" ".join(f"#{tag}" for tag in item.tags[number - 1])))
        if self.disclosure.names and not item.is_anonymous:
            facts.append(short_line(answer.model))
        pane.border_subtitle = _join_facts(*facts)

    def _show_verdict(self, item: ReviewItem) -> None:
        self.verdict.update(
            verdict_line(
                item, verdict_in_view=self.disclosure.verdict, is_check=self.disclosure.is_check
            )
        )
        reasoning = ""
        if item.judge_summary and self.disclosure.verdict:
            reasoning = item.judge_summary.reasoning
        self.reasoning.set_class(not reasoning, "-empty")
        self.reasoning.show(fold_entries([Passage(reasoning)]) if reasoning else ())

    def _show_votes(self, item: ReviewItem) -> None:
        votes = "\n".join(describe_vote(item, vote).replace("\n", "␊") for vote in item.votes)
        self.votes.set_class(not votes, "-empty")
        self.votes.show(fold_entries([Passage(votes)]) if votes else ())
        if votes:
            title = "Votes to adjudicate" if item.is_adjudicating else "Colleagues"
            self.votes.border_title = Content(title)
            self.votes.styles.height = self._rows_needed(self.votes) + BORDER_ROWS

    @property
    def _width(self) -> int:
        return self.size.width or self.app.size.width  # It has no size until it is laid out.

    def _rows_needed(self, pane: Pane) -> int:
        """Return how many rows a pane of the full width needs."""
        return pane.rows_needed(self._width)

    def _height_of_answers(self, spare: int = 0) -> int:
        """Return the height at which neither answer would have to scroll."""
        width = self._width // 2 if self._are_side_by_side else self._width
        height = max(pane.rows_needed(width, spare) for pane in self._answer_panes) + BORDER_ROWS
        return height if self._are_side_by_side else height * len(self._answer_panes)

    @property
    def _are_side_by_side(self) -> bool:
        return len(self._answer_panes) == 2 and self._width >= MIN_SIDE_BY_SIDE_WIDTH

    def _fit_panes(self) -> None:
        """Share out the height. A long prompt gets the rows that the answers would leave blank."""
        if self.is_zoomed:
            for pane in (self.prompt, self.reasoning):
                pane.styles.height = None
            return
        height = self.size.height or self.app.size.height
        reasoning = self._height_of_reasoning(height)
        self.reasoning.styles.height = reasoning

        room = height - 1 - reasoning  # The verdict's line takes one row.
        if not self.votes.has_class("-empty"):
            room -= self._rows_needed(self.votes) + BORDER_ROWS
        prompt = max(self._share_spare_rows(room), self._min_prompt_rows() + BORDER_ROWS)
        is_being_read = self.selected_pane is self.prompt or self._has_only_shared_steps_open
        share = int(height * (_READING_SHARE if is_being_read else _PROMPT_SHARE))
        if prompt > share:
            share = min(share, room - _MIN_ANSWERS_HEIGHT)
            prompt = min(prompt, max(share, room - self._height_of_answers(), 1 + BORDER_ROWS))
        self.prompt.styles.height = prompt

    def _share_spare_rows(self, room: int) -> int:
        """Give folded steps the rows that would be blank. Return the prompt's height with them."""
        prompt = self._rows_needed(self.prompt) + BORDER_ROWS
        if not any(pane.foldable for pane in self._text_panes):
            return prompt
        stacked = 1 if self._are_side_by_side else len(self._answer_panes)
        spare = max(room - prompt - self._height_of_answers(), 0)
        # The answers have first call on half of them.
        of_prompt = max(room - prompt - self._height_of_answers(spare // 2 // stacked), 0)
        self.prompt.use_spare_rows(of_prompt)
        taller = self.prompt.rows_needed(self._width, of_prompt) + BORDER_ROWS
        left = spare - (max(taller, self._min_prompt_rows() + BORDER_ROWS) - prompt)
        for pane in self._answer_panes:
            pane.use_spare_rows(max(left, 0) // stacked)
        return taller

    @property
    def _has_only_shared_steps_open(self) -> bool:
        return bool(self.prompt.opened) and not any(pane.opened for pane in self.answers)

    def _min_prompt_rows(self) -> int:
        """Most prompts fit the minimum, so the answers seldom move from one pair to the next."""
        if self.has_class("-preview"):
            return 1
        return 2 if self.app.size.height < _TALL_TERMINAL else 3

    def _height_of_reasoning(self, height: int) -> int:
        if self.reasoning.has_class("-empty"):
            return 0
        if self.selected_pane is self.reasoning:
            return height // 2
        usual = min(max(height // 10, 2), 5)
        if not self.disclosure.reasoning_first:
            return usual
        # It has no border, so it has the width that a wider pane would have inside one.
        needed = self.reasoning.rows_needed(self._width + 2)
        return max(usual, min(needed, height // 3))

    @property
    def has_steps(self) -> bool:
        return any(pane.foldable for pane in self._panes_for_steps())

    @property
    def has_open_steps(self) -> bool:
        return any(pane.opened for pane in self._panes_for_steps())

    def _panes_for_steps(self) -> tuple[Pane, ...]:
        """Return the selected pane if it has steps, or else every pane that may have."""
        if self.selected_pane and self.selected_pane.foldable:
            return (self.selected_pane,)
        return self._text_panes

    def _fold(self, panes: tuple[Pane, ...]) -> None:
        for pane in panes:
            if pane.opened:
                pane.open_only(())

    def toggle_steps(self) -> int:
        """Fold the steps that are open, or else open them. Return how many did not fit."""
        self._walked_step = None
        if self.has_open_steps:
            self._fold(self._panes_for_steps())
            return 0
        panes = [pane for pane in self._panes_for_steps() if pane.foldable]
        left_folded = 0
        for pane in panes:
            indexes = first_to_open(pane.passages)
            pane.open_only(indexes, scroll_to=indexes[0])
            left_folded += len(pane.foldable) - len(indexes)
        return left_folded

    def open_next_step(self, direction: int) -> str:
        """Open the next step alone, or the previous one for -1, and return where it is."""
        panes = self._panes_for_steps()
        steps = [(pane, index) for pane in panes for index in pane.foldable]
        if self._walked_step in steps:
            position = (steps.index(self._walked_step) + direction) % len(steps)
        else:
            position = 0 if direction > 0 else -1
        pane, index = steps[position]
        self._walked_step = (pane, index)
        self._fold(panes)
        if self.is_zoomed:
            self.select_pane(pane, zoomed=True)
        pane.open_only([index], scroll_to=index)
        owner = "both sides" if pane is self.prompt else f"the {pane.id}"
        if self.has_class("-single"):
            owner = "the prompt" if pane is self.prompt else "the answer"
        elif pane in self.answers:
            owner = f"answer {self.answers.index(pane) + 1}"
        return f"Step {pane.foldable.index(index) + 1:,} of {len(pane.foldable):,}, {owner}"

    def on_pane_folded(self) -> None:
        self.highlights.apply()
        self._fit_panes()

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
        self._fit_panes()

    def select_next_pane(self) -> None:
        """Select each pane in turn and then, unless zoomed, both answers again."""
        cycle: list[Pane | None] = [*self._answer_panes, self.prompt]
        cycle += [pane for pane in (self.reasoning, self.votes) if not pane.has_class("-empty")]
        if not self.is_zoomed:
            cycle.append(None)
        next_pane = None
        if self.selected_pane in cycle:
            index = cycle.index(self.selected_pane) + 1
            next_pane = cycle[index % len(cycle)]
        self.select_pane(next_pane, zoomed=self.is_zoomed)

    def toggle_zoom(self, pane: Pane | None = None) -> None:
        """End the zoom, or zoom in on this pane, the selected one or one with a step open."""
        if self.is_zoomed:
            self.select_pane(pane=None)
        else:
            with_open_step = next((pane for pane in self._text_panes if pane.opened), None)
            pane = pane or self.selected_pane or with_open_step or self.answers[0]
            self.select_pane(pane, zoomed=True)

    def text_to_copy(self) -> str:
        """Return the selected pane's text, or else the entire pair, with nothing that is hidden."""
        assert self.item is not None
        turns = (self.item.shown.prompt.turns, *(answer.replies for answer in self.item.answers))
        turns_by_pane = dict(zip(self._text_panes, turns, strict=True))
        pane = self.selected_pane
        if pane is None:
            titles = (f"Prompt ({self.item.name})", "Answer 1", "Answer 2")
            paragraphs = []
            for title, text_pane in zip(titles, self._text_panes, strict=False):
                steps = [passage for passage in text_pane.passages if passage.is_step]
                paragraphs.append(f"## {title}")
                paragraphs += [f"[{step.heading}]\n{step.text}" for step in steps]
                paragraphs += turns_by_pane[text_pane]
            return "\n\n".join(paragraphs)
        if pane in turns_by_pane:
            return turns_by_pane[pane][-1] if turns_by_pane[pane] else ""
        return "".join(passage.text for passage in pane.passages)

    def scroll_panes(self, *, rows: int = 0, pages: int = 0) -> None:
        """Scroll the selected pane, an open step that both sides share, or else both answers."""
        panes: tuple[Pane, ...] = self.answers
        if self.selected_pane:
            panes = (self.selected_pane,)
        elif self._has_only_shared_steps_open:
            panes = (self.prompt,)
        for pane in panes:
            pane.scroll_rows(rows + pages * pane.rows_per_page)

    def on_pane_wheel(self, message: Pane.Wheel) -> None:
        if self.selected_pane is None and message.pane in self.answers:
            self.scroll_panes(rows=message.rows)
        else:
            message.pane.scroll_rows(message.rows)
