"""An import on its way in: held in a scratch database, where it can be checked without touching the store."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from rejudge.db.connection.store import PAGE_SIZE, Store
from rejudge.db.derived.link_texts import ATTACHED_TABLES, TextLinker
from rejudge.db.errors import RejudgeError
from rejudge.db.ingest.deduplicate import Deduplicator
from rejudge.db.records import timestamp
from rejudge.db.rows import Tables

STAGED_BATCH = 2**62
"""Stands for the import's number until it has one. It sorts after every real one."""

COPIED_TABLES = {
    "texts": "id",
    "prompts": "id",
    "answers": "id",
    "pairs": "id",
    "questions": "prompt_id, dataset, question_id, category",
    "batch_answers": "answer_id, variant",
    "undecided": "pair_id, listed_pair_id",
    "verdicts": "pair_id, fingerprint, recorded_at",
    "grades": "pair_id, fingerprint, recorded_at",
    "results": "model, benchmark, value",
    "votes": "id",
    "retractions": "vote_id, undone_at",
    "draws": "pair_id, drawn_at, categories",
    "marks": "pair_id, reviewer, marked_at",
    "exclusions": "prompt_id",
}
"""The tables that an import writes, parents first, each with the key that makes two staged rows one."""


class Stage:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.now = timestamp()

    def expect(self, size: int) -> None:
        """Ids are hashes, so rows go in all over the place, and the caches must grow with the `size` in bytes."""
        kilobytes = min(max(size // 6000, 32_768), 200_000)
        self.store.run(f"PRAGMA staged.cache_size = -{kilobytes}")
        self.store.run(f"PRAGMA main.cache_size = -{max(kilobytes, 65_536)}")

    def add(self, tables: Tables) -> None:
        for table, rows in tables.items():
            self.store.add(f"staged.{table}", rows)

    def failed_pairs(self) -> int:
        return int(
            self.store.value(
                "SELECT count(DISTINCT pair_id) FROM staged.verdicts WHERE preference IS NULL"
            )
        )

    def finish(self) -> tuple[Counter[str], Counter[str]]:
        """Attach rows to their texts and drop what is known. Returns, by kind, what is new and what is outranked."""
        self.store.db.commit()
        with self.store.reading():
            attacher, sieve = TextLinker(self.store, "staged"), Deduplicator(self.store, self.now)
            attacher.run()
            new = sieve.sift()
            self._refuse_ambiguous(attacher)
        return new, +sieve.outranked

    def _refuse_ambiguous(self, attacher: TextLinker) -> None:
        if not attacher.ambiguous:
            return
        queries = [f"SELECT listed_pair_id FROM staged.{table}" for table in ATTACHED_TABLES]
        for key in self.store.column(
            " UNION ALL ".join(["SELECT id FROM staged.given_answers", *queries])
        ):
            if found := attacher.ambiguous.get(key):
                origin = self.store.value(
                    "SELECT origin FROM staged.origins WHERE id = ?", [found.answer_id]
                )
                raise RejudgeError(
                    f"{origin}: question_id {found.question_id} names more than one prompt. Import each set "
                    "of questions together with its other files, under a --dataset name of its own."
                    if found.question_id
                    else f"{origin}: {found.model} has more than one answer to this prompt, and the row has "
                    "no text to tell which is meant. Import this file in one command with the answers that "
                    "it is about, and no others."
                )


@contextmanager
def scratch(store: Store) -> Iterator[None]:
    """An empty database named `staged`, in a temporary file that SQLite deletes even after a crash."""
    store.run("ATTACH '' AS staged")
    try:
        store.run("PRAGMA staged.synchronous = OFF")
        store.run(
            "PRAGMA staged.journal_mode = OFF"
        )  # Or each statement would first copy every page that it touches.
        store.run(f"PRAGMA staged.page_size = {PAGE_SIZE}")
        store.run("PRAGMA staged.cache_size = -32768")
        yield
    finally:
        store.db.rollback()
        store.run("DETACH staged")


@contextmanager
def staging(store: Store) -> Iterator[Stage]:
    with scratch(store):
        for table, key in COPIED_TABLES.items():
            types = store.rows("SELECT name, type FROM pragma_table_info(?, 'main')", [table])
            # Rows with one integer for a key are kept, and later copied, in its order. Texts are too big to sort.
            constraint = "UNIQUE" if table in ("texts", "votes") else "PRIMARY KEY"
            store.run(
                f"CREATE TABLE staged.{table} ({', '.join(map(' '.join, types))}, {constraint} ({key}))"
            )
        store.run("CREATE TABLE staged.given_prompts (id INTEGER PRIMARY KEY)")
        store.run("CREATE TABLE staged.given_answers (id INTEGER PRIMARY KEY)")
        store.run("CREATE TABLE staged.origins (id INTEGER PRIMARY KEY, origin TEXT)")
        with store.translate_errors():
            store.db.begin()  # Until `finish`. Only the scratch database is written, so the store is not locked.
            yield Stage(store)
