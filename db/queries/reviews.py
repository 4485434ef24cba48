"""What reviewers write: votes, retractions, and marks such as skips and notes."""

import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Literal, NamedTuple

from rejudge.db.connection.store import Store
from rejudge.db.errors import StoreError
from rejudge.db.locate import stored_order
from rejudge.db.queries import criteria
from rejudge.db.queries.forgotten import is_item_forgotten, refuse_forgotten
from rejudge.db.queries.rules import SCORE, filter_sql
from rejudge.db.records import COMPARE, DISPUTED, FROM_TAG, Filters, Vote, now_after, timestamp
from rejudge.db.rows import vote_row
from rejudge.db.tables import MarkRow, RetractionRow

MarkKind = Literal["skip", "unskip", "seen", "seen votes", "seen models", "asked", "note"]


class RetractedVote(NamedTuple):
    """Where a vote that has just been undone came from."""

    pair_id: int
    queue: str


class ScoredVote(NamedTuple):
    """A vote beside the judge's score. Both are the share won by the stored side a."""

    pair_id: int
    preference: float
    score: float | None


class Mark(NamedTuple):
    """Something that a reviewer did with a pair, short of voting."""

    marked_at: str
    reviewer: str
    kind: MarkKind
    note: str | None


def add_vote(store: Store, pair_id: int, vote: Vote) -> None:
    """Save a vote whose sides are in the pair's stored order. It is on disk when this returns."""
    with store.writing():
        latest = store.value("SELECT max(voted_at) FROM votes WHERE item_id = ?", [pair_id])
        now = now_after(latest)
        criteria.fix_scale(store, vote.criterion, vote.scale)
        # An app that was open still has the note that `forget` has erased.
        note = None if vote.note and is_item_forgotten(store, pair_id) else vote.note
        dated_vote = vote._replace(voted_at=now, note=note)
        store.insert(vote_row(dated_vote, stored_order(pair_id), batch=None, now=now))


def retract_latest(
    store: Store, criterion: str, reviewer: str, *, adjudication: bool | None
) -> RetractedVote | None:
    """Undo the latest vote that the reviewer cast in this store, if there is one.

    `adjudication` is True to undo only an adjudication, False to undo only another vote, and None
    for either.
    """
    with store.writing():
        row = store.row(
            f"""
            SELECT id, item_id, queue
            FROM active_votes
            WHERE reviewer = :reviewer
                AND criterion = :criterion
                AND batch_id IS NULL
                AND undone_at IS NULL
                AND (:adjudication IS NULL OR (queue = '{DISPUTED}') = :adjudication)
            ORDER BY seq DESC
            LIMIT 1
            """,
            {"criterion": criterion, "reviewer": reviewer, "adjudication": adjudication},
        )
        if row is None:
            return None
        vote_id, pair_id, queue = row
        store.insert(RetractionRow(vote_id=vote_id, undone_at=timestamp()))
        return RetractedVote(pair_id, queue)


def recent_pairs(store: Store, criterion: str, reviewer: str, limit: int) -> list[int]:
    """Return the pairs of the reviewer's last `limit` votes in this store, oldest first."""
    newest_first = store.column(
        """
        SELECT item_id
        FROM active_votes
        WHERE criterion = ? AND reviewer = ? AND batch_id IS NULL AND undone_at IS NULL
        ORDER BY seq DESC
        LIMIT ?
        """,
        [criterion, reviewer, limit],
    )
    distinct = dict.fromkeys(newest_first)
    return list(reversed(distinct))


def votes_and_scores(
    store: Store, criterion: str, reviewer: str, judge: str | None
) -> list[ScoredVote]:
    """Return each of a reviewer's current votes, with the judge's score."""
    # The score needs only a pair's id, so the table of pairs is not read.
    rows = store.rows(
        f"""
        SELECT id, value, {SCORE}
        FROM (
            SELECT item_id AS id, value
            FROM current_votes
            WHERE reviewer = :reviewer AND criterion = :criterion
        ) AS item
        """,
        {"criterion": criterion, "reviewer": reviewer, "judge": judge},
    )
    return list(map(ScoredVote._make, rows))


def mean_votes(store: Store, criterion: str, reviewers: Sequence[str] = ()) -> dict[int, float]:
    """Return the mean of each item's current votes. For the whole team, an adjudication stands."""
    sql = f"""
        SELECT item_id, avg(vote.value)
        FROM {{}} AS vote
        WHERE criterion = :criterion AND (:all OR reviewer IN (SELECT value FROM json_each(:names)))
            AND queue IS NOT '{FROM_TAG}'
        GROUP BY item_id
    """
    parameters = {"criterion": criterion, "all": not reviewers, "names": json.dumps(reviewers)}
    views = ["current_votes"] if reviewers else ["current_votes", "adjudications"]
    return dict(row for view in views for row in store.rows(sql.format(view), parameters))


def votes_by_queue(store: Store, criterion: str) -> dict[str | None, int]:
    """Count everyone's current votes by the queue that asked for them."""
    sql = "SELECT queue, count(*) FROM current_votes WHERE criterion = ? GROUP BY queue"
    return dict(store.rows(sql, [criterion]))


