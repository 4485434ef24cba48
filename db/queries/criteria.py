"""The criteria that a store has: the questions that are asked of its pairs."""

from rejudge.db.connection.store import Store
from rejudge.db.queries.settings import PROJECT, read_prefixed_settings, read_setting, save_setting

_SETTING_PREFIX = "criterion "


def questions(store: Store) -> dict[str, str]:
    """Return the question of each criterion that has been given one, by name."""
    return read_prefixed_settings(store, _SETTING_PREFIX)


def save_question(store: Store, name: str, question: str | None) -> None:
    """Give a criterion its question, or with None take it away. Each is merged by itself."""
    save_setting(store, PROJECT, _SETTING_PREFIX + name, question)


def in_use(store: Store) -> list[str]:
    """Return the criteria that have verdicts or votes, apart from the overall preference."""
    return store.column(
        """
        SELECT criterion FROM all_matchups WHERE criterion != ''
        UNION
        SELECT criterion FROM all_votes WHERE criterion != ''
        """
    )


def chosen_judge(store: Store, criterion: str) -> str | None:
    """Return the judge that the settings name for a criterion, or for the overall preference."""
    judge: str | None = read_setting(store, PROJECT, _judge_setting(criterion))
    return judge


def save_chosen_judge(store: Store, criterion: str, judge: str | None) -> None:
    """Name a criterion's judge in the settings, or with None name none."""
    save_setting(store, PROJECT, _judge_setting(criterion), judge)


def judged_by(store: Store, judge: str) -> list[str]:
    """Return the criteria on which a judge has verdicts. The overall preference is ""."""
    return store.column("SELECT DISTINCT criterion FROM all_matchups WHERE judge = ?", [judge])


def _judge_setting(criterion: str) -> str:
    return f"judge of {criterion}" if criterion else "judge"
