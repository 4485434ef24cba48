"""Listing pairs: which ones fit a search, and one line about each."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from rejudge.db.connection.store import Store
from rejudge.db.ids import parse_pair_name
from rejudge.db.queries import criteria, tags
from rejudge.db.queries.rules import (
    AWAITING,
    CATEGORY,
    CONFIDENCE_BAND,
    CONFIDENCE_BANDS,
    IS_EXCLUDED,
    IS_JUDGED,
    IS_JUDGED_BY_ANY,
    IS_REMEMBERED,
    LAST_SCORE,
    OUTCOME,
    SCORE,
    filter_sql,
)
from rejudge.db.queries.search_index import match_expression, search_terms
from rejudge.db.records import Filters
from rejudge.db.scales import Scale

_FIRST_PAGE_SIZE = 100
_LATER_PAGE_SIZE = 50_000

_ITS_VOTES = "FROM current_votes WHERE item_id = item.id AND criterion = :criterion"
_IS_REVIEWED = "item.id IN (SELECT item_id FROM current_votes WHERE criterion = :criterion)"

_PAIRS_WITH_NOTES = f"SELECT item_id FROM ({tags.NOTES}) WHERE criterion = :criterion"

_IS_ACTIVE = f"""(
    {IS_JUDGED_BY_ANY}
    OR EXISTS (SELECT 1 {_ITS_VOTES})
    OR EXISTS ({{awaiting}} AND item_id = item.id)
)"""

# This is `Scale.agrees`, with the slack of the criterion's scale.
_OVERRIDES = f"abs(value - iif(:is_score, {SCORE}, {OUTCOME})) > :slack"

_TEXT_MATCHES = """(
    SELECT value AS item_id FROM json_each(:remarked)
    UNION ALL
    SELECT item_id
    FROM item_words(:words) AS hit
    CROSS JOIN indexed_items ON indexed_items.seq = hit.rowid
    WHERE +item_id NOT IN (SELECT value FROM json_each(:remarked))
) AS found"""

STATES = {
    "unreviewed": f"NOT EXISTS (SELECT 1 {_ITS_VOTES})",
    "reviewed": _IS_REVIEWED,
    "overridden": f"{_IS_REVIEWED} AND EXISTS (SELECT 1 {_ITS_VOTES} AND {_OVERRIDES})",
    "disputed": "item.id IN (SELECT item_id FROM disputes WHERE criterion = :criterion)",
    "settled": "item.id IN (SELECT item_id FROM adjudications WHERE criterion = :criterion)",
    "failed": """item.id IN (
        SELECT item_id
        FROM current_verdicts
        WHERE +judge = :judge AND criterion = :criterion AND value IS NULL
    )""",
    "has a note": f"item.id IN ({_PAIRS_WITH_NOTES})",
    "excluded": IS_EXCLUDED,
}
"""The states that a search can ask for, each with its condition on the row `item`."""

OUTCOMES = {"wins": 1.0, "losses": 0.0, "ties": 0.5}
"""The outcomes for a model that a search can ask for."""


@dataclass(frozen=True, slots=True)
class Search:
    """What narrows the list of pairs, besides the filters. An empty field matches all."""

    text: str = ""
    state: str | None = None
    confidence: str | None = None
    only_judged: bool = False
    model: str | None = None
    """Whose pairs. `outcome` is this model's by the judge, and `opponent` the one that it met."""
    opponent: str | None = None
    outcome: str | None = None
    among: Sequence[int] | None = None
    """Only these pairs, in this order."""
    reader: str = ""
    """Who searches. A colleague's notes and tags are found only where they have voted."""

    @property
    def reveals_verdict(self) -> bool:
        """Whether a pair's being in the list gives away something of its verdict."""
        return bool(self.outcome or self.state == "overridden" or self.among is not None)


class PairLine(NamedTuple):
    """What the list shows of one pair. Preferences are the share won by `model_a`."""

    instruction: str | None
    question_id: str | None
    turn: int
    category: str | None
    model_a: str
    model_b: str
    has_verdict: bool
    score: float | None
    vote: float | None
    votes: int
    is_disputed: bool
    is_adjudicated: bool
    has_note: bool
    is_excluded: bool


