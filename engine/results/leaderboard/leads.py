"""Which model is shown to be ahead of which: the test of `compare`, for every two at once.

There are two answers, the judge's and people's. Ranges of ranks count them, and the headline reads
the ranges. Each is a mask of shape (models, models), in which the row's model leads the column's.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, cached_property

import numpy as np

from rejudge.db.connection.store import Store
from rejudge.db.queries import draws, summary
from rejudge.db.records import COMPARE
from rejudge.engine.data.pair_data import PairData
from rejudge.engine.estimation.contenders import always_valid_leads
from rejudge.engine.estimation.context import AnalysisContext, AnalysisOptions
from rejudge.engine.estimation.length_control import (
    MIN_PAIRS,
    LengthControl,
    control_length,
    has_all_features,
    length_features,
)
from rejudge.engine.estimation.metrics import mean_win_rates, with_even_baselines
from rejudge.engine.results.comparison.judge import (
    DIRECT_WORTH,
    JudgeAssessment,
    assess_by_audit,
    assess_by_judge,
    count_as_losses,
    decision_from,
)
from rejudge.engine.results.comparison.people import contradicts, decide_by_people
from rejudge.engine.sampling.head_to_head import DEFAULT_MARGIN, DirectVotes, SharedAnswers
from rejudge.engine.stats.arrays import Floats, Ints, Mask, distinct, numbered
from rejudge.engine.stats.design import Design, ModelEstimates
from rejudge.engine.stats.differences import Leads, ordinary_leads
from rejudge.engine.stats.pooled_length import pooled_lc_win_rates
from rejudge.engine.stats.rates import win_rates
from rejudge.engine.stats.ratings import linked

_RATES = ("calibrated_win_rate", "lc_win_rate", "win_rate")
_RATINGS = ("calibrated_rating", "rating", "win_rate")
"""The first of these that was fitted says which models are the best placed."""

_WORK = 100_000
"""About how many pairs each kind of closer look may go through, the best-placed models first."""
_FEW_MODELS = 10
"""So few get one look however many pairs they have."""
_MAX_DIRECT_FITS = 120
"""The match-ups that get a length control of their own: all those of 16 models."""
_NEARLY_ALL = 0.98
_MIN_PROMPTS = 4
"""No win rate on fewer prompts has an interval that excludes 50."""
_MIN_NET_WINS = 6
"""The wins less the losses below which two models' audit votes get no closer look."""


