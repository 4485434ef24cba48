"""One judge's verdicts and the votes on the same pairs, as arrays for the statistics."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rejudge.db import columns
from rejudge.db.errors import RejudgeError
from rejudge.db.records import Filters
from rejudge.db.store import Store
from rejudge.engine.stats.arrays import Floats, Ints, Mask, mean_by, numbered
from rejudge.engine.stats.design import Design
from rejudge.engine.text import no_such, some_of

NO_BASELINE = "none"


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
    lead: Floats
    standing: Mask
    """Whether it is its reviewer's latest on the pair."""
    elsewhere: int
    """How many other pairs have votes."""


@dataclass(frozen=True, slots=True)
class Evidence:
    """Pairs, turned so that a baseline is side `b`. Every score is the share won by side `a`."""

    judge: str | None
    models: list[str]
    baselines: list[str]
    pair_ids: Ints
    prompt_ids: Ints
    design: Design
    counted: Mask
    """The pairs that win rates use: those against the baseline, or all if there is none."""
    turned: Mask
    """Whether sides `a` and `b` are the other way round in the store."""
    scores: Floats
    """NaN for a failed verdict."""
    length_a: Floats
    length_b: Floats
    lead: Floats
    """1 if `a` was shown (or else listed) first, -1 if `b` was, 0 for both orders."""
    details: dict[str, Floats]
    votes: Votes
    notes: list[str]

    def rate_design(self, rows: Mask) -> Design:
        """The design for win rates over some of the counted pairs."""
        design = self.design.only(rows)
        return Design(design.a, design.b, design.prompts, design.models, bool(self.baselines))

    def mean_votes(self) -> Floats:
        """Each pair's mean standing vote, or NaN."""
        votes = self.votes
        return mean_by(votes.rows[votes.standing], votes.scores[votes.standing], len(self.scores))

    def reviewed_scores(self) -> Floats:
        voted = self.mean_votes()
        return np.where(np.isnan(voted), self.scores, voted)


def _floats(values: Sequence[float | None]) -> Floats:
    return np.array(values, dtype=np.float64)


def _codes(values: Sequence[str], names: Sequence[str]) -> Ints:
    number = {name: index for index, name in enumerate(names)}
    return np.fromiter(map(number.__getitem__, values), np.int64, len(values))


def _baseline_by_pair(design: Design, recorded: Floats, models: list[str], asked: str | None) -> tuple[Ints, list[str]]:
    """The baseline of each pair's prompt, or -1: the one asked for, else recorded, else the one in every pair."""
    everywhere = np.ones(len(design), dtype=np.int64)
    if asked in models:
        return everywhere * models.index(asked), []
    if asked is not None:
        if asked != NO_BASELINE:
            raise RejudgeError(no_such("model", asked, models))
        return -everywhere, []
    marked = recorded != 0
    if not marked.any():
        appearances = np.bincount(np.concatenate([design.a, design.b]), minlength=len(models))
        in_all = np.flatnonzero(appearances == len(design))
        return everywhere * (in_all[0] if len(in_all) == 1 else -1), []
    named = np.where(recorded > 0, design.b, design.a)[marked]
    commonest = int(np.bincount(named).argmax())
    by_prompt = np.full(design.prompts.max() + 1, commonest)
    by_prompt[design.prompts[marked]] = named
    if (by_prompt[design.prompts[marked]] == named).all():
        return by_prompt[design.prompts], []
    others = some_of([models[model] for model in np.unique(named) if model != commonest])
    note = f"Verdicts against other baselines ({others}) count only in ratings; --baseline picks one."
    return everywhere * commonest, [note]


def _latest(keys: Ints) -> Mask:
    mask = np.zeros(len(keys), dtype=bool)
    mask[len(keys) - 1 - np.unique(keys[::-1], return_index=True)[1]] = True
    return mask


def rows_of(pair_ids: Ints, wanted: Sequence[int]) -> tuple[Ints, Mask]:
    """Where some pairs are in the sorted `pair_ids`, and which of them are there at all."""
    keys = np.array(wanted, dtype=np.int64)
    places = np.searchsorted(pair_ids, keys)
    found = np.append(pair_ids, -1)[places] == keys
    return places[found], found


def _votes(store: Store, pair_ids: Ints, turned: Mask) -> Votes:
    table = columns.vote_columns(store)
    rows, found = rows_of(pair_ids, table["pair_id"])
    names = sorted(set(table["reviewer"]))
    reviewers = _codes(table["reviewer"], names)[found]
    scores = _floats(table["preference"])[found]
    return Votes(
        rows,
        reviewers,
        names,
        np.where(turned[rows], 1 - scores, scores),
        _floats(table["blind"])[found],
        _floats(table["lead"])[found] * np.where(turned[rows], -1, 1),
        _latest(rows * len(names) + reviewers),
        len(set(np.array(table["pair_id"], dtype=np.int64)[~found].tolist())),
    )


def gather(
    store: Store, judge: str | None, filters: Filters, baseline: str | None = None, *, details: bool = False
) -> Evidence:
    """`details` adds what only the judge's biases need: `a_first`, `b_first`, `order_known` and `list_lead`."""
    table = columns.pair_columns(store, judge, filters, details=details)
    models = sorted({*table["model_a"], *table["model_b"]})
    pair_ids, prompt_ids = (np.array(table[name], dtype=np.int64) for name in ("id", "prompt_id"))
    a, b, prompts = _codes(table["model_a"], models), _codes(table["model_b"], models), numbered(prompt_ids)
    base, notes = _baseline_by_pair(Design(a, b, prompts, len(models)), _floats(table["baseline"]), models, baseline)
    turned = a == base
    sign = np.where(turned, -1.0, 1.0)

    def share(name: str) -> Floats:
        values = _floats(table[name])
        return np.where(turned, 1 - values, values)

    def sided(of_a: Floats, of_b: Floats) -> tuple[Floats, Floats]:
        return np.where(turned, of_b, of_a), np.where(turned, of_a, of_b)

    extra: dict[str, Floats] = {}
    if details:
        extra["a_first"], extra["b_first"] = sided(share("a_first"), share("b_first"))
        extra["order_known"], extra["list_lead"] = (_floats(table["order_known"]), sign * _floats(table["list_lead"]))
    return Evidence(
        judge,
        models,
        [models[model] for model in np.flatnonzero(np.bincount(base[base >= 0]))],
        pair_ids,
        prompt_ids,
        Design(np.where(turned, b, a), np.where(turned, a, b), prompts, len(models)),
        turned | (b == base) | (base < 0),
        turned,
        share("score"),
        *sided(_floats(table["chars_a"]), _floats(table["chars_b"])),
        sign * _floats(table["lead"]),
        extra,
        _votes(store, pair_ids, turned),
        notes,
    )
