"""The tags in a row, whatever else the row holds."""

import re
from typing import Any

from rejudge.db.records import Answer, Pair, Tag, Verdict, Vote, split_tags
from rejudge.engine.formats.kit.row import Row, as_text

TAG_COLUMNS = ("tags", "tags_a", "tags_b", "reasons")
_REMOVED = " (removed)"
"""How a ballot marks a tag that an earlier file of its votes had."""
_PYTHON_LIST = re.compile(r"\[('[^']*',?\s*)+\]")
"""How pandas writes a list in a CSV file."""


def with_tags(record: Any, row: Row, default_reviewer: str) -> Any:
    """Return a record whose answers have the row's tags. Those of no side are on a whole pair."""
    if isinstance(record, Vote) and record.undone_at and not row.cells.get("tagged_at"):
        return record
    reviewer = record.reviewer if isinstance(record, Vote) else row.name("reviewer")

    def read(column: str) -> tuple[Tag, ...]:
        return tuple(
            Tag.read(label.removesuffix(_REMOVED), reviewer or default_reviewer)._replace(
                tagged_at=row.timestamp("tagged_at"), is_removed=label.endswith(_REMOVED)
            )
            for label in _labels(row, column)
        )

    item = record.item if isinstance(record, Verdict | Vote) else record
    # A judge's reasons are prose.
    tags = read("tags") + (read("reasons") if isinstance(record, Vote) else ())
    if isinstance(item, Pair):
        of_a, of_b = read("tags_a"), read("tags_b")
        of_pair = tuple(tag._replace(is_on_pair=True) for tag in tags if tag not in of_a + of_b)
        item = Pair(item.a._replace(tags=of_a + of_pair), item.b._replace(tags=of_b))
    elif isinstance(item, Answer):
        item = item._replace(tags=tags)
    return record._replace(item=item) if isinstance(record, Verdict | Vote) else item


def _labels(row: Row, column: str) -> tuple[str, ...]:
    """Return a cell's tags, which are a JSON list or typed with commas between them."""
    cell = row.cells.get(column)
    if isinstance(cell, dict):
        return ()  # Some tools keep their own settings under this name.
    if isinstance(cell, str) and _PYTHON_LIST.fullmatch(cell):
        return split_tags(",".join(cell.split("'")[1::2]))
    if not (isinstance(cell, list) or str(cell).startswith(('["', "[]"))):
        return split_tags(as_text(cell, column) or "")
    labels = ((as_text(item, "a tag") or "").strip() for item in row.json_list(column) or [])
    return tuple(filter(None, labels))
