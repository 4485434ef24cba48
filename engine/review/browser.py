"""What the app asks of a store, beyond the public methods of `Project`."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from rejudge.db.connection.store import Store
from rejudge.db.ids import parse_pair_name
from rejudge.db.ingest.interrupted import count_unfinished
from rejudge.db.queries import (
    draws,
    pair_list,
    queues,
    reviews,
    search_index,
    settings,
    summary,
    tags,
)
from rejudge.db.queries.pair_list import OUTCOMES, STATES, PairLine, Search
from rejudge.db.queries.reader import RecordReader
from rejudge.db.queries.rules import CONFIDENCE_BANDS
from rejudge.db.queries.search_index import search_terms
from rejudge.db.records import OVERALL, answers_in, matchup_of
from rejudge.db.scales import Scale
from rejudge.engine import estimation, results
from rejudge.engine.review import service, tagging
from rejudge.engine.review.item import ReviewItem, read_item
from rejudge.engine.review.jobs import Job, list_jobs
from rejudge.engine.review.pair_history import (
    Section,
    describe_vote,
    pair_history,
    verdict_sections,
)
from rejudge.engine.review.queues.base import QueueItem, make_scope
from rejudge.engine.review.queues.factory import ReviewOptions, available_queues
from rejudge.engine.review.queues.picked import Picked
from rejudge.engine.review.session import ReviewSession
from rejudge.engine.selection.criteria import default_criteria, known_criteria
from rejudge.engine.selection.names import NO_BASELINE, Selection, choose_judge
from rejudge.engine.selection.slices import offered_values

__all__ = [
    "CONFIDENCE_BANDS",
    "OUTCOMES",
    "STATES",
    "Browser",
    "PairLine",
    "Search",
    "search_terms",
]

_INDEX_SECONDS = 1


def search_by_names(pair_names: list[str]) -> Search:
    """Return the search for the pairs that a result names, in that order."""
    return Search(among=[pair_id for pair_id in map(parse_pair_name, pair_names) if pair_id])


def gives_away_checks(search: Search) -> bool:
    """Say whether a pair's being among a search's results tells of its verdict or its models."""
    by_verdict = search.reveals_verdict or search.confidence or search.state == "failed"
    return bool(by_verdict or search.model or search.opponent)


class Revision(NamedTuple):
    """Two values to compare with earlier ones, to learn whether the store has changed."""

    verdicts: object
    """Changes with the pairs, the verdicts and the excluded prompts."""
    votes: object
    """Changes with the votes, the tags and the project's settings."""


