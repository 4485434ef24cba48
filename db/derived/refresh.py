"""Bringing what is derived up to date, after the set of active batches has changed.

That is: which batches are active, which items the rows without texts belong to, which answers are
replaced, which verdicts follow from grades, which verdicts are superseded, and how many items each
match-up has.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from rejudge.db.connection.store import Parameters, Store
from rejudge.db.derived.answer_runs import only_quote, refresh_runs
from rejudge.db.derived.grade_verdicts import pending_changes, replace_derived
from rejudge.db.derived.link_texts import TextLinker
from rejudge.db.ids import DIGEST
from rejudge.db.records import OVERALL_GRADE

_REBUILD_SHARE = 0.25
"""Once this share of the verdicts has changed, one rebuild beats going match-up by match-up."""

_MARK_REPLACED = """
    INSERT OR IGNORE INTO superseded (verdict_seq, batch_id)
    SELECT old.seq, replaced.batch_id
    FROM active_verdicts AS old
    CROSS JOIN items AS item ON item.id = old.item_id
    CROSS JOIN replaced_answers AS replaced ON answer_id IN (item.answer_a, item.answer_b)
    WHERE {where}
"""

# A judge whose verdicts are all on replaced answers is still known, with no items.
_KEEP_MATCHUPS = """
    INSERT OR IGNORE INTO matchups
        (judge, model_a, model_b, criterion, items, with_texts, digest, latest_at)
    SELECT judge, model_a, model_b, criterion, 0, 0, 0, max(recorded_at)
    FROM active_verdicts AS old
    CROSS JOIN items AS item ON item.id = old.item_id
    WHERE {where} AND +old.seq IN (SELECT verdict_seq FROM superseded)
    GROUP BY judge, model_a, model_b, criterion
"""

_EVERY_RIVAL = """
    active_verdicts AS old
    CROSS JOIN items AS item ON item.id = old.item_id
    CROSS JOIN items AS sibling
        ON (sibling.prompt_id, sibling.model_a, sibling.model_b)
            = (item.prompt_id, item.model_a, item.model_b)
    CROSS JOIN active_verdicts AS new
        ON (new.judge, new.item_id, new.criterion) = (old.judge, sibling.id, old.criterion)
"""

# Where a prompt has had many answers, trying every rival would take the square of their number.
# Nearly always the next verdict is of the first batch among the later ones, and settles it.
_NEXT_RIVAL = """
    (
        SELECT seq, last_value(seq) OVER later AS next_seq, min(batch_id) OVER later AS first_batch
        FROM (
            SELECT model_a, model_b, prompt_id
            FROM items
            WHERE {among}
            GROUP BY model_a, model_b, prompt_id
            HAVING count(*) > 4
        )
        CROSS JOIN items USING (model_a, model_b, prompt_id)
        CROSS JOIN active_verdicts ON judge = :judge AND item_id = items.id
        LEFT JOIN batches ON batches.id = batch_id
        WINDOW later AS (
            PARTITION BY model_a, model_b, prompt_id, criterion
            ORDER BY recorded_at DESC, started_at DESC, uid DESC,
                answer_b IS NULL AND value NOT NULL DESC, iif(answer_b IS NULL, seq, 0) DESC
            GROUPS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
        )
    ) AS step
    CROSS JOIN verdicts AS old ON old.seq = step.seq
    CROSS JOIN items AS item ON item.id = old.item_id
    CROSS JOIN verdicts AS new ON (new.seq, +new.batch_id) = (next_seq, first_batch)
    CROSS JOIN items AS sibling ON sibling.id = new.item_id
"""

# A later verdict replaces those that the same judge gave on the same prompt, models and
# criterion, except that the two orders of one pair complete each other. Verdicts on a pair
# that arrive together all count. Of grades that do, the last that did not fail counts. Verdicts on
# a model's several samples stand side by side, and one on a replaced answer replaces nothing.
_MARK_SUPERSEDED = """
    INSERT OR IGNORE INTO superseded (verdict_seq, batch_id)
    SELECT old.seq, min(new.batch_id)
    FROM {rivals}
    WHERE old.judge = :judge
        AND {where}
        AND old.seq NOT IN (SELECT verdict_seq FROM superseded)
        AND (
            sibling.id = item.id
            OR NOT EXISTS (
                SELECT 1
                FROM replaced_answers
                WHERE answer_id IN (sibling.answer_a, sibling.answer_b)
            ) AND (
                sibling.answer_a != item.answer_a AND item.answer_a NOT IN sampled_answers
                OR sibling.answer_b != item.answer_b AND item.answer_b NOT IN sampled_answers
            )
        )
        AND (
            new.recorded_at > old.recorded_at
            OR (
                new.recorded_at = old.recorded_at
                AND new.batch_id != old.batch_id
                AND (SELECT started_at, uid FROM batches WHERE id = new.batch_id)
                    > (SELECT started_at, uid FROM batches WHERE id = old.batch_id)
            )
            OR (
                item.answer_b IS NULL
                AND (new.recorded_at, new.batch_id) = (old.recorded_at, old.batch_id)
                AND (new.value IS NOT NULL, new.seq) > (old.value IS NOT NULL, old.seq)
            )
        )
        AND (
            new.item_id != old.item_id
            OR coalesce(new.shown_first, new.listed_first)
                = coalesce(old.shown_first, old.listed_first)
            OR (new.shown_first IS NULL) != (old.shown_first IS NULL)
        )
    GROUP BY old.seq
