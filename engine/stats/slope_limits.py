"""A logistic fit whose slopes are limited, so that one model cannot game length control.

A model whose bad answers are short makes length look decisive, and a free fit then forgives it
every loss. Among forty models the others outweigh it, but beside one baseline nothing does.
"""

from typing import NamedTuple

import numpy as np

from rejudge.engine.stats.arrays import Floats, logistic, sum_by
from rejudge.engine.stats.design import Design
from rejudge.engine.stats.strengths import Strengths, fit_strengths

LENGTH_SLOPE_LIMIT = 1.65
"""At this slope, twice the length turns an even chance into 73%."""
STYLE_SLOPE_LIMIT = 0.5
"""Applies once the slope for length is held. Cutting an answer also removes its markdown, so
these slopes would otherwise take up what length may not."""

_FAR_PAST_LIMIT = 1.8
"""Fitted alone, an honest model's slope often passes the limit, but not by this factor."""
_MIN_LOG_LIKELIHOOD_RATIO = 3.32
"""Significant at 1%. Where lengths hardly differ, a free slope is steep by chance alone."""
_MIN_CONTESTANTS = 5
"""Among this many models, the median match-up is not the work of one of them."""
_ALLOWANCE = 1.25
"""A match-up's own slope is fitted without prompt effects, which makes it flatter."""
_MATCHUP_RIDGE = 0.25
_MATCHUP_ITERATIONS = 25


class LimitedFit(NamedTuple):
    """A fit in which each slope is either free or held at its limit."""

    strengths: Strengths
    """The fit. A slope that is held is not among its coefficients."""
    is_far_past_limit: bool
    """Whether a free slope for length is far steeper than honest models give, beyond chance."""


def fit_with_limited_slopes(
    design: Design, scores: Floats, features: Floats, *, ridge: float, prompt_ridge: float | None
) -> LimitedFit:
    """Fit as `fit_strengths` does, and hold each slope that passes its limit at that limit.

    Args:
        design: The n pairs.
        scores: The share of each pair that `a` won, shape (n,).
        features: The advantage of `a` in length, and then in any styles, shape (n, k).
        ridge: As in `fit_strengths`.
        prompt_ridge: As in `fit_strengths`.
    """
    limits = np.full(features.shape[1], np.inf)
    limits[0] = LENGTH_SLOPE_LIMIT
    is_held = np.zeros(len(limits), dtype=bool)
    slopes = np.zeros(len(limits))
    steep_fit = None

    while True:
        fit = fit_strengths(
            design,
            scores,
            features[:, ~is_held],
            ridge=ridge,
            prompt_ridge=prompt_ridge,
            offset=features[:, is_held] @ slopes[is_held],
        )
        slopes[~is_held] = fit.coefficients[design.models :]
        if abs(slopes[0]) > limits[0]:
            limits[0] = _length_slope_limit(design, scores, features[:, 0])
            steep_fit = fit if abs(slopes[0]) > _FAR_PAST_LIMIT * limits[0] else None
        if abs(slopes[0]) >= limits[0]:
            limits[1:] = STYLE_SLOPE_LIMIT
        is_too_steep = np.abs(slopes) > limits
        if not is_too_steep.any():
            return LimitedFit(fit, steep_fit is not None and _fits_better(steep_fit, fit, scores))
        slopes = slopes.clip(-limits, limits)
        is_held |= is_too_steep


def _fits_better(free: Strengths, held: Strengths, scores: Floats) -> bool:
    """Return whether the free fit explains the scores significantly better than the held one."""

    def log_likelihood(fit: Strengths) -> float:
        chances = (scores - fit.residuals).clip(1e-12, 1 - 1e-12)
        return float(scores @ np.log(chances) + (1 - scores) @ np.log(1 - chances))

    return log_likelihood(free) - log_likelihood(held) > _MIN_LOG_LIKELIHOOD_RATIO


def _length_slope_limit(design: Design, scores: Floats, advantage: Floats) -> float:
    """Return the limit, raised where most match-ups show that the judge itself is that biased."""
    if np.count_nonzero(design.pair_counts) < _MIN_CONTESTANTS:
        return LENGTH_SLOPE_LIMIT
    typical_slope = float(np.median(_matchup_slopes(design, scores, advantage)))
    return max(LENGTH_SLOPE_LIMIT, _ALLOWANCE * abs(typical_slope))


def _matchup_slopes(design: Design, scores: Floats, advantage: Floats) -> Floats:
    """Fit an intercept and a slope to each match-up alone, and return the slopes."""
    matchups = design.matchups
    side = np.where(design.a < design.b, 1.0, -1.0)
    columns = (side, advantage)
    coefficients = np.zeros((matchups.max() + 1, 2))

    for _ in range(_MATCHUP_ITERATIONS):
        intercepts, slopes = coefficients[matchups].T
        probabilities = logistic(intercepts * side + slopes * advantage)
        residuals = scores - probabilities
        variances = probabilities * (1 - probabilities)

        gradients = -_MATCHUP_RIDGE * coefficients
        hessians = np.tile(_MATCHUP_RIDGE * np.eye(2), (len(coefficients), 1, 1))
        for i, first in enumerate(columns):
            gradients[:, i] += sum_by(matchups, residuals * first)
            for j, second in enumerate(columns):
                hessians[:, i, j] += sum_by(matchups, variances * first * second)
        steps = np.linalg.solve(hessians, gradients[:, :, None])[:, :, 0]
        coefficients += steps / np.maximum(np.abs(steps).max(axis=1, keepdims=True), 1)
        if np.abs(steps).max() < 1e-4:
            break
    return coefficients[:, 1]
