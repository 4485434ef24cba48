"""An import on its way in: held in a scratch database, where it can be checked without touching the store."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from rejudge.db.attaching import ATTACHED_TABLES, Attacher
from rejudge.db.errors import RejudgeError
from rejudge.db.records import timestamp
from rejudge.db.rows import Tables
from rejudge.db.store import PAGE_SIZE, Store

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

_SAME_PAIR = "(old.pair_id = new.pair_id OR old.listed_pair_id = new.listed_pair_id)"


class Stage:
    """Takes rows, then drops those that the store already has."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.now = timestamp()
        self.outranked: Counter[str] = Counter()
        """Rows that are known, but in whose place a later verdict or vote stands."""

    def expect(self, size: int) -> None:
        """Ids are hashes, so rows go in all over the place, and the caches must grow with the `size` in bytes."""
        kilobytes = min(max(size // 6000, 32_768), 200_000)
        self.store.run(f"PRAGMA staged.cache_size = -{kilobytes}")
        self.store.run(f"PRAGMA main.cache_size = -{max(kilobytes, 65_536)}")

    def add(self, tables: Tables) -> None:
        for table, rows in tables.items():
            self.store.add(f"staged.{table}", rows)

    def count(self, table: str, where: str = "true") -> int:
        return int(self.store.value(f"SELECT count(*) FROM staged.{table} AS new WHERE {where}"))

    def finish(self) -> Counter[str]:
        """Attach rows to their texts and drop what is known. Returns how much of each kind is new."""
        self.store.db.commit()
        with self.store.reading():
            attacher = Attacher(self.store, "staged")
            attacher.run()
            new = Counter(
                verdicts=self._drop_known_verdicts(),
                grades=self._drop_known_grades(),
                results=self._drop_known_results(),
                votes=self._drop_known_votes(),
                pairs=self._drop_known_pairs(),
                draws=self._drop_known("draws", "pair_id, judge, categories, turn"),
                retractions=self.count("retractions"),
                marks=self._drop_known("marks", "pair_id, reviewer, kind, note"),
                exclusions=self._drop_known("exclusions", "prompt_id, reason"),
                answers=self.count(
                    "given_answers",
                    """NOT EXISTS (SELECT 1 FROM main.batch_answers AS old JOIN staged.batch_answers
                        USING (answer_id, variant) WHERE answer_id = new.id AND +old.batch_id IN live_batches)""",
                ),
                prompts=self.count(
                    "given_prompts", "NOT EXISTS (SELECT 1 FROM live_questions WHERE prompt_id = new.id)"
                ),
                questions=self.count(
                    "questions",
                    """NOT EXISTS (SELECT 1 FROM live_questions AS old WHERE
                        (old.prompt_id, old.dataset, old.question_id, old.category)
                        = (new.prompt_id, new.dataset, new.question_id, new.category))""",
                ),
            )
            self._refuse_ambiguous(attacher)
        return +new

    def _drop_known_verdicts(self) -> int:
        """Verdicts on one prompt and two models go or stay together, since any that stay supersede the rest."""
        if not self.store.value("SELECT 1 FROM matchups WHERE judge IN (SELECT judge FROM staged.verdicts)"):
            return self.count("verdicts")
        twin = " UNION ALL ".join(
            f"""SELECT seq FROM live_verdicts AS old WHERE old.judge = new.judge
                AND old.{column} = new.{column} AND old.fingerprint = new.fingerprint"""
            for column in ("pair_id", "listed_pair_id")
        )
        added = self.count("verdicts", f"NOT EXISTS ({twin})")
        self.outranked["verdict"] = self.count(
            "verdicts",
            f"""recorded_at = '{self.now}'
                AND (SELECT min(seq IN (SELECT verdict_seq FROM superseded)) FROM ({twin}))""",
        )
        self.store.run(
            f"""DELETE FROM staged.verdicts WHERE rowid IN (
                SELECT id FROM (
                    SELECT new.rowid AS id,
                        min(EXISTS ({twin})) OVER (PARTITION BY new.judge, p.prompt_id, p.model_a, p.model_b) AS known
                    FROM staged.verdicts AS new JOIN staged.pairs AS p ON p.id = new.pair_id
                ) WHERE known)"""
        )
        return added

    def _drop_known_grades(self) -> int:
        rows = "(pair_id, fingerprint) IN (SELECT pair_id, fingerprint FROM {})"
        self.outranked["grade"] = self.count(
            "grades",
            f"""recorded_at = '{self.now}' AND {rows.format("main.grades WHERE batch_id IN live_batches")}
                AND NOT {rows.format("standing_grades")}""",
        )
        self.store.run(
            """DELETE FROM staged.grades WHERE (listed_pair_id, fingerprint) IN (
                   SELECT listed_pair_id, fingerprint FROM main.grades WHERE batch_id IN live_batches)"""
        )
        return self._drop_known("grades", "pair_id, fingerprint")

    def _drop_known_results(self) -> int:
        same = """SELECT value FROM main.results
                  WHERE (model, benchmark) = (new.model, new.benchmark) AND batch_id IN live_batches"""
        self.outranked["result"] = self.count("results", f"value IN ({same}) AND value != ({same} ORDER BY seq DESC)")
        return self._drop_known("results", "model, benchmark, value")

    def failed_pairs(self) -> int:
        return int(self.store.value("SELECT count(DISTINCT pair_id) FROM staged.verdicts WHERE preference IS NULL"))

    def _drop_known_votes(self) -> int:
        """A vote that came without a time is known if the reviewer ever said the same, and did not undo it."""
        known = self.store.rows(
            f"""SELECT new.id, min(old.id) FROM staged.votes AS new CROSS JOIN live_votes AS old
                ON {_SAME_PAIR} AND old.reviewer = new.reviewer AND old.preference = new.preference
                    AND old.note IS new.note AND (new.queue IS NULL OR new.queue = old.queue)
                    AND (new.voted_at = old.voted_at
                        OR new.voted_at = ? AND (old.undone_at IS NULL OR old.batch_id IS NOT NULL))
                GROUP BY new.id""",
            [self.now],
        )
        if known:
            self.outranked["vote"] = self.count(
                "votes",
                f"""voted_at = '{self.now}' AND id IN (SELECT value FROM json_each('{[row[0] for row in known]}'))
                    AND EXISTS (SELECT 1 FROM standing_votes AS old WHERE old.pair_id = new.pair_id
                                AND old.reviewer = new.reviewer AND old.preference != new.preference)""",
            )
        connection = self.store.db.conn
        connection.executemany("UPDATE OR IGNORE staged.retractions SET vote_id = ?2 WHERE vote_id = ?1", known)
        connection.executemany("DELETE FROM staged.votes WHERE id = ?", [row[:1] for row in known])
        self.store.run(
            """DELETE FROM staged.retractions
               WHERE vote_id IN (SELECT id FROM live_votes WHERE undone_at IS NOT NULL)"""
        )
        return self.count("votes")

    def _drop_known(self, table: str, key: str) -> int:
        same = " AND ".join(f"old.{column} IS new.{column}" for column in key.split(", "))
        self.store.run(
            f"""DELETE FROM staged.{table} AS new WHERE EXISTS (SELECT 1 FROM main.{table} AS old
                WHERE {same} AND (old.batch_id IS NULL OR +old.batch_id IN live_batches))"""
        )
        return self.count(table)

    def _drop_known_pairs(self) -> int:
        self.store.run(
            """DELETE FROM staged.undecided AS new WHERE EXISTS (
                    SELECT 1 FROM main.undecided WHERE pair_id = new.pair_id AND batch_id IN live_batches)
               OR EXISTS (SELECT 1 FROM live_verdicts WHERE judge IN (SELECT judge FROM matchups)
                          AND pair_id = new.pair_id)"""
        )
        self.store.run(
            "DELETE FROM staged.undecided WHERE rowid NOT IN (SELECT min(rowid) FROM staged.undecided GROUP BY pair_id)"
        )
        return self.count("undecided")

    def _refuse_ambiguous(self, attacher: Attacher) -> None:
        if not attacher.ambiguous:
            return
        queries = [f"SELECT listed_pair_id FROM staged.{table}" for table in ATTACHED_TABLES]
        for key in self.store.column(" UNION ALL ".join(["SELECT id FROM staged.given_answers", *queries])):
            if found := attacher.ambiguous.get(key):
                origin = self.store.value("SELECT origin FROM staged.origins WHERE id = ?", [found.answer_id])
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
        store.run("PRAGMA staged.journal_mode = OFF")  # Or each statement would first copy every page that it touches.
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
            store.run(f"CREATE TABLE staged.{table} ({', '.join(map(' '.join, types))}, {constraint} ({key}))")
        store.run("CREATE TABLE staged.given_prompts (id INTEGER PRIMARY KEY)")
        store.run("CREATE TABLE staged.given_answers (id INTEGER PRIMARY KEY)")
        store.run("CREATE TABLE staged.origins (id INTEGER PRIMARY KEY, origin TEXT)")
        with store.explained():
            store.db.begin()  # Until `finish`. Only the scratch database is written, so the store is not locked.
            yield Stage(store)