"""

_COUNT_MATCHUPS = f"""
    INSERT INTO matchups (judge, model_a, model_b, criterion, items, with_texts, digest, latest_at)
    SELECT judge, model_a, model_b, criterion, count(*), sum(has_texts), {DIGEST},
        max(latest_at)
    FROM (
        SELECT judge, item_id, criterion, max(recorded_at) AS latest_at
        FROM active_verdicts
        WHERE {{where}} AND seq NOT IN (SELECT verdict_seq FROM superseded)
        GROUP BY +item_id, +judge, criterion
    )
    CROSS JOIN items AS item ON item.id = item_id
    GROUP BY judge, model_a, model_b, criterion
"""

# Adds the judged items among `:items` to their match-ups' counts, or with a `:sign` of -1 takes
# them away.
_ADJUST_MATCHUPS = f"""
    INSERT INTO matchups (judge, model_a, model_b, criterion, items, with_texts, digest, latest_at)
    SELECT :judge, model_a, model_b, :criterion,
        :sign * count(*), :sign * sum(has_texts), :sign * {DIGEST}, :now
    FROM json_each(:items)
    CROSS JOIN items AS item ON item.id = value
    WHERE EXISTS (
        SELECT 1
        FROM current_verdicts
        WHERE judge = :judge AND item_id = item.id AND criterion = :criterion
    )
    GROUP BY model_a, model_b
    ON CONFLICT DO UPDATE SET
        items = items + excluded.items,
        with_texts = with_texts + excluded.with_texts,
        digest = digest + excluded.digest,
        latest_at = :now
"""


def refresh_derived(
    store: Store, *, everything: bool = False, chosen_runs: Mapping[str, int] | None = None
) -> None:
    """Bring the derived tables up to date.

    Call it inside the transaction that made the change, so that readers see both or neither.
    Votes wait for that transaction, so unless `everything` is set, only what the change can have
    touched is worked out again. `chosen_runs` has the models that are to mean an earlier run.
    """
    changed_batches = _refresh_active_batches(store)
    in_changed_batch = f"batch_id IN ({', '.join(map(str, changed_batches))})"
    moved = TextLinker(store).run()["verdicts"]
    if everything or not only_quote(store, changed_batches):
        everything |= refresh_runs(store, chosen_runs or {})
    changed_verdicts = store.value(f"SELECT count(*) FROM verdicts WHERE {in_changed_batch}")
    verdict_count = store.value("SELECT max(seq) FROM verdicts") or 0

    graders = _graders(store)
    if everything or changed_verdicts + len(moved) > _REBUILD_SHARE * verdict_count:
        _rebuild_matchups(store)
        graders |= _graders(store)
        graders.update(store.column("SELECT DISTINCT judge FROM verdicts WHERE is_derived"))
    else:
        touched = _touched_matchups(store, in_changed_batch, moved)
        for judge, model_a, model_b in touched:
            _refresh_matchup(store, judge, model_a, model_b)
        graders |= _graders(store)
        graders &= {judge for judge, _model_a, _model_b in touched}

    # Which grades are current is known only now, and the verdicts that follow change the counts.
    if _derive_from_grades(store, graders):
        _rebuild_matchups(store)


@contextmanager
def refreshing_items(
    store: Store, judge: str, criterion: str, item_ids: Sequence[int], now: str
) -> Iterator[None]:
    """Keep the derived tables right while the block adds a judge's newest verdicts on some items.

    Unlike that of `refresh_derived`, its cost does not grow with the store.
    """
    affected = store.column(
        """
        SELECT DISTINCT sibling.id
        FROM json_each(?)
        CROSS JOIN items AS item ON item.id = value
        CROSS JOIN items AS sibling USING (model_a, model_b, prompt_id)
        """,
        [json.dumps(list(item_ids))],
    )
    parameters = {"judge": judge, "criterion": criterion, "items": json.dumps(affected), "now": now}
    store.run(_ADJUST_MATCHUPS, {**parameters, "sign": -1})
    yield
    is_affected = "old.item_id IN (SELECT value FROM json_each(:items))"
    of_judge = f"old.judge = :judge AND {is_affected}"
    _run_if_replaced(store, _MARK_REPLACED, of_judge, parameters)
    store.run(_MARK_SUPERSEDED.format(rivals=_EVERY_RIVAL, where=is_affected), parameters)
    store.run(_ADJUST_MATCHUPS, {**parameters, "sign": 1})
    _run_if_replaced(store, _KEEP_MATCHUPS, of_judge, parameters)


def _mark_superseded(store: Store, among: str, where: str, parameters: Parameters) -> None:
    """Mark a judge's verdicts on some items, which `among` and `where` both choose.

    The first is a condition on `items`, and the second on the verdict `old`.
    """
    next_rival = _NEXT_RIVAL.format(among=among)
    store.run(_MARK_SUPERSEDED.format(rivals=next_rival, where="true"), parameters)
    store.run(_MARK_SUPERSEDED.format(rivals=_EVERY_RIVAL, where=where), parameters)


def _run_if_replaced(store: Store, sql: str, where: str, parameters: Parameters = ()) -> None:
    """Run a statement that has nothing to do unless some answer is replaced."""
    if store.value("SELECT 1 FROM replaced_answers LIMIT 1"):
        store.run(sql.format(where=where), parameters)


def _refresh_active_batches(store: Store) -> set[int]:
    """Rewrite the list of active batches, and return those that have joined or left it."""
    before = set(store.column("SELECT id FROM active_batches"))
    store.run("DELETE FROM active_batches")
    store.run(
        """
        INSERT INTO active_batches (id)
        SELECT id
        FROM held_batches
        WHERE taken_back_at IS NULL
        """
    )
    after = set(store.column("SELECT id FROM active_batches"))
    return before ^ after


def _graders(store: Store) -> set[str]:
    """Return the judges whose overall grades are counted in the match-ups."""
    sql = "SELECT judge FROM matchups WHERE criterion = ?"
    return set(store.column(sql, [OVERALL_GRADE]))


def _derive_from_grades(store: Store, judges: set[str]) -> bool:
    """Derive these judges' verdicts from their grades, and return whether any changed."""
    any_changed = False
    for judge in sorted(judges):
        changes = pending_changes(store, judge)
        if changes:
            store.insert(*changes.pairs)
            replace_derived(store, changes)
            any_changed = True
    return any_changed


