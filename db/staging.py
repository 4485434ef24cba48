"""An import on its way in: held in a scratch database, where it can be checked without touching the store."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from rejudge.db.attaching import ATTACHED_TABLES, Attacher
from rejudge.db.errors import RejudgeError
from rejudge.db.records import Record, timestamp
from rejudge.db.rows import Rows
from rejudge.db.store import Store

STAGED_BATCH = 2**62
"""Stands for the import's number until it has one. It sorts after every real one."""

COPIED_TABLES = {
    "texts": "id",
    "prompts": "id",
    "answers": "id",
    "pairs": "id",
    "questions": "prompt_id, dataset, question_id, category",
    "batch_answers": "answer_id",
    "undecided": "pair_id",
    "verdicts": "pair_id, fingerprint, recorded_at",
    "votes": "id",
    "retractions": "vote_id",
}
"""The tables that an import writes, parents first, each with the key that makes two staged rows one."""

_FLUSH_EVERY = 500
_SAME_PAIR = "(old.pair_id = new.pair_id OR old.listed_pair_id = new.listed_pair_id)"


class Stage:
    """Takes records, then drops those that the store already has."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.now = timestamp()
        self._rows = Rows(STAGED_BATCH, self.now)
        self._waiting = 0

    def start_file(self) -> None:
        self._rows.start_file()

    def add(self, record: Record, origin: str) -> None:
        self._rows.origin = origin
        self._rows.add(record)
        self._waiting += 1
        if self._waiting >= _FLUSH_EVERY:
            self._flush()

    def _flush(self) -> None:
        with (
            self.store.reading()
        ):  # Only the scratch database is written, so this takes no lock on the store.
            for table, rows in self._rows.take().items():
                self.store.add(f"staged.{table}", rows)
        self._waiting = 0

    def count(self, table: str, where: str = "true") -> int:
        return int(self.store.value(f"SELECT count(*) FROM staged.{table} AS new WHERE {where}"))

    def finish(self) -> Counter[str]:
        """Attach rows to their texts and drop what is known. Returns how much of each kind is new."""
        self._flush()
        with self.store.reading():
            attacher = Attacher(self.store, "staged")
            attacher.run()
            new = Counter(
                verdicts=self._drop_known_verdicts(),
                votes=self._drop_known_votes(),
                pairs=self._drop_known_pairs(),
                retractions=self.count("retractions"),
                answers=self.count(
                    "given_answers",
                    """NOT EXISTS (SELECT 1 FROM main.batch_answers
                                   WHERE answer_id = new.id AND +batch_id IN live_batches)""",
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
            f"""SELECT seq, recorded_at FROM live_verdicts AS old WHERE old.judge = new.judge
                AND old.{column} = new.{column} AND old.fingerprint = new.fingerprint"""
            for column in ("pair_id", "listed_pair_id")
        )
        added = self.count("verdicts", f"NOT EXISTS ({twin})")
        self.store.run(
            f"""DELETE FROM staged.verdicts WHERE rowid IN (
                SELECT id FROM (
                    SELECT new.rowid AS id, min(EXISTS (
                        SELECT 1 FROM ({twin}) AS old WHERE old.recorded_at = new.recorded_at
                            OR old.seq NOT IN (SELECT verdict_seq FROM superseded)
                    )) OVER (PARTITION BY new.judge, p.prompt_id, p.model_a, p.model_b) AS all_known
                    FROM staged.verdicts AS new JOIN staged.pairs AS p ON p.id = new.pair_id
                ) WHERE all_known)"""
        )
        return added

    def _drop_known_votes(self) -> int:
        """A vote that came without a time is known if the reviewer ever said the same."""
        known = self.store.rows(
            f"""SELECT new.id, min(old.id) FROM staged.votes AS new CROSS JOIN live_votes AS old
                ON {_SAME_PAIR} AND old.reviewer = new.reviewer AND old.preference = new.preference
                    AND old.note IS new.note AND new.voted_at IN (old.voted_at, ?)
                GROUP BY new.id""",
            [self.now],
        )
        connection = self.store.db.conn
        connection.executemany(
            "UPDATE OR IGNORE staged.retractions SET vote_id = ?2 WHERE vote_id = ?1", known
        )
        connection.executemany("DELETE FROM staged.votes WHERE id = ?", [row[:1] for row in known])
        self.store.run(
            """DELETE FROM staged.retractions
               WHERE vote_id IN (SELECT id FROM live_votes WHERE undone_at IS NOT NULL)"""
        )
        return self.count("votes")

    def _drop_known_pairs(self) -> int:
        self.store.run(
            """DELETE FROM staged.undecided AS new WHERE EXISTS (
                    SELECT 1 FROM main.undecided WHERE pair_id = new.pair_id AND batch_id IN live_batches)
               OR EXISTS (SELECT 1 FROM live_verdicts WHERE judge IN (SELECT judge FROM matchups)
                          AND pair_id = new.pair_id)"""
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
def staging(store: Store) -> Iterator[Stage]:
    store.run("ATTACH '' AS staged")  # A temporary file that SQLite deletes, even after a crash.
    try:
        store.run("PRAGMA staged.synchronous = OFF")
        store.run("PRAGMA staged.cache_size = -49152")
        for table, key in COPIED_TABLES.items():
            store.run(f"CREATE TABLE staged.{table} AS SELECT * FROM main.{table} WHERE false")
            store.run(f"CREATE UNIQUE INDEX staged.{table}_key ON {table} ({key})")
        store.run("CREATE TABLE staged.given_prompts (id INTEGER PRIMARY KEY)")
        store.run("CREATE TABLE staged.given_answers (id INTEGER PRIMARY KEY)")
        store.run("CREATE TABLE staged.origins (id INTEGER PRIMARY KEY, origin TEXT)")
        yield Stage(store)
    finally:
        store.run("DETACH staged")
