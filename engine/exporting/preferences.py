"""Export preference data for training: a prompt with a chosen and a rejected answer."""

import math
from collections import Counter
from typing import NamedTuple

from rejudge.db.connection.store import Store
from rejudge.db.ids import pair_name
from rejudge.db.queries.reader import RecordReader
from rejudge.db.records import Pair
from rejudge.engine.analysis.pair_data import load_pair_data
from rejudge.engine.exporting.request import (
    PROVENANCE_COLUMNS,
    ExportRequest,
    Rows,
    provenance_cells,
)
from rejudge.engine.selection import NO_BASELINE, choose_judge_or_panel
from rejudge.engine.support.text import pluralize

COLUMNS = [
    *"prompt chosen rejected chosen_model rejected_model chosen_share decided_by pair_id".split(),
    *PROVENANCE_COLUMNS,
]


class _Decision(NamedTuple):
    score: float
    """The share won by side `a`, or NaN for a failed verdict."""
    decided_by: str


def preference_rows(store: Store, request: ExportRequest) -> Rows:
    """Return a row for each pair that has a winner. A bad request fails now, before any row."""
    decisions = _load_decisions(store, request)
    return _generate_rows(store, decisions, request.notes)


def _load_decisions(store: Store, request: ExportRequest) -> dict[int, _Decision]:
    """Return each pair's mean vote. With `with_verdicts`, the judge decides the other pairs."""
    judge = None
    if request.with_verdicts:
        judge, notes = choose_judge_or_panel(store, request.judge)
        request.notes.extend(notes)

    decisions = {}
    if judge:
        judged = load_pair_data(store, judge, request.filters, NO_BASELINE)
        for pair_id, score in zip(judged.pair_ids.tolist(), judged.scores.tolist(), strict=True):
            decisions[pair_id] = _Decision(score, judge)

    # Votes count on every pair, whichever judge has seen it.
    voted = load_pair_data(store, None, request.filters, NO_BASELINE)
    mean_votes = voted.mean_votes(request.reviewer)
    for pair_id, score in zip(voted.pair_ids.tolist(), mean_votes.tolist(), strict=True):
        if not math.isnan(score):
            decisions[pair_id] = _Decision(score, "votes")
    return decisions


def _generate_rows(store: Store, decisions: dict[int, _Decision], notes: list[str]) -> Rows:
    reader = RecordReader(store)
    provenance = provenance_cells(store)
    left_out = Counter[str]()
    for pair_id, (score, decided_by) in decisions.items():
        pair = reader.known_pair(pair_id)
        reason = _reason_to_leave_out(pair, score)
        if reason:
            left_out[reason] += 1
            continue
        chosen, rejected = pair if score > 0.5 else pair.swapped()
        yield {
            "prompt": pair.prompt.turns[0],
            "chosen": chosen.replies[0],
            "rejected": rejected.replies[0],
            "chosen_model": chosen.model,
            "rejected_model": rejected.model,
            "chosen_share": round(max(score, 1 - score), 12),
            "decided_by": decided_by,
            "pair_id": pair_name(pair_id),
            **provenance,
        }
    for reason, count in left_out.items():
        notes.append(f"Left out {pluralize(count, 'pair')} {reason}.")


def _reason_to_leave_out(pair: Pair, score: float) -> str | None:
    """Return why a pair cannot be trained on, in words that follow "Left out 3 pairs"."""
    is_identical = bool(pair.a.replies) and pair.a.replies == pair.b.replies
    if math.isnan(score) or score == 0.5 or is_identical:
        return "that are tied, failed or identical"
    if not (pair.prompt.turns and pair.a.replies and pair.b.replies):
        return "without texts"
    if pair.prompt.turn > 1:
        return "from later turns, where the two answers do not share one history"
    return None