def _touched_matchups(
    store: Store, in_changed_batch: str, moved_items: list[int]
) -> list[tuple[str, str, str]]:
    """Return the judge and the two models of each match-up whose verdicts may have changed."""
    return store.rows(
        f"""
        SELECT DISTINCT judge, model_a, model_b
        FROM (
            SELECT judge, item_id FROM verdicts WHERE {in_changed_batch}
            UNION ALL
            SELECT judge, value FROM json_each(?), (SELECT DISTINCT judge FROM matchups)
        )
        CROSS JOIN items ON items.id = item_id
        """,
        [json.dumps(moved_items)],
    )


def _rebuild_matchups(store: Store) -> None:
    """Work out the superseded verdicts and the counts of every match-up."""
    store.run("DELETE FROM superseded")
    _run_if_replaced(store, _MARK_REPLACED, "true")
    # A judge whose verdicts on pairs all arrived together has none that is superseded.
    judges = store.column(
        """
        SELECT judge
        FROM active_verdicts
        GROUP BY +judge
        HAVING min(batch_id) != max(batch_id)
            OR min(recorded_at) != max(recorded_at)
            OR max(criterion IN (SELECT name FROM criteria WHERE scale != 'preference'))
        """
    )
    for judge in judges:
        _mark_superseded(store, "true", "true", {"judge": judge})
    store.run("DELETE FROM matchups")
    store.run(_COUNT_MATCHUPS.format(where="true"))
    _run_if_replaced(store, _KEEP_MATCHUPS, "true")


def _refresh_matchup(store: Store, judge: str, model_a: str, model_b: str) -> None:
    """Work out the superseded verdicts and the counts of one judge's match-up."""
    parameters = {"judge": judge, "model_a": model_a, "model_b": model_b}
    has_its_models = "model_a = :model_a AND model_b = :model_b"
    its_items = f"(SELECT id FROM items WHERE {has_its_models})"
    in_matchup = f"judge = :judge AND item_id IN {its_items}"
    store.run(
        f"""
        DELETE FROM superseded
        WHERE verdict_seq IN (SELECT seq FROM verdicts WHERE {in_matchup})
        """,
        parameters,
    )
    _run_if_replaced(store, _MARK_REPLACED, in_matchup, parameters)
    _mark_superseded(store, has_its_models, f"old.item_id IN {its_items}", parameters)
    store.run(
        "DELETE FROM matchups WHERE (judge, model_a, model_b) = (:judge, :model_a, :model_b)",
        parameters,
    )
    store.run(_COUNT_MATCHUPS.format(where=in_matchup), parameters)
    _run_if_replaced(store, _KEEP_MATCHUPS, in_matchup, parameters)
