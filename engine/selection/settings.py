"""The rules that hold for everyone who reviews in a store."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from rejudge.db.connection.store import Store
from rejudge.db.errors import OptionError, RejudgeError
from rejudge.db.queries import criteria, summary
from rejudge.db.queries.settings import PROJECT, read_setting, save_setting
from rejudge.db.records import OVERALL_GRADE
from rejudge.db.scales import Scale
from rejudge.engine.selection.criteria import check_questions, known_criteria
from rejudge.engine.selection.names import Names, find_judge
from rejudge.engine.support.arguments import as_names


@dataclass(frozen=True, slots=True)
class Settings:
    """A project's rules for reviewing."""

    require_blind: bool = False
    """Whether everyone must vote before seeing the verdict."""
    overlap: float = 10
    """The percentage of pairs that go to two reviewers."""
    reasons: tuple[str, ...] = (
        "wrong facts",
        "ignored the instruction",
        "too long",
        "incomplete",
        "faulty reasoning or code",
        "style over substance",
        "unsafe",
        "too close to call",
    )
    """The tags on offer, besides those in use."""
    guidelines: str = ""
    """Text that every reviewer is shown."""
    judge: str | None = None
    """The judge that overall results and queues use unless another is named."""
    criteria: Mapping[str, str] = field(default_factory=dict, hash=False)
    """The question of each criterion, by its name."""
    scales: Mapping[str, str] = field(default_factory=dict, hash=False)
    """The scale of each criterion: "preference", "pass-fail", or a range such as "1-5"."""
    criterion_judges: Mapping[str, str] = field(default_factory=dict, hash=False)
    """The judge that was chosen for each criterion, by giving `judge` one that has judged it."""


_NAMES = ("require_blind", "overlap", "reasons", "guidelines", "judge")


def read_settings(store: Store) -> Settings:
    """Return the saved settings, with the default for any that has never been set."""
    saved = {}
    for name in _NAMES:
        value = read_setting(store, PROJECT, name)
        if value is not None:
            saved[name] = value
    if "reasons" in saved:
        saved["reasons"] = tuple(saved["reasons"])
    saved["criteria"] = criteria.questions(store)
    saved["scales"] = {name: criteria.scale_of(store, name).name for name in known_criteria(store)}
    judges = {name: criteria.chosen_judge(store, name) for name in _named_criteria(store)}
    saved["criterion_judges"] = {name: judge for name, judge in judges.items() if judge}
    return Settings(**saved)


def one_setting(store: Store, name: Literal["require_blind", "overlap"]) -> Any:
    """Return a setting that every vote needs, without reading all the others."""
    saved = read_setting(store, PROJECT, name)
    return getattr(Settings(), name) if saved is None else saved


def _named_criteria(store: Store) -> list[str]:
    return [name for name in criteria.in_use(store) if name != OVERALL_GRADE]


def change_settings(store: Store, changes: Mapping[str, Any]) -> None:
    """Save all of the changes, or none if one is wrong. None puts a setting's default back."""
    changes = dict(changes)
    questions = check_questions(changes.pop("criteria", None) or {})
    scale = _check_scale(changes.pop("scale", None), questions)
    if "judge" in changes:
        changes["judge"] = _full_judge_name(store, changes["judge"])
    checked = _check_changes(changes)
    with store.writing():
        for criterion, question in questions.items():
            _check_can_ask(store, criterion, question)
            criteria.save_question(store, criterion, question)
            if scale and question:
                criteria.choose_scale(store, criterion, scale)
        if "judge" in changes:
            _save_judge(store, changes.pop("judge"))
        for name, value in changes.items():
            new_value = None if value is None else getattr(checked, name)
            save_setting(store, PROJECT, name, new_value)


def _check_scale(name: str | None, questions: Mapping[str, str | None]) -> Scale | None:
    if name is None:
        return None
    if not any(questions.values()):
        raise OptionError("scale", "Give a criterion and its question along with its scale.")
    scale = Scale.named(name)
    if scale is None:
        raise OptionError(
            "scale", f"'{name}' is no scale. Give pass-fail, preference, or a range such as 1-5."
        )
    return scale


def _check_can_ask(store: Store, criterion: str, question: str | None) -> None:
    """Refuse another question under a name whose votes, verdicts or handouts have the old one."""
    old_question = criteria.questions(store).get(criterion)
    if question != old_question:
        criteria.refuse_change_while_asked(store, criterion)
    is_changed = question and old_question and question != old_question
    if is_changed and criterion in criteria.in_use(store):
        raise RejudgeError(
            f"The votes and verdicts on {criterion} answer '{old_question}', so give another "
            "question a new name. If only the wording changes, first remove the question with "
            f"`rejudge settings --criterion {criterion}=`."
        )


def _save_judge(store: Store, judge: str | None) -> None:
    """Choose a judge for the questions that it has judged, or with None choose none for any."""
    affected = criteria.judged_by(store, judge) if judge else ["", *criteria.in_use(store)]
    for criterion in affected:
        criteria.save_chosen_judge(store, criterion, judge)


def _full_judge_name(store: Store, name: str | None) -> str | None:
    if not name:
        return None
    return find_judge(summary.all_judges(store), name)


def _check_changes(changes: Mapping[str, Any]) -> Settings:
    """Return the default settings with the changes applied."""
    values = {name: value for name, value in changes.items() if value is not None}
    if "reasons" in values:
        values["reasons"] = _clean_reasons(values["reasons"])
    settings = Settings(**values)
    if not 0 <= settings.overlap <= 100:
        raise RejudgeError("The overlap is a percentage, from 0 to 100.")
    return settings


def _clean_reasons(reasons: Names) -> tuple[str, ...]:
    """Strip each reason, and drop blanks and repeats."""
    stripped = [reason.strip() for reason in as_names("reasons", reasons)]
    return tuple(reason for reason in dict.fromkeys(stripped) if reason)
