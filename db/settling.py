"""Bringing what is derived up to date, after the set of live imports has changed."""

from rejudge.db.attaching import Attacher
from rejudge.db.store import Store

# A later verdict replaces those that the same judge gave on the same prompt and models, except that the two
# orders of one pair complete each other. Verdicts that arrive together stand side by side.
_SUPERSEDE = """
    INSERT INTO superseded
    SELECT old.seq, min(new.batch_id)
    FROM live_verdicts AS old
    CROSS JOIN pairs AS p ON p.id = old.pair_id
    CROSS JOIN pairs AS twin ON (twin.prompt_id, twin.model_a, twin.model_b) = (p.prompt_id, p.model_a, p.model_b)
    CROSS JOIN live_verdicts AS new ON new.judge = old.judge AND new.pair_id = twin.id
    WHERE old.judge = ? AND (new.recorded_at, new.batch_id) > (old.recorded_at, old.batch_id) AND (
        new.pair_id != old.pair_id
        OR coalesce(new.shown_first, new.listed_first) = coalesce(old.shown_first, old.listed_first)
        OR (new.shown_first IS NULL) != (old.shown_first IS NULL)
    )
    GROUP BY old.seq
"""


def settle(store: Store) -> None:
    """Call inside the transaction that made the change, so that readers see both or neither."""
    Attacher(store).run()
    store.run("DELETE FROM superseded")
    for judge in store.column(
        """SELECT judge FROM live_verdicts GROUP BY judge
           HAVING min(batch_id) != max(batch_id) OR min(recorded_at) != max(recorded_at)"""
    ):
        store.run(_SUPERSEDE, [judge])
    store.run("DELETE FROM matchups")
    store.run(
        """INSERT INTO matchups SELECT judge, model_a, model_b, count(*), sum(has_texts)
           FROM (SELECT DISTINCT judge, pair_id FROM standing_verdicts) CROSS JOIN pairs ON id = pair_id
           GROUP BY 1, 2, 3"""
    )