class Browser:
    """Says what a store holds, searches its pairs, and starts the app's reviews."""

    def __init__(self, store: Store) -> None:
        self._store = store

    # What the store holds

    def verify(self) -> None:
        """Raise `RejudgeError` if any of the store is damaged."""
        self._store.verify(with_texts=True)

    def revision(self) -> Revision:
        return Revision(summary.verdict_revision(self._store), summary.vote_revision(self._store))

    def judges(self, criterion: str = "") -> dict[str, int]:
        """Count the pairs that each judge has judged."""
        return summary.judges(self._store, criterion)

    def graders(self) -> dict[str, int]:
        """Count the answers that each judge has graded."""
        return summary.graders(self._store)

    def contestants(self) -> list[str]:
        """List every model that is in a pair, or has a grade or an answer."""
        return summary.contestants(self._store)

    def default_criteria(self) -> list[str]:
        return default_criteria(self._store)

    def has_pairs(self, criterion: str = "") -> bool:
        return summary.has_pairs(self._store, criterion)

    def choices(self, criterion: str = "") -> dict[str, list[Any]]:
        """List the values that the queue and each field of a `Selection` can take."""
        scope = make_scope(self._store, None, Selection(criterion=criterion or OVERALL))
        models = self.contestants()
        judges = list(self.judges(criterion))
        return {
            "queue": available_queues(scope),
            "criterion": [OVERALL, *known_criteria(self._store)],
            "judge": judges,
            "baseline": [NO_BASELINE, *models],
            "model": models,
            "category": summary.categories(self._store),
            "where": offered_values(self._store),
            "turn": summary.turns(self._store),
        }

    def count_unfinished_imports(self) -> int:
        """Count the imports whose rows are in the store's file, and do not count."""
        return count_unfinished(self._store)

    def win_matrix(self, selection: Selection) -> "results.WinMatrix":
        """Work out each model's win rate against each other, whichever models are selected."""
        filters = replace(selection, model=()).filters(self._store)
        return results.build_win_matrix(self._store, selection.judge, filters, selection.baseline)

    # Reviewing

    def start_review(
        self,
        options: ReviewOptions,
        *,
        reviewer: str | None = None,
        seed: int = 0,
        blind: bool | None = None,
        picked: Picked | None = None,
    ) -> ReviewSession:
        """Start a session on a queue, or on the `picked` pairs.

        If `blind` is None, the audit mixes in checks, unless the reviewer last chose to be blind.
        Doubtful pairs start in an order that is quick to work out. `rank_doubtful` gives the order
        learnt from votes.
        """
        queue = service.open_queue(
            self._store, options, reviewer=reviewer, seed=seed, in_app=True, picked=picked
        )
        if blind is None and self.preference(queue.scope.reviewer, "blind"):
            blind = True
        return ReviewSession(queue, blind=blind)

    def scale(self, selection: Selection) -> Scale:
        """Return the scale of the first criterion that a queue would ask."""
        return make_scope(self._store, None, selection).scale

    def jobs(self, reviewer: str) -> list[Job]:
        return list_jobs(self._store, reviewer)

    def last_place(self, reviewer: str) -> ReviewOptions | None:
        """Return where the reviewer left off in the app, or else their latest head to head."""
        saved = self.preference(reviewer, "place")
        if saved is None and not self.judges():
            for criterion, a, b in draws.head_to_heads(self._store, reviewer)[:1]:
                saved = {"compare": (a, b), "criterion": criterion or OVERALL}
        return ReviewOptions.from_dict(saved) if saved else None

    def rank_doubtful(self, selection: Selection) -> list[QueueItem]:
        return service.rank_doubtful(make_scope(self._store, reviewer=None, selection=selection))

    def audit_progress(self, selection: Selection) -> "estimation.AuditProgress":
        """Say how far the audit has come, and which models could still be first."""
        filters = selection.filters(self._store, arity=None)
        return estimation.read_audit_progress(
            self._store, selection.judge, filters, selection.baseline
        )

    def preference(self, reviewer: str, name: str) -> Any:
        """Read one of a reviewer's own choices, such as the theme. None if it was never made."""
        return settings.read_setting(self._store, reviewer, name)

    def save_preference(self, reviewer: str, name: str, value: object) -> None:
        """Keep one of a reviewer's own choices for later runs."""
        settings.save_setting(self._store, reviewer, name, value)

    # Pairs outside any queue

    def find(self, search: Search, selection: Selection) -> Iterator[list[int]]:
        """Yield the ids of the pairs that fit, a page at a time."""
        filters = selection.filters(self._store, arity=None)
        judge, _ = choose_judge(self._store, selection.judge, filters.criterion)
        return pair_list.find_pairs(self._store, judge, filters, search)

    def extend_index(self, after: int) -> int | None:
        """Work on the search index for a second. Return the id to go on from, or None when done."""
        return search_index.extend_index(self._store, after, _INDEX_SECONDS)

    def line(self, pair_id: int, criterion: str, reviewer: str, judge: str | None) -> PairLine:
        """Read what the list of pairs shows about one pair."""
        return pair_list.pair_line(self._store, pair_id, criterion, reviewer, judge)

    def preview(
        self, pair_id: int, criterion: str, reviewer: str, judge: str | None, *, blind: bool
    ) -> ReviewItem:
        """Read a pair for display. Unless `blind`, a later vote on it will not count as blind."""
        item = read_item(self._store, pair_id, criterion, reviewer, judge)
        reviews.record_seen(
            self._store,
            pair_id,
            criterion,
            reviewer,
            verdict=item.judge_summary is not None and not blind,
            votes=bool(item.votes),
        )
        return item

    def reveal(
        self, pair_id: int, criterion: str, reviewer: str, judge: str | None
    ) -> list[Section]:
        """Describe a pair's votes and every judge's verdicts, and record that they were seen."""
        item = read_item(self._store, pair_id, criterion, reviewer, judge).with_colleagues()
        verdicts = self.verdicts_on(item)
        reviews.record_seen(
            self._store,
            pair_id,
            criterion,
            reviewer,
            verdict=bool(verdicts),
            votes=bool(item.votes),
        )
        votes = [describe_vote(item, vote) for vote in item.votes]
        if item.note:
            votes.append(f"Your note: “{item.note}”")
        return [Section("Votes", "\n".join(votes) or "No colleague has voted."), *verdicts]

    def tags_of(self, item: ReviewItem, reviewer: str) -> tagging.TagsByPart:
        return tagging.own_tags(self._store, item.pair_id, item.first, reviewer)

    def set_tags(self, item: ReviewItem, reviewer: str, wanted: tagging.TagsByPart) -> None:
        tagging.set_tags(self._store, item.pair_id, item.first, reviewer, wanted)

    def offered_tags(self) -> list[str]:
        return tagging.offered_tags(self._store)

    def accept_tags(self, proposed: tagging.Proposed, names: Mapping[str, str]) -> None:
        tagging.accept_tags(self._store, proposed, names)

    def search_tagged(self, counts: Iterable["results.TagCount"], arity: int) -> Search:
        """Return the search for the pairs or single answers behind some counts of tags."""
        item_ids = [item_id for count in counts for item_id in count._item_ids]
        return Search(among=tags.items_showing(self._store, item_ids, arity))

    def why_not_reviewable(self, pair_id: int, criterion: str) -> str | None:
        """Say why a pair cannot be picked for review, or return None if it can."""
        if queues.can_serve(self._store, pair_id, criterion, need_texts=True):
            return None
        item = RecordReader(self._store).known_item(pair_id)
        if item.prompt.excluded:
            return "Its prompt is excluded. Put it back first."
        if not (item.prompt.turns and all(answer.replies for answer in answers_in(item))):
            return "It came without its texts, so it cannot be reviewed."
        if len(set(matchup_of(item))) == 1:
            return "A model against itself counts in no result, so it is not reviewed."
        return "The audit has drawn this one. Vote on it there, so that the sample stays random."

    def verdicts_on(self, item: ReviewItem) -> list[Section]:
        """Describe every judge's verdicts on a pair."""
        return list(verdict_sections(self._store, item))

    def history_of(self, item: ReviewItem, reviewer: str, *, verdict_in_view: bool) -> str:
        """Describe what has happened to a pair, as far as the reviewer may know it."""
        return pair_history(self._store, item, reviewer, verdict_in_view=verdict_in_view)
