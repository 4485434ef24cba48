"""The runs that some names mean, and one judge's scores for each of them on each prompt."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean

import numpy as np

from rejudge.db.connection.store import Store
from rejudge.db.errors import OptionError, RejudgeError
from rejudge.db.queries import criteria, head_to_head, reviews, summary
from rejudge.db.queries.answers import prompts_that_fit, split_name, with_model
from rejudge.db.queries.run_scores import Run, Score, judged_criteria, read_runs, read_scores
from rejudge.db.records import OVERALL_GRADE, Filters
from rejudge.engine.selection.names import match_names

_DIGITS = re.compile(r"([0-9]+)")


def usual_criterion(store: Store, name: str) -> str | None:
    """Return a model's only criterion. Overall grades come before the pairs that they make."""
    model, _ = split_name(store, name)
    first, *_ = match_names("model", model, summary.contestants(store))
    judged = judged_criteria(store, first)
    if OVERALL_GRADE in judged:
        return OVERALL_GRADE
    return judged[0] if len(judged) == 1 else None


class ScoredRuns:
    """Runs side by side. The arrays have shape (runs, prompts).

    Attributes:
        baseline: The one run that all are set against. None for single answers.
        rival: A run that more of them have met than the baseline, if there is one.
        scores: The judge's, from 0 to 1, or NaN.
        reviewed: The same, with votes in place of the scores that have any.
        items: An item behind each score.
        cases: The case of each prompt, shape (prompts,).
        served: For each run, the model that gave most of its scores, if that is known.
    """

    def __init__(
        self,
        store: Store,
        names: Sequence[str],
        judge: str | None,
        baseline: str | None,
        filters: Filters,
    ) -> None:
        self._store = store
        self.scale = criteria.scale_of(store, filters.criterion)
        self._scores = read_scores(store, judge, filters.criterion)
        self._known = summary.contestants(store)
        self._runs_of: dict[str, list[Run]] = {}
        self.runs = self._find(names)
        self.baseline: Run | None = None
        self.rival: Run | None = None
        if self.scale.arity == 2:
            self._pin_baseline(baseline)

        answered = {prompt for run in self.runs for prompt in run.prompts.values()}
        if self.baseline:
            answered &= set(self.baseline.prompts.values())
        self.prompts = sorted(prompts_that_fit(store, filters, list(answered)))
        case_of = head_to_head.conversations(store, self.prompts)
        self.cases = np.unique([case_of[key].case for key in self.prompts], return_inverse=True)[1]
        self.is_answered = np.array(
            [np.isin(self.prompts, list(run.prompts.values())) for run in self.runs]
        )
        self._read(reviews.mean_votes(store, filters.criterion))

    def name(self, run: Run) -> str:
        """Return what a run is called: its model's name, with its number if there are several."""
        return f"{run.model}@{run.number}" if len(self._runs_of[run.model]) > 1 else run.model

    def _read(self, votes: dict[int, float]) -> None:
        shape = self.is_answered.shape
        self.scores, self.reviewed = np.full(shape, np.nan), np.full(shape, np.nan)
        self.items = np.zeros(shape, np.int64)
        self.served: list[str | None] = []
        column_of = {prompt: column for column, prompt in enumerate(self.prompts)}
        opponents = set(self._ids(self.baseline)) if self.baseline else {None}
        for row, run in enumerate(self.runs):
            by_column = defaultdict(list)
            served: Counter[str | None] = Counter()
            for score in self._scores_of(run):
                is_wanted = score.opponent in opponents and score.prompt_id in column_of
                if is_wanted and score.value is not None:
                    is_pass_fail = self.scale.kind == "pass-fail"
                    value = self.scale.outcome(score.value) if is_pass_fail else score.value
                    vote = votes.get(score.item_id)
                    if vote is not None and score.is_side_b:
                        vote = 1 - vote
                    reviewed = value if vote is None else vote
                    by_column[column_of[score.prompt_id]].append((reviewed, value, score.item_id))
                    served[score.served_model] += 1
            for column, samples in by_column.items():
                self.reviewed[row, column] = fmean([reviewed for reviewed, _, _ in samples])
                self.scores[row, column] = fmean([value for _, value, _ in samples])
                _, _, self.items[row, column] = min(samples)
            self.served.append(max(served, key=served.__getitem__, default=None))
        if self.items.any():
            is_baseline = [run is self.baseline for run in self.runs]
            self.scores[is_baseline] = self.reviewed[is_baseline] = 0.5

    def _find(self, names: Sequence[str]) -> list[Run]:
        """Return all the runs of one model, or else the run that each name means."""
        wanted = [
            (match_names("model", model, self._known), number)
            for model, number in (split_name(self._store, name) for name in names)
        ]
        self._load([model for models, _ in wanted for model in models])
        runs = []
        for models, number in wanted:
            if len(wanted) == len(models) == 1 and number is None:
                return self._runs_of[models[0]]
            runs += _oldest_first([self._run(model, number) for model in models])
        return list({id(run): run for run in runs}.values())

    def _load(self, models: Sequence[str]) -> None:
        unread = [model for model in models if model not in self._runs_of]
        self._runs_of |= read_runs(self._store, unread, self._scores)

    def _run(self, model: str, number: int | None) -> Run:
        runs = self._runs_of[model]
        for run in reversed(runs):
            if number in (None, run.number):
                return run
        raise RejudgeError(f"There is no run {model}@{number}. The latest is {runs[-1].number}.")

    def _pin_baseline(self, name: str | None) -> None:
        """Take the run that was named, or else the one that most have met, or else the first."""
        met = Counter(
            opponent
            for run in self.runs
            for opponent in {score.opponent for score in self._scores_of(run)}
        )
        models = [
            split_name(self._store, model)[0]
            for model, answers in self._scores.items()
            if not met.keys().isdisjoint(answers)
        ]
        self._load(models)
        others = [run for model in dict.fromkeys(models) for run in self._runs_of[model]]

        def meetings(run: Run) -> int:
            return sum(met[answer] for answer in self._ids(run))

        commonest = max([*self.runs, *others], key=meetings)
        # Runs that each met the one before have no common opponent.
        is_chain = any(commonest is run for run in self.runs) and (
            meetings(commonest) <= 2 * len(commonest.prompts)
        )
        self.baseline = self.runs[0] if is_chain else commonest
        if name is not None:
            model, number = split_name(self._store, name)
            model, *more = match_names("model", model, self._known)
            if more:
                raise OptionError("baseline", f"'{name}' fits {model} and {more[0]}. Name one.")
            self._load([model])
            self.baseline = self._run(model, number)
            if not is_chain and meetings(commonest) > meetings(self.baseline):
                self.rival = commonest

    def _ids(self, run: Run) -> Iterator[int]:
        """Yield a run's answers, and their copies that were paired with their own model's."""
        yield from run.prompts
        if (alias := f"{run.model}@{run.number}") in self._scores:
            for arrivals in run.arrivals.values():
                yield from (with_model(each.row, alias).id for each in arrivals)

    def _scores_of(self, run: Run) -> Iterator[Score]:
        own, copies = (
            self._scores.get(name, {}) for name in (run.model, f"{run.model}@{run.number}")
        )
        for answer in self._ids(run):
            yield from own.get(answer) or copies.get(answer) or ()


def _oldest_first(runs: list[Run]) -> list[Run]:
    """Order the runs of a glob: by their names if only numbers differ, and else by date."""

    def numbers(run: Run) -> list[int]:
        return list(map(int, _DIGITS.findall(run.model)))

    if len({_DIGITS.sub("0", run.model) for run in runs}) == 1:
        return sorted(runs, key=numbers)
    return sorted(runs, key=lambda run: (run.started_at, numbers(run)))
