"""What is marked in a pair: words that were searched for, and words that differ between the answers."""

import re
from collections.abc import Sequence

from rejudge.engine.review import ReviewItem, Stretch, are_nearly_the_same, word_differences
from rejudge.engine.support import pluralize
from rejudge.tui.widgets.pane import Pane


class Marks:
    def __init__(self, prompt: Pane, answers: tuple[Pane, Pane]) -> None:
        self._panes, self._answers = (prompt, *answers), answers
        self.terms: Sequence[str] = ()
        self.shows_differences = False
        self._matches: dict[Pane, list[Stretch]] = {}
        self._differences: dict[Pane, list[Stretch]] = {}
        self._current = -1

    def start(self, item: ReviewItem) -> None:
        """For a new pair. Answers that are nearly the same show their differences unasked."""
        self._differences, self._current = {}, -1
        self.shows_differences = are_nearly_the_same(
            *("".join(answer.replies[-1:]) for answer in item.pair)
        )

    def find(self, terms: Sequence[str]) -> None:
        if terms != self.terms:
            self.terms, self._current = terms, -1

    @property
    def stops(self) -> list[tuple[Pane, Stretch]]:
        """The matches, or if there is no search the differences."""
        marks = self._matches if self.terms else self._differences if self.shows_differences else {}
        return [(pane, stretch) for pane, stretches in marks.items() for stretch in stretches]

    def _compare(self) -> dict[Pane, list[Stretch]]:
        layouts = [pane.source for pane in self._answers]
        found = word_differences(
            *([layout.lines[n].text for n in layout.last_passage] for layout in layouts)
        )
        return {
            pane: [(layout.last_passage[line], start, end) for line, start, end in stretches]
            for pane, layout, stretches in zip(self._answers, layouts, found, strict=True)
        }

    def apply(self) -> None:
        if self.shows_differences and not self._differences:
            self._differences = self._compare()
        pattern = re.compile("|".join(map(re.escape, self.terms)), re.IGNORECASE)
        for pane in self._panes:
            lines = enumerate(pane.source.lines if self.terms else ())
            self._matches[pane] = [
                (n, *match.span())
                for n, line in lines
                if line.kind != "rule"
                for match in pattern.finditer(line.text)
            ]
            pane.mark("changed", self._differences.get(pane, ()) if self.shows_differences else ())
            pane.mark("match", self._matches[pane])
        self._mark_current()

    def _mark_current(self) -> None:
        stops = self.stops[self._current : self._current + 1] if self._current >= 0 else []
        for one in self._panes:
            one.mark("current", [stretch for pane, stretch in stops if pane is one])

    def summary(self, pane: Pane) -> str:
        if not self.shows_differences or pane.is_rendered:
            return ""
        if not any(self._differences.values()):
            return "same words"
        return f"{pluralize(len(self._differences[pane]), 'difference')} underlined"

    def step(self, step: int) -> tuple[Pane, str] | None:
        """Go to the next or the previous stop. Returns its pane, and which it is."""
        if not (stops := self.stops):
            return None
        self._current = (max(self._current, 0) if step < 0 else self._current) + step
        self._current %= len(stops)
        pane, stretch = stops[self._current]
        self._mark_current()
        pane.reveal(stretch)
        return (
            pane,
            f"{'Match' if self.terms else 'Difference'} {self._current + 1:,} of {len(stops):,}",
        )
