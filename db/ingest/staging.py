"""An import on its way in.

Its rows are held in a scratch database, where they can be checked without touching the store.
"""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import PurePath

from rejudge.db.connection.damage import refuse_staged_zeros
from rejudge.db.connection.store import PAGE_SIZE, Store
from rejudge.db.derived.link_texts import Ambiguity, TextLinker
from rejudge.db.errors import Message, Option, RejudgeError
from rejudge.db.ingest.attach import attach_to_logged, import_left_apart
from rejudge.db.ingest.deduplicate import Deduplicator
from rejudge.db.ingest.overlaps import FIRST_COPIES, RunChange, run_changes
from rejudge.db.queries import criteria
from rejudge.db.records import timestamp
from rejudge.db.rows import PackedRows, fingerprint, verdict_content
from rejudge.db.tables import TABLES, Table, VerdictRow, imported_tables, linked_tables

STAGED_BATCH = 2**62
"""Stands for the import's number until it has one. It sorts after every real one."""

_BEYOND_ROWIDS = 2**63 - 1
_INPUT_BYTES_PER_CACHE_KB = 6000
_MIN_STAGED_CACHE_KB = 32_768
_MIN_STORE_CACHE_KB = 65_536
_MAX_CACHE_KB = 200_000


class Stage:
    """The staged rows of one import."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.now = timestamp()
        """The time of rows whose file gives none."""
        self.respelled_ids: list[tuple[str, str]] = []
        """After `finish`: each question id that was joined to a near miss, with that near miss."""
        self.run_changes: list[RunChange] = []
        """After `finish`: what the import does to the runs of models that have answers."""
        self._files: list[PurePath] = []
        self._first_rowids: list[int] = []
        """For each of `_files`, the rowid of its first verdict."""

    def expect(self, size: int) -> None:
        """Size the page caches for files of `size` bytes in all.

        Ids are hashes, so rows go in all over each table, and the caches must grow with it.
        """
        kilobytes = min(size // _INPUT_BYTES_PER_CACHE_KB, _MAX_CACHE_KB)
        self.store.run(f"PRAGMA staged.cache_size = -{max(kilobytes, _MIN_STAGED_CACHE_KB)}")
        self.store.run(f"PRAGMA main.cache_size = -{max(kilobytes, _MIN_STORE_CACHE_KB)}")

    @contextmanager
    def filling(self) -> Iterator[None]:
        """Stage rows in one transaction, which is quicker.

        The block must not query the store. Without a write-ahead log, that would keep votes waiting
        until it ends.
        """
        with self.store.db.atomic():
            yield

    def add(self, tables: PackedRows) -> None:
        """Stage some rows."""
        for name, rows in tables.items():
            self.store.insert_packed(TABLES[name], rows, schema="staged")

    def start_file(self, path: PurePath) -> None:
        """Note that the rows from here on are those of another file."""
        self._files.append(path)
        last_rowid = self.store.value("SELECT coalesce(max(rowid), 0) FROM staged.verdicts")
        self._first_rowids.append(last_rowid + 1)

    def file_of(self, rowid: int) -> PurePath:
        """Return the file that a staged verdict is from."""
        return self._files[bisect_right(self._first_rowids, rowid) - 1]

    def rename_judge(self, path: PurePath, judge: str, name: str) -> None:
        """Give a judge's verdicts in one file the name, and so the fingerprints, of another."""
        sql = f"""
            SELECT verdict.rowid, answer_b IS NOT NULL, {VerdictRow.table.column_list("verdict")}
            FROM staged.verdicts AS verdict
            CROSS JOIN staged.items ON items.id = item_id
            WHERE judge = ? AND verdict.rowid >= ? AND verdict.rowid < ?
            ORDER BY verdict.rowid
        """
        bounds = pairwise([*self._first_rowids, _BEYOND_ROWIDS])
        changes = []
        for file, (start, end) in zip(self._files, bounds, strict=True):
            if file != path:
                continue
            repeats: Counter[tuple[object, ...]] = Counter()
            for rowid, is_pair, *values in self.store.rows(sql, [judge, start, end]):
                row = VerdictRow(*values)
                row.judge = name
                content = verdict_content(row)
                key = (row.item_id, row.recorded_at, content)
                repeats[key] += 1
                changes.append((name, fingerprint(content, repeats[key] if is_pair else 1), rowid))
        self.store.db.conn.executemany(
            "UPDATE staged.verdicts SET judge = ?, fingerprint = ? WHERE rowid = ?", changes
        )
        self.store.run(
            """
            INSERT OR IGNORE INTO staged.learnt_prompts (judge, prompt_id)
            SELECT ?, prompt_id FROM staged.learnt_prompts WHERE judge = ?
            """,
            [name, judge],
        )

    def failed_pairs(self) -> int:
        """Count the staged pairs that have a failed verdict."""
        sql = """
            SELECT count(DISTINCT item_id)
            FROM staged.verdicts
            CROSS JOIN staged.items ON items.id = item_id
            WHERE value IS NULL AND answer_b IS NOT NULL
        """
        return int(self.store.value(sql))

    def finish(self) -> tuple[Counter[str], Counter[str]]:
        """Link the staged rows to their texts, and drop those that the store has already.

        Returns two counts by kind: the rows that are new, and the known rows that are superseded.
        """
        with self.store.reading():
            refuse_staged_zeros(self.store.db, [table.name for table in imported_tables()])
            self._drop_copied_verdicts()
            criteria.refuse_staged_clash(self.store)
            if number := import_left_apart(self.store):
                raise RejudgeError(
                    f"Import {number} has grades or labels for some of these answers, which would "
                    "stay apart from them. Nothing was imported. Run "
                    f"`rejudge take-back {number}`, and import both files again in one command."
                )
            self._refuse_unattached(attach_to_logged(self.store))
            linker = TextLinker(self.store, staged="staged")
            linker.run()
            self._note_respelled(linker.respelled)
            deduplicator = Deduplicator(self.store, self.now)
            new_rows = deduplicator.deduplicate()
            self._refuse_ambiguous(linker.ambiguous)
            self.run_changes = run_changes(self.store, linker, STAGED_BATCH)
        new_rows.update("runs" for change in self.run_changes if not change.is_overruled)
        return new_rows, +deduplicator.superseded

    def _drop_copied_verdicts(self) -> None:
        """Keep one of the verdicts that several files have, now that their judges are named."""
        key = ", ".join(VerdictRow.table.import_key)
        self.store.run(f"DELETE FROM staged.verdicts WHERE rowid NOT IN ({FIRST_COPIES})")
        self.store.run(f"CREATE UNIQUE INDEX staged.verdicts_key ON verdicts ({key})")

    def _note_respelled(self, respelled: dict[int, tuple[str, str]]) -> None:
        """Keep the near misses of which either spelling is in this import."""
        if not respelled:
            return
        staged_ids = set(
            self.store.column(
                """
                SELECT question_id FROM staged.prompts
                UNION
                SELECT question_id FROM staged.questions
                """
            )
        )
        self.respelled_ids = sorted({ids for ids in respelled.values() if staged_ids & set(ids)})

    def _refuse_ambiguous(self, ambiguous: dict[int, Ambiguity]) -> None:
        """Raise an error if any row that is still staged is ambiguous."""
        if not ambiguous:
            return
        queries = ["SELECT id FROM staged.given_answers"]
        for table in linked_tables():
            queries.append(f"SELECT listed_item_id FROM staged.{table.name}")
        for staged_id in self.store.column(" UNION ALL ".join(queries)):
            if staged_id in ambiguous:
                raise RejudgeError(self._describe(ambiguous[staged_id]))

    def _refuse_unattached(self, answer_ids: list[int]) -> None:
        if answer_ids:
            answer = self.store.row(
                """
                SELECT model, coalesce(substr(text, 1, 60), question_id)
                FROM staged.answers
                JOIN staged.prompts ON prompts.id = prompt_id
                LEFT JOIN staged.texts ON texts.id = prompts.text_id
                WHERE answers.id = ?
                """,
                answer_ids[:1],
            )
            raise RejudgeError(
                f"A row fits several answers of {answer[0]} to {answer[1]!r}, which differ only in "
                "what the row lacks. Nothing was imported. Name the column of the log's ids with ",
                Option("columns", {"COLUMN": "case_id"}),
                ".",
            )

    def _describe(self, ambiguity: Ambiguity) -> str:
        origin = self.store.value(
            "SELECT origin FROM staged.origins WHERE id = ?", [ambiguity.answer_id]
        )
        if ambiguity.question_id:
            return Message(
                f"{origin}: question_id {ambiguity.question_id} names more than one prompt. "
                "Import each set of questions together with its other files, under a ",
                Option("dataset"),
                " name of its own.",
            )
        return (
            f"{origin}: {ambiguity.model} has more than one answer to this prompt, and the row "
            "has no text to tell which is meant. Import this file in one command with the "
            "answers that it is about, and no others."
        )


