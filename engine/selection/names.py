"""Checking the names that a user gives against those in the store."""

import getpass
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from fnmatch import fnmatchcase
from typing import Any, Self

from rejudge.db.connection.store import Store
from rejudge.db.errors import RejudgeError
from rejudge.db.queries import columns, criteria, exclusions, forgotten, summary
from rejudge.db.records import CATEGORY_COLUMN, Columns, Filters, as_columns
from rejudge.engine.selection.criteria import choose_criterion
from rejudge.engine.support.arguments import as_names
from rejudge.engine.support.text import pluralize, unknown_name_message

Names = str | Iterable[str]
Where = Mapping[str, Any]
"""From a column to a value, a glob, or several."""
NO_BASELINE = "none"
_MAX_VALUES_CHOSEN = 200
_PANEL_SEPARATOR = "+"


@dataclass(frozen=True, slots=True, kw_only=True)
class Selection:
    """The judge, baseline and filters that a user has asked for, before they are looked up.

    An empty field means the default. `model` and `category` take a name, a glob, or several.
    """

    judge: str | None = None
    baseline: str | None = None
    model: Names = ()
    category: Names = ()
    where: Where = field(default_factory=dict)
    turn: int | None = None
    criterion: Names = ()
    """One criterion or several. A review asks them all, and results are on the first."""

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> Self:
        """Pick the selection out of a call's keywords or a command's flags."""
        given = {each.name: values.get(each.name) for each in fields(cls)}
        return cls(**{name: value for name, value in given.items() if value is not None})

    def keywords(self, *left_out: str) -> dict[str, Any]:
        """Return it as the keywords of a result, without those that the result does not take."""
        values = asdict(self) | {"criterion": self.first_criterion}
        return {name: value for name, value in values.items() if name not in left_out}

    @property
    def first_criterion(self) -> str | None:
        return next(iter(as_names("criterion", self.criterion or ())), None)

    def filters(self, store: Store, arity: int | None = 2) -> Filters:
        """Look the model, columns, turn and first criterion up in a store."""
        criterion = choose_criterion(store, self.first_criterion, arity)
        return choose_filters(store, self.model, self.category, self.turn, criterion, self.where)


def match_names(kind: str, patterns: Names, known: Sequence[str]) -> tuple[str, ...]:
    """Return the known names that fit any of `patterns`. A pattern that fits none is an error."""
    matched: list[str] = []
    for pattern in as_names(kind, patterns):
        names = _names_that_fit(pattern, known)
        if not names:
            raise RejudgeError(unknown_name_message(kind, pattern, known))
        matched += names
    return tuple(dict.fromkeys(matched))


def _names_that_fit(pattern: str, known: Sequence[str]) -> list[str]:
    """Try a pattern as an exact name, then as a glob, and then as a glob that ignores case."""
    if pattern in known:
        return [pattern]
    names = [name for name in known if fnmatchcase(name, pattern)]
    if names:
        return names
    return [name for name in known if fnmatchcase(name.casefold(), pattern.casefold())]


def choose_filters(
    store: Store,
    model: Names = (),
    category: Names = (),
    turn: int | None = None,
    criterion: str = "",
    where: Where | None = None,
) -> Filters:
    """Look up the models, values and turn that a user has named, for a known criterion."""
    if turn is not None:
        turns = summary.turns(store)
        if turn not in turns:
            known = [str(number) for number in turns]
            raise RejudgeError(unknown_name_message("turn", str(turn), known))
    models: tuple[str, ...] = ()
    if model:
        models = match_names("model", model, summary.contestants(store))
    wanted = [(CATEGORY_COLUMN, category)] if category else []
    wanted += (where or {}).items()
    return Filters(models, _choose_values(store, wanted), turn, criterion=criterion)


def _choose_values(store: Store, wanted: Iterable[tuple[str, Any]]) -> Columns:
    chosen: dict[str, list[str]] = {}
    for name, given in wanted:
        column = choose_column(store, name)
        is_one = isinstance(given, str) or not isinstance(given, Iterable)
        patterns = [str(given)] if is_one else [str(each) for each in given]
        values = match_names(column, patterns, columns.values(store, column))
        if column != CATEGORY_COLUMN and not 0 < len(values) <= _MAX_VALUES_CHOSEN:
            raise RejudgeError(
                f"Choose from 1 to {_MAX_VALUES_CHOSEN} values of {column}, not {len(values):,}."
            )
        chosen.setdefault(column, []).extend(values)
    return as_columns(chosen)


def choose_column(store: Store, name: str) -> str:
    """Look up a column that slices the prompts: one of the cases', or `MODEL:NAME`."""
    if name == CATEGORY_COLUMN:
        return name
    model, _, name = name.rpartition(":")
    column = _match_one("column", name, columns.names(store))
    if model:
        model = _match_one(f"model with {column} named", model, columns.models_with(store, column))
        return f"{model}:{column}"
    mixed = column != CATEGORY_COLUMN and columns.count_mixed(store, column)
    if mixed:
        example = next(iter(columns.models_with(store, column)), "MODEL")
        raise RejudgeError(
            f"{column} differs between the answers to {pluralize(mixed, 'prompt')}, so it does not "
            f"say which cases to take. Name whose answers choose them, as in {example}:{column}."
        )
    return column


