"""What an import did to the rest of the store."""

from dataclasses import dataclass

from rejudge.db.connection.store import Store


@dataclass(frozen=True, slots=True)
class Effects:
    """What an import did besides adding rows. Each is a count of pairs."""

    new_texts: int
    """Superseded by the import, which has other texts for the same judge, prompt and models."""
    new_verdicts: int
    """Superseded by the import, which has another verdict on the same texts."""
    outdated: int
    """Of the import itself, superseded on arrival because the files date them before others."""
    changed_votes: int
    """With a vote that replaces a different one by the same reviewer."""
    without_texts: int
    self_pairs: int
    side_by_side: int
    """Share their judge, prompt and models with another pair of the import."""


def effects_of(store: Store, number: int) -> Effects:
    new_texts, new_verdicts = store.rows(
        """SELECT count(DISTINCT pair_id) FILTER (WHERE NOT kept),
                  count(DISTINCT pair_id) FILTER (WHERE kept AND NOT same)
           FROM (
               SELECT old.pair_id, count(new.seq) AS kept, max(new.preference IS old.preference) AS same
               FROM superseded AS s CROSS JOIN verdicts AS old ON old.seq = s.verdict_seq
               LEFT JOIN verdicts AS new ON (new.judge, new.pair_id, +new.batch_id) = (old.judge, old.pair_id, :n)
               WHERE old.batch_id != :n AND (s.batch_id = :n OR EXISTS (
                   SELECT 1 FROM pairs AS p JOIN pairs AS twin USING (prompt_id, model_a, model_b)
                   JOIN standing_verdicts AS v ON (v.judge, v.pair_id, +v.batch_id) = (old.judge, twin.id, :n)
                   WHERE p.id = old.pair_id))
               GROUP BY old.seq)""",
        {"n": number},
    )[0]
    without_texts, self_pairs = store.rows(
        """SELECT count(*) FILTER (WHERE NOT has_texts), count(*) FILTER (WHERE model_a = model_b)
           FROM pairs AS p WHERE (NOT has_texts OR model_a = model_b) AND (
               EXISTS (SELECT 1 FROM verdicts
                       WHERE judge IN (SELECT judge FROM matchups) AND pair_id = p.id AND +batch_id = :n)
               OR EXISTS (SELECT 1 FROM votes WHERE pair_id = p.id AND batch_id = :n)
               OR EXISTS (SELECT 1 FROM undecided WHERE pair_id = p.id AND batch_id = :n))""",
        {"n": number},
    )[0]
    side_by_side = store.value(
        """SELECT coalesce(sum(pairs), 0) FROM (
               SELECT count(DISTINCT p.id) AS pairs
               FROM (SELECT model_a, model_b, prompt_id FROM pairs GROUP BY 1, 2, 3 HAVING count(*) > 1)
               CROSS JOIN pairs AS p USING (model_a, model_b, prompt_id)
               CROSS JOIN (SELECT DISTINCT judge FROM matchups) AS j
               CROSS JOIN standing_verdicts AS v ON (v.judge, v.pair_id, +v.batch_id) = (j.judge, p.id, :n)
               GROUP BY j.judge, model_a, model_b, prompt_id HAVING pairs > 1)""",
        {"n": number},
    )
    outdated = store.value(
        "SELECT count(DISTINCT pair_id) FROM superseded CROSS JOIN verdicts AS v ON seq = verdict_seq WHERE "
        "v.batch_id = ?",
        [number],
    )
    changed_votes = store.value(
        """SELECT count(DISTINCT new.pair_id) FROM standing_votes AS new
           CROSS JOIN live_votes AS old USING (pair_id, reviewer)
           WHERE new.batch_id = :n AND old.batch_id IS NOT :n
               AND old.undone_at IS NULL AND old.preference != new.preference""",
        {"n": number},
    )
    return Effects(
        new_texts, new_verdicts, outdated, changed_votes, without_texts, self_pairs, side_by_side
    )
