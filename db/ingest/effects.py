"""What an import did to the rest of the store, for the notes in its report."""

from dataclasses import dataclass

from rejudge.db.connection.store import Store
from rejudge.db.queries.rules import IS_REPLACED
from rejudge.db.records import REFERENCE

# Counts the pairs with an older verdict that the batch supersedes: those that it has no verdict
# on itself, and those on which its verdict differs.
_SUPERSEDED = """
    SELECT count(DISTINCT item_id) FILTER (WHERE NOT judged_again),
        count(DISTINCT item_id) FILTER (WHERE judged_again AND NOT judged_alike)
    FROM (
        SELECT old.item_id,
            count(new.seq) AS judged_again,
            max(new.value IS old.value) AS judged_alike
        FROM superseded
        CROSS JOIN verdicts AS old ON old.seq = superseded.verdict_seq
        CROSS JOIN pairs ON pairs.id = old.item_id
        LEFT JOIN verdicts AS new
            ON (new.judge, new.item_id, +new.batch_id) = (old.judge, old.item_id, :batch)
            AND new.criterion = old.criterion
        WHERE old.batch_id != :batch
            AND EXISTS (SELECT 1 FROM verdicts WHERE batch_id = :batch)
            AND (
                superseded.batch_id = :batch
                OR (old.judge, old.criterion, prompt_id, model_a, model_b) IN (
                    SELECT judge, criterion, item.prompt_id, item.model_a, item.model_b
                    FROM current_verdicts
                    CROSS JOIN items AS item ON item.id = item_id
                    WHERE batch_id = :batch
                )
            )
        GROUP BY old.seq
    )
"""

# Counts the batch's pairs that lack texts, and those in which a model meets itself.
_UNREVIEWABLE = """
    SELECT count(*) FILTER (WHERE NOT has_texts), count(*) FILTER (WHERE model_a = model_b)
    FROM pairs AS item
    WHERE (NOT has_texts OR model_a = model_b)
        AND (
            EXISTS (
                SELECT 1
                FROM verdicts
                WHERE judge IN (SELECT judge FROM matchups)
                    AND item_id = item.id
                    AND +batch_id = :batch
            )
            OR EXISTS (SELECT 1 FROM votes WHERE item_id = item.id AND batch_id = :batch)
            OR EXISTS (SELECT 1 FROM undecided WHERE item_id = item.id AND batch_id = :batch)
        )
"""

_SIDE_BY_SIDE = """
    SELECT coalesce(sum(siblings), 0)
    FROM (
        SELECT count(DISTINCT item.id) AS siblings
        FROM (
            SELECT model_a, model_b, prompt_id
            FROM pairs
            GROUP BY model_a, model_b, prompt_id
            HAVING count(*) > 1
        )
        CROSS JOIN items AS item USING (model_a, model_b, prompt_id)
        CROSS JOIN (SELECT DISTINCT judge FROM matchups) AS known
        CROSS JOIN current_verdicts AS verdict
            ON (verdict.judge, verdict.item_id, +verdict.batch_id) = (known.judge, item.id, :batch)
        GROUP BY known.judge, verdict.criterion, model_a, model_b, prompt_id
        HAVING siblings > 1
    )
"""

_OUTDATED = f"""
    SELECT count(DISTINCT item_id) FILTER (WHERE NOT {IS_REPLACED}),
        count(DISTINCT item_id) FILTER (WHERE {IS_REPLACED})
    FROM superseded
    CROSS JOIN verdicts AS verdict ON verdict.seq = superseded.verdict_seq
    CROSS JOIN pairs AS item ON item.id = item_id
    WHERE verdict.batch_id = :batch
"""

_CHANGED_VOTES = """
    SELECT count(DISTINCT new.item_id)
    FROM current_votes AS new
    CROSS JOIN active_votes AS old USING (item_id, reviewer, criterion)
    WHERE new.batch_id = :batch
        AND old.batch_id IS NOT :batch
        AND old.undone_at IS NULL
        AND old.value != new.value
"""

_HISTORY = """
    SELECT count(answer_b), count(*) - count(answer_b), (
        SELECT count(*)
        FROM votes AS vote
        WHERE batch_id = :batch
            AND NOT EXISTS (SELECT 1 FROM current_votes WHERE seq = vote.seq)
            AND NOT EXISTS (SELECT 1 FROM adjudications WHERE seq = vote.seq)
    )
    FROM superseded
    CROSS JOIN verdicts AS verdict ON verdict.seq = superseded.verdict_seq
    CROSS JOIN items ON items.id = item_id
    WHERE verdict.batch_id = :batch AND NOT is_derived
"""

# Counts the prompts with an older reference that the batch replaces, and those that it leaves.
_OLDER_REFERENCES = """
    SELECT count(*) FILTER (WHERE is_in_batch AND texts > 1),
        count(*) FILTER (WHERE NOT is_in_batch)
    FROM (
        SELECT max(batch_id = :batch) AS is_in_batch, count(DISTINCT text_id) AS texts
        FROM batch_answers
        CROSS JOIN answers ON answers.id = answer_id
        WHERE variant = :reference AND +batch_id IN active_batches
        GROUP BY prompt_id
    )
"""


@dataclass(frozen=True, slots=True)
class Effects:
    """What an import did besides adding rows. Each field is a count of pairs."""

    new_texts: int
    """Superseded by the import, which has other texts for the same judge, prompt and models."""
    new_verdicts: int
    """Superseded by the import, which has another verdict on the same texts."""
    outdated: int
    """Of the import itself, superseded on arrival because the files date them before others."""
    of_earlier_runs: int
    """Of the import itself, superseded on arrival because they have a replaced answer."""
    changed_votes: int
    """With a vote that replaces a different one by the same reviewer."""
    without_texts: int
    self_pairs: int
    side_by_side: int
    """Sharing their judge, prompt and models with another pair of the import."""


def effects_of(store: Store, number: int) -> Effects:
    """Count what the import with this number did."""
    parameters = {"batch": number}
    new_texts, new_verdicts = store.row(_SUPERSEDED, parameters)
    without_texts, self_pairs = store.row(_UNREVIEWABLE, parameters)
    outdated, of_earlier_runs = store.row(_OUTDATED, parameters)
    return Effects(
        new_texts=new_texts,
        new_verdicts=new_verdicts,
        outdated=outdated,
        of_earlier_runs=of_earlier_runs,
        changed_votes=store.value(_CHANGED_VOTES, parameters),
        without_texts=without_texts,
        self_pairs=self_pairs,
        side_by_side=store.value(_SIDE_BY_SIDE, parameters),
    )


def history_of(store: Store, number: int) -> dict[str, int]:
    """Count by kind the rows of an import that are undone or replaced on arrival."""
    verdicts, grades, votes = store.row(_HISTORY, {"batch": number})
    return {"verdicts": verdicts, "votes": votes, "grades": grades}


def older_references(store: Store, number: int) -> tuple[int, int]:
    """Count the prompts whose reference an import replaced, and those that keep an older one."""
    replaced, kept = store.row(_OLDER_REFERENCES, {"batch": number, "reference": REFERENCE})
    return replaced, kept
