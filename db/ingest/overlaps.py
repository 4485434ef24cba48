"""Where the files of an import repeat each other or the store, or say different things."""

import json
from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from rejudge.db import ids
from rejudge.db.connection.store import Store
from rejudge.db.derived.answer_runs import STAGED_AT, histories
from rejudge.db.derived.link_texts import TextLinker
from rejudge.db.ids import question_key
from rejudge.db.tables import VerdictRow
from rejudge.db.traces import USER_IMAGE

Votes = dict[tuple[int, str], float]
"""One reviewer's values, by item and criterion."""

FIRST_COPIES = f"""
    SELECT min(rowid) FROM staged.verdicts GROUP BY {", ".join(VerdictRow.table.import_key)}
"""
"""Selects each staged verdict once, however many files have it."""


def differing_verdicts(store: Store, judge: str) -> list[list[int]]:
    """Return the rowids of each group of staged verdicts that decide one thing differently."""
    sql = f"""
        SELECT json_group_array(rowid)
        FROM staged.verdicts
        WHERE judge = ? AND value IS NOT NULL AND rowid IN ({FIRST_COPIES})
        GROUP BY item_id, criterion, recorded_at, coalesce(shown_first, listed_first)
        HAVING min(value) != max(value)
    """
    return [json.loads(rowids) for rowids in store.column(sql, [judge])]


def differing_results(store: Store) -> list[tuple[str, str]]:
    """Return each model and benchmark for which the staged files give several values."""
    return store.rows(
        "SELECT model, benchmark FROM staged.results GROUP BY 1, 2 HAVING count(*) > 1"
    )


def votes_by_reviewer(store: Store, items: Collection[int]) -> dict[str, Votes]:
    """Return the staged and stored votes of all who have voted on one of these items."""
    rows = store.rows(
        """
        WITH every_vote AS (
            SELECT reviewer, coalesce(listed_item_id, item_id) AS item, criterion, value
            FROM active_votes
            UNION ALL
            SELECT reviewer, item_id, criterion, value FROM staged.votes
        )
        SELECT reviewer, item, criterion, value
        FROM every_vote
        WHERE reviewer IN (
            SELECT reviewer
            FROM every_vote
            WHERE item IN (SELECT value FROM json_each(?))
        )
        """,
        [json.dumps(list(items))],
    )
    votes: defaultdict[str, Votes] = defaultdict(dict)
    for name, pair, criterion, preference in rows:
        votes[name][pair, criterion] = preference
    return dict(votes)


def votes_on(store: Store, items: Collection[int]) -> list[tuple[int, str, str, str, float, bool]]:
    """Return the item, reviewer, criterion, time and value of votes, and whether each stands."""
    return store.rows(
        """
        SELECT item_id, reviewer, criterion, voted_at, vote.value,
            EXISTS (SELECT 1 FROM current_votes WHERE seq = vote.seq)
        FROM json_each(?) AS wanted
        CROSS JOIN active_votes AS vote ON item_id = wanted.value
        """,
        [json.dumps(list(items))],
    )


def count_without_ids(store: Store, prompt_ids: Collection[int]) -> int:
    """Count those of some prompts that are staged, and that no staged row gives a question id."""
    sql = """
        SELECT count(*)
        FROM staged.prompts
        WHERE id IN (SELECT value FROM json_each(?))
            AND id NOT IN (SELECT prompt_id FROM staged.questions WHERE question_id != '')
    """
    return int(store.value(sql, [json.dumps(list(prompt_ids))]))


def cases_with_other_images(store: Store) -> list[str]:
    """Return the staged cases that also come with the same words and another image, or none."""
    if not store.value(
        "SELECT 1 FROM staged.attachments UNION ALL SELECT 1 FROM main.attachments LIMIT 1"
    ):
        return []
    sql = """
        SELECT case_id
        FROM (
            SELECT id, case_id, text_id, earlier, trace_id FROM staged.prompts
            UNION
            SELECT id, case_id, text_id, earlier, trace_id FROM main.prompts
            WHERE id IN (SELECT prompt_id FROM active_questions)
        )
        WHERE case_id IN (SELECT case_id FROM staged.prompts)
        GROUP BY case_id, text_id, earlier
        HAVING count(*) > 1 AND max(trace_id IN (
            SELECT id FROM staged.texts WHERE instr(text, :name)
            UNION ALL
            SELECT id FROM main.texts
            WHERE id IN (SELECT trace_id FROM main.prompts) AND instr(text, :name)
        ))
    """
    return store.column(sql, {"name": f'"name":"{USER_IMAGE}"'})


