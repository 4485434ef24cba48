"""A user's own columns in exported rows, in the shape that `importing/own_columns.py` reads."""

from rejudge.db.connection.store import Store
from rejudge.db.queries import columns
from rejudge.db.queries.answers import References
from rejudge.db.records import REFERENCE, Answer, Item
from rejudge.engine.formats.registry import KNOWN_COLUMNS
from rejudge.engine.support.text import normalize_name


class OwnCells:
    """Gives each column a cell of its name, unless that is ours or a pair's answers differ in it.

    The others go in `metadata`, or for a pair in `metadata_a` and `metadata_b`.
    """

    def __init__(self, store: Store) -> None:
        self._references = References(store, only_by=REFERENCE)
        self._names = columns.names(store)[1:]
        ours = set(map(normalize_name, KNOWN_COLUMNS)) - {"latency"}
        self._plain = [
            name
            for name in self._names
            if normalize_name(name) not in ours and not name.endswith(("_a", "_b"))
        ]

    def header(self, *, of_pairs: bool) -> list[str]:
        """Return the columns that `of` may fill."""
        rest = ["metadata_a", "metadata_b"] if of_pairs else ["metadata"]
        reference = [REFERENCE] if self._references.exist else []
        return [*reference, *self._plain, *(rest if self._names else ())]

    def of(self, item: Item) -> dict[str, object]:
        """Return the cells of an item that are not empty."""
        reference = self._references.text(item.prompt)
        cells: dict[str, object] = {REFERENCE: reference} if reference else {}
        if not self._names:
            return cells
        answers = {"": item} if isinstance(item, Answer) else {"_a": item.a, "_b": item.b}
        sides = {side: dict(each.columns + item.prompt.columns) for side, each in answers.items()}
        for name in self._plain:
            first, *others = {values.get(name) for values in sides.values()}
            if first and not others:
                cells[name] = first
        for side, values in sides.items():
            if rest := {name: value for name, value in values.items() if name not in cells}:
                cells[f"metadata{side}"] = rest
        return cells
