"""Bringing what is derived up to date, after the set of active batches has changed.

That is: which batches are active, which pairs the rows without texts belong to, which verdicts
follow from grades, which verdicts are superseded, and how many pairs each match-up has.
"""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from rejudge.db.connection.store import Store
from rejudge.db.derived.grade_verdicts import pending_changes, replace_derived
from rejudge.db.derived.link_texts import TextLinker

_REBUILD_SHARE = 0.25
"""Once this share of the verdicts has changed, one rebuild beats going match-up by match-up."""

# A later verdict replaces those that the same judge gave on the same prompt, models and
# criterion, except that the two orders of one pair complete each other. Verdicts that arrive
# together all count.
_MARK_SUPERSEDED = """
    INSERT OR IGNORE INTO superseded (verdict_seq, batch_id)
    SELECT old.seq, min(new.batch_id)
    FROM all_verdicts AS old
    CROSS JOIN pairs AS pair ON pair.id = old.pair_id
    CROSS JOIN pairs AS sibling
        ON (sibling.prompt_id, sibling.model_a, sibling.model_b)
            = (pair.prompt_id, pair.model_a, pair.model_b)
    CROSS JOIN all_verdicts AS new
        ON (new.judge, new.pair_id, new.criterion) = (old.judge, sibling.id, old.criterion)
    WHERE old.judge = :judge
        AND {where}
        AND (
            new.recorded_at > old.recorded_at
            OR (
                new.recorded_at = old.recorded_at
                AND new.batch_id != old.batch_id
                AND (SELECT started_at, uid FROM batches WHERE id = new.batch_id)
                    > (SELECT started_at, uid FROM batches WHERE id = old.batch_id)
            )
        )
        AND (
            new.pair_id != old.pair_id
            OR coalesce(new.shown_first, new.listed_first)
                = coalesce(old.shown_first, old.listed_first)
            OR (new.shown_first IS NULL) != (old.shown_first IS NULL)
        )
    GROUP BY old.seq
"""

_COUNT_MATCHUPS = """
    INSERT INTO all_matchups (judge, model_a, model_b, criterion, pairs, with_texts, latest_at)
    SELECT judge, model_a, model_b, criterion, count(*), sum(has_texts), max(latest_at)
    FROM (
        SELECT judge, pair_id, criterion, max(recorded_at) AS latest_at
        FROM all_verdicts
        WHERE {where} AND seq NOT IN (SELECT verdict_seq FROM superseded)
        GROUP BY +pair_id, +judge, criterion
    )
    CROSS JOIN pairs ON pairs.id = pair_id
    GROUP BY judge, model_a, model_b, criterion
"""

# Adds the judged pairs among `:pairs` to their match-ups' counts, or with a `:sign` of -1 takes
# them away. It is for a run, whose verdicts are on the connection's criterion.
_ADJUST_MATCHUPS = """
    INSERT INTO all_matchups (judge, model_a, model_b, criterion, pairs, with_texts, latest_at)
    SELECT :judge, model_a, model_b, current_criterion(),
        :sign * count(*), :sign * sum(has_texts), :now
    FROM json_each(:pairs)
    CROSS JOIN pairs AS pair ON pair.id = value
    WHERE EXISTS (SELECT 1 FROM standing_verdicts WHERE judge = :judge AND pair_id = pair.id)
    GROUP BY model_a, model_b
    ON CONFLICT DO UPDATE SET
        pairs = pairs + excluded.pairs,
        with_texts = with_texts + excluded.with_texts,
        latest_at = :now
"""


def refresh_derived(store: Store, *, everything: bool = False) -> None:
    """Bring the derived tables up to date.

    Call it inside the transaction that made the change, so that readers see both or neither.
    Votes wait for that transaction, so unless `everything` is set, only what the change can have
    touched is worked out again.
    """
    changed_batches = _refresh_active_batches(store)
    in_changed_batch = f"batch_id IN ({', '.join(map(str, changed_batches))})"
    moved = TextLinker(store).run()
    changed_verdicts = store.value(f"SELECT count(*) FROM verdicts WHERE {in_changed_batch}")
    changed_verdicts += len(moved["verdicts"])

    derived_changed = False
    if everything or moved["grades"] or _touches_grades(store, in_changed_batch):
        derived_changed = _refresh_grade_verdicts(store)

    verdict_count = store.value("SELECT max(seq) FROM verdicts") or 0
    if everything or derived_changed or changed_verdicts > _REBUILD_SHARE * verdict_count:
        _rebuild_matchups(store)
        return
    for judge, model_a, model_b in _touched_matchups(store, in_changed_batch, moved["verdicts"]):
        _refresh_matchup(store, judge, model_a, model_b)


