"""Results that stand beside our leaderboard: those imported from other benchmarks, and grades."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from math import inf

from rejudge.db.connection.store import Store
from rejudge.db.queries import benchmarks, summary
from rejudge.db.queries.benchmarks import ROUNDING
from rejudge.db.records import OVERALL_GRADE, PUBLISHED, Filters
from rejudge.db.scales import TEN_POINTS
from rejudge.engine.data.pair_data import PairData
from rejudge.engine.estimation.metrics import EVEN
from rejudge.engine.selection.names import Names, match_names
from rejudge.engine.stats.design import ModelEstimates
from rejudge.engine.stats.intervals import Estimate
from rejudge.engine.support.text import join_truncated, pluralize

ByModel = dict[str, float]
"""One metric's value for each model that has it, by the model's name."""


@dataclass(frozen=True, slots=True)
class OtherBenchmarks:
    """Every result in the store that is not fitted to pairs."""

    imported: dict[str, ByModel]
    """The imported results, by benchmark."""
    graded: dict[str, ByModel]
    """The mean grades, by judge."""
    shown: Collection[str] | None = None
    """The names of the benchmarks and judges that a leaderboard shows. None means all."""

    @property
    def results(self) -> dict[str, ByModel]:
        """The mean grades and the imported results together, by name."""
        return self.graded | self.imported

    def only(self, names: Names) -> "OtherBenchmarks":
        """Return a copy that shows the results with these names or globs, or all if none."""
        if not names:
            return self
        return replace(self, shown=match_names("benchmark", names, list(self.results)))

    def results_for(self, model: str) -> dict[str, float]:
        """Return the shown results that a model has, by name."""
        results = self.results
        names = self.shown or results
        return {name: results[name][model] for name in names if model in results[name]}

    def published(self, *, length_controlled: bool) -> ByModel:
        """Return the win rates of AlpacaEval's published leaderboard, if it was imported."""
        column = "length_controlled_winrate" if length_controlled else "win_rate"
        return self.imported.get(PUBLISHED[column], {})

    def notes(self, models: Collection[str]) -> list[str]:
        """Return a note that names those of our models that the imported results lack."""
        imported_models = models_in(self.imported.values())
        unmatched = [model for model in models if model not in imported_models]
        if not imported_models or not unmatched:
            return []
        return [
            f"No imported result has these names: {join_truncated(unmatched)}. "
            "`rejudge correlate` lists all that differ."
        ]


def models_in(metrics: Collection[ByModel]) -> set[str]:
    """Return the models that have a value in any of these metrics."""
    models: set[str] = set()
    for by_model in metrics:
        models.update(by_model)
    return models


def read_other_benchmarks(
    store: Store, filters: Filters, judge: str | None = None
) -> OtherBenchmarks:
    """Read the imported results and the mean overall grades. The filters apply only to the grades.

    With a `judge`, win rates that were published for another judge are left out.
    """
    filters = replace(filters, criterion=OVERALL_GRADE)
    graders = summary.judges(store, OVERALL_GRADE)
    graded = {grader: _mean_grades(store, grader, filters) for grader in graders}
    return OtherBenchmarks(imported=benchmarks.results(store, judge), graded=graded)


def _mean_grades(store: Store, judge: str, filters: Filters) -> ByModel:
    values = summary.mean_grades(store, judge, filters)
    return {model: TEN_POINTS.grade_of(value) for model, value in values.items()}


@dataclass(frozen=True, slots=True)
class PublishedBoard:
    """The published win rates that ours can be set against."""

    win_rates: ByModel = field(default_factory=dict)
    """Empty if none were imported, or if they cannot be compared with ours."""
    is_length_controlled: bool = False
    notes: list[str] = field(default_factory=list)

    def rank(self, model: str, *, raw: Estimate | None, lc: Estimate | None) -> int | None:
        """Return the place of a model with these win rates, not counting its own published row."""
        ours = lc if self.is_length_controlled else raw
        if ours is None or not self.win_rates:
            return None
        other_rates = [rate for name, rate in self.win_rates.items() if name != model]
        return 1 + sum(rate > ours.value for rate in other_rates)


def choose_published_board(
    data: PairData,
    benchmarks: OtherBenchmarks,
    filters: Filters,
    length_method: str | None,
    *,
    win_rates: ModelEstimates,
    is_alpaca_judge: bool,
) -> PublishedBoard:
    """Choose the published LC win rates if ours use the same method, and else the raw ones."""
    raw_rates = benchmarks.published(length_controlled=False)
    if not raw_rates:
        return PublishedBoard()

    # A published leaderboard does not name its baseline, but that model has exactly 50 there.
    baseline_rates = [raw_rates.get(name) for name in data.model_names(data.is_baseline)]
    has_same_baseline = baseline_rates == [EVEN.value]
    # Nor need it name its judge, but only that judge gives a model the very same win rate.
    has_same_judge = is_alpaca_judge or any(
        abs(100 * ours - raw_rates.get(model, inf)) < ROUNDING
        for model, ours in zip(data.models, win_rates.values, strict=True)
    )
    if filters.where or not (has_same_baseline and has_same_judge):
        note = (
            "No place on the published leaderboard: "
            "that needs its judge, its baseline, and all of its instructions."
        )
        return PublishedBoard(notes=[note])

    lc_rates = benchmarks.published(length_controlled=True)
    is_length_controlled = length_method == "alpaca" and bool(lc_rates)
    published = lc_rates if is_length_controlled else raw_rates
    metric = "LC win rate" if is_length_controlled else "win rate"
    models = pluralize(len(published), "published model")
    note = f"Published # is the place among {models} by {metric}."
    return PublishedBoard(published, is_length_controlled=is_length_controlled, notes=[note])
