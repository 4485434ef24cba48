"""The logistic model behind ratings and pooled length control.

    P(a wins) = logistic(strength[a] - strength[b] + features @ slopes + effect[prompt])

Prompt effects are eliminated from each Newton step (a Schur complement), so the cost does not grow with their
square.
"""

from dataclasses import dataclass

import numpy as np

from rejudge.engine.stats.arrays import Floats, Ints, gram, inverse, logistic, sum_by
from rejudge.engine.stats.design import Design

_MOST_STEPS = 100
_LONGEST_STEP = 3.0


@dataclass(frozen=True, slots=True)
class Strengths:
    """A fitted model. `columns` and `values` are its sparse design matrix, strengths first and then slopes."""

    coefficients: Floats
    effects: Floats
    columns: Ints
    values: Floats
    residuals: Floats
    weights: Floats
    """The variance of each pair's outcome under the fit."""
    curvature: Floats
    """The loss's second derivative in each prompt effect; infinite if there are no such effects."""
    bread: Floats
    """The inverse Hessian of the coefficients, with the prompt effects following them."""


def fit_strengths(
    design: Design, scores: Floats, features: Floats, *, ridge: float, prompt_ridge: float | None = None
) -> Strengths:
    count, size, prompts = len(design), design.models + features.shape[1], design.prompts
    slopes = np.broadcast_to(np.arange(design.models, size), features.shape)
    columns = np.column_stack([design.a, design.b, slopes])
    values = np.column_stack([np.ones(count), -np.ones(count), features])

    def spread(per_pair: Floats) -> Floats:
        return sum_by(columns.ravel(), (values * per_pair[:, None]).ravel(), size)

    coefficients, effects = np.zeros(size), np.zeros(prompts.max() + 1)
    curvature, pull = np.full_like(effects, np.inf), np.zeros_like(effects)
    for _ in range(_MOST_STEPS):
        chances = logistic((coefficients[columns] * values).sum(axis=1) + effects[prompts])
        residuals, weights = scores - chances, chances * (1 - chances)
        hessian = gram(columns, values * np.sqrt(weights)[:, None], size) + ridge * np.eye(size)
        if prompt_ridge is not None:
            curvature = sum_by(prompts, weights) + prompt_ridge
            pull = (sum_by(prompts, residuals) - prompt_ridge * effects) / curvature
            hessian -= gram(columns, values * (weights / np.sqrt(curvature[prompts]))[:, None], size, prompts)
        step = np.linalg.solve(hessian, spread(residuals - weights * pull[prompts]) - ridge * coefficients)
        effect_step = pull - sum_by(prompts, weights * (step[columns] * values).sum(axis=1)) / curvature
        longest = max(np.abs(step).max(), np.abs(effect_step).max())
        damping = _LONGEST_STEP / max(longest, _LONGEST_STEP)
        coefficients, effects = coefficients + damping * step, effects + damping * effect_step
        if longest < 1e-5:  # Convergence is quadratic, so the step just taken leaves far less than this.
            break
    return Strengths(coefficients, effects, columns, values, residuals, weights, curvature, inverse(hessian))