def stored_case_ids(store: Store) -> dict[tuple[int, str], str]:
    """Return the store's case ids, by the id that the words alone give and by `question_key`."""
    rows = store.rows(
        """
        SELECT DISTINCT turn, text_id, earlier, trace_id, case_id
        FROM prompts
        WHERE case_id IS NOT NULL AND id IN (SELECT prompt_id FROM active_questions)
        """
    )
    case_ids = {}
    for turn, text, earlier, trace, case_id in rows:
        plain_id = ids.prompt_id(turn, text, earlier, None, None, None, trace)
        case_ids[plain_id, question_key(case_id)] = case_id
    return case_ids


def stored_case_words(store: Store, dataset: str) -> dict[str, list[str]]:
    """Return the words that each case in a data set has had, by its id, the earliest first."""
    rows = store.rows(
        """
        SELECT case_id, text
        FROM active_questions AS question
        JOIN prompts AS prompt ON prompt.id = question.prompt_id
        JOIN texts ON texts.id = prompt.text_id
        WHERE case_id IS NOT NULL AND turn = 1 AND question.dataset = ?
        GROUP BY case_id, prompt.text_id
        ORDER BY min(batch_id)
        """,
        [dataset],
    )
    wordings: dict[str, list[str]] = {}
    for case_id, text in rows:
        wordings.setdefault(case_id, []).append(text)
    return wordings


def stored_turns(store: Store) -> list[str]:
    """Return the user's messages in the prompts that were not taken back, the earliest first."""
    sql = """
        WITH kept AS MATERIALIZED (
            SELECT text_id, earlier
            FROM prompts
            WHERE NOT EXISTS (SELECT 1 FROM batches WHERE id NOT IN active_batches)
                OR id IN (SELECT prompt_id FROM active_questions)
                OR id IN (
                    SELECT prompt_id
                    FROM batch_answers
                    JOIN answers ON answers.id = answer_id
                    WHERE +batch_id IN active_batches
                )
        )
        SELECT text
        FROM texts
        WHERE id IN (SELECT text_id FROM kept UNION SELECT value FROM kept, json_each(earlier))
        ORDER BY +seq
    """
    return store.column(sql)


def stored_question_keys(store: Store, prompt_id: int, among: Collection[str]) -> set[str]:
    """Return those of some question keys that the store already gives to a prompt."""
    sql = "SELECT question_id FROM active_questions WHERE prompt_id = ?"
    return set(map(question_key, store.column(sql, [prompt_id]))).intersection(among)


class RunChange(NamedTuple):
    """What a staged import does to one model's runs."""

    model: str
    number: int
    """The number of its latest run afterwards."""
    starts_run: bool
    prompts: int
    """How many that run has answered."""
    dropped: int
    """How many prompts of the run before it lacks, if the import starts it."""
    replaced: int
    """How many answers the import replaces."""
    is_overruled: bool
    """Whether it changes nothing, although later answers stand in place of some of its own."""


def run_changes(store: Store, linker: TextLinker, batch: int) -> list[RunChange]:
    """Return what the staged import, numbered `batch`, changes for the models that have answers.

    `linker` has read the staged import's questions.
    """
    models = store.column(
        """
        SELECT model FROM staged.run_answers JOIN staged.answers ON id = answer_id
        WHERE is_repeat OR model IN (SELECT model FROM main.answers)
        GROUP BY model
        """
    )
    changes = []
    for history in histories(store, models, staged=linker) if models else ():
        if batch in history.changed_by | history.overruled:
            *earlier, latest = history.runs
            starts_run = bool(earlier) and latest.started_at == STAGED_AT
            change = RunChange(
                model=history.model,
                number=len(history.runs),
                starts_run=starts_run,
                prompts=len(latest.members),
                dropped=len(earlier[-1].members.keys() - latest.members) if starts_run else 0,
                replaced=list(history.replaced.values()).count(batch),
                is_overruled=batch in history.overruled,
            )
            changes.append(change)
    return changes


def answered_cases(store: Store, dataset: str) -> set[tuple[str, str]]:
    """Return each model with the id of each case in a data set that it has answered."""
    rows = store.rows(
        """
        SELECT DISTINCT model, case_id
        FROM batch_answers
        JOIN answers ON answers.id = answer_id
        JOIN prompts ON prompts.id = prompt_id
        WHERE case_id IS NOT NULL AND +batch_id IN active_batches
            AND prompt_id IN (SELECT prompt_id FROM active_questions WHERE dataset = ?)
        """,
        [dataset],
    )
    return set(rows)
