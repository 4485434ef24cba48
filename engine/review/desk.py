"""A project with what only the app needs."""

from typing import Any

from rejudge.db import contents, reviewing
from rejudge.engine.project import Project
from rejudge.engine.review.queues import Scope
from rejudge.engine.review.session import Review
from rejudge.engine.selection import Names, choose_filters, choose_judge, default_reviewer


class Desk(Project):
    def review(
        self,
        *,
        reviewer: str | None = None,
        judge: str | None = None,
        blind: bool | None = None,
        after: Review | None = None,
        model: Names = (),
        category: Names = (),
        turn: int | None = None,
    ) -> Review:
        store, reviewer = self._store, reviewer or default_reviewer()
        scope = Scope(store, reviewer, choose_judge(store, judge)[0], choose_filters(store, model, category, turn))
        return Review(scope, blind=bool(self.setting(reviewer, "blind")) if blind is None else blind, after=after)

    def choices(self) -> dict[str, list[Any]]:
        """What each filter can be set to."""
        store = self._store
        return {
            "judge": list(contents.judges(store)),
            "model": contents.models(store),
            "category": contents.categories(store),
            "turn": contents.turns(store),
        }

    def setting(self, reviewer: str, name: str) -> Any:
        return reviewing.setting(self._store, reviewer, name)

    def remember(self, reviewer: str, name: str, value: object) -> None:
        reviewing.save_setting(self._store, reviewer, name, value)
