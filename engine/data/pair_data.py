"""One judge's verdicts and the votes on the same pairs, as arrays for the statistics.

The store keeps a pair's two answers in a fixed order that means nothing. Here a pair is swapped
where that puts the baseline on side `b`, so that its score is the share won against the baseline.
A single answer is read as a pair against a fixed, nameless baseline, and its score is its grade.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rejudge.db.connection.store import Store
from rejudge.db.errors import RejudgeError
from rejudge.db.queries import arrays, criteria, head_to_head
from rejudge.db.records import Filters
from rejudge.db.scales import Scale
from rejudge.engine.data.baselines import NO_MODEL, choose_baselines
from rejudge.engine.data.indexing import find_rows, is_named
from rejudge.engine.data.learnt import learnt_prompts
from rejudge.engine.data.scores import (
    SCORE_DECIMALS,
    Scores,
    missing_as_nan,
    read_scores,
    swap_sides,
)
from rejudge.engine.data.votes import Votes, read_adjudications, read_votes
from rejudge.engine.selection.names import Names
from rejudge.engine.stats.arrays import Floats, Ints, Mask, distinct, mean_by, numbered
from rejudge.engine.stats.design import Design
from rejudge.engine.stats.pooled_length import length_advantage

__all__ = ["PairData", "Sides", "Votes", "aligned_scores", "find_rows", "load_pair_data"]


_NAMELESS = ""

MAX_MODELS = 2500
"""Joint estimates take memory with the square of the models' number, and time with its cube."""


class Sides(NamedTuple):
    """A value for each side of each pair. Both arrays have shape (pairs,)."""

    a: Floats
    b: Floats

    def swap(self, swapped: Mask) -> "Sides":
        """Return the values with the two sides exchanged where `swapped` is true."""
        return Sides(a=np.where(swapped, self.b, self.a), b=np.where(swapped, self.a, self.b))


