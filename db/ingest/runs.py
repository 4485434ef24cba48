"""A run of a judge or a model: a batch whose rows count as soon as each is written."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Self, cast

from rejudge.db.connection.store import Store
from rejudge.db.derived.grade_verdicts import pending_changes, replace_derived
from rejudge.db.derived.refresh import refresh_derived, refreshing_pairs
from rejudge.db.ingest.batches import begin
from rejudge.db.ingest.staging import COPIED_TABLES
from rejudge.db.records import Grade, Record, Verdict, timestamp
from rejudge.db.rows import Rows, place, prompt_id


class Run:
    def __init__(self, store: Store, source: str) -> None:
        self.store, self._source = store, source
        store.run(
            "PRAGMA cache_size = -4096"
        )  # A run waits on the network, and may sit for days beside other work.
        self._added: Counter[str] = Counter()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *details: object) -> None:
        if self._added["answer"] and error is None:
            with self.store.writing():
                refresh_derived(
                    self.store
                )  # Rows without texts may have been waiting for these answers.

    @cached_property
    def number(self) -> int:
        """Made on first use, so that a run with nothing to do leaves no trace."""
        with self.store.writing():
            number = begin(self.store, "run", self._source, "nothing")
            self.store.run("UPDATE batches SET finished_at = ? WHERE id = ?", [timestamp(), number])
            self.store.add("live_batches", [(number,)])
            return number

    def add(self, records: Sequence[Record]) -> None:
        """Verdicts or grades of one judge, or answers. They are on disk when this returns."""
        if not records:
            return
        store, verdicts = self.store, [record for record in records if isinstance(record, Verdict)]
        self._added.update(type(record).__name__.lower() for record in records)
        summary = ", ".join(
            f"{count:,} {kind}{'s' * (count != 1)}" for kind, count in self._added.items()
        )
        number = self.number
        with store.writing():
            now = timestamp()
            store.run(
                "UPDATE batches SET summary = ?, extended_at = ? WHERE id = ?",
                [summary, now, number],
            )
            rows = Rows(number, now)
            for record in records:
                rows.add(record)
            tables = rows.take()
            for table in COPIED_TABLES:
                if table != "verdicts":
                    store.add(table, tables.get(table, []))
            if verdicts:
                with refreshing_pairs(
                    store, verdicts[0].judge, [place(one.pair).pair_id for one in verdicts], now
                ):
                    store.add("verdicts", tables["verdicts"])
            if graded := [record for record in records if isinstance(record, Grade)]:
                self._derive(graded[0].judge, [prompt_id(one.answer.prompt) for one in graded], now)

    def _derive(self, judge: str, prompts: list[int], now: str) -> None:
        changes = pending_changes(self.store, judge, prompts)
        self.store.add("pairs", changes.pairs)
        with refreshing_pairs(
            self.store, judge, [cast(int, row[2]) for row in changes.verdicts], now
        ):
            replace_derived(self.store, changes)
