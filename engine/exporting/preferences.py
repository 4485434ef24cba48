"""Export preference data for training: a prompt with a chosen and a rejected answer.

Each is a list of messages, since a trainer applies the model's chat template only to those.
"""

import math
from collections import Counter
from typing import NamedTuple

from rejudge.db.connection.store import Store
from rejudge.db.errors import Message, Option
from rejudge.db.ids import pair_name
from rejudge.db.queries import criteria
from rejudge.db.queries.reader import RecordReader
from rejudge.db.records import Pair
from rejudge.engine.data.pair_data import load_pair_data
from rejudge.engine.exporting.request import (
    PROVENANCE_COLUMNS,
    ExportRequest,
    Rows,
    provenance_cells,
)
from rejudge.engine.formats.native.preference_set import preference_cells, split_messages
from rejudge.engine.selection.names import NO_BASELINE, choose_judge_or_panel
from rejudge.engine.support.text import pluralize

_ENCRYPTED_REASONING = {"reasoning", "thinking", "redacted_thinking"}
COLUMNS = [
    *"prompt chosen rejected chosen_model rejected_model chosen_share decided_by pair_id".split(),
    *PROVENANCE_COLUMNS,
    *"tools case_id criterion stored_pair".split(),
]


class _Decision(NamedTuple):
    score: float
    """The share won by side `a`, or NaN for a failed verdict."""
    decided_by: str


def preference_rows(store: Store, request: ExportRequest) -> Rows:
    """Return a row for each pair that has a winner. A bad request fails now, before any row."""
    decisions = _load_decisions(store, request)
    if criteria.in_use(store, arity=2) and not request.filters.criterion:
        request.notes.append(
            Message(
                "These are overall preferences. For another question, add ",
                Option("criterion"),
                ".",
            )
        )
    return _generate_rows(store, decisions, request)


def _load_decisions(store: Store, request: ExportRequest) -> dict[int, _Decision]:
    """Return each pair's mean vote. With `with_verdicts`, the judge decides the other pairs."""
    judge = None
    if request.with_verdicts:
        judge, notes = choose_judge_or_panel(store, request.judge, request.filters.criterion)
        request.notes.extend(notes)

    decisions = {}
    if judge:
        judged = load_pair_data(store, judge, request.filters, NO_BASELINE)
        for pair_id, score in zip(judged.pair_ids.tolist(), judged.scores.tolist(), strict=True):
            decisions[pair_id] = _Decision(score, judge)

    # Votes count on every pair, whichever judge has seen it.
    voted = load_pair_data(store, None, request.filters, NO_BASELINE, with_replaced=True)
    mean_votes = voted.mean_votes(request.reviewer)
    for pair_id, score in zip(voted.pair_ids.tolist(), mean_votes.tolist(), strict=True):
        if not math.isnan(score):
            decisions[pair_id] = _Decision(score, "votes")
    return decisions


def _generate_rows(store: Store, decisions: dict[int, _Decision], request: ExportRequest) -> Rows:
    reader = RecordReader(store)
    provenance = provenance_cells(store)
    left_out = Counter[str]()
    differing = 0
    for pair_id, (score, decided_by) in decisions.items():
        pair = reader.known_pair(pair_id)
        ranked = pair if score > 0.5 else pair.swapped()
        chosen, rejected = map(split_messages, ranked)
        reason = _reason_to_leave_out(ranked, score, has_same_rest=chosen.rest == rejected.rest)
        if reason:
            left_out[reason] += 1
            continue
        if chosen.opening != rejected.opening:
            differing += 1
        yield {
            **preference_cells(pair_id, ranked, chosen, rejected),
            "chosen_share": round(max(score, 1 - score), 12),
            "decided_by": decided_by,
            "criterion": request.filters.criterion or None,
            "pair_id": pair_name(pair_id),
            **provenance,
        }
    for reason, count in left_out.items():
        request.notes.append(f"Left out {pluralize(count, 'pair')} {reason}.")
    if differing:
        request.notes.append(
            f"In {pluralize(differing, 'pair')} the two sides were given different "
            "system prompts, contexts or wording. The chosen side's is written as the prompt."
        )


def _reason_to_leave_out(pair: Pair, score: float, *, has_same_rest: bool) -> str | None:
    """Return why a pair cannot be trained on, in words that follow "Left out 3 pairs"."""
    if math.isnan(score) or score == 0.5 or pair.is_identical:
        return "with a tie, a failed verdict or identical answers"
    if not (pair.prompt.turns and pair.a.replies and pair.b.replies):
        return "without texts"
    if has_same_rest:
        return "whose sides differ only in what they were given"
    attached = {step.name for each in pair for step in each.steps() if step.kind == "attachment"}
    if attached - _ENCRYPTED_REASONING:
        return "with an image, a file or another part that is not text"
    return None
