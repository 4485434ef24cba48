"""Figures from other benchmarks, and other names for our models."""

from collections import defaultdict

from rejudge.db.connection.store import Store
from rejudge.db.queries.settings import PROJECT, read_setting, save_setting

_ALIAS = "alias "


def aliases(store: Store) -> dict[str, str]:
    names = store.column(
        "SELECT DISTINCT name FROM settings WHERE reviewer = ? AND name GLOB ?",
        [PROJECT, f"{_ALIAS}*"],
    )
    return {
        name.removeprefix(_ALIAS): ours
        for name in sorted(names)
        if (ours := read_setting(store, PROJECT, name))
    }


def set_alias(store: Store, theirs: str, ours: str | None) -> None:
    save_setting(store, PROJECT, _ALIAS + theirs, ours)


def benchmarked_models(store: Store) -> list[str]:
    """By the names in their files."""
    return store.column(
        "SELECT DISTINCT model FROM results WHERE batch_id IN live_batches ORDER BY 1"
    )


def results(store: Store) -> dict[str, dict[str, float]]:
    """Each benchmark's latest figure for each model, with aliases applied. Benchmarks keep their files' order."""
    found: defaultdict[str, dict[str, float]] = defaultdict(dict)
    ours = aliases(store)
    for benchmark, model, value in store.rows(
        """SELECT benchmark, model, value FROM results JOIN batches ON id = batch_id
           WHERE batch_id IN live_batches ORDER BY started_at, uid, seq"""
    ):
        found[benchmark][ours.get(model, model)] = value
    return dict(found)