@dataclass(frozen=True)
class PairData:
    """A judge's pairs, with the baseline on side `b`. Every score is the share won by side `a`.

    Every array has shape (pairs,), in ascending order of pair id.
    """

    judge: str | None
    """The judge's name. None if the pairs come from votes alone, and so have no scores."""
    criterion: str
    """What the verdicts and votes are on."""
    scale: Scale
    models: list[str]
    """The models, sorted. Everywhere else, a model is an index into this list."""
    baselines: list[str]
    """The baselines: none, one, or several if the baseline differs by prompt."""
    pair_ids: Ints
    """The pair's id in the store."""
    prompt_ids: Ints
    """The id of its prompt in the store."""
    answer_ids: Ints
    """The ids of its two answers, in their stored order. Shape (2, pairs)."""
    other_answer_ids: Ints
    """The ids of the store's answers that are in none of these pairs. Shape (other answers,)."""
    design: Design
    """The models on its two sides, and its prompt numbered from 0. Both sides get credit.

    Copies of one case under other ids have one number.
    """
    counted: Mask
    """Whether win rates use the pair: it is against the baseline, or there is no baseline."""
    swapped: Mask
    """Whether sides `a` and `b` are the other way round in the store."""
    scores: Floats
    """The judge's score, from 0 to 1. NaN if the verdict failed."""
    weighted: Floats
    """The mean of the pair's verdicts by their weights. NaN if the verdict failed."""
    weights: Floats
    """The sum of those weights. It is 0 for every pair if no verdict is strong or repeated."""
    measures: dict[str, Sides]
    """Counts in the two answers by name, such as `chars`. NaN where the text is not known."""
    position: Floats
    """1 if `a` was shown (or else listed) first, -1 if `b` was, and 0 for both orders."""
    a_first: Floats
    """The score with `a` first. NaN if that order is missing or failed."""
    b_first: Floats
    """The score with `b` first, likewise. It is still the share won by `a`."""
    order_known: Mask
    """Whether a verdict records which answer the judge saw first."""
    is_learnt: Mask
    """Whether the judge was aligned on votes for the pair's prompt."""
    votes: Votes
    """The votes on these pairs, in arrays of shape (votes,)."""
    adjudicated: Floats
    """The score that an adjudication gave the pair. NaN if it has none."""
    notes: list[str]
    """What a reader should know about the choice of baseline."""

    @property
    def scored(self) -> Mask:
        """Whether the judge gave the pair a score. Shape (pairs,)."""
        return ~np.isnan(self.scores)

    @property
    def length_a(self) -> Floats:
        """The characters in answer `a`, or NaN. Shape (pairs,)."""
        return self.measures["chars"].a

    @property
    def length_b(self) -> Floats:
        """The characters in answer `b`, or NaN. Shape (pairs,)."""
        return self.measures["chars"].b

    @cached_property
    def length_advantage(self) -> Floats:
        """How much longer answer `a` is, from -1 to 1, or NaN. Shape (pairs,)."""
        return length_advantage(self.length_a, self.length_b)

    @cached_property
    def is_baseline(self) -> Mask:
        """Whether the model is a baseline and nowhere a contestant. Shape (models,)."""
        contests = np.bincount(self.design.a[self.counted], minlength=len(self.models))
        return np.asarray(is_named(self.models, self.baselines) & (contests == 0))

    @property
    def baseline_label(self) -> str | None:
        """The baselines' names as a result shows them, or None if there is no baseline."""
        return ", ".join(self.baselines) or None

    def check_model_count(self) -> None:
        """Raise an error if there are too many models to estimate together."""
        if len(self.models) > MAX_MODELS:
            raise RejudgeError(
                f"These pairs have {len(self.models):,} models, and at most {MAX_MODELS:,} can be "
                "ranked or compared in one store. Write out the models that matter with `rejudge "
                "export verdicts --model NAME` and `rejudge export votes --model NAME`, and import "
                "those into a new store."
            )

    def model_names(self, selected: Mask) -> list[str]:
        """Return the names of the models that a mask of shape (models,) selects."""
        return [self.models[model] for model in np.flatnonzero(selected)]

    def involves(self, model: int) -> Mask:
        """Return a mask of the pairs that have this model on either side."""
        return np.asarray((self.design.a == model) | (self.design.b == model))

    def prompts_of(self, model: int, among: Mask) -> Mask:
        """Return whether each prompt has a pair with this model in `among`. Shape (prompts,)."""
        prompts = self.design.prompts
        has_pair = np.zeros(prompts.max() + 1, dtype=bool)
        has_pair[prompts[among & self.involves(model)]] = True
        return has_pair

    def count_votes(self, selected: Mask) -> Floats:
        """Count, for each pair, the votes on it that a mask of shape (votes,) selects."""
        counts = np.bincount(self.votes.rows[selected], minlength=len(self.scores))
        return counts.astype(float)

    def rate_design(self, rows: Mask) -> Design:
        """Return the design for win rates over the counted pairs that `rows` selects.

        Unlike `design`, it credits only side `a` when there is a baseline.
        """
        return self._whole_rate_design.only(rows)

    @cached_property
    def _whole_rate_design(self) -> Design:
        """It is kept, because a design caches its counts."""
        return replace(self.design, against_baseline=bool(self.baselines))

    def mean_votes(self, reviewers: Names = ()) -> Floats:
        """Return the mean of each pair's current votes, or NaN if it has none.

        Unless reviewers are named, an adjudication overrides the mean.
        """
        votes = self.votes
        used = votes.current & votes.by(reviewers)
        means = mean_by(votes.rows[used], votes.scores[used], len(self.scores))
        if reviewers:
            return means
        return np.where(np.isnan(self.adjudicated), means, self.adjudicated)

    def reviewed_scores(self, reviewers: Names = ()) -> Floats:
        """Return each pair's mean vote, or the judge's score if it has no votes."""
        mean_votes = self.mean_votes(reviewers)
        return np.where(np.isnan(mean_votes), self.scores, mean_votes)

    @property
    def testable_scores(self) -> Floats:
        """The scores, with NaN where the judge learnt from votes, which would flatter it."""
        return np.where(self.is_learnt, np.nan, self.scores)

    def scores_or_votes(self) -> Floats:
        """Return the judge's scores, or each pair's mean vote if there is no judge."""
        return self.scores if self.judge else self.reviewed_scores()


