"""A run of a judge or a model: a batch whose rows count as soon as each is written."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Self

from rejudge.db.connection.store import Store
from rejudge.db.derived.grade_verdicts import pending_changes, replace_derived
from rejudge.db.derived.refresh import refresh_derived, refreshing_items
from rejudge.db.ingest.batches import begin_batch
from rejudge.db.locate import locate, prompt_id
from rejudge.db.queries import criteria
from rejudge.db.records import OVERALL_GRADE, Answer, Record, Verdict, kind_of, timestamp
from rejudge.db.rows import PackedRows, RowBuilder
from rejudge.db.tables import ActiveBatchRow, ColumnValueRow, VerdictRow, imported_tables


class Run:
    """Writes a run's records to the store as they come. Use it as a context manager."""

    def __init__(self, store: Store, source: str, *, is_update: bool = False) -> None:
        """`is_update` says that its answers are to join their models' latest ones."""
        self.store = store
        self.is_update = is_update
        self._models: set[str] = set()
        self._source = source
        self._added: Counter[str] = Counter()
        # A run waits on the network, and may sit for days beside other work, so it keeps little.
        store.run("PRAGMA cache_size = -4096")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *details: object) -> None:
        # Rows without texts may have been waiting for these answers, and others are now replaced.
        if self._added["answer"] and error in (None, KeyboardInterrupt):
            with self.store.writing():
                refresh_derived(self.store)

    @cached_property
    def number(self) -> int:
        """The run's batch, made on first use so that a run with nothing to do leaves no trace."""
        with self.store.writing():
            number = begin_batch(self.store, "run", self._source, summary="nothing")
            self.store.run("UPDATE batches SET finished_at = ? WHERE id = ?", [timestamp(), number])
            self.store.insert(ActiveBatchRow(number))
            return number

    def add(self, records: Sequence[Record]) -> None:
        """Store answers, or one judge's verdicts on one criterion. They are then on disk."""
        if not records:
            return
        self._added.update(map(kind_of, records))
        verdicts = [record for record in records if isinstance(record, Verdict)]
        # The batch is committed first, so that its cached number outlives a failed write.
        number = self.number
        with self.store.writing():
            now = timestamp()
            self.store.run(
                "UPDATE batches SET summary = ?, extended_at = ? WHERE id = ?",
                [self._summary(), now, number],
            )
            rows = RowBuilder(number, now, is_update=self.is_update)
            for record in records:
                rows.add(record)
            tables = rows.take()
            for table in imported_tables():
                # Columns came with an import, and must go when that is taken back.
                if table not in (VerdictRow.table, ColumnValueRow.table):
                    self.store.insert_packed(table, tables.get(table.name, []))
            if verdicts:
                self._insert_verdicts(verdicts, tables, now)
            # A model's first answer may start a run, and replace all that it had.
            models = {record.model for record in records if isinstance(record, Answer)}
            if not models <= self._models:
                refresh_derived(self.store)
        self._models |= models

    def _summary(self) -> str:
        parts = []
        for kind, count in self._added.items():
            noun = kind if count == 1 else f"{kind}s"
            parts.append(f"{count:,} {noun}")
        return ", ".join(parts)

    def _insert_verdicts(self, verdicts: list[Verdict], tables: PackedRows, now: str) -> None:
        judge = verdicts[0].judge
        criterion = verdicts[0].criterion
        criteria.fix_scale(self.store, criterion, verdicts[0].scale)
        item_ids = [locate(verdict.item).item_id for verdict in verdicts]
        with refreshing_items(self.store, judge, criterion, item_ids, now):
            self.store.insert_packed(VerdictRow.table, tables["verdicts"])
        if criterion == OVERALL_GRADE:
            self._derive_verdicts(verdicts, now)

    def _derive_verdicts(self, grades: list[Verdict], now: str) -> None:
        judge = grades[0].judge
        prompts = [prompt_id(grade.item.prompt) for grade in grades]
        changes = pending_changes(self.store, judge, prompts)
        self.store.insert(*changes.pairs)
        item_ids = [verdict.item_id for verdict in changes.verdicts]
        with refreshing_items(self.store, judge, "", item_ids, now):
            replace_derived(self.store, changes)