class ShownLeads:
    """The leads that a leaderboard's data show. Use it while the store is being read."""

    def __init__(
        self,
        store: Store,
        context: AnalysisContext,
        options: AnalysisOptions,
        metrics: dict[str, ModelEstimates],
        length_control: LengthControl,
    ) -> None:
        self._store = store
        self._context = context
        self._options = options
        self._data = data = context.data
        self._metrics = {name: with_even_baselines(data, each) for name, each in metrics.items()}
        self._is_pooled = length_control.method == "pooled"
        affordable = _WORK // (len(data.scores) + len(data.models) ** 2)
        self._looks = max(affordable, int(len(data.models) <= _FEW_MODELS))
        self._shared_answers = cache(self._read_shared_answers)

    def by_metric(self, name: str) -> Mask:
        """Return the leads that hold for one metric."""
        metric = self._metrics[name]
        if name == "weighted_win_rate":
            return self._by_judge & ordinary_leads(metric).shown
        if name == "calibrated_lc_win_rate":
            return self._by_people & always_valid_leads(metric).shown
        has_votes = name == "reviewed_win_rate" and bool(self._data.votes.current.any())
        if has_votes or name.startswith("calibrated") or self._data.judge is None:
            return self._by_people
        return self._by_judge

    def missing_answer_notes(self) -> Iterator[str]:
        """Say if the best-placed of the models that may lack answers does."""
        for pair in self._best_placed_first(self._may_lack_answers)[:1]:
            shared = self._shared_answers(*pair)
            if shared.missing_from_a:
                yield (
                    f"{shared.a} has no answer to {len(shared.missing_from_a):,} of the prompts "
                    f"that {shared.b} has answered. Its figures here leave those out, and "
                    "`rejudge compare` counts them as losses."
                )

    # The judge

    @cached_property
    def _by_judge(self) -> Mask:
        data = self._data
        if data.baselines:
            rates = [self._metrics["win_rate"], self._metrics.get("lc_win_rate")]
            shown = self._on_shared_prompts(_tests_of(rates), self._refit_judge)
        else:
            ratings = self._metrics.get("rating") or self._metrics["win_rate"]
            shown = ordinary_leads(ratings).shown & self._are_linked
        self._go_by_direct_verdicts(shown)
        for a, b in self._with_missing_answers(shown):
            lead = self._assess(a, b).lead
            shown[a, b] = lead is not None and decision_from(lead.estimates, DEFAULT_MARGIN) == "a"
        # Once people's estimates rank the models, the judge's are there only to be set beside them.
        if self._context.calibration.votes_needed:
            self._withdraw_contradicted(shown)
        return shown

    def _refit_judge(self, on_prompts: Mask, of_models: Mask) -> list[Leads]:
        # Only pooled length control makes one model's estimate depend on the others' pairs.
        data = replace(self._data, counted=on_prompts & (of_models | self._is_pooled))
        controlled = control_length(self._store, data, self._options.length_control).estimates
        rates = [mean_win_rates(data, data.scores), controlled]
        return _tests_of([rate and with_even_baselines(data, rate) for rate in rates])

    def _go_by_direct_verdicts(self, shown: Mask) -> None:
        """Let two models' own verdicts decide between them, where they have met often enough."""
        data = self._data
        is_direct = data.scored & ~(data.counted & data.is_baseline[data.design.b])
        if not is_direct.any():
            return
        raw_leads = np.zeros_like(shown)
        rows_by_matchup = {}
        for a, b, rows in self._matchups(is_direct):
            prompts = len(set(data.design.prompts[rows].tolist()))
            if DIRECT_WORTH * prompts < self._shared_prompts[a, b]:
                continue
            shown[a, b] = shown[b, a] = False
            if prompts >= _MIN_PROMPTS:
                rates = win_rates(_direct_design(data, a, rows), data.scores[rows]).estimates
                raw_leads[a, b], raw_leads[b, a] = _wins_and_loses(rates)
                rows_by_matchup[a, b] = rows_by_matchup[b, a] = rows

        features = length_features(data)
        overall = self._metrics.get("lc_win_rate")
        leads_overall = ordinary_leads(overall).shown if overall else raw_leads
        for place, (a, b) in enumerate(self._best_placed_first(raw_leads)):
            rows = rows_by_matchup[a, b]
            rows = rows[has_all_features(features[rows])]
            if len(rows) < MIN_PAIRS:
                shown[a, b] = True
            elif place < _MAX_DIRECT_FITS:
                design = _direct_design(data, a, rows)
                fit = pooled_lc_win_rates(design, data.scores[rows], features[rows])
                shown[a, b], _ = _wins_and_loses(fit.estimates)
            else:
                shown[a, b] = leads_overall[a, b]

    def _withdraw_contradicted(self, shown: Mask) -> None:
        """Take back the judge's leads that the random votes so far speak against."""
        data = self._data
        if np.isnan(self._votes).all() and not self.drawn_head_to_head.any():
            return
        by_votes = mean_win_rates(data, np.where(data.scored, self._votes, np.nan)).values
        has_votes = ~np.isnan(by_votes)
        rates = np.where(has_votes, by_votes, self._metrics["win_rate"].values)
        is_doubted = (rates[:, None] <= rates) & (has_votes[:, None] | has_votes)
        is_doubted |= self._audited_directly & (self._net_wins <= 0)

        doubted = self._best_placed_first(shown & is_doubted)[: self._looks]
        head_to_head = self._best_placed_first(shown & self.drawn_head_to_head)
        shown &= ~is_doubted
        for a, b in dict.fromkeys(doubted + head_to_head):
            shown[a, b] = not self._is_contradicted(a, b)

    def _is_contradicted(self, a: int, b: int) -> bool:
        judged = self._assess(a, b)
        votes = DirectVotes(self._shared_answers(a, b))
        decision, _ = decide_by_people(votes, judged, DEFAULT_MARGIN)
        if decision != "open" or judged.lead is None:
            return decision != "a"
        leans = [lean for lean in (*votes.leans(), judged.audit_lean) if lean]
        return any(contradicts(lean, "a", judged.lead.raw.value, DEFAULT_MARGIN) for lean in leans)

    # People

    @cached_property
    def _by_people(self) -> Mask:
        data = self._data
        shown = np.zeros((len(data.models), len(data.models)), dtype=bool)
        if "calibrated_rating" in self._metrics:
            shown = always_valid_leads(self._metrics["calibrated_rating"]).shown & self._are_linked
        elif "calibrated_win_rate" in self._metrics:
            tests = [always_valid_leads(self._metrics["calibrated_win_rate"])]
            shown = self._on_shared_prompts(tests, self._refit_audit)

        could_settle = self._net_wins >= _MIN_NET_WINS
        if data.baselines or len(data.models) == 2:
            # The audit's votes between these are all that it knows of them, so those decide.
            is_in_question = could_settle
            shown &= could_settle | ~self._audited_directly
        else:
            is_opposed = self._audited_directly & (self._net_wins <= 0)
            is_in_question = np.where(shown, is_opposed, could_settle)
            shown &= ~is_opposed

        closer_looks = [
            *self._best_placed_first(is_in_question)[: self._looks],
            *self._with_missing_answers(shown),
            *self._best_placed_first(np.triu(self.drawn_head_to_head)),
        ]
        for pair in dict.fromkeys(closer_looks):
            # Missing answers count against the first of the two that `compare` is given.
            a, b = pair[::-1] if self._may_lack_answers[pair[::-1]] else pair
            shared = self._shared_answers(a, b)
            if shared.missing_from_a:
                judged = self._assess(a, b)
            else:
                judged = assess_by_audit(self._store, self._context, self._options, a, b)
            decision, _ = decide_by_people(DirectVotes(shared), judged, DEFAULT_MARGIN)
            shown[a, b] = decision == "a"
            shown[b, a] = decision == "b"
        return shown

    def _refit_audit(self, on_prompts: Mask, of_models: Mask) -> list[Leads]:
        rates = self._context.calibration.win_rates(on_prompts & of_models)
        assert rates is not None
        return [always_valid_leads(with_even_baselines(self._data, rates))]

    @cached_property
    def _votes(self) -> Floats:
        """Each pair's blind audit votes, even if they wait or are outdated, or NaN."""
        sample = self._context.calibration.sample
        return np.where(sample.audited, sample.scores, sample.set_aside)

    @cached_property
    def _audit_wins(self) -> Floats:
        """How much each model has won from each other in those votes."""
        is_voted = ~np.isnan(self._votes)
        return self._data.design.only(is_voted).wins(self._votes[is_voted])

    @cached_property
    def _audited_directly(self) -> Mask:
        return np.asarray(self._audit_wins + self._audit_wins.T > 0)

    @cached_property
    def _net_wins(self) -> Floats:
        return self._audit_wins - self._audit_wins.T

    @cached_property
    def drawn_head_to_head(self) -> Mask:
        """Whether two models have a sample of their own, which the audit's arrays do not hold."""
        data = self._data
        queues = (COMPARE,) if data.judge else SharedAnswers.queues
        steps = draws.drawn_pairs(self._store, data.criterion, queues)
        numbers = {name: number for number, name in enumerate(data.models)}
        is_drawn = np.zeros((len(numbers), len(numbers)), dtype=bool)
        for a, b in {step.matchup for step in steps}:
            if a in numbers and b in numbers:
                is_drawn[numbers[a], numbers[b]] = True
        return np.asarray(is_drawn | is_drawn.T)

    # Two models at a time

    def _read_shared_answers(self, a: int, b: int) -> SharedAnswers:
        data = self._data
        names = (data.models[a], data.models[b])
        return SharedAnswers(self._store, *names, self._options.filters, data.judge)

    def _assess(self, a: int, b: int) -> JudgeAssessment:
        shared = self._shared_answers(a, b)
        judged = assess_by_judge(self._store, self._context, self._options, (shared.a, shared.b))
        return count_as_losses(self._data, judged, shared)

    def _with_missing_answers(self, shown: Mask) -> list[tuple[int, int]]:
        """Return those of the best-placed leads whose model's run lacks some of the answers."""
        suspects = self._best_placed_first(shown & self._may_lack_answers)[: max(self._looks, 1)]
        return [pair for pair in suspects if self._shared_answers(*pair).missing_from_a]

    @cached_property
    def _may_lack_answers(self) -> Mask:
        """Whether the row's model has answered clearly fewer prompts than the column's."""
        data = self._data
        counts = np.zeros(len(data.models))
        if len(data.other_answer_ids):
            by_model = summary.answer_counts(self._store)
            counts = np.array([by_model.get(model, 0) for model in data.models])
        elif data.judge and data.baselines:
            counts = np.diag(self._shared_prompts)
        return np.asarray(counts[:, None] < _NEARLY_ALL * counts)

    # Prompts and match-ups

    def _on_shared_prompts(
        self, tests: list[Leads], refit: Callable[[Mask, Mask], list[Leads]]
    ) -> Mask:
        """Return the leads that pass every test on the prompts that their two models share.

        Most are so large, or so small, that the other prompts cannot have made the difference.
        The rest are fitted again, or are not shown. `refit` takes two masks of pairs: the counted
        ones on the shared prompts, and those of the models in question.
        """
        data = self._data
        shared = self._shared_prompts
        own = np.diag(shared)
        unshared = own[:, None] + own - 2 * shared
        has_same_prompts = unshared == 0
        if len(data.baselines) == 1:
            # Against the only baseline, a lead is the model's own win rate.
            unshared[data.is_baseline] = unshared[:, data.is_baseline] = 0
        if not unshared.any():
            return _passes_all(tests)

        shift = unshared / np.maximum(shared, 1)
        is_possible = (unshared == 0) | (shared > 0)
        shown = is_possible & _passes_all([test.at_worst(shift) for test in tests])
        is_open = is_possible & ~shown & _passes_all([test.at_best(shift) for test in tests])

        prompt_sets = has_same_prompts.argmax(axis=1)
        for _ in range(self._looks):
            if not is_open.any():
                break
            a, b = self._best_placed_first(is_open)[0]
            are_alike = np.outer(prompt_sets == prompt_sets[a], prompt_sets == prompt_sets[b])
            in_question = is_open & (are_alike | are_alike.T)
            models = in_question.any(axis=0) | in_question.any(axis=1)
            scored = data.counted & data.scored
            prompts = data.prompts_of(a, scored) & data.prompts_of(b, scored)
            refitted = refit(data.counted & prompts[data.design.prompts], models[data.design.a])
            shown |= in_question & _passes_all(refitted)
            is_open &= ~in_question
        return np.asarray(shown)

    @cached_property
    def _shared_prompts(self) -> Floats:
        """The number of prompts on which both of two models have a counted score."""
        data = self._data
        design = data.design.only(data.counted & data.scored)
        cells = distinct((design.prompts[:, None] * design.models + design.credited).ravel())
        prompts, models = np.divmod(cells, design.models)
        one_each = Design(models, models, prompts, design.models, against_baseline=True)
        return one_each.covariance(np.ones((len(cells), 1)))

    @cached_property
    def _are_linked(self) -> Mask:
        return linked(self._data.design.only(self._data.scored))

    def _matchups(self, selected: Mask) -> Iterator[tuple[int, int, Ints]]:
        """Yield the two models of each match-up, with the indexes of its selected pairs."""
        design = self._data.design
        rows = np.flatnonzero(selected)
        rows = rows[np.argsort(design.matchups[rows], kind="stable")]
        for own in np.split(rows, np.flatnonzero(np.diff(design.matchups[rows])) + 1):
            yield int(design.a[own[0]]), int(design.b[own[0]]), own

    def _best_placed_first(self, selected: Mask) -> list[tuple[int, int]]:
        """Return the selected cells, in order of their row's model's place and then the other's."""
        names = _RATES if self._data.baselines else _RATINGS
        metrics = [self._metrics[name] for name in names if name in self._metrics]
        values = metrics[0].values
        a, b = np.nonzero(selected)
        order = np.lexsort((-values[b], -values[a]))
        return list(zip(a[order].tolist(), b[order].tolist(), strict=True))


def _tests_of(rates: list[ModelEstimates | None]) -> list[Leads]:
    return [ordinary_leads(rate) for rate in rates if rate]


def _passes_all(tests: list[Leads]) -> Mask:
    """Return the leads that the first test shows, and each other that has both models."""
    first, *others = tests
    shown = first.shown
    for test in others:
        shown &= test.shown | np.isnan(test.gaps)
    return shown


def _direct_design(data: PairData, first: int, rows: Ints) -> Design:
    """Return the design of some pairs of just two models, with `first` as model 0."""
    sides = (data.design.a[rows] != first).astype(np.int64)
    return Design(sides, 1 - sides, numbered(data.design.prompts[rows]), models=2)


def _wins_and_loses(rates: ModelEstimates) -> tuple[bool, bool]:
    """Say whether model 0's interval is wholly above 50, and whether it is wholly below."""
    rate = rates.estimate(0)
    assert rate is not None
    return rate.low > 50, rate.high < 50