@contextmanager
def refreshing_pairs(store: Store, judge: str, pair_ids: Sequence[int], now: str) -> Iterator[None]:
    """Keep the derived tables right while the block adds a judge's newest verdicts on some pairs.

    Unlike that of `refresh_derived`, its cost does not grow with the store.
    """
    affected = store.column(
        """
        SELECT DISTINCT sibling.id
        FROM json_each(?)
        CROSS JOIN pairs AS pair ON pair.id = value
        CROSS JOIN pairs AS sibling USING (model_a, model_b, prompt_id)
        """,
        [json.dumps(list(pair_ids))],
    )
    parameters = {"judge": judge, "pairs": json.dumps(affected), "now": now}
    store.run(_ADJUST_MATCHUPS, {**parameters, "sign": -1})
    yield
    is_affected = "old.pair_id IN (SELECT value FROM json_each(:pairs))"
    store.run(_MARK_SUPERSEDED.format(where=is_affected), parameters)
    store.run(_ADJUST_MATCHUPS, {**parameters, "sign": 1})


def _refresh_active_batches(store: Store) -> set[int]:
    """Rewrite the list of active batches, and return those that have joined or left it."""
    before = set(store.column("SELECT id FROM live_batches"))
    store.run("DELETE FROM live_batches")
    store.run(
        """
        INSERT INTO live_batches (id)
        SELECT id
        FROM held_batches
        WHERE taken_back_at IS NULL
        """
    )
    after = set(store.column("SELECT id FROM live_batches"))
    return before ^ after


def _touches_grades(store: Store, in_changed_batch: str) -> bool:
    """Return whether the changed batches have grades, or verdicts by a judge that has graded."""
    sql = f"""
        SELECT 1 FROM grades WHERE {in_changed_batch}
        UNION ALL
        SELECT 1 FROM verdicts WHERE {in_changed_batch} AND +judge IN (SELECT judge FROM grades)
        LIMIT 1
    """
    return bool(store.value(sql))


def _refresh_grade_verdicts(store: Store) -> bool:
    """Derive every judge's verdicts from its grades, and return whether any changed."""
    judges = store.column(
        "SELECT judge FROM grades UNION SELECT judge FROM verdicts WHERE is_derived"
    )
    any_changed = False
    for judge in judges:
        changes = pending_changes(store, judge)
        if changes:
            store.insert(*changes.pairs)
            replace_derived(store, changes)
            any_changed = True
    return any_changed


def _touched_matchups(
    store: Store, in_changed_batch: str, moved_pairs: list[int]
) -> list[tuple[str, str, str]]:
    """Return the judge and the two models of each match-up whose verdicts may have changed."""
    return store.rows(
        f"""
        SELECT DISTINCT judge, model_a, model_b
        FROM (
            SELECT judge, pair_id FROM verdicts WHERE {in_changed_batch}
            UNION ALL
            SELECT judge, value FROM json_each(?), (SELECT DISTINCT judge FROM all_matchups)
        )
        CROSS JOIN pairs ON pairs.id = pair_id
        """,
        [json.dumps(moved_pairs)],
    )


def _rebuild_matchups(store: Store) -> None:
    """Work out the superseded verdicts and the counts of every match-up."""
    store.run("DELETE FROM superseded")
    # A judge whose verdicts all arrived together has none that is superseded.
    judges = store.column(
        """
        SELECT judge
        FROM all_verdicts
        GROUP BY +judge
        HAVING min(batch_id) != max(batch_id) OR min(recorded_at) != max(recorded_at)
        """
    )
    for judge in judges:
        store.run(_MARK_SUPERSEDED.format(where="true"), {"judge": judge})
    store.run("DELETE FROM all_matchups")
    store.run(_COUNT_MATCHUPS.format(where="true"))


def _refresh_matchup(store: Store, judge: str, model_a: str, model_b: str) -> None:
    """Work out the superseded verdicts and the counts of one judge's match-up."""
    parameters = {"judge": judge, "model_a": model_a, "model_b": model_b}
    its_pairs = "(SELECT id FROM pairs WHERE model_a = :model_a AND model_b = :model_b)"
    in_matchup = f"judge = :judge AND pair_id IN {its_pairs}"
    store.run(
        f"""
        DELETE FROM superseded
        WHERE verdict_seq IN (SELECT seq FROM verdicts WHERE {in_matchup})
        """,
        parameters,
    )
    store.run(_MARK_SUPERSEDED.format(where=f"old.pair_id IN {its_pairs}"), parameters)
    store.run(
        "DELETE FROM all_matchups WHERE (judge, model_a, model_b) = (:judge, :model_a, :model_b)",
        parameters,
    )
    store.run(_COUNT_MATCHUPS.format(where=in_matchup), parameters)
