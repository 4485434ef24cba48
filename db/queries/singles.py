"""Single answers as items: which answers a model's name means, and a judge's grades for them."""

import json
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

from rejudge.db.connection.store import Store
from rejudge.db.derived.answer_runs import BATCHES_OF_VOTES, AnswerRun, histories
from rejudge.db.queries import criteria
from rejudge.db.queries.rules import IS_JUDGED_BY_ANY, IS_REPLACED
from rejudge.db.tables import AnswerRow

# Where every prompt has a text and one answer that is not replaced, those answers are the run.
_UNREPLACED_ANSWERS = """
    SELECT model, json_group_array(answers.id), json_group_array(prompt_id),
        min(prompt_id NOT IN (SELECT id FROM prompts WHERE text_id IS NULL))
    FROM answers
    WHERE (:all OR model IN (SELECT value FROM json_each(:models)))
        AND answers.id NOT IN (SELECT answer_id FROM replaced_answers)
        AND EXISTS (
            SELECT 1
            FROM batch_answers
            WHERE answer_id = answers.id AND variant = '' AND +batch_id IN active_batches
        )
    GROUP BY model
"""

_WITHOUT_TEXTS = f"""
    SELECT model_a, id, prompt_id
    FROM items AS item
    WHERE (:all OR model_a IN (SELECT value FROM json_each(:models)))
        AND +model_b = '' AND NOT has_texts AND NOT {IS_REPLACED}
        AND (
            {IS_JUDGED_BY_ANY}
            OR EXISTS (
                SELECT 1 FROM active_votes WHERE item_id = item.id AND criterion = :criterion
            )
        )
"""


@dataclass(slots=True)
class Singles:
    """The answers of one run. An answer's id is that of its item, which the store may lack."""

    prompts: dict[int, int] = field(default_factory=dict)
    """The prompt of each answer."""
    without_texts: set[int] = field(default_factory=set)
    linked: dict[int, AnswerRow] = field(default_factory=dict)
    """Those whose files named their prompts only by an id, so that the store may lack them too."""

    @classmethod
    def of_run(cls, run: AnswerRun) -> "Singles":
        singles = cls()
        for (prompt_id, variant), arrivals in run.answers.items():
            for arrival in () if variant else arrivals:
                singles.prompts[arrival.row.id] = prompt_id
                if arrival.row.id != arrival.stored_id:
                    singles.linked[arrival.row.id] = arrival.row
        return singles


def latest_singles(store: Store, criterion: str, models: Sequence[str] = ()) -> dict[str, Singles]:
    """Return the latest answers of these models, or of all, by model.

    Those without texts are known only by their grades and labels on the criterion.
    """
    parameters = {"all": not models, "models": json.dumps(models), "criterion": criterion}
    by_model = {}
    others = []
    for model, answer_ids, prompt_ids, have_texts in store.rows(_UNREPLACED_ANSWERS, parameters):
        prompts = dict(zip(json.loads(answer_ids), json.loads(prompt_ids), strict=True))
        if have_texts and len(set(prompts.values())) == len(prompts):
            by_model[model] = Singles(prompts)
        else:
            others.append(model)

    unworded = set(store.column("SELECT id FROM prompts WHERE text_id IS NULL")) if others else ()
    for history in histories(store, others) if others else ():
        singles = by_model[history.model] = Singles.of_run(history.runs[-1])
        singles.prompts = {
            answer: prompt for answer, prompt in singles.prompts.items() if prompt not in unworded
        }

    for model, item_id, prompt_id in store.rows(_WITHOUT_TEXTS, parameters):
        singles = by_model.setdefault(model, Singles())
        singles.prompts[item_id] = prompt_id
        singles.without_texts.add(item_id)
    return {model: by_model[model] for model in sorted(by_model) if by_model[model].prompts}


def add_singles(store: Store, answer_ids: Iterable[int], linked: Iterable[AnswerRow] = ()) -> None:
    """Store answers as items, so that draws, votes and marks can refer to them."""
    store.insert(*linked)
    store.run(
        """
        INSERT OR IGNORE INTO items (id, prompt_id, model_a, model_b, answer_a, has_texts)
        SELECT answers.id, prompt_id, model, '', answers.id, true
        FROM json_each(?)
        CROSS JOIN answers ON answers.id = value
        """,
        [json.dumps(list(answer_ids))],
    )


def add_latest_singles(store: Store, criterion: str) -> None:
    """Store every model's latest answers as items, for the lists and queues that read those."""
    sql = """
        SELECT 1
        FROM batch_answers
        WHERE variant = '' AND answer_id NOT IN (SELECT id FROM items)
            AND +batch_id IN active_batches
            AND answer_id NOT IN (SELECT answer_id FROM replaced_answers)
    """
    if store.value(sql):
        with store.writing():
            for singles in latest_singles(store, criterion).values():
                add_singles(store, singles.prompts, singles.linked.values())


def grades(store: Store, judge: str | None, criterion: str) -> dict[int, float | None]:
    """Return a judge's latest value for each answer, even of an earlier run. None has failed.

    A likely pass is a pass.
    """
    is_pass_fail = criteria.scale_of(store, criterion).kind == "pass-fail"
    value = "1.0 * (value > 0.5)" if is_pass_fail else "value"
    columns = f"SELECT json_group_array(item_id), json_group_array({value})"
    its_verdicts = "+judge = ? AND criterion = ?"
    earlier = f"""(
        SELECT item_id, value
        FROM superseded
        CROSS JOIN active_verdicts ON seq = verdict_seq
        WHERE {its_verdicts}
        ORDER BY recorded_at, value NOT NULL, seq
    )"""
    values: dict[int, float | None] = {}
    for source in (earlier, f"current_verdicts WHERE {its_verdicts}"):
        item_ids, found = store.row(f"{columns} FROM {source}", [judge, criterion])
        values.update(zip(json.loads(item_ids), json.loads(found), strict=True))
    return values


def later_turns(store: Store) -> dict[int, int]:
    """Return the turn of each prompt that is not a first one."""
    return dict(store.rows("SELECT id, turn FROM prompts WHERE turn > 1"))


def arrivals(store: Store, answer_ids: Collection[int]) -> list[str]:
    """Return the times at which any of these answers first came, other than with labels."""
    return store.column(
        f"""
        SELECT DISTINCT min(started_at)
        FROM json_each(?)
        CROSS JOIN batch_answers ON answer_id = value
        CROSS JOIN batches ON batches.id = batch_id
        WHERE +batch_id IN active_batches AND +batch_id NOT IN ({BATCHES_OF_VOTES})
        GROUP BY answer_id
        """,
        [json.dumps(list(answer_ids))],
    )


def dropped_prompts(store: Store, model: str) -> set[int]:
    """Return the prompts that a model's latest run lacks, of those that it was meant to answer.

    They are the last run's, unless most of its own are new, and those of each further run before
    that has all of its own.
    """
    sql = """
        SELECT 1
        FROM answers
        WHERE model = :model
        GROUP BY prompt_id
        HAVING min(id IN (SELECT answer_id FROM replaced_answers))
    """
    if not store.value("SELECT 1 FROM replaced_answers") or not store.value(sql, {"model": model}):
        return set()
    [history] = histories(store, [model])
    *earlier_runs, latest = (set(Singles.of_run(run).prompts.values()) for run in history.runs)
    expected = latest
    for age, prompts in enumerate(reversed(earlier_runs)):
        allowed_new = 0 if age else len(latest) / 2
        if len(latest - prompts) > allowed_new:
            break
        expected = expected | prompts
    return expected - latest
