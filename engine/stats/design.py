"""Who met whom on which prompt, and figures fitted to the scores of those pairs."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rejudge.engine.stats.arrays import Floats, Ints, Mask, numbered, sum_by
from rejudge.engine.stats.intervals import Estimate, plain_estimate, rate_estimate, widened
from rejudge.engine.stats.sparse import Sparse, indicators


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
        return Design(
            self.a[rows],
            self.b[rows],
            numbered(self.prompts[rows]),
            self.models,
            self.against_baseline,
        )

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
        return scores[:, None] if self.against_baseline else np.column_stack([scores, 1 - scores])

    def total(self, values: Floats) -> Floats:
        """Each model's sum of a value given per pair, or per credited model."""
        columns = np.broadcast_to(
            values if values.ndim == 2 else values[:, None], (len(self), len(self.signs))
        ).T
        sides = zip((self.a, self.b), columns, strict=False)
        return sum(
            (sum_by(models, own, self.models) for models, own in sides), np.zeros(self.models)
        )

    def wins(self, scores: Floats) -> Floats:
        """How much each model won against each other."""
        size = self.models
        cells = np.concatenate([self.a * size + self.b, self.b * size + self.a])
        return sum_by(cells, np.concatenate([scores, 1 - scores]), size * size).reshape(size, size)

    def by_model(self, values: Floats) -> Sparse:
        """A value for each credited model, in that model's column."""
        return Sparse(len(self), self.models, list(zip((self.a, self.b), values.T, strict=False)))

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
class ModelEstimates:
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
        estimate = interval(
            float(self.values[model]),
            float(self.covariance[model, model]),
            int(self.prompts[model]),
        )
        if self.from_votes is None:
            return estimate
        variance = float(self.from_votes[model, model])
        return (
            widened(estimate, 100**2 * variance, (0, 100))
            if self.are_rates
            else widened(estimate, variance)
        )


@dataclass(frozen=True, slots=True)
class Sensitivity:
    """The change in each model's figure per unit of each pair's score: `matrix @ response + by_prompt[prompts]`.

    That has a row for each pair and a column for each model, and is never written out.
    """

    matrix: Sparse
    response: Floats
    prompts: Ints
    by_prompt: Floats | None = None

    def only(self, rows: Mask) -> "Sensitivity":
        return Sensitivity(
            self.matrix.only(rows), self.response, self.prompts[rows], self.by_prompt
        )

    def cross(self, other: Sparse, weights: Floats | float = 1.0) -> Floats:
        """S'WY."""
        total = self.response.T @ self.matrix.cross(other, weights)
        if self.by_prompt is not None:
            total += self.by_prompt.T @ indicators(self.prompts, len(self.by_prompt)).cross(
                other, weights
            )
        return np.asarray(total)

    def square(self, weights: Floats) -> Floats:
        """S'WS."""
        total = self.response.T @ self.matrix.square(weights) @ self.response
        if (effects := self.by_prompt) is not None:
            mixed = (
                effects.T
                @ indicators(self.prompts, len(effects)).cross(self.matrix, weights)
                @ self.response
            )
            total += (
                mixed
                + mixed.T
                + (effects.T * sum_by(self.prompts, weights, len(effects))) @ effects
            )
        return np.asarray(total)


@dataclass(frozen=True, slots=True)
class Fit:
    """Figures, and how they would move if the scores did."""

    figures: ModelEstimates
    sensitivity: Callable[[], Sensitivity]
