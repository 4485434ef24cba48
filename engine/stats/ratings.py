"""Bradley-Terry ratings on the Elo scale."""

import numpy as np

from rejudge.engine.stats.arrays import Floats, Mask
from rejudge.engine.stats.design import Design, Fit, ModelEstimates, Sensitivity
from rejudge.engine.stats.strengths import fit_strengths

ELO_SCALE = 400 / np.log(10)
ELO_MEAN = 1000.0

_A_REAL_WIN = 0.05
_ONE_OUTCOME = 0.25
"""The variance of one even pair."""


def _reachable(edges: Mask) -> Mask:
    reach = edges | np.eye(len(edges), dtype=bool)
    while not np.array_equal(wider := (reach.astype(float) @ reach.astype(float)) > 0, reach):
        reach = wider
    return reach


def linked(design: Design) -> Mask:
    """Which models are joined by a chain of pairs."""
    return _reachable(design.wins(np.full(len(design), 0.5)) > 0)


def has_sweep(design: Design, scores: Floats) -> bool:
    """Whether some models won everything against the rest, so that the best-fitting gap is infinite."""
    return not np.array_equal(_reachable(design.wins(scores) > _A_REAL_WIN), linked(design))


def ratings(design: Design, scores: Floats) -> Fit:
    """Maximum-likelihood ratings with a mean of 1000 in each linked group, and a sandwich covariance.

    After a sweep, a penalty worth about one even pair per model keeps them finite.
    """
    size = design.models
    ridge = _ONE_OUTCOME if has_sweep(design, scores) else 1e-5
    fit = fit_strengths(design, scores, np.empty((len(design), 0)), ridge=ridge)
    groups = linked(design)
    centred = ELO_SCALE * (np.eye(size) - groups / groups.sum(axis=1))
    response = centred @ fit.bread @ centred / ELO_SCALE
    # One even pair is added to the spread, so that a run of equal scores does not pass for certainty.
    meat = fit.matrix.scaled(fit.residuals).clustered_square(design.prompts)
    meat += _ONE_OUTCOME * np.eye(size)
    prompts = Design(design.a, design.b, design.prompts, size).prompt_counts
    values = np.where(prompts > 0, ELO_MEAN + centred @ fit.coefficients, np.nan)

    figures = ModelEstimates(values, response @ meat @ response, prompts, are_rates=False)
    return Fit(figures, lambda: Sensitivity(fit.matrix, response, design.prompts))
