"""The criteria that a store has: the question, the scale and the chosen judge of each."""

import json

from rejudge.db.connection.store import Store
from rejudge.db.errors import RejudgeError
from rejudge.db.queries.settings import PROJECT, read_prefixed_settings, read_setting, save_setting
from rejudge.db.records import OVERALL, OVERALL_GRADE, OVERALL_PASS
from rejudge.db.scales import PREFERENCE, Scale
from rejudge.db.tables import CriterionRow

_SETTING_PREFIX = "criterion "


def questions(store: Store) -> dict[str, str]:
    """Return the question of each criterion that has been given one, by name."""
    return read_prefixed_settings(store, _SETTING_PREFIX)


def save_question(store: Store, name: str, question: str | None) -> None:
    """Give a criterion its question, or with None take it away. Each is merged by itself."""
    save_setting(store, PROJECT, _SETTING_PREFIX + name, question)


def awaited_reviewers(store: Store, name: str) -> list[str]:
    """Return those who have a handout that asks a criterion's question, with pairs still to do."""
    sql = """
        SELECT DISTINCT reviewer
        FROM active_marks AS mark
        WHERE kind = 'asked' AND criterion = ? AND NOT EXISTS (
            SELECT 1
            FROM active_votes AS vote
            WHERE vote.item_id = mark.item_id
                AND vote.criterion = mark.criterion
                AND (vote.reviewer = mark.reviewer OR vote.voted_at > mark.marked_at)
        )
        ORDER BY reviewer
    """
    return store.column(sql, [name])


def refuse_change_while_asked(store: Store, name: str) -> None:
    """Raise an error if a handout is out whose votes would be taken to answer a new question."""
    reviewers = awaited_reviewers(store, name)
    if reviewers:
        raise RejudgeError(
            f"The question of {name} cannot change while a handout asks it. Import the votes of "
            f"{', '.join(reviewers)} first, or give the new question a new name."
        )


def refuse_staged_questions(store: Store) -> None:
    """Raise an error if a merge would change a question that a handout asks."""
    sql = f"""
        SELECT name, value, max(changed_at) AS latest
        FROM staged.settings AS theirs
        WHERE reviewer = ? AND name GLOB '{_SETTING_PREFIX}*'
        GROUP BY name
        HAVING NOT EXISTS (
            SELECT 1 FROM main.settings WHERE name = theirs.name AND changed_at > latest
        )
    """
    for setting, value, _ in store.rows(sql, [PROJECT]):
        if json.loads(value) != read_setting(store, PROJECT, setting):
            refuse_change_while_asked(store, setting.removeprefix(_SETTING_PREFIX))


def scales(store: Store) -> dict[str, Scale]:
    """Return the scale of each criterion that has been used, and of the overall ones."""
    rows = store.rows("SELECT name, scale, low, high FROM criteria")
    return {name: Scale(*scale) for name, *scale in rows}


def fixed_scales(store: Store) -> dict[str, Scale]:
    """Return the scales, without those of the overall grade and pass unless they are in use."""
    unused = {OVERALL_GRADE, OVERALL_PASS}.difference(in_use(store))
    return {name: scale for name, scale in scales(store).items() if name not in unused}


def scale_of(store: Store, criterion: str) -> Scale:
    """Return a criterion's scale. One that has only a question so far is a preference."""
    row = store.row("SELECT scale, low, high FROM criteria WHERE name = ?", [criterion])
    return Scale(*row) if row else PREFERENCE


def choose_scale(store: Store, criterion: str, scale: Scale) -> None:
    """Give a criterion a scale, in place of any that nothing has used yet."""
    is_used = " OR ".join(
        f"EXISTS (SELECT 1 FROM {table} WHERE criterion = :name)"
        for table in ("verdicts", "votes", "draws")
    )
    store.run(f"DELETE FROM criteria WHERE name = :name AND NOT ({is_used})", {"name": criterion})
    fix_scale(store, criterion, scale)


def fix_scale(store: Store, criterion: str, scale: Scale) -> None:
    """Give a criterion its scale on first use. Another scale than it has is an error."""
    fixed = scales(store).get(criterion)
    if fixed is None:
        store.insert(CriterionRow(criterion, *scale))
    elif fixed != scale:
        raise RejudgeError(_clash(criterion, fixed, scale))


def refuse_staged_clash(store: Store) -> None:
    """Raise an error if an import or a merge would give a criterion a second scale."""
    fixed = scales(store)
    for name, *values in store.rows("SELECT name, scale, low, high FROM staged.criteria"):
        scale = Scale(*values)
        if fixed.setdefault(name, scale) != scale:
            raise RejudgeError(f"{_clash(name, fixed[name], scale)} Nothing was imported.")


def _clash(criterion: str, fixed: Scale, other: Scale) -> str:
    return (
        f"The criterion {criterion or OVERALL} is {fixed}, so it cannot also be {other}. "
        "Give one of the two another name."
    )


def in_use(store: Store, arity: int | None = None) -> list[str]:
    """Return the criteria that have verdicts or votes, apart from the overall preference.

    With an `arity`, only those that are asked of so many answers at a time.
    """
    names = store.column(
        """
        SELECT criterion FROM matchups WHERE criterion != ''
        UNION
        SELECT criterion FROM active_votes WHERE criterion != ''
        """
    )
    fixed = scales(store)
    return [name for name in names if arity in (None, fixed[name].arity)]


def voted_arities(store: Store) -> set[int]:
    """Return 1 if people have voted on single answers, and 2 if they have on pairs."""
    fixed = scales(store)
    return {
        fixed[name].arity for name in store.column("SELECT DISTINCT criterion FROM active_votes")
    }


def chosen_judge(store: Store, criterion: str) -> str | None:
    """Return the judge that the settings name for a criterion, or for the overall preference."""
    judge: str | None = read_setting(store, PROJECT, _judge_setting(criterion))
    return judge


def save_chosen_judge(store: Store, criterion: str, judge: str | None) -> None:
    """Name a criterion's judge in the settings, or with None name none."""
    save_setting(store, PROJECT, _judge_setting(criterion), judge)


def judged_by(store: Store, judge: str) -> list[str]:
    """Return the criteria on which a judge has verdicts. The overall preference is ""."""
    return store.column("SELECT DISTINCT criterion FROM matchups WHERE judge = ?", [judge])


def _judge_setting(criterion: str) -> str:
    # Overall preferences follow from overall grades, so the two share a judge.
    return "judge" if criterion in ("", OVERALL_GRADE) else f"judge of {criterion}"