@dataclass(frozen=True, slots=True)
class _StoredPairs:
    """A judge's pairs before any is swapped. Every array has shape (pairs,)."""

    models: list[str]
    design: Design
    records: arrays.Records
    """The pair's `id` and `prompt_id`."""
    answers: arrays.Records
    """The `id` and measures of every answer in the store. Shape (answers,)."""
    rows_a: Ints
    """The index of answer `a` in `answers`."""
    rows_b: Ints
    """The index of answer `b`."""
    score_rows: Ints
    """The pair's index in the judge's `Scores`."""

    def only(self, selected: Mask) -> "_StoredPairs":
        """Return the selected pairs. The list of models stays as it is."""
        return _StoredPairs(
            models=self.models,
            design=self.design.only(selected),
            records=self.records[selected],
            answers=self.answers,
            rows_a=self.rows_a[selected],
            rows_b=self.rows_b[selected],
            score_rows=self.score_rows[selected],
        )

    def against_nobody(self) -> "_StoredPairs":
        """Return single answers with the nameless baseline, which sorts first, on side `b`."""
        own = self.design
        design = Design(own.a + 1, np.zeros_like(own.b), own.prompts, own.models + 1)
        return replace(self, models=[_NAMELESS, *self.models], design=design)

    def measure(self, name: str) -> Sides:
        """Return one measure of both answers, with NaN where the text is not known."""
        values = missing_as_nan(self.answers[name])
        return Sides(a=values[self.rows_a], b=values[self.rows_b])

    def other_answer_ids(self) -> Ints:
        """Return the ids of the answers that are in none of the pairs."""
        is_other = np.ones(len(self.answers), dtype=bool)
        is_other[self.rows_a] = False
        is_other[self.rows_b] = False
        return np.asarray(self.answers["id"][is_other])


def load_pair_data(
    store: Store,
    judge: str | None,
    filters: Filters,
    baseline: str | None = None,
    measures: tuple[str, ...] = (),
    *,
    with_replaced: bool = False,
) -> PairData:
    """Read the pairs that a judge has judged and that fit the filters, with their votes.

    `baseline` is a model's name, `NO_BASELINE`, or None to work it out. `measures` names the
    counts in each answer that are needed besides `chars`. With no judge, `with_replaced` keeps the
    voted pairs of earlier runs.
    """
    measure_names = ("chars", *measures)
    judged = read_scores(store, judge, filters.criterion)
    # A judge's verdicts on replaced answers are superseded already.
    keeps_all = with_replaced or judge is not None
    pairs = _read_pairs(store, judged, replace(filters, models=()), measure_names, keeps_all)
    scale = criteria.scale_of(store, filters.criterion)
    if scale.arity == 1:
        pairs, baseline = pairs.against_nobody(), _NAMELESS
    recorded_baselines = judged.baseline[pairs.score_rows]
    choice = choose_baselines(pairs.design, recorded_baselines, pairs.models, baseline)
    baseline_by_pair = choice.by_pair

    # Models are filtered only now. Otherwise the one model that was asked for would be in every
    # pair, and so pass for the baseline.
    if filters.models:
        is_wanted_model = is_named(pairs.models, filters.models)
        is_wanted_pair = is_wanted_model[pairs.design.a] | is_wanted_model[pairs.design.b]
        pairs = pairs.only(is_wanted_pair)
        baseline_by_pair = baseline_by_pair[is_wanted_pair]

    has_baseline = baseline_by_pair != NO_MODEL
    baseline_models = np.flatnonzero(np.bincount(baseline_by_pair[has_baseline]))
    swapped = pairs.design.a == baseline_by_pair
    design = _join_copies(store, _swap_design(pairs.design, swapped), pairs.records)

    def oriented(stored_scores: Floats) -> Floats:
        """Return one of the judge's arrays of scores for these pairs and sides."""
        scores = stored_scores[pairs.score_rows]
        return np.where(swapped, (1 - scores).round(SCORE_DECIMALS), scores)

    # Swapping a pair changes both whose share a score is and which order it was given in.
    by_order = Sides(a=oriented(judged.a_first), b=oriented(judged.b_first)).swap(swapped)
    pair_ids = pairs.records["id"]
    return PairData(
        judge=judge,
        criterion=filters.criterion,
        scale=scale,
        models=pairs.models,
        baselines=[pairs.models[model] for model in baseline_models],
        pair_ids=pair_ids,
        prompt_ids=pairs.records["prompt_id"],
        answer_ids=np.stack([pairs.records["answer_a"], pairs.records["answer_b"]]),
        other_answer_ids=pairs.other_answer_ids(),
        design=design,
        counted=(design.b == baseline_by_pair) | ~has_baseline,
        swapped=swapped,
        scores=oriented(judged.scores),
        weighted=oriented(judged.weighted),
        weights=judged.weights[pairs.score_rows],
        measures={name: pairs.measure(name).swap(swapped) for name in measure_names},
        position=np.where(swapped, -1, 1) * judged.position[pairs.score_rows],
        a_first=by_order.a,
        b_first=by_order.b,
        order_known=judged.order_known[pairs.score_rows],
        is_learnt=np.isin(pairs.records["prompt_id"], learnt_prompts(store, [judge])),
        votes=read_votes(store, filters, pair_ids, swapped),
        adjudicated=read_adjudications(store, filters, pair_ids, swapped),
        notes=choice.notes,
    )


