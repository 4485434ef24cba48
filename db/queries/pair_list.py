"""Listing pairs: which ones fit a search, and one line about each."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from rejudge.db.connection.store import Store
from rejudge.db.ids import parse_pair_name
from rejudge.db.queries.filters import JUDGED, SCORE, filter_sql
from rejudge.db.queries.search_index import match_expression
from rejudge.db.records import Filters

CONFIDENCE_BANDS = ("50–60%", "60–70%", "70–80%", "80–90%", "90–100%")

_VOTES = "SELECT 1 FROM standing_votes WHERE pair_id = p.id"
_NOTED = """SELECT pair_id FROM live_votes WHERE note IS NOT NULL AND undone_at IS NULL UNION ALL
            SELECT pair_id FROM (SELECT pair_id, note, max(marked_at) FROM live_marks WHERE kind = 'note'
                                 GROUP BY pair_id, reviewer) WHERE note IS NOT NULL"""
STATES = {
    "unreviewed": f"NOT EXISTS ({_VOTES})",
    "reviewed": "p.id IN (SELECT pair_id FROM standing_votes)",
    "overridden": f"""p.id IN (SELECT pair_id FROM standing_votes)
        AND EXISTS ({_VOTES} AND preference != (({SCORE} > 0.5) + ({SCORE} >= 0.5)) / 2.0)""",
    "disputed": "p.id IN disputes",
    "settled": "p.id IN (SELECT pair_id FROM adjudications)",
    "failed": "p.id IN (SELECT pair_id FROM standing_verdicts WHERE +judge = :judge AND preference IS NULL)",
    "has a note": f"p.id IN ({_NOTED})",
    "excluded": "p.prompt_id IN (SELECT prompt_id FROM excluded_prompts)",
}
OUTCOMES = {"wins": ">", "losses": "<", "ties": "="}

_IS_LIVE = f"""(
    EXISTS (SELECT 1 FROM standing_verdicts WHERE judge IN (SELECT judge FROM matchups) AND pair_id = p.id)
    OR EXISTS ({_VOTES}) OR EXISTS (SELECT 1 FROM undecided WHERE pair_id = p.id AND batch_id IN live_batches))"""
_FIRST_PAGE = 100
_LATER_PAGES = 50_000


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

    @property
    def goes_by_verdict(self) -> bool:
        return bool(self.outcome or self.state == "overridden" or self.among is not None)


class PairLine(NamedTuple):
    """Preferences are the share won by `model_a`."""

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
    is_settled: bool
    has_note: bool
    is_excluded: bool


def _conditions(search: Search) -> Iterator[str]:
    if search.state:
        yield STATES[search.state]
    if search.model:
        yield ":model IN (+p.model_a, +p.model_b)"
    if search.opponent:
        yield ":opponent IN (+p.model_a, +p.model_b)"
    if search.confidence:
        band = f"min(CAST(abs({SCORE} - 0.5) * 10 + 1e-9 AS INTEGER), {len(CONFIDENCE_BANDS) - 1})"
        yield f"{band} = {CONFIDENCE_BANDS.index(search.confidence)}"
    if search.outcome and search.model:
        yield f"({SCORE} - 0.5) * iif(p.model_a = :model, 1, -1) {OUTCOMES[search.outcome]} 0"
    if search.among is None:
        yield JUDGED if search.only_judged else _IS_LIVE


def find_pairs(
    store: Store, judge: str | None, filters: Filters, search: Search
) -> Iterator[list[int]]:
    """The ids that fit, in pages. The first is short, so that it can be shown while the rest are found."""
    where, parameters = filter_sql(replace(filters, with_excluded=True))
    conditions, source = [where, *_conditions(search)], "pairs AS p"
    named = parse_pair_name(search.text.strip())
    words = "" if named else match_expression(search.text)
    found = "pair_words(:words) AS w CROSS JOIN indexed_pairs AS i ON i.seq = w.rowid"
    if named:
        conditions.append("p.id = :named")
    if search.among is not None:
        source = "json_each(:among) CROSS JOIN pairs AS p ON p.id = value"
        conditions += [f"+p.id IN (SELECT pair_id FROM {found})"] if words else []
    elif words:
        source = f"{found} CROSS JOIN pairs AS p ON p.id = i.pair_id"
    parameters |= {
        "judge": judge,
        "model": search.model,
        "opponent": search.opponent,
        "words": words,
        "named": named,
    }
    with store.translate_errors():
        cursor = store.run(
            f"SELECT p.id FROM {source} WHERE {' AND '.join(conditions)}",
            {**parameters, "among": json.dumps(list(search.among or ()))},
        )
        size = _FIRST_PAGE
        while rows := cursor.fetchmany(size):
            yield [row[0] for row in rows]
            size = _LATER_PAGES


def pair_line(store: Store, pair_id: int, reviewer: str, judge: str | None) -> PairLine:
    [row] = store.rows(
        f"""SELECT (SELECT substr(text, 1, 400) FROM texts WHERE id = q.text_id), q.question_id, q.turn,
                (SELECT min(category) FROM live_questions WHERE prompt_id = q.id AND category != ''),
                model_a, model_b, {JUDGED}, {SCORE},
                (SELECT preference FROM standing_votes WHERE pair_id = p.id AND reviewer = :reviewer),
                (SELECT count(*) FROM standing_votes WHERE pair_id = p.id),
                (SELECT min(preference) != max(preference) FROM standing_votes WHERE pair_id = p.id),
                EXISTS (SELECT 1 FROM adjudications WHERE pair_id = p.id),
                EXISTS (SELECT 1 FROM ({_NOTED}) WHERE pair_id = :pair), {STATES["excluded"]}
            FROM pairs AS p JOIN prompts AS q ON q.id = p.prompt_id WHERE p.id = :pair""",
        {"pair": pair_id, "reviewer": reviewer, "judge": judge},
    )
    return PairLine(*row)