def _match_one(kind: str, name: str, known: Sequence[str]) -> str:
    first, *others = match_names(kind, name, known)
    if others:
        raise RejudgeError(f"'{name}' fits both {first} and {others[0]}. Name one.")
    return first


def choose_reviewers(store: Store, reviewer: Names, criterion: str) -> tuple[str, ...]:
    """Look up the reviewers that a user has named, among those with votes on a criterion."""
    if not reviewer:
        return ()
    return match_names("reviewer", reviewer, sorted(summary.reviewers(store, criterion)))


def choose_judge(store: Store, name: str | None, criterion: str) -> tuple[str | None, list[str]]:
    """Return the judge to use, and a note if it was the default among several.

    The default is the judge in the settings, or else the one with the most verdicts. The judge is
    None if the store has no verdicts.
    """
    counts = summary.judges(store, criterion)
    judges = list(counts)
    if name is not None:
        return find_judge(judges, name), []
    if len(judges) < 2:
        return next(iter(judges), None), []
    chosen = criteria.chosen_judge(store, criterion)
    if chosen in judges:
        return chosen, []

    default, runner_up = judges[:2]
    if counts[default] == counts[runner_up]:
        reason = f"came before {runner_up} and has as many verdicts"
    else:
        reason = f"has the most verdicts of {len(judges)} judges"
    note = (
        f"Using {default}, which {reason}. --judge picks another, "
        "and `rejudge settings --judge NAME` fixes the choice."
    )
    return default, [note]


def choose_judge_or_panel(
    store: Store, name: str | None, criterion: str
) -> tuple[str | None, list[str]]:
    """Do as `choose_judge` does, but take `A+B` for a panel, which is named by its judges."""
    if name is None:
        return choose_judge(store, name, criterion)
    judges = list(summary.judges(store, criterion))
    if not _is_panel(judges, name):
        return find_judge(judges, name), []
    panel = _PANEL_SEPARATOR.join(_find_members(judges, name))
    if panel in judges:
        raise RejudgeError(
            f"'{name}' would be a panel, but {panel} is the name of a judge. "
            "Name the panel's judges in another order."
        )
    return panel, []


def panel_members(store: Store, judge: str) -> list[str]:
    """Return the judges behind a name that was chosen: a panel's, or else that one judge."""
    if _PANEL_SEPARATOR not in judge:
        return [judge]
    judges = summary.all_judges(store)
    return [judge] if judge in judges else _find_members(judges, judge)


def _is_panel(judges: list[str], name: str) -> bool:
    """Return whether a name joins several with a plus, and is no judge's own."""
    return _PANEL_SEPARATOR in str(name) and not _judges_that_fit(judges, name)


def _find_members(judges: list[str], panel: str) -> list[str]:
    """Look up a panel's judges, whose own names may have a plus in them."""
    members: list[str] = []
    parts = panel.split(_PANEL_SEPARATOR)
    while parts:
        longest_first = [_PANEL_SEPARATOR.join(parts[:end]) for end in range(len(parts), 0, -1)]
        name = next((name for name in longest_first if _judges_that_fit(judges, name)), parts[0])
        if not name.strip():
            raise RejudgeError(f"The panel '{panel}' needs a judge on each side of every +.")
        member = find_judge(judges, name.strip())
        if member in members:
            raise RejudgeError(f"The panel '{panel}' names {member} twice.")
        members.append(member)
        parts = parts[name.count(_PANEL_SEPARATOR) + 1 :]
    return members


def find_judge(judges: list[str], name: str) -> str:
    """Return the one judge that a name, or the start of one, stands for."""
    if _is_panel(judges, name):
        members = _find_members(judges, name)
        raise RejudgeError(
            f"'{name}' is a panel, which has no verdicts of its own and serves only to read "
            f"results from pairs. Name one judge here, such as {members[0]}."
        )
    matches = _judges_that_fit(judges, name)
    if not matches:
        raise RejudgeError(unknown_name_message("judge", str(name), judges))
    if len(matches) > 1:
        raise RejudgeError(
            f"'{name}' fits {len(matches)} judges. Did you mean {' or '.join(matches)}?"
        )
    return matches[0]


def _judges_that_fit(judges: list[str], name: str) -> list[str]:
    if name in judges:
        return [name]
    # A judge that ran here has its model and a hash after its name. Any unique start will do.
    matches = [judge for judge in judges if judge.rpartition("@")[0] == name]
    return matches or [judge for judge in judges if fnmatchcase(judge, f"{name}*")]


def exclusion_notes(store: Store) -> list[str]:
    """Return a note on how many prompts are excluded and how many cases forgotten, if any are."""
    left_out = []
    if count := forgotten.count_forgotten(store):
        left_out.append(pluralize(count, "forgotten case"))
    if count := exclusions.count_excluded(store):
        prompts = pluralize(count, "excluded prompt")
        left_out.append(f"{prompts}. `rejudge exclude` gives the reasons")
    return [f"Left out: {' and '.join(left_out)}."] if left_out else []


def default_reviewer() -> str:
    """Return `REJUDGE_REVIEWER`, or else the login name."""
    try:
        return os.environ.get("REJUDGE_REVIEWER") or getpass.getuser()
    except (OSError, KeyError):
        # A container's user may have no name.
        return "reviewer"