def aligned_scores(store: Store, judge: str, pairs: PairData) -> Floats:
    """Read another judge's scores, with the same rows and sides as `pairs`. NaN if it has none."""
    stored = read_scores(store, judge, pairs.criterion)
    rows, is_shared = find_rows(pairs.pair_ids, stored.pair_ids)
    aligned = np.full(len(pairs.scores), np.nan)
    aligned[rows] = swap_sides(stored.scores[is_shared], pairs.swapped[rows])
    return aligned


def _read_pairs(
    store: Store,
    judged: Scores,
    filters: Filters,
    measure_names: tuple[str, ...],
    with_replaced: bool,
) -> _StoredPairs:
    """Read the judged pairs that fit the filters, and join them to their answers."""
    filtered_records = arrays.pairs(store, filters)
    if not with_replaced:
        sides = [filtered_records["answer_a"], filtered_records["answer_b"]]
        is_replaced = np.isin(sides, arrays.replaced_answers(store)["id"]).any(axis=0)
        filtered_records = filtered_records[~is_replaced]
    rows, fits_filters = find_rows(filtered_records["id"], judged.pair_ids)
    records = filtered_records.take(rows)

    answers, all_models = arrays.answers(store, measure_names)
    rows_a = find_rows(answers["id"], records["answer_a"]).rows
    rows_b = find_rows(answers["id"], records["answer_b"]).rows
    models_a = answers["model"][rows_a]
    models_b = answers["model"][rows_b]

    # The store may have models that are in none of these pairs, so the rest are numbered afresh.
    is_in_a_pair = np.zeros(len(all_models), dtype=bool)
    is_in_a_pair[models_a] = True
    is_in_a_pair[models_b] = True
    models = [all_models[model] for model in np.flatnonzero(is_in_a_pair)]
    new_index = np.cumsum(is_in_a_pair) - 1

    design = Design(
        a=new_index[models_a],
        b=new_index[models_b],
        prompts=numbered(records["prompt_id"]),
        models=len(models),
    )
    return _StoredPairs(
        models=models,
        design=design,
        records=records,
        answers=answers,
        rows_a=rows_a,
        rows_b=rows_b,
        score_rows=np.flatnonzero(fits_filters),
    )


def _join_copies(store: Store, design: Design, records: arrays.Records) -> Design:
    """Give one number to prompts that have copies of a pair, since they are no further evidence."""
    candidates = list(head_to_head.prompts_with_shared_words(store))
    if not candidates:
        return design
    rows = np.flatnonzero(np.isin(records["prompt_id"], candidates))
    sides = np.stack([records["answer_a"][rows], records["answer_b"][rows]], axis=1)
    answers = head_to_head.answer_rows(store, distinct(sides.ravel()).tolist())
    pairs = {
        row: (answers[a], answers[b])
        for row, (a, b) in zip(rows.tolist(), sides.tolist(), strict=True)
    }
    originals = head_to_head.first_copies(store, pairs)
    if not originals:
        return design

    copies = design.prompts[list(originals)]
    firsts = design.prompts[list(originals.values())]
    groups = np.arange(design.prompts.max() + 1)
    # Each pass hands the lowest number on, until prompts that are linked in any way share it.
    while (groups[copies] != groups[firsts]).any():
        np.minimum.at(groups, copies, groups[firsts])
        np.minimum.at(groups, firsts, groups[copies])
    return replace(design, prompts=numbered(groups[design.prompts]))


def _swap_design(design: Design, swapped: Mask) -> Design:
    return replace(
        design,
        a=np.where(swapped, design.b, design.a),
        b=np.where(swapped, design.a, design.b),
    )
