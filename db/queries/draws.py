"""Draws: the steps of random walks, the pairs that they go through, and the votes on those."""

import json
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

from rejudge.db.connection.store import Store
from rejudge.db.ids import DIGEST
from rejudge.db.locate import stored_order
from rejudge.db.queries import criteria
from rejudge.db.queries.rules import DRAW_IS_OPEN, IS_EXCLUDED, IS_JUDGED, WAS_SERVED, filter_sql
from rejudge.db.records import (
    AUDIT,
    COMPARE,
    FROM_TAG,
    IN_VIEW,
    Draw,
    Filters,
    Lottery,
    Matchup,
    Ticket,
    timestamp,
)
from rejudge.db.rows import draw_row

_DRAW_COLUMNS = ", ".join(f"draw.{name}" for name in Draw._fields).replace("where", "slice")

# An export has no row for a step without a vote, so a walk that came by one may have holes.
_MISSING_BEFORE = """iif(draw.walk IS NULL, 0, draw.position - 1 - (
    SELECT coalesce(max(position), -1)
    FROM active_draws
    WHERE walk = draw.walk AND criterion = draw.criterion AND position < draw.position
))"""

_NEXT_VOTE_AT = """(
    SELECT voted_at
    FROM votes
    WHERE seq > vote.seq AND reviewer = vote.reviewer AND item_id != vote.item_id
    ORDER BY seq
    LIMIT 1
)"""


class DrawnPair(NamedTuple):
    """A stored draw."""

    seq: int
    pair_id: int
    matchup: Matchup
    reviewer: str
    draw: Draw
    stored_at: str
    """When its import began, or else when it was drawn."""
    is_open: bool
    missing_before: int
    """How many steps of its walk, just before it, the store lacks."""

    @property
    def is_imported(self) -> bool:
        return self.stored_at != self.draw.drawn_at


class CastVote(NamedTuple):
    """A vote, which may have been changed or undone since."""

    pair_id: int
    seq: int
    reviewer: str
    value: float
    voted_at: str
    queue: str | None
    blind: bool | None
    saw_models: bool
    was_served: bool
    is_undone: bool
    is_slip: bool
    """Whether it was undone before its reviewer voted on anything else."""


class Extent(NamedTuple):
    """What tells whether a stratum still has the pairs that it had."""

    size: int
    """The pairs that can be shown: those with texts, or all if none has any."""
    digest: int


class StoredPair(NamedTuple):
    """A pair of one match-up, as one judge's audit sees it."""

    pair_id: int
    is_judged: bool
    was_judged: bool
    """Whether it has ever had a verdict, even one that was replaced or taken back."""
    has_texts: bool
    fits: bool
    """Whether it fits the filters, or would if it were not excluded."""
    is_excluded: bool


def add_draw(
    store: Store, pair_id: int, criterion: str, matchup: Matchup, reviewer: str, draw: Draw
) -> None:
    """Record a step of a reviewer's walk."""
    with store.writing():
        criteria.fix_scale(store, criterion, criteria.scale_of(store, criterion))
        row = draw_row(
            draw,
            batch=None,
            location=stored_order(pair_id),
            matchup=matchup,
            reviewer=reviewer,
            criterion=criterion,
            now=timestamp(),
        )
        store.insert(row)


def next_position(store: Store, walk: int) -> int:
    """Return the position of a walk's next step."""
    sql = "SELECT coalesce(max(position) + 1, 0) FROM active_draws WHERE walk = ?"
    return int(store.value(sql, [walk]))


def drawn_pairs(
    store: Store,
    criterion: str,
    queues: Sequence[str],
    matchups: Sequence[Matchup] | None = None,
    *,
    after: int = 0,
) -> list[DrawnPair]:
    """Return the draws of some queues that are numbered above `after`, in the order of drawing."""
    rows = store.rows(
        f"""
        SELECT seq, item_id, model_a, model_b, reviewer,
            coalesce((SELECT started_at FROM batches WHERE id = batch_id), drawn_at),
            {DRAW_IS_OPEN}, {_MISSING_BEFORE}, {_DRAW_COLUMNS}
        FROM active_draws AS draw
        WHERE seq > :after
            AND criterion = :criterion
            AND queue IN (SELECT value FROM json_each(:queues))
            AND (:all OR (model_a, model_b) IN (
                SELECT value ->> 0, value ->> 1 FROM json_each(:matchups)
            ))
        ORDER BY drawn_at, position, item_id
        """,
        {
            "after": after,
            "criterion": criterion,
            "queues": json.dumps(queues),
            "all": matchups is None,
            "matchups": json.dumps(matchups),
        },
    )
    return [
        DrawnPair(row[0], row[1], row[2:4], row[4], _read_draw(row[8:]), *row[5:8]) for row in rows
    ]