@contextmanager
def scratch_database(store: Store) -> Iterator[None]:
    """Attach an empty database named `staged`, which SQLite deletes even after a crash."""
    store.run("ATTACH '' AS staged")
    try:
        store.run("PRAGMA staged.synchronous = OFF")
        # With a journal, each statement would first copy every page that it touches.
        store.run("PRAGMA staged.journal_mode = OFF")
        store.run(f"PRAGMA staged.page_size = {PAGE_SIZE}")
        store.run(f"PRAGMA staged.cache_size = -{_MIN_STAGED_CACHE_KB}")
        yield
    finally:
        store.db.rollback()
        store.run("DETACH staged")


@contextmanager
def staging(store: Store) -> Iterator[Stage]:
    """Yield an empty stage, which is thrown away when the block ends."""
    with scratch_database(store):
        for table in imported_tables():
            _create_staged_table(store, table)
        store.run("CREATE TABLE staged.given_prompts (id INTEGER PRIMARY KEY)")
        store.run("CREATE TABLE staged.given_answers (id INTEGER PRIMARY KEY)")
        store.run("CREATE TABLE staged.origins (id INTEGER PRIMARY KEY, origin TEXT)")
        with store.translate_errors():
            yield Stage(store)


def _create_staged_table(store: Store, table: Table) -> None:
    """Create a table with the types of the store's, and its import key as the only constraint."""
    types = {column.name: column.type for column in store.db[table.name].columns}
    columns = ", ".join(f"{column} {types[column]}" for column in table.columns)
    if table is VerdictRow.table:
        # Two runs of a judge may agree on a verdict, so its key waits for `Stage.finish`.
        store.run(f"CREATE TABLE staged.{table.name} ({columns})")
        return
    # Rows whose primary key is one integer are kept, and later copied, in its order. That would
    # lose the order of votes, and texts are too big to sort.
    constraint = "UNIQUE" if table.keeps_arrival_order else "PRIMARY KEY"
    key = ", ".join(table.import_key)
    store.run(f"CREATE TABLE staged.{table.name} ({columns}, {constraint} ({key}))")
