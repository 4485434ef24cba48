"""What the screens share: the store, the review under way, and the judge and filters that hold everywhere."""

import tempfile
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

from rejudge.engine import RejudgeError
from rejudge.engine.review import Picked, ReviewSession
from rejudge.engine.selection import Selection, default_reviewer
from rejudge.engine.services import Services
from rejudge.tui.background import Background
from rejudge.tui.place import Place


class Workspace:
    def __init__(
        self,
        path: Path,
        place: Place | None = None,
        *,
        reviewer: str | None = None,
        seed: int = 0,
        blind: bool | None = None,
    ) -> None:
        """Open a store at a place, else where the reviewer left off. A missing store is not made until an import."""
        self.path = path.expanduser().absolute()
        self.background = Background(self.path)
        self.reviewer = reviewer or default_reviewer()
        self._seed = seed
        self._blind = blind
        self.place = place or Place()
        self.is_resumed = self.style = False
        self.is_picking = False
        self._resources = ExitStack()
        try:
            self.services = self._open()
            self._resume()
        except BaseException:
            self._resources.close()
            raise
        self._revision = self.services.revision()
        self.judged = self._count_judged()

    def _count_judged(self) -> int:
        return self.services.judges().get(self.review.scope.judge or "", 0)

    def _open(self) -> Services:
        if self.path.exists():
            return self._resources.enter_context(Services(self.path, create=True))
        folder = self._resources.enter_context(tempfile.TemporaryDirectory(prefix="rejudge-"))
        return self._resources.enter_context(Services(Path(folder, "empty.db"), create=True))

    def _resume(self) -> None:
        saved = self.services.reviews.preference(self.reviewer, "place")
        if saved and self.place == Place():
            place = Place.from_dict(saved)
            with suppress(RejudgeError):  # What it names may have been taken back since.
                self.review, self.place, self.is_resumed = self._start(place), place, True
                return
        self.review = self._start(self.place)

    def _start(self, place: Place, picked: Picked | None = None) -> ReviewSession:
        return self.services.reviews.start(
            place.selection,
            reviewer=self.reviewer,
            queue=place.queue,
            against=place.against,
            seed=self._seed,
            blind=self._blind,
            picked=picked,
        )

    def close(self) -> None:
        self.background.close()
        self.review.close()
        self._resources.close()

    @property
    def selection(self) -> Selection:
        return self.place.selection

    def remember(self, name: str, value: object) -> None:
        with suppress(RejudgeError):  # A choice that cannot be saved still holds for this run.
            self.services.reviews.save_preference(self.reviewer, name, value)

    def set_blind(self, blind: bool) -> None:
        self.review.set_blind(blind)
        self._blind = blind
        self.remember("blind", blind)

    def select(self, place: Place) -> None:
        if place != self.place:
            self.review, self.place, self.is_picking = self._start(place), place, False
            self.judged = self._count_judged()
            self.remember("place", place.to_dict())

    def pick(self, picked: Picked) -> None:
        """Review these pairs, until `stop_picking`."""
        self.review, self.is_picking = self._start(self.place, picked), True

    def stop_picking(self) -> None:
        self.review, self.is_picking = self._start(self.place), False

    def has_changed(self) -> bool:
        """Whether the store has, since this was last asked. A store or a first judge that has appeared is taken up."""
        if self.services.path != self.path and self.path.exists():
            with Services(self.path) as services:
                if not services.has_pairs():  # An import that fails will remove the file again.
                    return False
            self.services = self._open()
            self._resume()
        before, self._revision = self._revision, self.services.revision()
        if before.verdicts != self._revision.verdicts and self.review.scope.judge not in (
            self.services.judges() or [None]
        ):
            self.place = replace(self.place, selection=replace(self.selection, judge=None))
            self.stop_picking()
        if before.verdicts != self._revision.verdicts:
            self.judged = self._count_judged()
        return before != self._revision
