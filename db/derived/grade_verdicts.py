"""The verdicts that follow from grades: of two graded answers to one prompt, the higher grade wins."""

import json
from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

from rejudge.db import ids
from rejudge.db.connection.store import Store
from rejudge.db.rows import Row, fingerprint

TIE_WITHIN = 0.1
"""FastChat's margin."""


class _Graded(NamedTuple):
    model: str
    answer_id: int
    has_texts: bool
    grade: float | None
    recorded_at: str
    batch_id: int


class Changes(NamedTuple):
    """What would bring the derived verdicts up to date."""

    pairs: list[Row]
    verdicts: list[Row]
    stale: list[int]


def _derived(judge: str, prompt: int, a: _Graded, b: _Graded) -> tuple[Row, Row]:
    pair, later = ids.pair_id(a.answer_id, b.answer_id), max(a, b, key=lambda one: one.recorded_at)
    preference = None
    if a.grade is not None and b.grade is not None:
        preference = (
            0.5 if abs(a.grade - b.grade) <= TIE_WITHIN + 1e-9 else float(a.grade > b.grade)
        )
    said = (
        judge,
        preference,
        1.0,
        "a",
        None,
        None,
        0,
        "a grade failed" if preference is None else None,
        None,
        None,
    )
    return (
        (pair, prompt, a.model, b.model, a.answer_id, b.answer_id, a.has_texts and b.has_texts),
        (
            None,
            later.batch_id,
            pair,
            None,
            *said,
            None,
            None,
            None,
            None,
            later.recorded_at,
            fingerprint(said),
            1,
        ),
    )


def pending_changes(store: Store, judge: str, prompts: Sequence[int] | None = None) -> Changes:
    """For some prompts, or for all."""
    among = "true" if prompts is None else "prompt_id IN (SELECT value FROM json_each(:prompts))"
    parameters = {"judge": judge, "prompts": json.dumps(prompts)}
    graded: defaultdict[int, list[_Graded]] = defaultdict(list)
    for prompt, *row in store.rows(
        f"""SELECT prompt_id, model, answer_id, has_texts, grade, recorded_at, batch_id FROM standing_grades
            WHERE judge = :judge AND {among} ORDER BY model""",
        parameters,
    ):
        graded[prompt].append(_Graded(*row))
    present = {
        tuple(key): seq
        for seq, *key in store.rows(
            f"""SELECT seq, batch_id, pair_id, recorded_at, fingerprint FROM verdicts CROSS JOIN pairs ON id = pair_id
                WHERE judge = :judge AND is_derived AND {among}""",
            parameters,
        )
    }
    # An export of these verdicts may have been imported beside the grades.
    imported = set(
        store.rows(
            f"""SELECT pair_id, recorded_at FROM live_verdicts CROSS JOIN pairs ON id = pair_id
                WHERE judge = :judge AND NOT is_derived AND {among}""",
            parameters,
        )
    )
    found = Changes([], [], [])
    for prompt, answers in graded.items():
        for two in combinations(answers, 2):
            pair, verdict = _derived(judge, prompt, *two)
            if (pair[0], verdict[-3]) not in imported and present.pop(
                (*verdict[1:3], *verdict[-3:-1]), None
            ) is None:
                found.verdicts.append(verdict)
                if not store.value("SELECT 1 FROM pairs WHERE id = ?", pair[:1]):
                    found.pairs.append(pair)
    return found._replace(stale=list(present.values()))


def replace_derived(store: Store, found: Changes) -> None:
    """Its pairs must be stored first."""
    for table, column in (("superseded", "verdict_seq"), ("verdicts", "seq")):
        store.run(
            f"DELETE FROM {table} WHERE {column} IN (SELECT value FROM json_each(?))",
            [json.dumps(found.stale)],
        )
    store.add("verdicts", found.verdicts)
