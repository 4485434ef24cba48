"""One judge's verdicts and the votes on the same pairs, as arrays for the statistics."""

from dataclasses import dataclass, replace
from typing import TypeVar, cast

import numpy as np

from rejudge.db.connection.store import Store
from rejudge.db.errors import RejudgeError
from rejudge.db.queries import arrays
from rejudge.db.records import Filters
from rejudge.engine.analysis.scores import missing_as_nan, read_scores
from rejudge.engine.selection import NO_BASELINE, Names, match_names
from rejudge.engine.stats.arrays import Floats, Ints, Mask, mean_by, numbered
from rejudge.engine.stats.design import Design
from rejudge.engine.support.text import join_truncated, unknown_name_message

T = TypeVar("T", Floats, Ints)


@dataclass(frozen=True, slots=True)
class Votes:
    """Votes that were not undone, oldest first."""

    rows: Ints
    """Which of the evidence's pairs each is on."""
    reviewers: Ints
    reviewer_names: list[str]
    scores: Floats
    blind: Floats
    """NaN where it is not known."""
    position: Floats
    from_audit: Mask
    moments: arrays.Records
    standing: Mask
    """Whether it is its reviewer's latest on the pair."""
    independent: Mask
    """Whether it is its reviewer's latest on the pair from before they saw a colleague's."""
    elsewhere: int
    """How many other pairs have votes."""

    def by(self, reviewers: Names) -> Mask:
        """The votes of these reviewers; with none named, all."""
        wanted = (
            match_names("reviewer", reviewers, self.reviewer_names)
            if reviewers
            else self.reviewer_names
        )
        return np.isin(self.reviewer_names, wanted)[self.reviewers]


@dataclass(frozen=True, slots=True)
class PairData:
    """Pairs, turned so that a baseline is side `b`. Every score is the share won by side `a`."""

    judge: str | None
    models: list[str]
    baselines: list[str]
    pair_ids: Ints
    prompt_ids: Ints
    design: Design
    counted: Mask
    """The pairs that win rates use: those against the baseline, or all if there is none."""
    swapped: Mask
    """Whether sides `a` and `b` are the other way round in the store."""
    scores: Floats
    """NaN for a failed verdict."""
    weighted: Floats
    """As in `Scores`, like `weights`."""
    weights: Floats
    measures: dict[str, tuple[Floats, Floats]]
    """Counts such as `chars` for either side; NaN where the text is not known."""
    position: Floats
    """1 if `a` was shown (or else listed) first, -1 if `b` was, 0 for both orders."""
    a_first: Floats
    """The score with `a` first, or NaN."""
    b_first: Floats
    order_known: Mask
    votes: Votes
    settled: Floats
    """The adjudication, or NaN."""
    notes: list[str]

    @property
    def length_a(self) -> Floats:
        return self.measures["chars"][0]

    @property
    def length_b(self) -> Floats:
        return self.measures["chars"][1]

    @property
    def is_baseline(self) -> Mask:
        """For each model: whether it is a baseline and nowhere a contestant."""
        contests = np.bincount(self.design.a[self.counted], minlength=len(self.models))
        return np.asarray(np.isin(self.models, self.baselines) & (contests == 0))

    def rate_design(self, rows: Mask) -> Design:
        """The design for win rates over some of the counted pairs."""
        design = self.design.only(rows)
        return Design(design.a, design.b, design.prompts, design.models, bool(self.baselines))

    def mean_votes(self, reviewers: Names = ()) -> Floats:
        """Each pair's mean standing vote, or NaN. Unless reviewers are named, an adjudication overrides it."""
        votes = self.votes
        used = votes.standing & votes.by(reviewers)
        means = mean_by(votes.rows[used], votes.scores[used], len(self.scores))
        return means if reviewers else np.where(np.isnan(self.settled), means, self.settled)

    def reviewed_scores(self, reviewers: Names = ()) -> Floats:
        voted = self.mean_votes(reviewers)
        return np.where(np.isnan(voted), self.scores, voted)


def _baseline_by_pair(
    design: Design, recorded: Floats, models: list[str], asked: str | None
) -> tuple[Ints, list[str]]:
    """The baseline of each pair's prompt, or -1: the one asked for, else recorded, else the one in every pair."""
    everywhere = np.ones(len(design), dtype=np.int64)
    if asked in models:
        return everywhere * models.index(asked), []
    if asked is not None:
        if asked != NO_BASELINE:
            raise RejudgeError(unknown_name_message("model", asked, models))
        return -everywhere, []
    marked = recorded != 0
    if not marked.any():
        appearances = np.bincount(np.concatenate([design.a, design.b]), minlength=len(models))
        in_all = np.flatnonzero(appearances == len(design))
        return everywhere * (in_all[0] if len(in_all) == 1 else -1), []
    named = np.where(recorded > 0, design.a, design.b)[marked]
    commonest = int(np.bincount(named).argmax())
    by_prompt = np.full(design.prompts.max() + 1, commonest)
    by_prompt[design.prompts[marked]] = named
    if (by_prompt[design.prompts[marked]] == named).all():
        return by_prompt[design.prompts], []
    others = join_truncated([models[model] for model in np.unique(named) if model != commonest])
    note = (
        f"Verdicts against other baselines ({others}) count only in ratings; --baseline picks one."
    )
    return everywhere * commonest, [note]


