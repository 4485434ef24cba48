"""Merging another copy of a store into this one.

Everything that counts is a dated fact, so a merge is a union, and comes out the same in any order. Imports and runs
arrive as themselves, known by their `uid`. What reviewers did in the other store arrives under the merge's own batch.
"""

import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from rejudge.db.connection.backup import copy_store, passes_quick_check
from rejudge.db.connection.open import applied_formats
from rejudge.db.connection.store import Store
from rejudge.db.errors import StoreError
from rejudge.db.ingest.batches import begin, copy_in
from rejudge.db.ingest.staging import scratch
from rejudge.db.records import DISPUTED

_SHARED = {
    "texts": "id",
    "prompts": "id",
    "answers": "id",
    "pairs": "id",
    "judges": "name",
    "failures": "request_id",
    "submissions": "token",
}
"""Tables whose rows belong to no batch, with their keys."""

_OF_A_BATCH = {
    "questions": "prompt_id, dataset, question_id, category",
    "batch_answers": "answer_id, variant",
    "undecided": "pair_id",
    "verdicts": "judge, pair_id, fingerprint, recorded_at",
    "grades": "pair_id, fingerprint, recorded_at",
    "results": "model, benchmark",
    "replies": "request_id, received_at",
    "votes": "pair_id, id",
    "retractions": "vote_id, undone_at",
    "draws": "pair_id, reviewer, drawn_at",
    "marks": "pair_id, reviewer, kind, marked_at",
    "exclusions": "prompt_id, changed_at",
    "settings": "reviewer, name, changed_at",
    "take_backs": "uid",
}
"""The rest, each with what makes two rows of one origin the same."""

_ORIGINS = """
    SELECT 0 AS id, 0 AS origin, 'merge' AS kind UNION ALL
    SELECT id, iif(kind = 'merge', 0, uid), kind FROM {}.held_batches WHERE kind != 'merge' OR taken_back_at IS NULL
"""
"""Where a store's rows first came from: an import's or a run's uid, or 0 for what reviewers did."""


@contextmanager
def private_copy(source: Path) -> Iterator[Path]:
    """A scratch copy of a store, in the present format. The store itself is only read."""
    if applied_formats(source) is None:
        raise StoreError(f"{source} is an empty database.")
    with tempfile.TemporaryDirectory(prefix="rejudge-") as folder:
        copy_store(source, copy := Path(folder, source.name))
        if not passes_quick_check(copy):
            raise StoreError(
                f"{source} is damaged, so nothing was merged. Copy it with `rejudge backup`."
            )
        Store(copy).close()
        yield copy


@contextmanager
def _attached(store: Store, path: Path) -> Iterator[None]:
    store.run("ATTACH ? AS other", [str(path)])
    try:
        yield
    finally:
        store.run("DETACH other")


def _stage(store: Store) -> Counter[str]:
    """Put the rows that this store lacks into `staged`, and count them."""
    store.run(f"CREATE TABLE staged.ours AS {_ORIGINS.format('main')}")
    # An import never changes. A run may have gone on since the copy was made, so its rows are compared one by one.
    store.run(
        f"""CREATE TABLE staged.theirs AS SELECT *, NULL AS here FROM ({_ORIGINS.format("other")})
            WHERE kind != 'import' OR origin NOT IN (SELECT origin FROM staged.ours)"""
    )
    for table, key in _SHARED.items():
        unknown = f"{key} NOT IN (SELECT {key} FROM main.{table})"
        store.run(f"CREATE TABLE staged.{table} AS SELECT * FROM other.{table} WHERE {unknown}")
    store.run(
        """CREATE TABLE staged.submitted AS
           SELECT * FROM other.submitted WHERE token IN (SELECT token FROM staged.submissions)"""
    )
    for table, key in _OF_A_BATCH.items():
        same = " AND ".join(f"old.{column} = new.{column}" for column in key.split(", "))
        store.run(
            f"""CREATE TABLE staged.{table} AS SELECT new.* FROM other.{table} AS new
                CROSS JOIN staged.theirs ON theirs.id = coalesce(new.batch_id, 0)
                WHERE NOT EXISTS (
                    SELECT 1 FROM main.{table} AS old CROSS JOIN staged.ours ON ours.id = coalesce(old.batch_id, 0)
                    WHERE {same} AND ours.origin = theirs.origin)"""
        )
    store.run("DELETE FROM staged.verdicts WHERE is_derived")
    # Taking a merge back says only that one store did not want it.
    store.run(
        "DELETE FROM staged.take_backs WHERE uid IN (SELECT uid FROM other.batches WHERE kind = 'merge')"
    )
    return +Counter(
        {
            table: store.value(f"SELECT count(*) FROM staged.{table}")
            for table in (*_OF_A_BATCH, "submissions")
        }
    )


def _number_batches(store: Store, merge_store: int) -> None:
    used = " UNION ".join(f"SELECT batch_id FROM staged.{table}" for table in _OF_A_BATCH)
    store.run("UPDATE staged.theirs SET here = ?", [merge_store])
    for there in store.column(
        f"SELECT id FROM staged.theirs WHERE origin AND id IN ({used}) ORDER BY id"
    ):
        here = store.run(
            """INSERT INTO main.batches (uid, kind, merge_id, source, summary, started_at)
               SELECT uid, kind, ?, source, summary, started_at FROM other.batches WHERE id = ?""",
            [merge_store, there],
        ).lastrowid
        store.run("UPDATE staged.theirs SET here = ? WHERE id = ?", [here, there])


def merge_store(
    store: Store, copy: Path, source: str, summary: Callable[[Counter[str]], str]
) -> tuple[int | None, Counter[str]]:
    """Merge a private `copy` of another store. Returns the merge's number, if anything was new, and rows by table."""
    with scratch(store), _attached(store, copy):
        with store.reading():
            new = _stage(store)
        if not new:
            return None, new
        with store.writing():
            number = begin(store, "merge", source, summary(new))
            _number_batches(store, number)
        here = "(SELECT here FROM staged.theirs WHERE theirs.id = coalesce(batch_id, 0))"
        copy_in(store, number, [*_SHARED, "submitted", *_OF_A_BATCH], here)
    return number, new


def changed_votes(store: Store, number: int) -> dict[str, int]:
    """For each reviewer: the pairs on which a vote that this merge brought differs from one that was here."""
    return dict(
        store.rows(
            f"""SELECT reviewer, count(DISTINCT pair_id) FROM live_votes AS new
                CROSS JOIN live_votes AS old USING (pair_id, reviewer)
                WHERE new.batch_id = :n AND old.batch_id IS NOT :n AND old.preference != new.preference
                    AND coalesce(old.undone_at, new.undone_at) IS NULL
                    AND (old.queue IS '{DISPUTED}') = (new.queue IS '{DISPUTED}')
                GROUP BY 1""",
            {"n": number},
        )
    )
