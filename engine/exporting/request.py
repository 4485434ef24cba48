"""What every kind of export is asked for, and what it gives back."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from rejudge.db.connection.store import Store
from rejudge.db.derived.as_of import latest_change
from rejudge.db.records import Filters
from rejudge.engine.selection.names import Names
from rejudge.engine.version import __version__

Rows = Iterator[Mapping[str, object]]

PROVENANCE_COLUMNS = ["as_of", "rejudge_version"]


@dataclass(frozen=True, slots=True)
class ExportRequest:
    """The options of `rejudge export`."""

    judge: str | None
    filters: Filters
    reviewer: Names = ()
    baseline: str | None = None
    criterion: str | None = None
    """As the user wrote it. `filters` has it looked up."""
    with_verdicts: bool = False
    notes: list[str] = field(default_factory=list)
    """Things to tell the user, which are added as the rows are written."""


def provenance_cells(store: Store) -> dict[str, object]:
    """Return the cells that say which state of the store, and which release, a row comes from."""
    moment = latest_change(store)
    # The writer of JSON takes no subclass of str.
    return {"as_of": moment and str(moment), "rejudge_version": __version__}
