"""What the statistics read: whole tables of numbers, and never texts.

The tables are read in their own order and joined as arrays, which is three times as fast as joining them in SQL.
A side is 1 for `a`, -1 for `b` and 0 for neither, and a missing number is -1.
"""

import json
from collections import defaultdict
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rejudge.db.connection.store import Parameters, Store
from rejudge.db.queries.audit import DRAW_COLUMNS, read_draw
from rejudge.db.queries.filters import JUDGED, SCORE, filter_sql
from rejudge.db.records import AUDIT, DISPUTED, Draw, Filters

Records = NDArray[Any]

_ROWS_AT_ONCE = 50_000


def _side(column: str) -> str:
    return f"CASE {column} WHEN 'a' THEN 1 WHEN 'b' THEN -1 ELSE 0 END"


def _read(
    store: Store, fields: dict[str, str], rest: str, parameters: Parameters = ()
) -> tuple[Records, list[str]]:
    """`fields` maps `name:type` to SQL. One may have the type `name`: it becomes an index into the sorted names."""
    named = [field.split(":") for field in fields]
    as_read = np.dtype([(name, "O" if kind == "name" else kind) for name, kind in named])
    as_kept = np.dtype([(name, "i8" if kind == "name" else kind) for name, kind in named])
    text = next((name for name, kind in named if kind == "name"), None)
    codes: defaultdict[str, int] = defaultdict(count().__next__)
    parts = [np.empty(0, as_kept)]
    with store.translate_errors():
        cursor = store.run(f"SELECT {', '.join(fields.values())} {rest}", parameters)
        while rows := cursor.fetchmany(_ROWS_AT_ONCE):
            part = np.array(rows, as_read)
            if text:
                part[text] = list(map(codes.__getitem__, part[text]))
            parts.append(part.astype(as_kept, copy=False))
    table, names = np.concatenate(parts), sorted(codes)
    if text and names:
        table[text] = np.argsort([codes[name] for name in names])[table[text]]
    return table, names


def verdicts(store: Store, judge: str) -> Records:
    """A judge's standing verdicts."""
    fields = {
        "pair_id:i8": "pair_id",
        "preference:f8": "coalesce(preference, -1)",
        "position:i1": _side("coalesce(shown_first, listed_first)"),
        "shown:?": "shown_first IS NOT NULL",
        "baseline:i1": _side("baseline"),
        "must_agree:?": "must_agree",
        "weight:f4": "weight",
    }
    return _read(store, fields, "FROM standing_verdicts WHERE +judge = ?", [judge])[0]


def unjudged_pairs(store: Store) -> list[int]:
    """What stands in for a judge's pairs in a store with no verdicts."""
    return store.column(
        "SELECT pair_id FROM standing_votes UNION SELECT pair_id FROM undecided WHERE batch_id IN live_batches"
    )


def pairs(store: Store, filters: Filters) -> Records:
    """Pairs of two different models, by id."""
    where, parameters = filter_sql(filters)
    fields = {f"{name}:i8": name for name in ("id", "prompt_id", "answer_a", "answer_b")}
    return _read(
        store,
        fields,
        f"FROM pairs AS p WHERE model_a != model_b AND {where} ORDER BY id",
        parameters,
    )[0]


def answers(store: Store, measures: tuple[str, ...]) -> tuple[Records, list[str]]:
    """Every answer by id with some of its counts, and the models' names."""
    fields = {
        "id:i8": "id",
        "model:name": "model",
        **{f"{name}:i4": f"coalesce({name}, -1)" for name in measures},
    }
    return _read(store, fields, "FROM answers ORDER BY id")


def votes(store: Store) -> tuple[Records, list[str]]:
    """Every vote that was not undone, oldest first, and the reviewers' names. Adjudications are not among them."""
    fields = {
        "pair_id:i8": "pair_id",
        "reviewer:name": "reviewer",
        "preference:f8": "preference",
        "blind:i1": "coalesce(blind, -1)",
        "position:i1": _side("shown_first"),
        "saw_colleagues:?": "saw_colleagues",
        "from_audit:?": f"queue IS '{AUDIT}'",
        "voted_at:S27": "voted_at",
    }
    table, names = _read(
        store,
        fields,
        f"FROM live_votes WHERE undone_at IS NULL AND queue IS NOT '{DISPUTED}' ORDER BY seq",
    )
    return table[np.argsort(table["voted_at"], kind="stable")], names


def adjudications(store: Store) -> Records:
    return _read(
        store, {"pair_id:i8": "pair_id", "preference:f8": "preference"}, "FROM adjudications"
    )[0]


def review_times(store: Store) -> tuple[Records, list[str]]:
    """The seconds that each reviewer took over their first vote on each pair, where that was recorded."""
    fields = {"pair_id:i8": "pair_id", "reviewer:name": "reviewer", "seconds:f8": "seconds"}
    return _read(
        store,
        fields,
        """FROM (SELECT pair_id, reviewer, seconds, min(voted_at) FROM live_votes
                 WHERE seconds IS NOT NULL AND undone_at IS NULL GROUP BY 1, 2)""",
    )


def votes_with_scores(store: Store, judge: str, filters: Filters) -> tuple[Records, list[str]]:
    """The standing votes on a judge's pairs, each with its score, and the reviewers' names."""
    where, parameters = filter_sql(filters)
    fields = {
        "pair_id:i8": "p.id",
        "prompt_id:i8": "prompt_id",
        "reviewer:name": "reviewer",
        "preference:f8": "preference",
        "score:f8": f"coalesce({SCORE}, -1)",
    }
    rest = f"FROM standing_votes CROSS JOIN pairs AS p ON p.id = pair_id WHERE model_a != model_b AND {where}"
    return _read(store, fields, f"{rest} AND {JUDGED}", {**parameters, "judge": judge})


def cost_per_pair(store: Store, judge: str) -> float | None:
    """In dollars, over the verdicts whose cost is known."""
    sql = "SELECT sum(cost) / count(DISTINCT pair_id) FROM standing_verdicts WHERE +judge = ? AND cost IS NOT NULL"
    cost: float | None = store.value(sql, [judge])
    return cost


def draws(store: Store) -> tuple[Records, list[Draw]]:
    """Every draw, with an index into the distinct records."""
    fields = {"pair_id:i8": "pair_id", "draw:name": f"json_array({DRAW_COLUMNS})"}
    table, records = _read(store, fields, "FROM live_draws AS d")
    return table, [read_draw(*json.loads(record)) for record in records]


def instruction_ids(store: Store) -> dict[int, int]:
    """The text id of each single-turn prompt."""
    return dict(
        store.rows("SELECT id, text_id FROM prompts WHERE turn = 1 AND text_id IS NOT NULL")
    )


def prompt_categories(store: Store) -> dict[int, str]:
    """Each prompt's category; the first by name if imports gave it several."""
    return dict(
        store.rows(
            "SELECT prompt_id, min(category) FROM live_questions WHERE category != '' GROUP BY prompt_id"
        )
    )
