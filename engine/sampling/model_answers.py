"""The population of models' single answers, in which each model is a stratum.

It owes nothing to a judge, so labels go on counting when one is added or changed. A judge only sets
the chances.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Set
from functools import cache, cached_property

from rejudge.db import ids
from rejudge.db.connection.store import Store
from rejudge.db.queries import head_to_head, reviews, singles
from rejudge.db.queries.answers import prompts_that_fit
from rejudge.db.queries.draws import Extent
from rejudge.db.queries.singles import Singles
from rejudge.db.records import AUDIT, IN_VIEW, Filters, Item, Matchup
from rejudge.engine.sampling.populations import Population, Stratum, Units
from rejudge.engine.stats import flags


class ModelAnswers(Population):
    """The answers of one run of each model.

    Attributes:
        runs: Each model's answers, whether or not they fit the filters.
    """

    queues = (AUDIT, IN_VIEW)

    def __init__(
        self,
        store: Store,
        judge: str | None,
        filters: Filters,
        *,
        need_texts: bool = False,
        runs: Mapping[str, Singles] | None = None,
    ) -> None:
        """`runs` are the latest ones of the filters' models, unless others are given."""
        super().__init__(store, filters, filters.models)
        self.judge = judge
        self.runs = runs or singles.latest_singles(store, filters.criterion, filters.models)
        self.matchups = [(model, "") for model in self.runs]
        self.that_fit = cache(self._that_fit)
        self.cases = cache(self._find_cases)
        self.case_sizes = cache(lambda model: Counter(self.cases(model).values()))
        self.largest_case = cache(lambda model: max(self.case_sizes(model).values(), default=1))
        self._need_texts = need_texts
        self._flagged = cache(self._find_flagged)
        self._arrivals = cache(lambda *key: singles.arrivals(store, self.that_fit(*key)))

    @cached_property
    def grades(self) -> dict[int, float | None]:
        """The judge's value for each answer that it has been shown."""
        return singles.grades(self.store, self.judge, self.filters.criterion)

    @cached_property
    def labels(self) -> dict[int, float]:
        return reviews.mean_votes(self.store, self.filters.criterion, self.filters.reviewers)

    def units(self, stratum: Stratum) -> Units:
        model, _ = stratum
        cases = self.cases(model)
        by_case = defaultdict(list)
        for item_id in self._drawable(model, cases):
            by_case[cases[item_id]].append(item_id)
        return list(by_case.values())

    def excluded(self, stratum: Stratum) -> Set[int]:
        model, _ = stratum
        return self.cases(model).keys() - self.that_fit(model, self.filters).keys()

    def retired(self, stratum: Stratum) -> int:
        model, _ = stratum
        ever = set(head_to_head.answer_ids(self.store, stratum))
        return ids.digest(ever.difference(self.runs[model].prompts))

    def chances(self, stratum: Stratum) -> tuple[float, float]:
        model, _ = stratum
        return flags.chances(len(self.cases(model)), len(self._flagged(model)))

    def group(self, item_id: int, stratum: Stratum) -> int:
        return flags.FLAGGED if item_id in self._flagged(stratum[0]) else flags.PASSED

    def item(self, item_id: int) -> Item | None:
        linked = self.runs[self._model_of(item_id)].linked if self._model_of(item_id) else {}
        row = linked.get(item_id) or head_to_head.answer_rows(self.store, [item_id]).get(item_id)
        return self.reader.answer_of(row) if row else None

    def save(self, pair_id: int) -> Matchup:
        model = self._model_of(pair_id)
        linked = self.runs[model].linked
        singles.add_singles(self.store, [pair_id], [linked[pair_id]] if pair_id in linked else [])
        return model, ""

    def _read_extents(self, frame: Filters) -> Mapping[Stratum, Extent]:
        extents = {}
        for model in self.runs:
            if answers := self.that_fit(model, frame):
                size = len(answers.keys() - self.runs[model].without_texts) or len(answers)
                extents[model, ""] = Extent(size, ids.digest(answers))
        return extents

    def _came_together(self, stratum: Stratum, frame: Filters, after: str, by: str) -> bool:
        times = self._arrivals(stratum[0], frame)
        return not times or min(times) > after or max(times) <= by

    def _was_replaced(self, pair_id: int) -> bool:
        return not self._model_of(pair_id)

    def _model_of(self, item_id: int) -> str:
        return next((model for model, run in self.runs.items() if item_id in run.prompts), "")

    def _that_fit(self, model: str, filters: Filters) -> dict[int, int]:
        """Return a model's answers that fit some filters, each with its prompt."""
        prompts = self.runs[model].prompts
        fitting = prompts_that_fit(self.store, filters, list(prompts.values()))
        return {item_id: prompt for item_id, prompt in prompts.items() if prompt in fitting}

    def _find_cases(self, model: str) -> dict[int, object]:
        """Return the case of each answer that fits the filters, or would if not excluded."""
        prompts = self.that_fit(model, self._frame(self.filters))
        shared_words = head_to_head.prompts_with_shared_words(self.store)
        look_alikes = [item_id for item_id, prompt in prompts.items() if prompt in shared_words]
        rows = head_to_head.answer_rows(self.store, look_alikes)
        return head_to_head.find_cases(self.store, prompts, {key: [rows[key]] for key in rows})

    def _drawable(self, model: str, item_ids: Mapping[int, object]) -> list[int]:
        """Return the answers that have texts, or all of them if none has or needs any."""
        without_texts = self.runs[model].without_texts
        with_texts = [item_id for item_id in item_ids if item_id not in without_texts]
        return with_texts if with_texts or self._need_texts else list(item_ids)

    def _find_flagged(self, model: str) -> set[int]:
        grades = self.grades
        values = {key: value for key in self.cases(model) if (value := grades.get(key)) is not None}
        cut = flags.flag_below(list(values.values()))
        return {item_id for item_id, value in values.items() if value < cut}
