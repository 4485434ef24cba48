"""The base of every result, and the words and columns that results have in common.

A result is a frozen dataclass. Its public fields are its JSON keys, in order. Its private fields
hold what its tables, its plot and the app need besides.
"""

import shlex
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import asdict, fields, is_dataclass, replace
from typing import Any, Protocol

from rejudge.db.records import ALL_VOTES, CATEGORY_COLUMN, Filters, Moment
from rejudge.engine import reports
from rejudge.engine.reports.chart import Panels
from rejudge.engine.reports.markup import latex
from rejudge.engine.reports.table import Report
from rejudge.engine.stats.intervals import Estimate


class Result(ABC):
    """What `Project` returns: data that can lay itself out."""

    __slots__ = ()

    @abstractmethod
    def report(self, *, brief: bool = False) -> Report:
        """Return the finding, the tables, the caption and the notes.

        With `brief`, a result that has many columns and notes keeps only the main ones.
        """

    @abstractmethod
    def to_records(self) -> list[dict[str, Any]]:
        """Return flat rows for `pandas.DataFrame`, with the columns of `--format csv`."""

    def to_dict(self) -> dict[str, Any]:
        """Return what `--format json` prints."""
        values: dict[str, Any] = as_dict(self)
        return values

    def _latex(self) -> str | None:
        """Return the tables for a paper, or None if this kind of result has none."""
        return None

    def _panels(self) -> Panels | None:
        """Return what the plot shows, or None if this kind of result has no plot."""
        return None

    def _page(self) -> tuple[str, Report]:
        """Return the title and the report for a page, with the models under their display names."""
        return type(self).__name__, self.report()

    def _repr_html_(self) -> str:
        return reports.notebook_html(self.report(brief=True))


_COMMANDS_THAT_COUNT_VOTES = ("leaderboard", "compare", "agreement")
_ALL_VOTES_COUNT = "Votes cast with the verdict in view count too, which favors the judge."


class HasProvenance(Protocol):
    """A result that says which data and which version it was computed from."""

    @property
    def judge(self) -> str | None: ...
    @property
    def filters(self) -> str: ...
    @property
    def as_of(self) -> str | None: ...
    @property
    def version(self) -> str: ...


def as_dict(value: Any) -> Any:
    """Convert a result as `dataclasses.asdict` does, but leave out the private fields."""
    if is_dataclass(value):
        public_names = [member.name for member in fields(value) if not member.name.startswith("_")]
        return {name: as_dict(getattr(value, name)) for name in public_names}
    if isinstance(value, dict):
        return {key: as_dict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_dict(item) for item in value]
    return value


def caption_for(result: HasProvenance, methods: Mapping[str, str | None]) -> str:
    """Return a caption with all that it takes to compute a result again.

    Args:
        result: The result to describe.
        methods: Further facts to state, by their labels. Those with no value are left out.
    """
    only, has_all_votes = split_filters(result.filters)
    facts = {"Judge": result.judge, **methods, "Only": only}
    sentences = [f"{label}: {value}." for label, value in facts.items() if value]
    if has_all_votes:
        sentences.append(_ALL_VOTES_COUNT)
    sentences.append("Intervals are 95%.")
    sentences.append(f"rejudge {result.version}, data as of {short_time(result.as_of)}")
    return " ".join(sentences)


def page_title(subject: str, question: str | None) -> str:
    """Return a page's title, with the criterion's question if it has one."""
    return f"{subject}: {question}" if question else subject


def short_time(as_of: str | None) -> str | None:
    """Return a result's `as_of` for people to read. `--as-of` takes either."""
    return as_of.short if isinstance(as_of, Moment) else as_of


def paper_caption(result: HasProvenance, sentences: list[str] | None = None) -> str:
    """Return what follows a table's title in a paper. By default it opens by naming the judge."""
    if sentences is None:
        sentences = [f"The judge is {result.judge}."] if result.judge else []
    only, has_all_votes = split_filters(result.filters)
    if only:
        sentences = [*sentences, f"Only {only}."]
    if has_all_votes:
        sentences = [*sentences, _ALL_VOTES_COUNT]
    return " ".join([*sentences, "Brackets give 95% intervals."])


def split_filters(filters: str) -> tuple[str, bool]:
    """Return what a result's `filters` narrow it to, and whether votes that are not blind count."""
    if not filters.endswith(ALL_VOTES):
        return filters, False
    return filters.removesuffix(ALL_VOTES).removesuffix(", "), True


def paper_tables(report: Report, caption: str, label: str) -> str:
    """Return a report as LaTeX under a reader's caption. Its own caption becomes a comment."""
    notes = [*report.notes, *report.key, report.caption]
    return latex(replace(report, caption=caption, notes=notes), label)


def suggested_command(*words: str, filters: Filters | None = None) -> str:
    """Return a `rejudge` command on the same prompts, criterion and votes as the filters."""
    filters = filters or Filters()
    command = ["rejudge", *words]
    for name, value in filters.where:
        is_category = name == CATEGORY_COLUMN
        command += ["--category", value] if is_category else ["--where", f"{name}={value}"]
    if filters.turn:
        command += ["--turn", str(filters.turn)]
    if filters.criterion:
        command += ["--criterion", filters.criterion]
    # To `review`, a reviewer is who votes. To a result, it is whose votes count.
    if words[0] in _COMMANDS_THAT_COUNT_VOTES:
        for reviewer in filters.reviewers:
            command += ["--reviewer", reviewer]
        if filters.all_votes:
            command += ["--votes", "all"]
    return shlex.join(command)


def estimate_columns(estimate: Estimate | None) -> dict[str, object]:
    """Return an estimate as the spreadsheet columns `value`, `low` and `high`."""
    if estimate is None:
        return {"value": None, "low": None, "high": None}
    return asdict(estimate)


def named_columns(name: str, columns: Mapping[str, object]) -> dict[str, object]:
    """Rename the columns `value`, `low` and `high` to `NAME`, `NAME_low` and `NAME_high`."""
    return {
        name: columns.get("value"),
        f"{name}_low": columns.get("low"),
        f"{name}_high": columns.get("high"),
    }


def provenance_columns(result: HasProvenance) -> dict[str, object]:
    """Return the spreadsheet columns that say where a result came from."""
    return {"judge": result.judge, "as_of": result.as_of, "version": result.version}
