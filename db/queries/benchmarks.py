"""Scores from other benchmarks, and the other names that those give to our models."""

from collections import defaultdict

from rejudge.db.connection.store import Store
from rejudge.db.queries.settings import PROJECT, read_setting, save_setting

_ALIAS_PREFIX = "alias "
"""An alias is a project setting, named by this and the model's name in the other benchmark."""


def aliases(store: Store) -> dict[str, str]:
    """Return our name for each model that has an alias, by its name in the other benchmark."""
    setting_names = store.column(
        "SELECT DISTINCT name FROM settings WHERE reviewer = ? AND name GLOB ?",
        [PROJECT, f"{_ALIAS_PREFIX}*"],
    )
    our_names = {}
    for setting_name in sorted(setting_names):
        our_name = read_setting(store, PROJECT, setting_name)
        if our_name:
            our_names[setting_name.removeprefix(_ALIAS_PREFIX)] = our_name
    return our_names


def set_alias(store: Store, theirs: str, ours: str | None) -> None:
    """Record our name for a model of another benchmark, or with None remove it."""
    save_setting(store, PROJECT, _ALIAS_PREFIX + theirs, ours)


def benchmarked_models(store: Store) -> list[str]:
    """Return the models that have a result, by the names in their files."""
    return store.column(
        "SELECT DISTINCT model FROM results WHERE batch_id IN live_batches ORDER BY model"
    )


def results(store: Store) -> dict[str, dict[str, float]]:
    """Return each benchmark's latest score for each model, with aliases applied.

    Benchmarks keep the order of their files.
    """
    our_names = aliases(store)
    rows = store.rows(
        """
        SELECT benchmark, model, value
        FROM results
        JOIN batches ON batches.id = batch_id
        WHERE batch_id IN live_batches
        ORDER BY started_at, uid, seq
        """
    )
    by_benchmark: defaultdict[str, dict[str, float]] = defaultdict(dict)
    for benchmark, model, value in rows:
        by_benchmark[benchmark][our_names.get(model, model)] = value
    return dict(by_benchmark)
