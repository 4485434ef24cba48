"""What is highlighted in a pair: words that were searched for, and where the answers differ."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from rejudge.engine.review import ReviewItem, are_nearly_the_same, word_differences
from rejudge.engine.support import pluralize
from rejudge.tui.widgets.pane import Pane
from rejudge.tui.widgets.text_layout import TextRange


class Stop(NamedTuple):
    """A highlight that the keys for the next and the previous match go to."""

    pane: Pane
    text_range: TextRange


def _last_passage(pane: Pane) -> list[str]:
    layout = pane.source
    return [layout.lines[number].text for number in layout.last_passage_lines]


class Highlights:
    """The matches and differences in a pair's panes, and which of them is the current one."""

    def __init__(self, prompt: Pane, answers: tuple[Pane, Pane]) -> None:
        self.terms: Sequence[str] = ()
        self.shows_differences = False
        self._panes = (prompt, *answers)
        self._answers = answers
        self._matches: dict[Pane, list[TextRange]] = {}
        self._differences: dict[Pane, list[TextRange]] = {}
        self._current: int | None = None
        """An index into the list of stops."""

    def reset(self, item: ReviewItem) -> None:
        """Start on a new pair. Answers that are nearly the same show their differences unasked."""
        self._differences = {}
        self._current = None
        last_replies = [answer.replies[-1] if answer.replies else "" for answer in item.pair]
        self.shows_differences = are_nearly_the_same(*last_replies)

    def set_terms(self, terms: Sequence[str]) -> None:
        """Set the words to search for. They are highlighted at the next `apply`."""
        if terms != self.terms:
            self.terms = terms
            self._current = None

    def apply(self) -> None:
        """Find the matches and the differences, and highlight them in the panes."""
        if self.shows_differences and not self._differences:
            self._differences = self._find_differences()
        for pane in self._panes:
            self._matches[pane] = self._find_matches(pane)
            differences = self._differences.get(pane, []) if self.shows_differences else []
            pane.highlight("changed", differences)
            pane.highlight("match", self._matches[pane])
        self._highlight_current()

    @property
    def has_stops(self) -> bool:
        return any(self._ranges_to_visit().values())

    def go_to_stop(self, step: int) -> Pane | None:
        """Scroll to the next stop, or to the previous one for a step of -1. Return its pane."""
        stops = self._stops()
        if not stops:
            return None
        if self._current is None:
            self._current = 0 if step > 0 else len(stops) - 1
        else:
            self._current = (self._current + step) % len(stops)
        stop = stops[self._current]
        self._highlight_current()
        stop.pane.reveal(stop.text_range)
        return stop.pane

    def describe_stop(self) -> str:
        """Return which stop is the current one, such as "Match 2 of 5"."""
        assert self._current is not None
        noun = "Match" if self.terms else "Difference"
        return f"{noun} {self._current + 1:,} of {len(self._stops()):,}"

    def describe_differences(self, pane: Pane) -> str:
        """Return how many differences an answer shows, for its border."""
        if not self.shows_differences or pane.is_rendered:
            return ""
        if not any(self._differences.values()):
            return "same words"
        return f"{pluralize(len(self._differences[pane]), 'difference')} underlined"

    def _ranges_to_visit(self) -> dict[Pane, list[TextRange]]:
        """Return the matches, or if there is no search the differences."""
        if self.terms:
            return self._matches
        return self._differences if self.shows_differences else {}

    def _stops(self) -> list[Stop]:
        stops = []
        for pane, ranges in self._ranges_to_visit().items():
            stops += [Stop(pane, text_range) for text_range in ranges]
        return stops

    def _current_stop(self) -> Stop | None:
        if self._current is None:
            return None
        stops = self._stops()
        return stops[self._current] if self._current < len(stops) else None

    def _highlight_current(self) -> None:
        stop = self._current_stop()
        for pane in self._panes:
            if stop and stop.pane is pane:
                pane.highlight("current", [stop.text_range])
            else:
                pane.highlight("current", [])

    def _find_matches(self, pane: Pane) -> list[TextRange]:
        if not self.terms:
            return []
        pattern = re.compile("|".join(map(re.escape, self.terms)), re.IGNORECASE)
        matches = []
        for number, line in enumerate(pane.source.lines):
            if line.kind == "rule":
                continue
            for match in pattern.finditer(line.text):
                matches.append(TextRange(number, match.start(), match.end()))
        return matches

    def _find_differences(self) -> dict[Pane, list[TextRange]]:
        """Compare the last turn of the two answers."""
        first, second = self._answers
        both_sides = word_differences(_last_passage(first), _last_passage(second))
        differences = {}
        for pane, ranges in zip(self._answers, both_sides, strict=True):
            offset = pane.source.last_passage_lines.start
            differences[pane] = [
                TextRange(offset + line, start, end) for line, start, end in ranges
            ]
        return differences
