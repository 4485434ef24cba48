"""AlpacaEval 2's length control (Dubois et al., COLM 2024), computed offline.

Its log loss has an added anchor, made from a verbose and a concise version of the baseline. The
anchor stops a model from gaining by cutting its bad answers short. docs/concepts/statistics.md says
where the constants come from.
"""

import csv
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rejudge.engine.stats.arrays import Floats, logistic
from rejudge.engine.stats.design import Design, ModelEstimates

BASELINE = "gpt4_1106_preview"

_ANCHOR_WEIGHT = 0.1
_ANCHOR_LABEL_SUMS = np.array([-182.7, 412.9, 0.0])
"""X'y for the anchor's rows, which is all that the gradient needs of their labels."""
_RIDGE = 1e-4 * np.eye(3)
_MAX_ITERATIONS = 100
_MAX_STEP = 3


@dataclass(frozen=True, slots=True)
class _Constants:
    difficulty: dict[str, float]
    anchor: Floats
    """The anchor's design matrix, with columns for length, difficulty and the intercept."""


class _Regression(NamedTuple):
    coefficients: Floats
    probabilities: Floats
    hessian: Floats


class _ModelFit(NamedTuple):
    win_rate: float
    influence: Floats


@cache
def _constants() -> _Constants:
    path = Path(__file__).with_name("lc_constants.csv")
    with path.open(encoding="utf-8", newline="") as file:
        _header, *rows = csv.reader(file)
    difficulties = {}
    verbose_rows = []
    concise_rows = []
    for digest, difficulty, verbose, concise in rows:
        difficulties[digest] = float(difficulty)
        verbose_rows.append([float(verbose), float(difficulty), 0.0])
        concise_rows.append([float(concise), float(difficulty), 0.0])
    return _Constants(difficulties, np.array(verbose_rows + concise_rows))


def official_difficulties() -> dict[str, float]:
    """Return the difficulty of each of the 805 official instructions.

    The keys are the first 16 hex digits of the instructions' SHA-256.
    """
    return _constants().difficulty


def alpaca_lc_win_rates(
    design: Design, scores: Floats, shortfall: Floats, difficulty: Floats
) -> ModelEstimates:
    """Estimate each model's length-controlled win rate, from a regression of its own.

    With d for the shortfall:

        P(win)      = logistic(w_len * tanh(d / sd(d)) + w_diff * difficulty + w_0)
        LC win rate = the mean of logistic(w_diff * difficulty + w_0)

    Args:
        design: The n pairs, with the baseline on side `b`.
        scores: The share of each pair that the model won, shape (n,).
        shortfall: The baseline's characters less the model's, shape (n,).
        difficulty: The official difficulty of each pair's instruction, shape (n,).
    """
    values = np.full(design.models, np.nan)
    influence = np.zeros(len(design))
    order = np.argsort(design.a, kind="stable")
    model_starts = np.flatnonzero(np.diff(design.a[order])) + 1
    for rows in np.split(order, model_starts):
        model = design.a[rows[0]]
        fit = _fit_model(scores[rows], shortfall[rows], difficulty[rows])
        values[model] = fit.win_rate
        influence[rows] = fit.influence
    return ModelEstimates(values, design.covariance(influence[:, None]), design.prompt_counts)


def _fit_model(scores: Floats, shortfall: Floats, difficulty: Floats) -> _ModelFit:
    """Return one model's length-controlled win rate, and each pair's influence on it."""
    deviation = shortfall.std(ddof=1) if len(scores) > 1 else 0.0
    length = np.tanh(shortfall / deviation) if deviation > 0 else np.sign(shortfall)
    features = np.column_stack([length, difficulty, np.ones(len(scores))])
    fit = _anchored_regression(features, scores)

    at_equal_length = features * [0, 1, 1]
    controlled = logistic(at_equal_length @ fit.coefficients)
    win_rate = controlled.mean()

    # A pair moves the win rate directly, as a term of the mean, and also through the fit.
    gradient = at_equal_length.T @ (controlled * (1 - controlled))
    response = np.linalg.solve(fit.hessian, gradient)
    through_fit = (features @ response) * (scores - fit.probabilities)
    influence = controlled - win_rate + through_fit
    return _ModelFit(float(win_rate), (influence - influence.mean()) / len(scores))


def _anchored_regression(features: Floats, scores: Floats) -> _Regression:
    """Minimise the log loss of the scores plus that of the anchor, by Newton's method."""
    anchor = _constants().anchor
    smoothed_odds = (scores.sum() + 1) / ((1 - scores).sum() + 1)
    coefficients = np.array([0.0, 0.0, np.log(smoothed_odds)])
    for _ in range(_MAX_ITERATIONS):
        probabilities = logistic(features @ coefficients)
        gradient = features.T @ (scores - probabilities)
        hessian = (features.T * (probabilities * (1 - probabilities))) @ features + _RIDGE

        anchor_probabilities = logistic(anchor @ coefficients)
        anchor_variances = anchor_probabilities * (1 - anchor_probabilities)
        gradient += _ANCHOR_WEIGHT * (_ANCHOR_LABEL_SUMS - anchor.T @ anchor_probabilities)
        hessian += _ANCHOR_WEIGHT * (anchor.T * anchor_variances) @ anchor

        step = np.linalg.solve(hessian, gradient - _RIDGE @ coefficients)
        step_size = np.abs(step).max()
        coefficients += step * _MAX_STEP / max(step_size, _MAX_STEP)
        if step_size < 1e-6:
            break
    return _Regression(coefficients, probabilities, hessian)
