"""A user's own columns in exported rows, in the shape that `importing/own_columns.py` reads."""

from functools import lru_cache

from rejudge.db.connection.store import Store
from rejudge.db.queries import columns
from rejudge.db.queries.answers import References
from rejudge.db.records import REFERENCE, Answer, Item
from rejudge.engine.formats.registry import KNOWN_COLUMNS
from rejudge.engine.support.text import normalize_name

_CACHE_SIZE = 4096


class OwnCells:
    """Gives each column a cell of its name, unless that is ours or a pair's answers differ in it.

    The others go in `metadata`, or for a pair in `metadata_a` and `metadata_b`.
    """

    def __init__(self, store: Store) -> None:
        self._references = References(store, only_by=REFERENCE)
        self._reference = lru_cache(_CACHE_SIZE)(self._references.text)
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
        cells: dict[str, object] = {}
        if self._references.exist and (reference := self._reference(item.prompt)):
            cells[REFERENCE] = reference
        if not self._names:
            return cells
        if isinstance(item, Answer):
            sides = {"metadata": dict(item.columns + item.prompt.columns)}
        else:
            sides = {
                "metadata_a": dict(item.a.columns + item.prompt.columns),
                "metadata_b": dict(item.b.columns + item.prompt.columns),
            }
        shared = dict(set.intersection(*[set(values.items()) for values in sides.values()]))
        cells |= {name: shared[name] for name in self._plain if shared.get(name)}
        for side, values in sides.items():
            if values.keys() - cells.keys():
                cells[side] = {name: value for name, value in values.items() if name not in cells}
        return cells
