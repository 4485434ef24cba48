"""Bringing what is derived up to date, after the set of live imports has changed."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from rejudge.db import grades
from rejudge.db.attaching import Attacher
from rejudge.db.store import Store

# A later verdict replaces those that the same judge gave on the same prompt and models, except that the two
# orders of one pair complete each other. Verdicts that arrive together stand side by side.
_SUPERSEDE = """
    INSERT OR IGNORE INTO superseded
    SELECT old.seq, min(new.batch_id)
    FROM live_verdicts AS old
    CROSS JOIN pairs AS p ON p.id = old.pair_id
    CROSS JOIN pairs AS twin ON (twin.prompt_id, twin.model_a, twin.model_b) = (p.prompt_id, p.model_a, p.model_b)
    CROSS JOIN live_verdicts AS new ON new.judge = old.judge AND new.pair_id = twin.id
    WHERE old.judge = :judge AND {among} AND (
        new.recorded_at > old.recorded_at OR new.recorded_at = old.recorded_at AND new.batch_id != old.batch_id
            AND (SELECT started_at, uid FROM batches WHERE id = new.batch_id)
                > (SELECT started_at, uid FROM batches WHERE id = old.batch_id)
    ) AND (
        new.pair_id != old.pair_id
        OR coalesce(new.shown_first, new.listed_first) = coalesce(old.shown_first, old.listed_first)
        OR (new.shown_first IS NULL) != (old.shown_first IS NULL)
    )
    GROUP BY old.seq
"""


def settle(store: Store) -> None:
    """Call inside the transaction that made the change, so that readers see both or neither."""
    store.run("DELETE FROM live_batches")
    store.run("INSERT INTO live_batches SELECT id FROM held_batches WHERE withdrawn_at IS NULL")
    Attacher(store).run()
    store.run("DELETE FROM superseded")
    for judge in store.column("SELECT judge FROM grades UNION SELECT judge FROM verdicts WHERE is_derived"):
        store.add("pairs", (changes := grades.changes(store, judge)).pairs)
        grades.replace_derived(store, changes)
    for judge in store.column(
        """SELECT judge FROM live_verdicts GROUP BY judge
           HAVING min(batch_id) != max(batch_id) OR min(recorded_at) != max(recorded_at)"""
    ):
        store.run(_SUPERSEDE.format(among="true"), {"judge": judge})
    store.run("DELETE FROM matchups")
    store.run(
        """INSERT INTO matchups SELECT judge, model_a, model_b, count(*), sum(has_texts), max(at)
           FROM (SELECT judge, pair_id, max(recorded_at) AS at FROM standing_verdicts GROUP BY 1, 2)
           CROSS JOIN pairs ON id = pair_id GROUP BY 1, 2, 3"""
    )


@contextmanager
def settling_pairs(store: Store, judge: str, pair_ids: Sequence[int], now: str) -> Iterator[None]:
    """`settle` for a block that only adds a judge's newest verdicts on these pairs, at a cost that does not grow."""
    affected = store.column(
        """SELECT DISTINCT twin.id FROM json_each(?) CROSS JOIN pairs AS p ON p.id = value
           CROSS JOIN pairs AS twin USING (model_a, model_b, prompt_id)""",
        [json.dumps(list(pair_ids))],
    )
    parameters = {"judge": judge, "pairs": json.dumps(affected), "now": now}
    count = """INSERT INTO matchups SELECT :judge, model_a, model_b, :sign * count(*), :sign * sum(has_texts), :now
        FROM json_each(:pairs) CROSS JOIN pairs AS p ON p.id = value
        WHERE EXISTS (SELECT 1 FROM standing_verdicts WHERE judge = :judge AND pair_id = p.id) GROUP BY 2, 3
        ON CONFLICT DO UPDATE SET pairs = pairs + excluded.pairs, with_texts = with_texts + excluded.with_texts,
            latest_at = :now"""
    store.run(count, {**parameters, "sign": -1})
    yield
    store.run(_SUPERSEDE.format(among="old.pair_id IN (SELECT value FROM json_each(:pairs))"), parameters)
    store.run(count, {**parameters, "sign": 1})
