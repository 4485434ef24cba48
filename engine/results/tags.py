"""How often each model's answers have each tag: on its own, and inside `compare` and `grades`."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rejudge.db.connection.store import Store
from rejudge.db.queries.tags import Tagged, all_tags
from rejudge.db.records import Filters
from rejudge.engine.reports.result import Result, as_dict
from rejudge.engine.reports.table import Cell, Report, Table, percent
from rejudge.engine.selection.names import exclusion_notes
from rejudge.engine.stats.arrays import Ints
from rejudge.engine.stats.grades import Labelled, corrected_rate
from rejudge.engine.stats.intervals import Estimate
from rejudge.engine.support.text import pluralize

NO_SIDE = "whole pairs"
_COMMONEST = 5
_MAX_MODELS = 3
_COUNT_KEY = "Tags are counted where somebody looked, so a count is no rate."
_RATE_KEY = "A tag's rate is from random draws, and counts an untagged one as not having it."


@dataclass(frozen=True, slots=True)
class TagCount:
    """One tag on one model's answers."""

    tag: str
    """The tag."""
    model: str | None
    """Whose answers have it. None for pairs that have it on neither side."""
    n: int
    """The number of those answers or pairs."""
    n_model_labelled: int
    """How many of them have it only from a model that read the notes."""
    rate: Estimate | None = None
    """The percentage of the model's answers that people would tag so, by random draws alone.

    None with fewer than ten drawn cases, if any is model-labelled, and always in `rejudge tags`.
    """
    _item_ids: tuple[int, ...] = field(default=(), repr=False, compare=False)


@dataclass(frozen=True, slots=True)
class Tags(Result):
    """The tags in use, on the answers of any run."""

    tags: list[TagCount]
    """A row for each tag and model, the commonest tag first."""
    notes: list[str]
    """What a reader should know, such as excluded prompts."""

    def report(self, *, brief: bool = False) -> Report:
        """Return a table of every tag."""
        tables = [tag_table(self.tags, limit=None)] if self.tags else []
        summary = "" if self.tags else "Nothing is tagged yet. In `rejudge review`, press #."
        return Report(tables=tables, caption=_COUNT_KEY, notes=self.notes, summary=summary)

    def to_records(self) -> list[dict[str, Any]]:
        """Return a row for each tag and model."""
        return [as_dict(count) for count in self.tags]


def build_tags(store: Store, filters: Filters) -> Tags:
    """Count the tags that fit the filters."""
    return Tags(count_tags(all_tags(store, filters)), exclusion_notes(store))


def count_tags(
    tagged: Iterable[Tagged],
    rate_of: Callable[[str, set[int]], Estimate | None] = lambda model, item_ids: None,
) -> list[TagCount]:
    """Count tags by model. `rate_of` is given a model, and its answers that have one tag."""
    by_model: defaultdict[tuple[str, str | None], dict[int, bool]] = defaultdict(dict)
    for item_id, model, tag in tagged:
        items = by_model[tag.name, model]
        items[item_id] = tag.by_model and items.get(item_id, True)
    counts = []
    for (name, model), items in by_model.items():
        assigned = sum(items.values())
        rate = rate_of(model, set(items)) if model and not assigned else None
        counts.append(TagCount(name, model, len(items), assigned, rate, tuple(items)))
    totals = Counter(count.tag for count in counts for _ in range(count.n))
    return sorted(counts, key=lambda each: (-totals[each.tag], each.tag, -each.n, each.model or ""))


def tag_rate(drawn: Labelled, item_ids: Ints, tagged: set[int]) -> Estimate | None:
    """Return the percentage of answers with a tag, by those that were drawn and reviewed."""
    has_tag = np.isin(item_ids, list(tagged))
    return corrected_rate(drawn._replace(values=np.where(drawn.has_label, has_tag, np.nan)))


def by_tag(counts: Iterable[TagCount]) -> dict[str, list[TagCount]]:
    """Group counts by their tag."""
    groups = defaultdict(list)
    for count in counts:
        groups[count.tag].append(count)
    return groups


def describe_count(counts: Sequence[TagCount]) -> str:
    """Add counts up, and say how many of them a model assigned."""
    total = sum(count.n for count in counts)
    assigned = sum(count.n_model_labelled for count in counts)
    return f"{total:,} ({assigned:,} model-labelled)" if assigned else f"{total:,}"


def tag_table(counts: Sequence[TagCount], limit: int | None = _COMMONEST) -> Table:
    """Return the commonest tags, each with the models that have it most."""
    rows: list[list[Cell]] = []
    for name, group in list(by_tag(counts).items())[:limit]:
        for count in group[:_MAX_MODELS]:
            title = name if count is group[0] else ""
            rate = percent(count.rate) if count.rate else None
            rows.append([title, count.model or NO_SIDE, describe_count([count]), rate])
        if rest := group[_MAX_MODELS:]:
            rows.append(["", pluralize(len(rest), "other"), describe_count(rest), None])
    table = Table("Commonest tags" if limit else "Tags", ["Tag", "Model", "Answers", "Rate"], rows)
    return table if any(row[-1] for row in rows) else table.without("Rate")


def tag_key(counts: Sequence[TagCount]) -> list[str]:
    """Return what a reader must know about a table of these counts."""
    if any(count.rate for count in counts):
        return [_RATE_KEY]
    return [_COUNT_KEY] if counts else []
