"""Bringing what is derived up to date, after the set of live imports has changed."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from rejudge.db.connection.store import Store
from rejudge.db.derived.grade_verdicts import pending_changes, replace_derived
from rejudge.db.derived.link_texts import TextLinker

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


_COUNT = """
    INSERT INTO matchups SELECT judge, model_a, model_b, count(*), sum(has_texts), max(at)
    FROM (SELECT judge, pair_id, max(recorded_at) AS at FROM standing_verdicts WHERE {among} GROUP BY 1, 2)
    CROSS JOIN pairs ON id = pair_id GROUP BY 1, 2, 3
"""
_OF_MATCHUP = "pair_id IN (SELECT id FROM pairs WHERE model_a = :a AND model_b = :b)"


def _rebuild(store: Store) -> None:
    store.run("DELETE FROM superseded")
    for judge in store.column(
        """SELECT judge FROM live_verdicts GROUP BY +judge
           HAVING min(batch_id) != max(batch_id) OR min(recorded_at) != max(recorded_at)"""
    ):
        store.run(_SUPERSEDE.format(among="true"), {"judge": judge})
    store.run("DELETE FROM matchups")
    store.run(_COUNT.format(among="true"))


def _refresh(store: Store, judge: str, a: str, b: str) -> None:
    """`_rebuild` for one match-up."""
    parameters, among = {"judge": judge, "a": a, "b": b}, f"judge = :judge AND {_OF_MATCHUP}"
    store.run(
        f"DELETE FROM superseded WHERE verdict_seq IN (SELECT seq FROM verdicts WHERE {among})",
        parameters,
    )
    store.run(_SUPERSEDE.format(among=f"old.{_OF_MATCHUP}"), parameters)
    store.run("DELETE FROM matchups WHERE (judge, model_a, model_b) = (:judge, :a, :b)", parameters)
    store.run(_COUNT.format(among=among), parameters)


def refresh_derived(store: Store, *, everything: bool = False) -> None:
    """Call inside the transaction that made the change, so that readers see both or neither.

    Votes wait for that transaction, so only what the change can have touched is worked out again.
    """
    before = set(store.column("SELECT id FROM live_batches"))
    store.run("DELETE FROM live_batches")
    store.run("INSERT INTO live_batches SELECT id FROM held_batches WHERE taken_back_at IS NULL")
    changed = f"batch_id IN ({', '.join(map(str, before ^ set(store.column('SELECT id FROM live_batches'))))})"
    moved, count = (
        TextLinker(store).run(),
        store.value(f"SELECT count(*) FROM verdicts WHERE {changed}"),
    )
    by_graders = f"SELECT 1 FROM verdicts WHERE {changed} AND +judge IN (SELECT judge FROM grades)"
    if (
        everything
        or moved["grades"]
        or store.value(f"SELECT 1 FROM grades WHERE {changed} UNION ALL {by_graders} LIMIT 1")
    ):
        for judge in store.column(
            "SELECT judge FROM grades UNION SELECT judge FROM verdicts WHERE is_derived"
        ):
            store.add("pairs", (changes := pending_changes(store, judge)).pairs)
            replace_derived(store, changes)
            everything |= any(changes)
    if everything or 4 * (count + len(moved["verdicts"])) > (
        store.value("SELECT max(seq) FROM verdicts") or 0
    ):
        _rebuild(store)
        return
    for matchup in store.rows(
        f"""SELECT DISTINCT judge, model_a, model_b FROM (
                SELECT judge, pair_id FROM verdicts WHERE {changed} UNION ALL
                SELECT judge, value FROM json_each(?), (SELECT DISTINCT judge FROM matchups)
            ) CROSS JOIN pairs ON id = pair_id""",
        [json.dumps(moved["verdicts"])],
    ):
        _refresh(store, *matchup)


@contextmanager
def refreshing_pairs(store: Store, judge: str, pair_ids: Sequence[int], now: str) -> Iterator[None]:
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
    store.run(
        _SUPERSEDE.format(among="old.pair_id IN (SELECT value FROM json_each(:pairs))"), parameters
    )
    store.run(count, {**parameters, "sign": 1})
