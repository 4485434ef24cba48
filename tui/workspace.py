"""What the screens share: the store, the review under way, and the judge and filters that hold everywhere."""

import tempfile
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from rejudge.engine import RejudgeError
from rejudge.engine.review.desk import Desk, Picked
from rejudge.engine.review.session import Review
from rejudge.engine.selection import default_reviewer
from rejudge.tui.background import Background

_SELECTION = ("judge", "model", "category", "turn")


class Workspace:
    def __init__(self, path: Path, choices: Mapping[str, Any]) -> None:
        """`choices` are keywords for `Desk.review`. Where there is no store yet, none is made until an import."""
        self.path = path.expanduser().absolute()
        self.background = Background(self.path)
        self.reviewer: str = choices.get("reviewer") or default_reviewer()
        self._seed, self._blind = choices.get("seed", 0), choices.get("blind")
        self.place = {name: value for name in ("queue", "against", *_SELECTION) if (value := choices.get(name))}
        """The queue, judge, baseline and filters that were chosen."""
        self.is_resumed = self.style = False
        self.is_picking = False
        self._resources = ExitStack()
        try:
            self.desk = self._open()
            self._resume()
        except BaseException:
            self._resources.close()
            raise
        self._revision = self.desk.revision()
        self.judged = self._count_judged()

    def _count_judged(self) -> int:
        return self.desk.judges().get(self.review.scope.judge or "", 0)

    def _open(self) -> Desk:
        if self.path.exists():
            return self._resources.enter_context(Desk(self.path, create=True))
        folder = self._resources.enter_context(tempfile.TemporaryDirectory(prefix="rejudge-"))
        return self._resources.enter_context(Desk(Path(folder, "empty.db"), create=True))

    def _resume(self) -> None:
        if not self.place and (place := self.desk.setting(self.reviewer, "place")):
            with suppress(RejudgeError):  # What it names may have been taken back since.
                self.review, self.place, self.is_resumed = self._start(place), place, True
                return
        self.review = self._start(self.place)

    def _start(self, place: Mapping[str, Any], picked: Picked | None = None) -> Review:
        choices = {name: value for name, value in place.items() if name != "baseline"}
        return self.desk.review(reviewer=self.reviewer, blind=self._blind, seed=self._seed, picked=picked, **choices)

    def close(self) -> None:
        self.background.close()
        self.review.close()
        self._resources.close()

    @property
    def selection(self) -> dict[str, Any]:
        """The judge and filters, as keywords for the project's methods."""
        return {name: self.place[name] for name in _SELECTION if name in self.place}

    @property
    def question(self) -> dict[str, Any]:
        """The selection with the baseline."""
        return self.selection | {"baseline": self.place.get("baseline"), "style": self.style}

    def remember(self, name: str, value: object) -> None:
        with suppress(RejudgeError):  # A choice that cannot be saved still holds for this run.
            self.desk.remember(self.reviewer, name, value)

    def set_blind(self, blind: bool) -> None:
        self.review.set_blind(blind)
        self._blind = blind
        self.remember("blind", blind)

    def select(self, place: dict[str, Any]) -> None:
        if place != self.place:
            self.review, self.place, self.is_picking = self._start(place), place, False
            self.judged = self._count_judged()
            self.remember("place", place)

    def pick(self, picked: Picked) -> None:
        """Review these pairs, until `stop_picking`."""
        self.review, self.is_picking = self._start(self.selection, picked), True

    def stop_picking(self) -> None:
        self.review, self.is_picking = self._start(self.place), False

    def has_changed(self) -> bool:
        """Whether the store has, since this was last asked. A store or a first judge that has appeared is taken up."""
        if self.desk.path != self.path and self.path.exists():
            with Desk(self.path) as desk:
                if not desk.has_pairs():  # An import that fails will remove the file again.
                    return False
            self.desk = self._open()
            self._resume()
        before, self._revision = self._revision, self.desk.revision()
        if before[0] != self._revision[0] and self.review.scope.judge not in (self.desk.judges() or [None]):
            self.place = {name: value for name, value in self.place.items() if name != "judge"}
            self.stop_picking()
        if before[0] != self._revision[0]:
            self.judged = self._count_judged()
        return before != self._revision
