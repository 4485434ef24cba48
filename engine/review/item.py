"""One pair as one reviewer sees it: side `a` is pane 1."""

import re
from dataclasses import dataclass, replace

from rejudge.db.connection.store import Store
from rejudge.db.ids import content_id, pair_name
from rejudge.db.queries import reviews
from rejudge.db.queries.reader import RecordReader
from rejudge.db.records import Pair, Side, Verdict, Vote, share_of, side_from, to_outcome

PANE_TAG = re.compile(r"‹[12]›")

_LABEL = re.compile(
    r"""\b(?:[Aa]ssistant|[Aa]nswer|[Rr]esponse|[Mm]odel|[Oo]utput)[ _](?:[AB12mM]\b(?![.\-]\d)|\([abAB]\)|['"][mM]['"])
      | \[\[[AB]\]\]""",
    re.VERBOSE,
)
_BARE_LABEL = r"""| (?<![\w'’.\-/]) (?<!\d\ ) [mM] (?![\w\-/]|\.\w)"""
_LABEL_OR_BARE = re.compile(_LABEL.pattern + _BARE_LABEL, re.VERBOSE)


@dataclass(frozen=True, slots=True)
class JudgeSummary:
    """A judge's verdicts on a pair, taken together."""

    judge: str
    score: float | None
    """The share won by pane 1, or None if the verdict failed."""
    is_probability: bool
    is_strong: bool
    flipped: bool
    reasoning: str
    """With a pane's number after each name that the judge used for an answer; or why the verdict failed."""

    @property
    def pick(self) -> float | None:
        """The vote that would accept it."""
        return None if self.score is None else to_outcome(self.score)


@dataclass(frozen=True, slots=True)
class ReviewItem:
    pair_id: int
    first: Side
    """The stored side that is in pane 1."""
    pair: Pair
    judge_summary: JudgeSummary | None
    vote: float | None
    """This reviewer's standing vote; when settling, their adjudication."""
    note: str | None
    reasons: tuple[str, ...]
    is_adjudicating: bool
    """Whether a vote would be an adjudication."""
    _votes: tuple[Vote, ...] | None

    @property
    def name(self) -> str:
        """The pair's id as files show it."""
        return pair_name(self.pair_id)

    @property
    def stored_pair(self) -> Pair:
        return self.pair if self.first == "a" else self.pair.swapped()

    @property
    def shows_colleagues(self) -> bool:
        return self.is_adjudicating or (self.vote is not None and self._votes is not None)

    @property
    def votes(self) -> tuple[Vote, ...]:
        """The pair's other votes and its adjudication, in its stored order, once the reviewer may see them."""
        return (self._votes or ()) if self.shows_colleagues else ()

    def without_colleagues(self) -> "ReviewItem":
        return replace(self, _votes=None)

    @property
    def is_override(self) -> bool:
        return (
            self.vote is not None
            and self.judge_summary is not None
            and self.judge_summary.pick not in (None, self.vote)
        )


def name_panes(reasoning: str, pane_shown_first: Side | None) -> str:
    """Say which pane the judge means by "Assistant A" or "model m"."""
    if pane_shown_first is None:
        return reasoning

    def tagged(match: re.Match[str]) -> str:
        means_first = match[0].rstrip("])'\"")[-1] in "Aa1m"
        return match[0] + ("‹1›" if means_first == (pane_shown_first == "a") else "‹2›")

    uses_m = re.search(r"\b[Mm]odel ['\"]?[mM]\b", reasoning)
    return (_LABEL_OR_BARE if uses_m else _LABEL).sub(tagged, reasoning)


def _reasoning(verdicts: list[Verdict], first: Side) -> str:
    parts = []
    for verdict in verdicts:
        shown = side_from(first, verdict.shown_first)
        text = " ".join(
            filter(
                None,
                [
                    verdict.failure and f"({verdict.failure})",
                    name_panes(verdict.reasoning or "", shown),
                ],
            )
        )
        if text and shown and len(verdicts) > 1:
            text = f"With ‹{1 if shown == 'a' else 2}› shown first: {text}"
        parts.append(text)
    return "\n\n".join(dict.fromkeys(filter(None, parts)))


def grade_words(grade: float | None, reasoning: str | None) -> str:
    return (
        f"{'has no grade' if grade is None else f'is graded {grade:g}'}. {reasoning or ''}".rstrip()
    )


def read_judge_summary(
    reader: RecordReader, pair_id: int, pair: Pair, first: Side, judge: str
) -> JudgeSummary | None:
    verdicts = reader.verdicts_on(pair_id, pair, judge)
    if not verdicts:
        return None
    score, graded = (
        reader.score(judge, pair_id),
        reader.grades_on(pair_id, judge)[:: 1 if first == "a" else -1],
    )
    shares = [verdict.preference for verdict in verdicts if verdict.preference is not None]
    return JudgeSummary(
        judge,
        None if score is None else share_of(first, score),
        is_probability=any(share != to_outcome(share) for share in shares),
        is_strong=all(verdict.weight > 1 for verdict in verdicts),
        flipped=len(set(map(to_outcome, shares))) > 1,
        reasoning=_reasoning(verdicts, first)
        if not graded
        else "\n\n".join(
            f"‹{pane}› {grade_words(*grade[:2])}" for pane, grade in enumerate(graded, 1)
        ),
    )


def first_side(reviewer: str, pair_id: int) -> Side:
    """A shuffle that is the same each time, and differs between reviewers."""
    return "a" if content_id("side", pair_id, reviewer) & 1 else "b"


def read_item(
    store: Store, pair_id: int, reviewer: str, judge: str | None, *, is_adjudicating: bool = False
) -> ReviewItem:
    reader, first = RecordReader(store), first_side(reviewer, pair_id)
    with store.reading():
        pair = reader.known_pair(pair_id)
        votes, settled = (
            reader.votes_on(pair_id, pair, "standing_votes"),
            reader.votes_on(pair_id, pair, "adjudications"),
        )
        mine = next(
            (vote for vote in (settled if is_adjudicating else votes) if vote.reviewer == reviewer),
            None,
        )
        # An adjudicator's note starts empty, or it would repeat the one on their own vote.
        draft = None if is_adjudicating else reviews.latest_mark(store, pair_id, reviewer, "note")
        return ReviewItem(
            pair_id,
            first,
            pair if first == "a" else pair.swapped(),
            read_judge_summary(reader, pair_id, pair, first, judge) if judge else None,
            share_of(first, mine.preference) if mine else None,
            mine.note if mine else draft,
            reviews.reasons_for(store, pair_id, reviewer),
            is_adjudicating,
            tuple(vote for vote in votes + settled if vote is not mine),
        )
