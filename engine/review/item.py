"""One item as one reviewer sees it.

The two answers of a pair are shuffled into panes. In a `ReviewItem`, side `a` is pane 1, and a vote
or a score is the share won by pane 1. The store keeps a pair in another order, the stored one.
"""

from dataclasses import dataclass, replace

from rejudge.db.connection.store import Store
from rejudge.db.ids import content_id, pair_name
from rejudge.db.queries import criteria, reviews
from rejudge.db.queries.answers import reference_text
from rejudge.db.queries.reader import RecordReader
from rejudge.db.records import Answer, Item, Pair, Side, Vote, answers_in, share_of
from rejudge.db.scales import Scale
from rejudge.engine.review.judge_summary import JudgeSummary, read_judge_summary
from rejudge.engine.review.tagging import TagsByPart, own_tags

__all__ = ["ReviewItem", "Scale", "first_side", "overrides", "read_item"]


@dataclass(frozen=True, slots=True, kw_only=True)
class ReviewItem:
    """A pair, with the judge's verdict and the reviewer's own vote, note and tags."""

    pair_id: int
    criterion: str
    first: Side
    """The stored side that is in pane 1."""
    shown: Item
    reference: str | None = None
    """The prompt's reference answer."""
    scale: Scale
    judge_summary: JudgeSummary | None
    vote: float | None
    """This reviewer's current vote or, when they are adjudicating, their adjudication."""
    note: str | None
    tags: TagsByPart
    is_adjudicating: bool
    """Whether a vote would be an adjudication."""
    _other_votes: tuple[Vote, ...] | None
    """None if they are withheld. Read them through `votes`, which hides them until it is time."""
    is_revealed: bool = False
    """Whether the reviewer has asked to see the others' votes without casting one."""
    is_anonymous: bool = False
    """Whether the models and the verdict are withheld, even after a vote."""

    @property
    def name(self) -> str:
        """The pair's id as files show it."""
        return pair_name(self.pair_id)

    @property
    def answers(self) -> tuple[Answer, ...]:
        """The one answer, or the two in the order of their panes."""
        return answers_in(self.shown)

    @property
    def pair(self) -> Pair:
        """What is shown, if that is known to be a pair."""
        assert isinstance(self.shown, Pair)
        return self.shown

    @property
    def stored(self) -> Item:
        """The item in its stored order."""
        return self.shown if self.first == "a" else self.pair.swapped()

    @property
    def shows_colleagues(self) -> bool:
        """Whether the reviewer may see what others did: after voting, or in order to adjudicate."""
        if self.is_adjudicating or self.is_revealed:
            return True
        return self.vote is not None and self._other_votes is not None

    @property
    def votes(self) -> tuple[Vote, ...]:
        """The other votes and the adjudication, in stored order, once the reviewer may see them."""
        if self._other_votes and self.shows_colleagues:
            return self._other_votes
        return ()

    @property
    def is_override(self) -> bool:
        """Whether the reviewer has voted against the judge."""
        if self.vote is None or self.judge_summary is None:
            return False
        return overrides(self.vote, self.judge_summary.score, self.scale)

    @property
    def is_worth_reconsidering(self) -> bool:
        """Whether the reviewer has voted against a judge that makes a case for its verdict."""
        if self.judge_summary is None or self.is_adjudicating:
            return False
        return self.is_override and self.judge_summary.makes_a_case

    def anonymous(self) -> "ReviewItem":
        """Return a copy with no models' names, no verdict and no colleagues' votes."""
        answers = [each._replace(model=f"Answer {n}") for n, each in enumerate(self.answers, 1)]
        shown = Pair(*answers) if len(answers) == 2 else answers[0]
        return replace(self, shown=shown, judge_summary=None, _other_votes=None, is_anonymous=True)

    def with_colleagues(self) -> "ReviewItem":
        """Return a copy that shows the others' votes, although the reviewer has not voted."""
        return replace(self, is_revealed=True)

    def without_colleagues(self) -> "ReviewItem":
        """Return a copy in which the others' votes stay hidden even after a vote."""
        return replace(self, _other_votes=None)


def overrides(vote: float, score: float | None, scale: Scale) -> bool:
    """Say whether a vote goes against a judge's score. No vote overrides a failed verdict."""
    return score is not None and not scale.agrees(score, vote)


def first_side(reviewer: str, pair_id: int) -> Side:
    """Choose the stored side to show in pane 1.

    The choice is the same each time, and differs between reviewers.
    """
    is_odd = content_id("side", pair_id, reviewer) & 1
    return "a" if is_odd else "b"


def read_item(
    store: Store,
    pair_id: int,
    criterion: str,
    reviewer: str,
    judge: str | None,
    *,
    is_adjudicating: bool = False,
) -> ReviewItem:
    """Read a pair for a reviewer. It records nothing about what they have seen."""
    reader = RecordReader(store)
    with store.reading():
        scale = criteria.scale_of(store, criterion)
        stored = reader.known_item(pair_id)
        first = first_side(reviewer, pair_id) if isinstance(stored, Pair) else "a"
        shown = stored.swapped() if isinstance(stored, Pair) and first == "b" else stored
        votes = reader.votes_on(pair_id, stored, criterion, "current_votes")
        adjudications = reader.votes_on(pair_id, stored, criterion, "adjudications")
        own_vote = _vote_by(reviewer, adjudications if is_adjudicating else votes)
        tags = own_tags(store, pair_id, first, reviewer)

        if own_vote:
            note = own_vote.note
        elif is_adjudicating:
            # An adjudicator's note starts empty, or it would repeat the one on their own vote.
            note = None
        else:
            note = reviews.latest_mark(store, pair_id, criterion, reviewer, "note")

        reference = reference_text(store, shown.prompt)
        judge_summary = None
        if judge:
            judge_summary = read_judge_summary(
                reader, pair_id, criterion, shown=shown, first=first, judge=judge
            )

    return ReviewItem(
        pair_id=pair_id,
        criterion=criterion,
        first=first,
        shown=shown,
        reference=reference,
        scale=scale,
        judge_summary=judge_summary,
        vote=share_of(first, own_vote.value) if own_vote else None,
        note=note,
        tags=tags,
        is_adjudicating=is_adjudicating,
        _other_votes=tuple(vote for vote in votes + adjudications if vote is not own_vote),
    )


def _vote_by(reviewer: str, votes: list[Vote]) -> Vote | None:
    return next((vote for vote in votes if vote.reviewer == reviewer), None)