def still_open(store: Store, numbers: Collection[int], asked: Sequence[str]) -> set[int]:
    """Return those of these steps that wait for a vote on any of the `asked` criteria."""
    sql = f"""
        SELECT DISTINCT step.seq
        FROM json_each(:numbers) AS number
        CROSS JOIN draws AS step ON step.seq = number.value
        CROSS JOIN draws AS draw
            ON (draw.item_id, +draw.walk, +draw.position) = (step.item_id, step.walk, step.position)
        WHERE draw.criterion IN (SELECT value FROM json_each(:asked)) AND {DRAW_IS_OPEN}
    """
    return set(
        store.column(sql, {"numbers": json.dumps(list(numbers)), "asked": json.dumps(asked)})
    )


def draw_of(store: Store, pair_id: int, criterion: str, queue: str | None = None) -> Draw | None:
    """Return the latest draw of a pair, for a vote's `queue` if it has one, or None."""
    row = store.row(
        f"""
        SELECT {_DRAW_COLUMNS}
        FROM active_draws AS draw
        WHERE item_id = :pair AND criterion = :criterion
        ORDER BY replace(queue, '{IN_VIEW}', '{AUDIT}') IS NOT coalesce(:queue, '{AUDIT}'),
            drawn_at DESC
        LIMIT 1
        """,
        {"pair": pair_id, "criterion": criterion, "queue": queue},
    )
    return _read_draw(row) if row else None


# A declared sample's draws all have the same record, and a review reads its own after every vote.
@lru_cache(maxsize=4096)
def _read_draw(values: tuple[Any, ...]) -> Draw:
    draw = Draw(*values)
    where = tuple(map(tuple, json.loads(str(draw.where))))
    lottery = None
    if draw.lottery:
        chances, tickets = json.loads(str(draw.lottery))
        lottery = Lottery(tuple(chances), tuple(map(Ticket._make, tickets)))
    return draw._replace(where=where, passed=tuple(json.loads(str(draw.passed))), lottery=lottery)


def votes_on(store: Store, pair_ids: Iterable[int], criterion: str) -> list[CastVote]:
    """Return every active vote on these pairs, oldest first, but for those that tags gave."""
    rows = store.rows(
        f"""
        SELECT item_id, seq, reviewer, vote.value, voted_at, queue, blind, saw_models,
            {WAS_SERVED},
            undone_at IS NOT NULL,
            undone_at IS NOT NULL AND coalesce({_NEXT_VOTE_AT} > undone_at, true)
        FROM json_each(?) AS wanted
        CROSS JOIN active_votes AS vote ON item_id = wanted.value
        WHERE criterion = ? AND queue IS NOT '{FROM_TAG}'
        ORDER BY voted_at, seq
        """,
        [json.dumps(sorted(pair_ids)), criterion],  # In order, each page is read once.
    )
    return list(map(CastVote._make, rows))


def voted_since(store: Store, criterion: str, after: int) -> list[tuple[int, int, int | None]]:
    """Return the number, the pair and the prompt's text id of each vote above number `after`."""
    return store.rows(
        """
        SELECT seq, item_id, text_id
        FROM votes
        CROSS JOIN items ON items.id = item_id
        CROSS JOIN prompts ON prompts.id = prompt_id
        WHERE seq > ? AND criterion = ? AND has_texts
        ORDER BY seq
        """,
        [after, criterion],
    )


def taken_back_votes(store: Store, matchup: Matchup, criterion: str) -> int:
    """Count the votes between two models that came in an import which was then taken back."""
    sql = """
        SELECT count(DISTINCT vote.id)
        FROM items
        CROSS JOIN votes AS vote ON item_id = items.id
        WHERE model_a = ? AND model_b = ? AND criterion = ?
            AND batch_id IN (SELECT id FROM held_batches WHERE taken_back_at IS NOT NULL)
            AND NOT EXISTS (SELECT 1 FROM active_votes WHERE item_id = items.id AND id = vote.id)
    """
    return int(store.value(sql, [*matchup, criterion]))


def skipped_pairs(store: Store, criterion: str) -> set[int]:
    """Return the pairs that anyone has skipped, on this criterion or one that was asked with it."""
    sql = """
        SELECT item_id
        FROM current_skips AS skip
        WHERE criterion = :criterion OR EXISTS (
            SELECT 1
            FROM draws AS asked
            JOIN draws AS also USING (item_id, walk)
            WHERE item_id = skip.item_id
                AND (asked.criterion, also.criterion) = (skip.criterion, :criterion)
        )
    """
    return set(store.column(sql, {"criterion": criterion}))


def exclusion_times(store: Store) -> dict[int, str]:
    """Return when the prompt of each step's pair was excluded, for those that are now."""
    sql = """
        SELECT item_id, changed_at
        FROM draws
        CROSS JOIN items ON items.id = item_id
        JOIN excluded_prompts USING (prompt_id)
        WHERE walk IS NOT NULL AND EXISTS (SELECT 1 FROM excluded_prompts)
    """
    return dict(store.rows(sql))


def latest_retraction(store: Store) -> int:
    """Return the number of the latest retraction, any of which can open a step again."""
    return int(store.value("SELECT coalesce(max(rowid), 0) FROM retractions"))