def add_mark(
    store: Store,
    pair_id: int,
    criterion: str,
    reviewer: str,
    kind: MarkKind,
    note: str | None = None,
) -> None:
    """Save a mark on a pair."""
    with store.writing():
        if note:
            refuse_forgotten(store, pair_id)
        latest = store.value("SELECT max(marked_at) FROM marks WHERE item_id = ?", [pair_id])
        row = MarkRow(
            item_id=pair_id,
            reviewer=reviewer,
            kind=kind,
            note=note,
            criterion=criterion,
            marked_at=now_after(latest),
        )
        store.insert(row)


def marks_on(store: Store, pair_id: int, criterion: str) -> list[Mark]:
    """Return every active mark on a pair."""
    sql = """
        SELECT marked_at, reviewer, kind, note FROM active_marks WHERE item_id = ? AND criterion = ?
    """
    return [Mark(*row) for row in store.rows(sql, [pair_id, criterion])]


def has_seen_verdict(store: Store, pair_id: int, criterion: str, reviewer: str) -> bool:
    """Return whether the reviewer has ever been shown the verdict on a pair.

    A vote in the app reveals the verdict, so one that was undone counts too. A head-to-head vote
    reveals nothing.
    """
    sql = f"""
        SELECT EXISTS (
            SELECT 1
            FROM marks
            WHERE reviewer = :reviewer AND item_id = :pair AND kind = 'seen'
                AND criterion = :criterion
        ) OR EXISTS (
            SELECT 1
            FROM votes
            WHERE item_id = :pair AND reviewer = :reviewer AND queue IS NOT '{COMPARE}'
                AND criterion = :criterion
        )
    """
    return bool(store.value(sql, {"criterion": criterion, "reviewer": reviewer, "pair": pair_id}))


def has_seen_votes(store: Store, pair_id: int, criterion: str, reviewer: str) -> bool:
    """Return whether the reviewer has ever been shown colleagues' votes on a pair."""
    return _has_mark(store, pair_id, criterion, reviewer, "seen votes")


def has_seen_models(store: Store, pair_id: int, criterion: str, reviewer: str) -> bool:
    """Return whether a handout has ever told the reviewer the models of a pair."""
    return _has_mark(store, pair_id, criterion, reviewer, "seen models")


def _has_mark(store: Store, pair_id: int, criterion: str, reviewer: str, kind: MarkKind) -> bool:
    sql = """
        SELECT 1
        FROM active_marks
        WHERE item_id = ? AND criterion = ? AND reviewer = ? AND kind = ?
    """
    return bool(store.value(sql, [pair_id, criterion, reviewer, kind]))


def record_seen(
    store: Store, pair_id: int, criterion: str, reviewer: str, *, verdict: bool, votes: bool
) -> None:
    """Record that the reviewer was shown a pair's verdict, its votes, or both."""
    # If the store cannot be written, the vote will say so.
    with suppress(StoreError):
        if verdict and not has_seen_verdict(store, pair_id, criterion, reviewer):
            add_mark(store, pair_id, criterion, reviewer, "seen")
        if votes and not has_seen_votes(store, pair_id, criterion, reviewer):
            add_mark(store, pair_id, criterion, reviewer, "seen votes")


def latest_queue(store: Store, pair_id: int, criterion: str, reviewer: str) -> str | None:
    """Return the queue of the reviewer's vote on a pair that was last cast or undone."""
    queue: str | None = store.value(
        """
        SELECT queue
        FROM active_votes
        WHERE item_id = ? AND criterion = ? AND reviewer = ?
        ORDER BY max(voted_at, coalesce(undone_at, '')) DESC
        LIMIT 1
        """,
        [pair_id, criterion, reviewer],
    )
    return queue


def latest_mark(
    store: Store, pair_id: int, criterion: str, reviewer: str, kind: MarkKind
) -> str | None:
    """Return the note in the reviewer's latest mark of one kind on a pair."""
    note: str | None = store.value(
        """
        SELECT note
        FROM active_marks
        WHERE item_id = ? AND criterion = ? AND reviewer = ? AND kind = ?
        ORDER BY marked_at DESC
        LIMIT 1
        """,
        [pair_id, criterion, reviewer, kind],
    )
    return note


class VotedPair(NamedTuple):
    """A pair with a current vote or an adjudication."""

    pair_id: int
    prompt_id: int
    model_a: str
    model_b: str
    has_texts: bool
    baseline: str | None
    """The model that a verdict on the pair names as the baseline, if any does."""


def voted_pairs(store: Store, filters: Filters) -> list[VotedPair]:
    """Return the voted pairs that fit the filters, in the order of their prompts' ids."""
    where, parameters = filter_sql(filters)
    rows = store.rows(
        f"""
        SELECT id, prompt_id, model_a, model_b, has_texts, (
            SELECT iif(baseline = 'a', item.model_a, item.model_b)
            FROM active_verdicts
            WHERE judge IN (SELECT judge FROM matchups)
                AND item_id = item.id
                AND baseline IS NOT NULL
            ORDER BY recorded_at DESC
        )
        FROM items AS item
        WHERE id IN (
                SELECT item_id FROM current_votes WHERE criterion = :criterion
                UNION
                SELECT item_id FROM adjudications WHERE criterion = :criterion
            )
            AND {where}
        ORDER BY prompt_id, id
        """,
        parameters,
    )
    return [VotedPair(*row) for row in rows]
