"""Criteria: the questions that are asked of a pair or of one answer, besides the overall ones."""

import shlex
from collections.abc import Mapping

from rejudge.db.connection.store import Store
from rejudge.db.errors import OptionError, RejudgeError
from rejudge.db.queries import criteria, summary
from rejudge.db.records import OVERALL, OVERALL_GRADE, OVERALL_PASS, criterion_key
from rejudge.engine.support.text import join_truncated, unknown_name_message

_BUILT_IN_QUESTIONS = {
    OVERALL_GRADE: "How good is this answer?",
    OVERALL_PASS: "Is this answer good enough to give to the user?",
}


def known_criteria(store: Store, arity: int | None = None) -> list[str]:
    """List the criteria that have a question, verdicts or votes, but for the overall preference.

    With an `arity`, only those that are asked of so many answers at a time.
    """
    names = sorted({*criteria.questions(store), *criteria.in_use(store)})
    return [name for name in names if arity in (None, criteria.scale_of(store, name).arity)]


def choose_criterion(store: Store, name: str | None, arity: int | None = 2) -> str:
    """Look up a criterion on so many answers at a time, or with None on any number.

    "overall" gives the empty name. So does None, unless the store is one of single answers.
    """
    if not name:
        return _default_criterion(store, arity)
    key = criterion_key(name)
    known = known_criteria(store)
    if key and key not in (*known, *_BUILT_IN_QUESTIONS):
        if not known:
            raise RejudgeError(
                f"There is no criterion '{name}'. Add one with `rejudge settings --criterion "
                "NAME=QUESTION`."
            )
        raise RejudgeError(unknown_name_message("criterion", key, [OVERALL, *known]))
    if arity in (None, criteria.scale_of(store, key).arity):
        return key
    if arity == 2:
        command = shlex.join(["rejudge", "grades", "--criterion", key])
        raise RejudgeError(f"{key} grades single answers, and has no pairs. See `{command}`.")
    if not key:
        return _default_criterion(store, arity)
    command = shlex.join(["rejudge", "leaderboard", "--criterion", key])
    raise RejudgeError(f"{key} compares two answers, and has no grades. See `{command}`.")


def default_criteria(store: Store, arity: int | None = None) -> list[str]:
    """Return the overall preference if there may be pairs, and else what is asked of one answer."""
    if arity == 2 or (arity is None and summary.has_pairs(store, criterion="")):
        return [""]
    graded = criteria.in_use(store, arity=1) or known_criteria(store, arity=1)
    if arity is None and not graded and len(summary.answering_models(store)) != 1:
        return [""]
    return [OVERALL_GRADE] if OVERALL_GRADE in graded else graded or [OVERALL_PASS]


def default_for_two(store: Store) -> str | None:
    """Name the criterion for comparing two runs, unless the store's default is the one."""
    return None if known_criteria(store, arity=1) else OVERALL


def _default_criterion(store: Store, arity: int | None) -> str:
    names = default_criteria(store, arity)
    if len(names) > 1:
        raise OptionError("criterion", f"Say which criterion: {join_truncated(names, 12)}.")
    return names[0]


def choose_graded_criterion(store: Store, name: str | None) -> str:
    """Look up a criterion on single answers that has grades or labels."""
    criterion = choose_criterion(store, name, arity=1)
    if criterion not in criteria.in_use(store):
        named = ["--criterion", criterion] if criterion != OVERALL_PASS else []
        judge, review = (shlex.join(["rejudge", verb, *named]) for verb in ("judge", "review"))
        subject = f"{criterion} has" if named else "The store has"
        raise RejudgeError(f"{subject} no grades. Import some, or run `{judge}` or `{review}`.")
    return criterion


def question_of(store: Store, criterion: str) -> str | None:
    """Return what judges and reviewers are asked on a criterion, or None for the overall one."""
    if not criterion:
        return None
    # A criterion that came in a file may have only its name.
    unworded = {
        "preference": f"Which answer is better for: {criterion}?",
        "pass-fail": f"Does this answer pass for: {criterion}?",
        "score": f"How does this answer score for: {criterion}?",
    }[criteria.scale_of(store, criterion).kind]
    return (criteria.questions(store) | _BUILT_IN_QUESTIONS).get(criterion, unworded)


def check_questions(changes: Mapping[str, str | None]) -> dict[str, str | None]:
    """Return changes to the criteria's questions with their names as the store spells them."""
    checked = {}
    for name, question in changes.items():
        key = criterion_key(name)
        if key in ("", *_BUILT_IN_QUESTIONS):
            raise RejudgeError(f"A criterion needs a name other than '{key or OVERALL}'.")
        checked[key] = (question or "").strip() or None
    return checked
