"""AlpacaEval 2's length control (Dubois et al., arXiv 2404.04475), offline.

docs/statistics.md says where the constants come from.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from rejudge.engine.stats.arrays import Floats, logistic
from rejudge.engine.stats.design import Design, ModelEstimates

BASELINE = "gpt4_1106_preview"

_ANCHOR_WEIGHT = 0.1
_ANCHOR_LABEL_SUMS = np.array([-182.7, 412.9, 0.0])
_RIDGE = 1e-4 * np.eye(3)


@dataclass(frozen=True, slots=True)
class _Constants:
    difficulty: dict[str, float]
    anchor: Floats


@cache
def _constants() -> _Constants:
    lines = Path(__file__).with_name("lc_constants.csv").read_text(encoding="utf-8").split()
    rows = [line.split(",") for line in lines[1:]]
    difficulty, verbose, concise = np.array([row[1:] for row in rows], dtype=float).T
    lengths = np.concatenate([verbose, concise])
    anchor = np.column_stack([lengths, np.tile(difficulty, 2), np.zeros_like(lengths)])
    return _Constants({row[0]: float(row[1]) for row in rows}, anchor)


def official_difficulties() -> dict[str, float]:
    """The difficulty of the 805 official instructions, by the first 16 hex digits of their SHA-256."""
    return _constants().difficulty


def _fit_one(scores: Floats, shortfall: Floats, difficulty: Floats) -> tuple[float, Floats]:
    """One model's figure, and each pair's influence on it."""
    spread = shortfall.std(ddof=1) if len(scores) > 1 else 0.0
    length = np.tanh(shortfall / spread) if spread > 0 else np.sign(shortfall)
    features = np.column_stack([length, difficulty, np.ones(len(scores))])
    anchor = _constants().anchor
    weights = np.array([0.0, 0.0, np.log((scores.sum() + 1) / ((1 - scores).sum() + 1))])
    for _ in range(100):
        chances, anchored = logistic(features @ weights), logistic(anchor @ weights)
        gradient = features.T @ (scores - chances) + _ANCHOR_WEIGHT * (
            _ANCHOR_LABEL_SUMS - anchor.T @ anchored
        )
        hessian = (features.T * (chances * (1 - chances))) @ features + _RIDGE
        hessian += _ANCHOR_WEIGHT * (anchor.T * (anchored * (1 - anchored))) @ anchor
        step = np.linalg.solve(hessian, gradient - _RIDGE @ weights)
        longest = np.abs(step).max()
        weights += step * 3 / max(longest, 3)
        if longest < 1e-6:
            break
    at_equal_length = features * [0, 1, 1]
    level = logistic(at_equal_length @ weights)
    response = np.linalg.solve(hessian, at_equal_length.T @ (level * (1 - level)))
    influence = level - level.mean() + (features @ response) * (scores - chances)
    return float(level.mean()), (influence - influence.mean()) / len(scores)


def alpaca_lc_win_rates(
    design: Design, scores: Floats, shortfall: Floats, difficulty: Floats
) -> ModelEstimates:
    """Each model's figure from a fit of its own. `shortfall` is the baseline's characters less the model's."""
    values, influence = np.full(design.models, np.nan), np.zeros(len(design))
    order = np.argsort(design.a, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(design.a[order])) + 1):
        values[design.a[rows[0]]], influence[rows] = _fit_one(
            scores[rows], shortfall[rows], difficulty[rows]
        )
    covariance = design.by_model(influence[:, None]).clustered_square(design.prompts)
    return ModelEstimates(values, covariance, design.prompt_counts)