def activity(store: Store, criterion: str) -> dict[Matchup, tuple[int, int]]:
    """Count the votes of each match-up that has any, and how many of them were undone."""
    rows = store.rows(
        """
        SELECT model_a, model_b, count(*), count(undone_at)
        FROM active_votes
        CROSS JOIN items ON items.id = item_id
        WHERE criterion = ?
        GROUP BY model_a, model_b
        """,
        [criterion],
    )
    return {(a, b): (votes, undone) for a, b, votes, undone in rows}


def head_to_heads(store: Store, reviewer: str | None = None) -> list[tuple[str, str, str]]:
    """Return the criterion and the models of each head to head that has begun, the latest first."""
    sql = f"""
        SELECT criterion, min(model_a), max(max(model_a, model_b))
        FROM active_draws
        WHERE queue = '{COMPARE}' AND walk NOT NULL AND reviewer = coalesce(?, reviewer)
        GROUP BY walk, criterion
        ORDER BY max(seq) DESC
    """
    return [row for row in dict.fromkeys(store.rows(sql, [reviewer])) if row[1] != row[2]]


# The pairs that a judge has judged, which its audit goes through.


def judged_extents(store: Store, judge: str, frame: Filters) -> dict[Matchup, Extent]:
    """Describe the pairs that a judge has judged in each match-up."""
    where, parameters = filter_sql(frame)
    if frame.where or frame.turn:
        sql = f"""
            SELECT model_a, model_b, count(*), sum(has_texts), {DIGEST}
            FROM items AS item
            WHERE model_a != model_b AND {where} AND {IS_JUDGED}
            GROUP BY model_a, model_b
        """
    else:
        sql = """
            SELECT model_a, model_b, items, with_texts, digest
            FROM matchups
            WHERE judge = :judge AND criterion = :criterion AND model_a != model_b AND items
        """
    rows = store.rows(sql, {**parameters, "judge": judge})
    return {(a, b): Extent(with_texts or pairs, digest) for a, b, pairs, with_texts, digest in rows}


def stored_pairs(store: Store, judge: str, filters: Filters, matchup: Matchup) -> list[StoredPair]:
    """Return every pair of two models that the store has."""
    model_a, model_b = matchup
    where, parameters = filter_sql(replace(filters, with_excluded=True))
    rows = store.rows(
        f"""
        SELECT id,
            {IS_JUDGED},
            EXISTS (
                SELECT 1
                FROM verdicts
                WHERE judge = :judge AND item_id = item.id AND criterion = :criterion
            ),
            has_texts,
            {where},
            {IS_EXCLUDED}
        FROM items AS item
        WHERE model_a = :model_a AND model_b = :model_b
        """,
        {**parameters, "judge": judge, "model_a": model_a, "model_b": model_b},
    )
    return list(map(StoredPair._make, rows))


def latest_verdicts(store: Store, judge: str, criterion: str) -> dict[Matchup, str]:
    """Return when a judge's newest verdict in each match-up was recorded."""
    sql = "SELECT model_a, model_b, latest_at FROM matchups WHERE judge = ? AND criterion = ?"
    return {(a, b): latest_at for a, b, latest_at in store.rows(sql, [judge, criterion])}


def judged_between(store: Store, judge: str, frame: Filters, matchup: Matchup) -> tuple[str, str]:
    """Return when the first and the last of a judge's pairs first had a verdict from any judge."""
    model_a, model_b = matchup
    where, parameters = filter_sql(frame)
    first, last = store.row(
        f"""
        SELECT min(arrived_at), max(arrived_at)
        FROM (
            SELECT (
                SELECT min(recorded_at)
                FROM active_verdicts
                WHERE judge IN (SELECT judge FROM matchups)
                    AND item_id = item.id
                    AND criterion = :criterion
            ) AS arrived_at
            FROM items AS item
            WHERE model_a = :model_a AND model_b = :model_b AND {where} AND {IS_JUDGED}
        )
        """,
        {**parameters, "judge": judge, "model_a": model_a, "model_b": model_b},
    )
    return first, last


def replaced_pairs(store: Store, judge: str, criterion: str) -> set[int]:
    """Return the pairs in whose place a judge has since judged other answers."""
    sql = f"""
        SELECT item.id
        FROM superseded
        CROSS JOIN verdicts ON seq = verdict_seq
        CROSS JOIN items AS item ON item.id = item_id
        WHERE judge = :judge AND criterion = :criterion AND NOT {IS_JUDGED}
    """
    return set(store.column(sql, {"judge": judge, "criterion": criterion}))


def matchup_of(store: Store, pair_id: int) -> Matchup:
    """Return a stored pair's two models."""
    model_a, model_b = store.row("SELECT model_a, model_b FROM items WHERE id = ?", [pair_id])
    return model_a, model_b


def has_pair(store: Store, pair_id: int) -> bool:
    """Return whether a pair is stored."""
    return bool(store.value("SELECT 1 FROM items WHERE id = ?", [pair_id]))
