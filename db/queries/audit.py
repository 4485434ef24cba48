"""Draws: the record of which pairs chance chose."""

import json
from collections.abc import Iterable

from rejudge.db.connection.store import Store
from rejudge.db.queries.filters import JUDGED, filter_sql
from rejudge.db.records import AUDIT, Draw, Filters, Matchup, timestamp
from rejudge.db.rows import draw_row

COUNTS = f"v.pair_id = d.pair_id AND v.undone_at IS NULL AND (v.queue = '{AUDIT}' OR v.voted_at <= d.drawn_at)"
"""Whether the vote `v` closes the draw `d`. One cast later through another queue was chosen by a person."""
OPEN_DRAWS = f"FROM live_draws AS d WHERE NOT EXISTS (SELECT 1 FROM live_votes AS v WHERE {COUNTS})"


def frame_of(source: Filters | Draw) -> Filters:
    """The pairs that a draw's population counts."""
    return Filters((), source.categories, source.turn, with_excluded=True)


def in_frame(filters: Filters, *, need_texts: bool) -> tuple[str, dict[str, object]]:
    where, parameters = filter_sql(filters)
    return (
        f"p.has_texts >= {need_texts} AND p.model_a != p.model_b AND {where} AND {JUDGED}",
        parameters,
    )


def matchup_sizes(
    store: Store, judge: str, filters: Filters, *, need_texts: bool
) -> dict[Matchup, int]:
    """How many pairs each match-up has, counting excluded ones. It ignores `filters.models`."""
    if filters.categories or filters.turn:
        where, parameters = in_frame(frame_of(filters), need_texts=need_texts)
        sql = f"SELECT model_a, model_b, count(*) FROM pairs AS p WHERE {where} GROUP BY 1, 2"
    else:
        size, parameters = "with_texts" if need_texts else "pairs", {}
        sql = f"SELECT model_a, model_b, {size} FROM matchups WHERE judge = :judge AND {size} AND model_a != model_b"
    return {(a, b): size for a, b, size in store.rows(sql, {**parameters, "judge": judge})}


def matchup_pairs(
    store: Store, judge: str, filters: Filters, matchup: Matchup, *, need_texts: bool
) -> list[int]:
    where, parameters = in_frame(filters, need_texts=need_texts)
    return store.column(
        f"SELECT id FROM pairs AS p WHERE model_a = :a AND model_b = :b AND {where}",
        {**parameters, "judge": judge, "a": matchup[0], "b": matchup[1]},
    )


def read_draw(
    drawn_at: str, judge: str | None, categories: str, turn: int | None, population: int | None
) -> Draw:
    return Draw(
        drawn_at,
        judge,
        () if categories == "[]" else tuple(json.loads(categories)),
        turn,
        population,
    )


DRAW_COLUMNS = "drawn_at, d.judge, categories, turn, population"


def draws_since(
    store: Store, judge: str, filters: Filters, after: int
) -> list[tuple[Matchup, Draw, list[int]]]:
    """Draws numbered above `after`, with the pairs of each match-up and record.

    Where there is one judge and no filter, some may be of pairs that no longer count.
    """
    where, parameters = in_frame(filters, need_texts=False)
    narrowed = filters != Filters() or store.value("SELECT min(judge) != max(judge) FROM matchups")
    among = (
        f"EXISTS (SELECT 1 FROM pairs AS p WHERE p.id = d.pair_id AND {where})"
        if narrowed
        else "true"
    )
    rows = store.rows(
        f"""SELECT model_a, model_b, json_group_array(pair_id), {DRAW_COLUMNS} FROM live_draws AS d
            WHERE d.seq > :after AND {among} GROUP BY 1, 2, {DRAW_COLUMNS}""",
        {**parameters, "judge": judge, "after": after},
    )
    return [((a, b), read_draw(*draw), json.loads(pair_ids)) for a, b, pair_ids, *draw in rows]


def latest_draw_and_retraction(store: Store) -> tuple[int, int]:
    """The number of the latest draw, and of the latest retraction, which can open a draw again."""
    draw, retraction = store.rows(
        "SELECT (SELECT max(seq) FROM draws), (SELECT max(rowid) FROM retractions)"
    )[0]
    return draw or 0, retraction or 0


def skipped_pairs(store: Store) -> list[int]:
    return store.column("SELECT pair_id FROM standing_skips")


def add_draw(store: Store, pair_id: int, matchup: Matchup, reviewer: str, draw: Draw) -> None:
    with store.writing():
        store.add("draws", [draw_row(draw, None, pair_id, None, matchup, reviewer, timestamp())])


def has_vote(store: Store, pair_id: int) -> bool:
    return bool(
        store.value("SELECT 1 FROM live_votes WHERE pair_id = ? AND undone_at IS NULL", [pair_id])
    )


def open_draws(
    store: Store,
    reviewer: str,
    judge: str,
    filters: Filters,
    among: Iterable[int] | None,
    *,
    need_texts: bool,
) -> list[tuple[int, bool, bool]]:
    """Draws without a vote: each one's pair, whether it was drawn for this reviewer, and whether they skipped it.

    They come oldest first, and skipped ones in the order of skipping. `among` are the pairs to look at, if not all.
    """
    where, parameters = in_frame(filters, need_texts=need_texts)
    only = "" if among is None else "AND pair_id IN (SELECT value FROM json_each(:among))"
    return store.rows(
        f"""SELECT id, mine, skip IS NOT NULL FROM (
                SELECT pair_id, max(reviewer = :reviewer) AS mine, min(drawn_at) AS first, (
                    SELECT max(marked_at) FROM standing_skips WHERE reviewer = :reviewer AND pair_id = d.pair_id
                ) AS skip {OPEN_DRAWS} {only} GROUP BY pair_id)
            CROSS JOIN pairs AS p ON p.id = pair_id WHERE {where} ORDER BY skip, first""",
        {
            **parameters,
            "judge": judge,
            "reviewer": reviewer,
            "among": json.dumps(list(among or ())),
        },
    )


def draw_of(store: Store, pair_id: int) -> Draw | None:
    """The pair's draw from the widest frame."""
    rows = store.rows(
        f"""SELECT {DRAW_COLUMNS} FROM live_draws AS d WHERE pair_id = ?
            ORDER BY (categories != '[]') + (turn IS NOT NULL), drawn_at LIMIT 1""",
        [pair_id],
    )
    return read_draw(*rows[0]) if rows else None
