"""Grades, and the verdicts that follow from them: of two graded answers to one prompt, the higher grade wins."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any, NamedTuple

from rejudge.db import ids
from rejudge.db.filtering import matching
from rejudge.db.records import Filters
from rejudge.db.rows import Row, fingerprint
from rejudge.db.store import Store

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
        preference = 0.5 if abs(a.grade - b.grade) <= TIE_WITHIN + 1e-9 else float(a.grade > b.grade)
    said = (judge, preference, 1.0, "a", None, None, 0, "a grade failed" if preference is None else None, None, None)
    return (
        (pair, prompt, a.model, b.model, a.answer_id, b.answer_id, a.has_texts and b.has_texts),
        (None, later.batch_id, pair, None, *said, None, None, None, None, later.recorded_at, fingerprint(said), 1),
    )


def changes(store: Store, judge: str, prompts: Sequence[int] | None = None) -> Changes:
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
            if (pair[0], verdict[-3]) not in imported and present.pop((*verdict[1:3], *verdict[-3:-1]), None) is None:
                found.verdicts.append(verdict)
                if not store.value("SELECT 1 FROM pairs WHERE id = ?", pair[:1]):
                    found.pairs.append(pair)
    return found._replace(stale=list(present.values()))


def replace_derived(store: Store, found: Changes) -> None:
    """Its pairs must be stored first."""
    for table, column in (("superseded", "verdict_seq"), ("verdicts", "seq")):
        store.run(f"DELETE FROM {table} WHERE {column} IN (SELECT value FROM json_each(?))", [json.dumps(found.stale)])
    store.add("verdicts", found.verdicts)


def graders(store: Store) -> dict[str, int]:
    """The answers graded by each judge, most first."""
    return dict(store.rows("SELECT judge, count(*) FROM standing_grades GROUP BY judge ORDER BY 2 DESC, 1"))


def standing_grades(store: Store, judge: str) -> dict[int, float | None]:
    """By the answer's id."""
    return dict(store.rows("SELECT answer_id, grade FROM standing_grades WHERE judge = ?", [judge]))


def grade_of(store: Store, judge: str, answer_id: int) -> tuple[float | None, str | None, str | None] | None:
    """An answer's latest grade, with its reasoning or else its failure, and the raw reply."""
    rows = store.rows(
        """SELECT grade, coalesce((SELECT text FROM texts WHERE id = reasoning_id), failure),
               (SELECT text FROM texts WHERE id = reply_id)
           FROM grades WHERE pair_id = ? AND judge = ? AND batch_id IN live_batches
           ORDER BY recorded_at DESC, grade IS NULL, seq DESC LIMIT 1""",
        [ids.pair_id(answer_id, answer_id), judge],
    )
    return rows[0] if rows else None


def grade_rows(store: Store, judge: str, filters: Filters) -> Iterator[tuple[Any, ...]]:
    """Each standing grade's model, turn, category, conversation and value."""
    where, parameters = matching(filters)
    yield from store.rows(
        f"""SELECT g.model, turn,
                (SELECT min(category) FROM live_questions WHERE prompt_id = q.id AND category != ''),
                coalesce(json_extract(earlier, '$[0]'), text_id, dataset || ' ' || question_id), grade
            FROM standing_grades AS g JOIN pairs AS p ON p.id = g.pair_id JOIN prompts AS q ON q.id = p.prompt_id
            WHERE judge = :judge AND {where}""",
        {**parameters, "judge": judge},
    )