def _latest(keys: Ints) -> Mask:
    mask = np.zeros(len(keys), dtype=bool)
    mask[len(keys) - 1 - np.unique(keys[::-1], return_index=True)[1]] = True
    return mask


def find_rows(ids: Ints, wanted: Ints) -> tuple[Ints, Mask]:
    """Where some ids are among the sorted `ids`, and which of them are there at all."""
    places = np.searchsorted(ids, wanted)
    found = np.append(ids, -1)[places] == wanted
    return places[found], found


def _votes(store: Store, pair_ids: Ints, swapped: Mask) -> Votes:
    table, names = arrays.votes(store)
    rows, found = find_rows(pair_ids, table["pair_id"])
    here = table[found]
    keys, independent = rows * len(names) + here["reviewer"], ~here["saw_colleagues"]
    independent[independent] = _latest(keys[independent])
    return Votes(
        rows,
        here["reviewer"],
        names,
        np.where(swapped[rows], 1 - here["preference"], here["preference"]),
        missing_as_nan(here["blind"]),
        here["position"] * np.where(swapped[rows], -1.0, 1.0),
        here["from_audit"],
        here["voted_at"],
        _latest(keys),
        independent,
        len(set(table["pair_id"][~found].tolist())),
    )


def _settled(store: Store, pair_ids: Ints, swapped: Mask) -> Floats:
    table, settled = arrays.adjudications(store), np.full(len(pair_ids), np.nan)
    rows, found = find_rows(pair_ids, table["pair_id"])
    settled[rows] = table["preference"][found]
    return np.where(swapped, 1 - settled, settled)


def load_pair_data(
    store: Store,
    judge: str | None,
    filters: Filters,
    baseline: str | None = None,
    measures: tuple[str, ...] = (),
) -> PairData:
    """`measures` names the answers' counts that are needed besides `chars`."""
    said, pairs = read_scores(store, judge), arrays.pairs(store, replace(filters, models=()))
    places, kept = find_rows(pairs["id"], said.pair_ids)
    pairs = pairs[places]
    answers, names = arrays.answers(store, ("chars", *measures))
    sides = answers[
        np.searchsorted(answers["id"], np.stack([pairs["answer_a"], pairs["answer_b"]]))
    ]
    present = np.bincount(sides["model"].ravel(), minlength=len(names)) > 0
    models = [name for name, is_here in zip(names, present, strict=True) if is_here]
    a, b = (np.cumsum(present) - 1)[sides["model"]]
    prompts = numbered(pairs["prompt_id"])
    base, notes = _baseline_by_pair(
        Design(a, b, prompts, len(models)), said.baseline[kept], models, baseline
    )
    if filters.models:  # Only now, or the one model that was asked for would pass for the baseline.
        wanted = np.isin(models, filters.models)
        among = wanted[a] | wanted[b]
        kept[kept], pairs, sides = among, pairs[among], sides[:, among]
        a, b, base, prompts = a[among], b[among], base[among], numbered(prompts[among])
    swapped = a == base

    def share(scores: Floats) -> Floats:
        return np.where(swapped, (1 - scores[kept]).round(12), scores[kept])

    def sided(of_a: T, of_b: T) -> tuple[T, T]:
        return cast(T, np.where(swapped, of_b, of_a)), cast(T, np.where(swapped, of_a, of_b))

    return PairData(
        judge,
        models,
        [models[model] for model in np.flatnonzero(np.bincount(base[base >= 0]))],
        pairs["id"],
        pairs["prompt_id"],
        Design(*sided(a, b), prompts, len(models)),
        swapped | (b == base) | (base < 0),
        swapped,
        share(said.scores),
        share(said.weighted),
        said.weights[kept],
        {name: sided(*missing_as_nan(sides[name])) for name in ("chars", *measures)},
        np.where(swapped, -1, 1) * said.position[kept],
        *sided(share(said.a_first), share(said.b_first)),
        said.order_known[kept],
        _votes(store, pairs["id"], swapped),
        _settled(store, pairs["id"], swapped),
        notes,
    )
