"""A project with what only the app needs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rejudge.db import browsing, contents, grades, queues, reviewing, searching, settings
from rejudge.db.browsing import CONFIDENCE_BANDS, OUTCOMES, STATES, PairLine, Search
from rejudge.db.records import DISPUTED
from rejudge.db.searching import search_terms
from rejudge.engine.files import replacing
from rejudge.engine.project import Project
from rejudge.engine.review.card import Card, read_card
from rejudge.engine.review.choosing import make_queue, rank
from rejudge.engine.review.dossier import Section, history, verdict_sections
from rejudge.engine.review.queues import ALL, QUEUES, Pick
from rejudge.engine.review.ranked_queue import Picked, PickedQueue
from rejudge.engine.review.session import Review
from rejudge.engine.selection import NO_BASELINE, Names, choose_filters

if TYPE_CHECKING:
    from rejudge.engine.head_to_head import HeadToHead
    from rejudge.engine.import_report import ImportReport
    from rejudge.engine.leaderboard import Leaderboard

__all__ = ["CONFIDENCE_BANDS", "OUTCOMES", "STATES", "Desk", "PairLine", "Picked", "Search", "search_terms"]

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
        picked: Picked | None = None,
        **selection: Any,
    ) -> Review:
        """The doubtful queue starts in the order of its guesses. `doubtful` gives the order learnt from votes."""
        scope = self._scope(reviewer, **selection)
        chosen = (
            PickedQueue(scope, picked) if picked else make_queue(scope, queue, against=against, seed=seed, in_app=True)
        )
        return Review(chosen, blind=bool(self.setting(scope.reviewer, "blind")) if blind is None else blind)

    def import_paths(self, paths: Sequence[str], options: dict[str, Any]) -> ImportReport:
        return self.import_files(*paths, **options)

    def doubtful(self, /, **selection: Any) -> list[Pick]:
        return rank(self._scope(None, **selection), "doubtful")[:_ENOUGH_FOR_A_DAY]

    def head_to_head(
        self,
        *,
        judge: str | None = None,
        baseline: str | None = None,
        model: Names = (),
        category: Names = (),
        turn: int | None = None,
    ) -> HeadToHead:
        """Of all models, whichever are named: a leaderboard says which of them to show."""
        from rejudge.engine.head_to_head import build_head_to_head

        return build_head_to_head(self._store, judge, choose_filters(self._store, (), category, turn), baseline)

    def find(self, search: Search, /, **selection: Any) -> Iterator[list[int]]:
        scope = self._scope(None, **selection)
        return browsing.find_pairs(self._store, scope.judge, scope.filters, search)

    def index(self, after: int) -> int | None:
        """A second's work on the full-text index. Returns where to go on from, or None when it is complete."""
        return searching.index_some(self._store, after, 1)

    def line(self, pair_id: int, reviewer: str, judge: str | None) -> PairLine:
        return browsing.pair_line(self._store, pair_id, reviewer, judge)

    def preview(self, pair_id: int, reviewer: str, judge: str | None, *, blind: bool) -> Card:
        """A pair to look at outside a queue. Unless `blind`, a later vote on it will not count as blind."""
        card = read_card(self._store, pair_id, reviewer, judge)
        reviewing.note_seen(
            self._store, pair_id, reviewer, verdict=bool(card.opinion) and not blind, votes=bool(card.votes)
        )
        return card

    def why_not(self, pair_id: int) -> str | None:
        """Why a pair cannot be picked for review, if it cannot."""
        if queues.can_serve(self._store, pair_id, need_texts=True):
            return None
        a, b = read_card(self._store, pair_id, "", None).pair
        if a.prompt.excluded:
            return "This pair's prompt is excluded. Put it back first."
        if not (a.prompt.turns and a.replies and b.replies):
            return "This pair came without its texts, so it cannot be reviewed."
        if a.model == b.model:
            return "A model against itself counts in no figure, so it is not reviewed."
        return "The audit has drawn this pair. Vote on it there, so that the sample stays random."

    def verdicts_on(self, card: Card) -> list[Section]:
        return list(verdict_sections(self._store, card))

    def history_of(self, card: Card, reviewer: str, *, verdict_in_view: bool) -> str:
        return history(self._store, card, reviewer, verdict_in_view=verdict_in_view)

    def save_report(self, board: Leaderboard, to: str, /, **selection: Any) -> None:
        """Write a leaderboard in the format that the file's name says."""
        from rejudge.engine.reports.rendering import format_of, render

        form = format_of(path := Path(to).expanduser())
        text = render(board, form, self.agreement(**selection) if form == "html" else None)
        with replacing(path, store=self.path) as stream:
            stream.write(text)

    def revision(self) -> tuple[object, object]:
        """Something that changes when the pairs or verdicts do, and something that changes when the votes do."""
        return contents.revision(self._store), contents.activity(self._store)

    def judges(self) -> dict[str, int]:
        return contents.judges(self._store)

    def graders(self) -> dict[str, int]:
        return grades.graders(self._store)

    def has_pairs(self) -> bool:
        return contents.has_pairs(self._store)

    def choices(self) -> dict[str, list[Any]]:
        """What each filter can be set to."""
        store, models = self._store, contents.models(self._store)
        return {
            "queue": list(QUEUES) if contents.judges(store) else [ALL, DISPUTED],
            "judge": list(contents.judges(store)),
            "baseline": [NO_BASELINE, *models],
            "model": models,
            "category": contents.categories(store),
            "turn": contents.turns(store),
        }

    def setting(self, reviewer: str, name: str) -> Any:
        return settings.setting(self._store, reviewer, name)

    def remember(self, reviewer: str, name: str, value: object) -> None:
        settings.save_setting(self._store, reviewer, name, value)