def find_pairs(
    store: Store, judge: str | None, filters: Filters, search: Search
) -> Iterator[list[int]]:
    """Yield the ids of the pairs that fit, in pages.

    The first page is short, so that it can be shown while the rest are found.
    """
    scale = criteria.scale_of(store, filters.criterion)
    terms = search_terms(search.text)
    remarked = tags.items_saying(store, terms, filters, search.reader) if terms else []
    if remarked:
        remarked = tags.items_showing(store, remarked, scale.arity)
    sql, parameters = _search_sql(filters, search, scale)
    with store.translate_errors():
        cursor = store.run(sql, {**parameters, "judge": judge, "remarked": json.dumps(remarked)})
        rows = cursor.fetchmany(_FIRST_PAGE_SIZE)
        while rows:
            yield [pair_id for (pair_id,) in rows]
            rows = cursor.fetchmany(_LATER_PAGE_SIZE)


def pair_line(
    store: Store, pair_id: int, criterion: str, reviewer: str, judge: str | None
) -> PairLine:
    """Return a pair's line in the list, with this reviewer's vote and this judge's score."""
    [row] = store.rows(
        f"""
        SELECT (SELECT substr(text, 1, 400) FROM texts WHERE id = prompt.text_id) AS instruction,
            prompt.question_id,
            prompt.turn,
            {CATEGORY} AS category,
            item.model_a,
            item.model_b,
            {IS_JUDGED} OR {LAST_SCORE} NOT NULL AS has_verdict,
            {LAST_SCORE} AS score,
            (SELECT value {_ITS_VOTES} AND reviewer = :reviewer) AS vote,
            (SELECT count(*) {_ITS_VOTES}) AS votes,
            (SELECT min(value) != max(value) {_ITS_VOTES}) AS is_disputed,
            EXISTS (
                SELECT 1 FROM adjudications WHERE item_id = item.id AND criterion = :criterion
            ) AS is_adjudicated,
            EXISTS (SELECT 1 FROM ({_PAIRS_WITH_NOTES}) WHERE item_id = :pair) AS has_note,
            {IS_EXCLUDED} AS is_excluded
        FROM items AS item
        JOIN prompts AS prompt ON prompt.id = item.prompt_id
        WHERE item.id = :pair
        """,
        {"pair": pair_id, "criterion": criterion, "reviewer": reviewer, "judge": judge},
    )
    return PairLine(*row)


def _search_sql(filters: Filters, search: Search, scale: Scale) -> tuple[str, dict[str, object]]:
    """Return the query for a search, and all its parameters but `:judge` and `:remarked`."""
    where, parameters = filter_sql(replace(filters, with_excluded=True))
    conditions = [where, IS_REMEMBERED, *_search_conditions(search, scale)]

    named_pair = parse_pair_name(search.text.strip())
    words = "" if named_pair else match_expression(search.text)
    if named_pair:
        conditions.append("item.id = :named_pair")

    # The table that is read first decides the order of the list.
    if search.among is not None:
        source = "json_each(:among) CROSS JOIN items AS item ON item.id = value"
        if words:
            conditions.append(f"+item.id IN (SELECT item_id FROM {_TEXT_MATCHES})")
    elif words:
        source = f"{_TEXT_MATCHES} CROSS JOIN items AS item ON item.id = found.item_id"
    else:
        source = "items AS item"

    parameters |= {
        "model": search.model,
        "opponent": search.opponent,
        "is_score": scale.kind == "score",
        "slack": scale.slack,
        "words": words,
        "named_pair": named_pair,
        "among": json.dumps(list(search.among or ())),
    }
    return f"SELECT item.id FROM {source} WHERE {' AND '.join(conditions)}", parameters


def _search_conditions(search: Search, scale: Scale) -> Iterator[str]:
    """Yield the conditions for everything in a search but its text."""
    if search.state:
        yield STATES[search.state]
    if search.model:
        yield ":model IN (+item.model_a, +item.model_b)"
    if search.opponent:
        yield ":opponent IN (+item.model_a, +item.model_b)"
    if search.confidence:
        yield f"{CONFIDENCE_BAND} = {CONFIDENCE_BANDS.index(search.confidence)}"
    if search.outcome and search.model:
        wanted = OUTCOMES[search.outcome]
        yield f"{OUTCOME} = iif(item.model_a = :model, {wanted}, {1 - wanted})"
    if search.among is None:
        yield IS_JUDGED if search.only_judged else _IS_ACTIVE.format(awaiting=AWAITING[scale.arity])
