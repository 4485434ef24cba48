"""The logistic model behind ratings and pooled length control.

    P(a wins) = logistic(strength[a] - strength[b] + features @ slopes + effect[prompt])

Prompt effects are eliminated from each Newton step (a Schur complement), so the cost does not grow with their
square.
"""

from dataclasses import dataclass

import numpy as np

from rejudge.engine.stats.arrays import Floats, inverse, logistic, sum_by
from rejudge.engine.stats.design import Design
from rejudge.engine.stats.sparse import Sparse

_MOST_STEPS = 100
_LONGEST_STEP = 3.0


@dataclass(frozen=True, slots=True)
class Strengths:
    """A fitted model."""

    coefficients: Floats
    """Strengths first and then slopes, like the columns of `matrix`."""
    effects: Floats
    matrix: Sparse
    residuals: Floats
    weights: Floats
    """The variance of each pair's outcome under the fit."""
    curvature: Floats
    """The loss's second derivative in each prompt effect; infinite if there are no such effects."""
    bread: Floats
    """The inverse Hessian of the coefficients, with the prompt effects following them."""


def plain_strengths(design: Design, scores: Floats, ridge: float) -> Floats:
    """With no features or effects, a match-up's total says all, so the cost does not grow with the pairs."""
    size = design.models
    counts, wins = (
        sum_by(design.a * size + design.b, x, size * size) for x in (np.ones(len(design)), scores)
    )
    met = np.flatnonzero(counts)
    matrix, strengths = (
        Sparse(len(met), size, [(met // size, 1.0), (met % size, -1.0)]),
        np.zeros(size),
    )
    for _ in range(_MOST_STEPS):
        chances = logistic(matrix.times(strengths))
        hessian = matrix.square(counts[met] * chances * (1 - chances)) + ridge * np.eye(size)
        step = np.linalg.solve(
            hessian, matrix.total(wins[met] - counts[met] * chances) - ridge * strengths
        )
        strengths += step * _LONGEST_STEP / max(longest := np.abs(step).max(), _LONGEST_STEP)
        if longest < 1e-7:
            break
    return strengths


def fit_strengths(
    design: Design,
    scores: Floats,
    features: Floats,
    *,
    ridge: float,
    prompt_ridge: float | None = None,
) -> Strengths:
    size, prompts = design.models + features.shape[1], design.prompts
    slopes = [
        (design.models + n, np.ascontiguousarray(column)) for n, column in enumerate(features.T)
    ]
    matrix = Sparse(len(design), size, [(design.a, 1.0), (design.b, -1.0), *slopes])
    coefficients = np.append(plain_strengths(design, scores, ridge), np.zeros(len(slopes)))
    effects = np.zeros(prompts.max() + 1)
    curvature, pull = np.full_like(effects, np.inf), np.zeros_like(effects)
    for _ in range(_MOST_STEPS):
        chances = logistic(matrix.times(coefficients) + effects[prompts])
        residuals, weights = scores - chances, chances * (1 - chances)
        hessian = matrix.square(weights) + ridge * np.eye(size)
        if prompt_ridge is not None:
            curvature = sum_by(prompts, weights) + prompt_ridge
            pull = (sum_by(prompts, residuals) - prompt_ridge * effects) / curvature
            hessian -= matrix.scaled(weights / np.sqrt(curvature)[prompts]).clustered_square(
                prompts
            )
        gradient = matrix.total(residuals - weights * pull[prompts]) - ridge * coefficients
        step = np.linalg.solve(hessian, gradient).astype(np.float64)
        effect_step = pull - sum_by(prompts, weights * matrix.times(step)) / curvature
        longest = max(np.abs(step).max(), np.abs(effect_step).max())
        damping = _LONGEST_STEP / max(longest, _LONGEST_STEP)
        coefficients, effects = coefficients + damping * step, effects + damping * effect_step
        if (
            longest < 1e-5
        ):  # Convergence is quadratic, so the step just taken leaves far less than this.
            break
    return Strengths(coefficients, effects, matrix, residuals, weights, curvature, inverse(hessian))
