"""Dividing the prompts by one column, so that a result can be given for each part."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from math import isfinite
from statistics import quantiles

from rejudge.db.connection.store import Store
from rejudge.db.errors import Option, RejudgeError
from rejudge.db.queries import columns, summary
from rejudge.db.records import CATEGORY_COLUMN, Filters, as_columns, values_by_column
from rejudge.engine.selection.names import choose_column
from rejudge.engine.support.text import pluralize

NO_VALUE = "(none)"
_MAX_SLICES = 100
_MAX_OFFERED = 30
_MAX_NUMBERS = 12
"""A column with more numbers than this is cut into quarters."""


@dataclass(frozen=True, slots=True)
class Slice:
    """The prompts that have one value in a column, or one range of values."""

    label: str
    prompts: set[int]
    filters: Filters
    """The filters that choose them."""


class Slicer:
    """Knows the value that each prompt has in one column. The default is the category."""

    def __init__(self, store: Store, by: str | None) -> None:
        self.column = choose_column(store, by or CATEGORY_COLUMN)
        self._values = columns.by_prompt(store, self.column)
        self.is_asked_for = by is not None

    def split(self, prompt_ids: Iterable[int], filters: Filters) -> list[Slice]:
        """Divide prompts that fit the filters, in order of value.

        Those with no value come last, if the column was asked for.
        """
        prompts = defaultdict(set)
        for prompt_id in prompt_ids:
            prompts[self._values.get(prompt_id, "")].add(prompt_id)
        rest = prompts.pop("", None)

        slices = []
        for label, values in self._groups([value for value in prompts for _ in prompts[value]]):
            where = as_columns(values_by_column(filters.where) | {self.column: values})
            members = {prompt_id for value in values for prompt_id in prompts[value]}
            slices.append(Slice(label, members, replace(filters, where=where)))
        if rest and self.is_asked_for:
            slices.append(Slice(NO_VALUE, rest, replace(filters, prompts=tuple(rest))))
        return slices

    def _groups(self, values: list[str]) -> list[tuple[str, list[str]]]:
        """Return each slice's label and values, given the value of each prompt."""
        distinct = sorted(set(values))
        is_own = self.column != CATEGORY_COLUMN
        if is_own and all(as_number(value) is not None for value in distinct):
            distinct.sort(key=float)
            if len(distinct) > _MAX_NUMBERS:
                cuts = quantiles(map(float, values), method="inclusive")
                quarters = defaultdict(list)
                for value in distinct:
                    quarters[sum(float(value) > cut for cut in cuts)].append(value)
                return [(_range_label(each), each) for each in quarters.values()]
        if is_own and len(distinct) > _MAX_SLICES:
            raise RejudgeError(
                f"{self.column} has {len(distinct):,} values, and a result can be broken down by "
                f"at most {_MAX_SLICES}. Choose some with ",
                Option("where", {self.column: "GLOB"}),
                ".",
            )
        return [(value, [value]) for value in distinct]


def _range_label(values: list[str]) -> str:
    low, high = (f"{float(value):.10g}" for value in (values[0], values[-1]))
    return low if low == high else f"{low} to {high}"


def as_number(value: str) -> float | None:
    """Return a column's value as a finite number, or None if it is not one."""
    try:
        number = float(value)
    except ValueError:
        return None
    return number if isfinite(number) else None


def offered_values(store: Store) -> list[str]:
    """Return each `COLUMN=VALUE` of the columns that describe cases, and have few values."""
    offered = []
    for name in columns.names(store)[1:]:
        values = columns.values(store, name, limit=_MAX_OFFERED + 1)
        if 1 < len(values) <= _MAX_OFFERED and not columns.count_mixed(store, name):
            offered += [f"{name}={value}" for value in values]
    return offered


def one_sided_notes(store: Store, filters: Filters, by: str | None) -> Iterator[str]:
    """Say where one model's answers choose the cases on which models are compared."""
    used = [*values_by_column(filters.where), *([choose_column(store, by)] if by else ())]
    for column in sorted(set(used) - {CATEGORY_COLUMN}):
        prompts = columns.count_one_sided(store, column)
        if prompts and len(summary.contestants(store)) > 1:
            yield (
                f"On {pluralize(prompts, 'prompt')}, {column} comes from one model's answer. If it "
                "says how that answer went, and not what the case is, its slices are no fair test."
            )
