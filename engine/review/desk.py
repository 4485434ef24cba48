"""A project with what only the app needs."""

from typing import Any

from rejudge.db import contents, reviewing
from rejudge.engine.project import Project
from rejudge.engine.review.choosing import make_queue, rank
from rejudge.engine.review.queues import QUEUES, Pick
from rejudge.engine.review.session import Review

_ENOUGH_FOR_A_DAY = 5000


class Desk(Project):
    def review(
        self,
        *,
        reviewer: str | None = None,
        queue: str | None = None,
        against: str | None = None,
        seed: int = 0,
        blind: bool | None = None,
        **selection: Any,
    ) -> Review:
        """The doubtful queue starts in the order of its guesses. `doubtful` gives the order learnt from votes."""
        scope = self._scope(reviewer, **selection)
        chosen = make_queue(scope, queue, against=against, seed=seed, in_app=True)
        return Review(chosen, blind=bool(self.setting(scope.reviewer, "blind")) if blind is None else blind)

    def doubtful(self, /, **selection: Any) -> list[Pick]:
        return rank(self._scope(None, **selection), "doubtful")[:_ENOUGH_FOR_A_DAY]

    def choices(self) -> dict[str, list[Any]]:
        """What each filter can be set to."""
        store = self._store
        return {
            "queue": list(QUEUES) if contents.judges(store) else ["all"],
            "judge": list(contents.judges(store)),
            "model": contents.models(store),
            "category": contents.categories(store),
            "turn": contents.turns(store),
        }

    def setting(self, reviewer: str, name: str) -> Any:
        return reviewing.setting(self._store, reviewer, name)

    def remember(self, reviewer: str, name: str, value: object) -> None:
        reviewing.save_setting(self._store, reviewer, name, value)
