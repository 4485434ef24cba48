"""Checking the names that a user gives against those in the store."""

import getpass
import os
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from rejudge.db import contents, exclusions, grades
from rejudge.db.errors import RejudgeError
from rejudge.db.records import Filters
from rejudge.db.store import Store
from rejudge.engine.text import counted, no_such

Names = str | Iterable[str]
NO_BASELINE = "none"


def matches(kind: str, patterns: Names, known: Sequence[str]) -> tuple[str, ...]:
    """The known names that equal one of `patterns`, or fit it as a glob. A pattern that fits none is an error."""
    found: dict[str, None] = {}
    for pattern in [patterns] if isinstance(patterns, str) else patterns:
        names = [pattern] if pattern in known else [name for name in known if fnmatchcase(name, pattern)]
        names = names or [name for name in known if fnmatchcase(name.casefold(), pattern.casefold())]
        if not names:
            raise RejudgeError(no_such(kind, pattern, known))
        found.update(dict.fromkeys(names))
    return tuple(found)


def choose_filters(store: Store, model: Names = (), category: Names = (), turn: int | None = None) -> Filters:
    if turn is not None and turn not in (turns := contents.turns(store)):
        raise RejudgeError(no_such("turn", str(turn), [str(known) for known in turns]))
    return Filters(
        matches("model", model, contents.models(store)) if model else (),
        matches("category", category, contents.categories(store)) if category else (),
        turn,
    )


def choose_judge(store: Store, name: str | None) -> tuple[str | None, list[str]]:
    """The judge to use (None if the store has no verdicts), and a note if that was a choice among several."""
    return _choose(list(contents.judges(store)), name)


def choose_grader(store: Store, name: str | None) -> tuple[str | None, list[str]]:
    return _choose(list(grades.graders(store)), name)


def _choose(judges: list[str], name: str | None) -> tuple[str | None, list[str]]:
    if name is not None:
        # A judge that ran here has its model and a hash after its name. Any start that is unique will do.
        short = [judge for judge in judges if name == judge.rpartition("@")[0]]
        found = [name] if name in judges else short or [judge for judge in judges if fnmatchcase(judge, f"{name}*")]
        if len(found) != 1:
            raise RejudgeError(no_such("judge", name, found or judges))
        return found[0], []
    if len(judges) > 1:
        return judges[0], [
            f"Using {judges[0]}, which has the most verdicts of {len(judges)} judges; --judge picks another."
        ]
    return next(iter(judges), None), []


def exclusion_notes(store: Store) -> list[str]:
    count = exclusions.count_excluded(store)
    return [f"Left out: {counted(count, 'excluded prompt')}. `rejudge exclude` gives the reasons."] if count else []


def default_reviewer() -> str:
    """`REJUDGE_REVIEWER`, else the login name."""
    try:
        return os.environ.get("REJUDGE_REVIEWER") or getpass.getuser()
    except (OSError, KeyError):  # A container's user may have no name.
        return "reviewer"
