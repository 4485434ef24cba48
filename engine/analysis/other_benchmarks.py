"""Figures that stand beside our leaderboard: imported results of other benchmarks, and mean grades."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from statistics import fmean

from rejudge.db.connection.store import Store
from rejudge.db.errors import RejudgeError
from rejudge.db.queries import benchmarks, grades, summary
from rejudge.db.records import PUBLISHED, Filters
from rejudge.engine.selection import Names, match_names
from rejudge.engine.support.text import join_truncated, normalize_name, unknown_name_message


def _spelling(name: str) -> str:
    return normalize_name(name.rpartition("/")[2])


@dataclass(frozen=True, slots=True)
class OtherBenchmarks:
    imported: dict[str, dict[str, float]]
    """By benchmark and then by model."""
    graded: dict[str, dict[str, float]]
    shown: Collection[str] | None = None

    @property
    def figures(self) -> dict[str, dict[str, float]]:
        return self.graded | self.imported

    def only(self, names: Names) -> "OtherBenchmarks":
        return (
            OtherBenchmarks(
                self.imported, self.graded, match_names("benchmark", names, list(self.figures))
            )
            if names
            else self
        )

    def of(self, model: str) -> dict[str, float]:
        figures = self.figures
        return {
            name: figures[name][model] for name in self.shown or figures if model in figures[name]
        }

    def published(self, *, by_length: bool) -> dict[str, float]:
        return self.imported.get(
            PUBLISHED["length_controlled_winrate" if by_length else "win_rate"], {}
        )

    def notes(self, models: Collection[str]) -> list[str]:
        theirs = {model for figures in self.imported.values() for model in figures}
        if not theirs or not (unmatched := [model for model in models if model not in theirs]):
            return []
        return [
            f"No imported result has these names: {join_truncated(unmatched)}. `rejudge correlate` lists all that differ."
        ]


def read_other_benchmarks(store: Store, filters: Filters) -> OtherBenchmarks:
    graded = {}
    for judge in grades.graders(store):
        marks: defaultdict[str, list[float]] = defaultdict(list)
        for model, *_, grade in grades.grade_rows(store, judge, filters):
            marks[model] += [] if grade is None else [grade]
        graded[judge] = {model: fmean(own) for model, own in marks.items() if own}
    return OtherBenchmarks(benchmarks.results(store), graded)


def likely_aliases(theirs: Collection[str], ours: Collection[str]) -> dict[str, str]:
    """Names that differ only in case, punctuation, an organisation or a letter or two, and never in a number."""
    by_spelling, found = {_spelling(name): name for name in theirs}, {}
    for name in ours:
        digits = re.sub(r"\D", "", _spelling(name))
        alike = [spelling for spelling in by_spelling if re.sub(r"\D", "", spelling) == digits]
        for spelling in get_close_matches(_spelling(name), alike, 1, 0.9):
            found[by_spelling[spelling]] = name
    return found


def _check_alias(store: Store, theirs: str, ours: str) -> None:
    models = [
        *summary.models(store),
        *summary.answer_counts(store),
        *benchmarks.benchmarked_models(store),
    ]
    if ours not in models:
        raise RejudgeError(unknown_name_message("model", ours, list(dict.fromkeys(models))))
    if both := [
        name
        for name, values in benchmarks.results(store).items()
        if {theirs, ours} <= values.keys()
    ]:
        raise RejudgeError(
            f"{theirs} and {ours} each have a figure for {join_truncated(both, 3)}, so they are two models."
        )


def change_aliases(store: Store, changes: Mapping[str, str | None]) -> dict[str, str]:
    if changes:
        with store.writing():
            for theirs, ours in changes.items():
                known = (
                    benchmarks.benchmarked_models(store)
                    if ours
                    else list(benchmarks.aliases(store))
                )
                if theirs not in known:
                    raise RejudgeError(
                        unknown_name_message(
                            "model in the imported results named" if ours else "alias",
                            theirs,
                            known,
                        )
                    )
                if ours:
                    _check_alias(store, theirs, ours)
                benchmarks.set_alias(store, theirs, ours)
    return benchmarks.aliases(store)
