"""Who met whom on which prompt, and figures fitted to the scores of those pairs."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rejudge.engine.stats.arrays import Floats, Ints, Mask, numbered, sum_by
from rejudge.engine.stats.intervals import Estimate, plain_estimate, rate_estimate, widened


@dataclass(frozen=True)
class Design:
    """Pairs as arrays. A score that goes with them is the share won by `a`."""

    a: Ints
    b: Ints
    prompts: Ints
    """Numbered from 0."""
    models: int
    against_baseline: bool = False
    """If so, `b` is a baseline in every pair, and only `a` is credited with the score."""

    def __len__(self) -> int:
        return len(self.a)

    def only(self, rows: Mask) -> "Design":
        if rows.all():
            return self
        return Design(self.a[rows], self.b[rows], numbered(self.prompts[rows]), self.models, self.against_baseline)

    @cached_property
    def credited(self) -> Ints:
        """The models credited with each pair: one column against a baseline, otherwise two."""
        return self.a[:, None] if self.against_baseline else np.column_stack([self.a, self.b])

    @cached_property
    def signs(self) -> Floats:
        """How each column of `credited` moves with the score."""
        return np.array([1.0, -1.0])[: self.credited.shape[1]]

    def shares(self, scores: Floats) -> Floats:
        """What each credited model won."""
        return np.column_stack([scores, 1 - scores])[:, : len(self.signs)]

    def total(self, values: Floats) -> Floats:
        """Each model's sum of a value given per pair, or per credited model."""
        spread = np.broadcast_to(values if values.ndim == 2 else values[:, None], self.credited.shape)
        return sum_by(self.credited.ravel(), spread.ravel(), self.models)

    @cached_property
    def pair_counts(self) -> Floats:
        return self.total(np.ones(len(self)))

    @cached_property
    def prompt_counts(self) -> Ints:
        cells = np.sort((self.prompts[:, None] * self.models + self.credited).ravel())
        distinct = cells[np.diff(cells, prepend=-1) != 0]
        return np.bincount(distinct % self.models, minlength=self.models).astype(np.int64)

    @cached_property
    def matchups(self) -> Ints:
        """A number for each pair's two models, from 0."""
        return numbered(np.minimum(self.a, self.b) * self.models + np.maximum(self.a, self.b))


@dataclass(frozen=True, slots=True)
class Figures:
    """One figure per model, NaN where there is none, with their covariance over samples of prompts."""

    values: Floats
    covariance: Floats
    prompts: Ints
    are_rates: bool = True
    from_votes: Floats | None = None
    """For calibrated figures, the further covariance that comes from having votes on only some pairs."""

    def estimate(self, model: int) -> Estimate | None:
        if np.isnan(self.values[model]):
            return None
        interval = rate_estimate if self.are_rates else plain_estimate
        estimate = interval(float(self.values[model]), float(self.covariance[model, model]), int(self.prompts[model]))
        if self.from_votes is None:
            return estimate
        variance = float(self.from_votes[model, model])
        return widened(estimate, 100**2 * variance, (0, 100)) if self.are_rates else widened(estimate, variance)


@dataclass(frozen=True, slots=True)
class Fit:
    """Figures, and how they would move if the scores did."""

    figures: Figures
    sensitivity: Callable[[Ints], Floats]
    """For some rows: the change in each model's figure per unit of that row's score. Rows by models."""
