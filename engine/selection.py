"""Checking the names that a user gives against those in the store."""

import getpass
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from rejudge.db.connection.store import Store
from rejudge.db.errors import RejudgeError
from rejudge.db.queries import exclusions, grades, summary
from rejudge.db.records import Filters
from rejudge.engine.support.text import pluralize, unknown_name_message

Names = str | Iterable[str]
NO_BASELINE = "none"


@dataclass(frozen=True, slots=True, kw_only=True)
class Selection:
    """The judge, baseline and filters that a user has asked for, before they are looked up.

    An empty field means the default. `model` and `category` take a name, a glob, or several.
    """

    judge: str | None = None
    baseline: str | None = None
    model: Names = ()
    category: Names = ()
    turn: int | None = None

    def filters(self, store: Store) -> Filters:
        """Look the model, category and turn up in a store."""
        return choose_filters(store, self.model, self.category, self.turn)


def match_names(kind: str, patterns: Names, known: Sequence[str]) -> tuple[str, ...]:
    """The known names that equal one of `patterns`, or fit it as a glob. A pattern that fits none is an error."""
    found: dict[str, None] = {}
    for pattern in [patterns] if isinstance(patterns, str) else patterns:
        names = (
            [pattern]
            if pattern in known
            else [name for name in known if fnmatchcase(name, pattern)]
        )
        names = names or [
            name for name in known if fnmatchcase(name.casefold(), pattern.casefold())
        ]
        if not names:
            raise RejudgeError(unknown_name_message(kind, pattern, known))
        found.update(dict.fromkeys(names))
    return tuple(found)


def choose_filters(
    store: Store, model: Names = (), category: Names = (), turn: int | None = None
) -> Filters:
    if turn is not None and turn not in (turns := summary.turns(store)):
        raise RejudgeError(unknown_name_message("turn", str(turn), [str(known) for known in turns]))
    return Filters(
        match_names("model", model, summary.models(store)) if model else (),
        match_names("category", category, summary.categories(store)) if category else (),
        turn,
    )


def choose_judge(store: Store, name: str | None) -> tuple[str | None, list[str]]:
    """The judge to use (None if the store has no verdicts), and a note if that was a choice among several."""
    return _choose(list(summary.judges(store)), name)


def choose_grader(store: Store, name: str | None) -> tuple[str | None, list[str]]:
    return _choose(list(grades.graders(store)), name)


def _choose(judges: list[str], name: str | None) -> tuple[str | None, list[str]]:
    if name is not None:
        # A judge that ran here has its model and a hash after its name. Any start that is unique will do.
        short = [judge for judge in judges if name == judge.rpartition("@")[0]]
        found = (
            [name]
            if name in judges
            else short or [judge for judge in judges if fnmatchcase(judge, f"{name}*")]
        )
        if len(found) != 1:
            raise RejudgeError(unknown_name_message("judge", name, found or judges))
        return found[0], []
    if len(judges) > 1:
        return judges[0], [
            f"Using {judges[0]}, which has the most verdicts of {len(judges)} judges; --judge picks another."
        ]
    return next(iter(judges), None), []


def exclusion_notes(store: Store) -> list[str]:
    count = exclusions.count_excluded(store)
    return (
        [f"Left out: {pluralize(count, 'excluded prompt')}. `rejudge exclude` gives the reasons."]
        if count
        else []
    )


def default_reviewer() -> str:
    """`REJUDGE_REVIEWER`, else the login name."""
    try:
        return os.environ.get("REJUDGE_REVIEWER") or getpass.getuser()
    except (OSError, KeyError):  # A container's user may have no name.
        return "reviewer"
