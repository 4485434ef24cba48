"""Length control with one fit for all models, because length bias belongs to the judge."""

from dataclasses import replace

import numpy as np

from rejudge.engine.stats.arrays import Floats, logistic
from rejudge.engine.stats.design import Design, Fit, ModelEstimates, Sensitivity
from rejudge.engine.stats.rates import model_means
from rejudge.engine.stats.sparse import indicators
from rejudge.engine.stats.strengths import fit_strengths

PROMPT_RIDGE = 1.0
_RIDGE = 0.02
"""Only enough to keep a model that loses everything finite."""


def length_advantage(length_a: Floats, length_b: Floats) -> Floats:
    """How much longer `a` is, from -1 to 1. A ratio, so that it means the same on short and long prompts."""
    return np.tanh(np.log((length_a + 1) / (length_b + 1)))


def style_advantage(count_a: Floats, count_b: Floats, length_a: Floats, length_b: Floats) -> Floats:
    """How much denser `a` is in some markdown, by Arena-Hard's contrast, with four characters for a token.

    It is scaled but not centred, so that zero still means equal style.
    """
    of_a, of_b = 4 * count_a / (length_a + 1), 4 * count_b / (length_b + 1)
    lead = (of_a - of_b) / (of_a + of_b + 1)
    return lead / (np.sqrt(np.nansum(lead**2) / max(np.isfinite(lead).sum(), 1)) or 1)


def pooled_lc_win_rates(design: Design, scores: Floats, features: Floats) -> Fit:
    """Each model's mean predicted score over its pairs with every feature at zero.

    The covariance is a sandwich over prompts that carries the uncertainty of the fit, as a bootstrap would.
    """
    models, prompts = design.models, design.prompts
    ridge = PROMPT_RIDGE if design.against_baseline else None
    fit = fit_strengths(design, scores, features, ridge=_RIDGE, prompt_ridge=ridge)
    level = logistic(fit.coefficients[design.a] - fit.coefficients[design.b] + fit.effects[prompts])
    means, influence = model_means(design, level)

    # How the figures follow the coefficients: directly, and through the prompt effects that adjust to them.
    slope = design.by_model(
        (level * (1 - level))[:, None] * design.signs / design.pair_counts[design.credited]
    )
    jacobian = slope.cross(replace(fit.matrix, entries=fit.matrix.entries[:2]))
    if design.against_baseline:
        adjusting = slope.scaled(1 / fit.curvature[prompts]).beside(fit.matrix.scaled(fit.weights))
        jacobian -= adjusting.clustered_square(prompts)[:models, models:]
    response = jacobian @ fit.bread
    moves = design.by_model(influence).beside(fit.matrix.scaled(fit.residuals))
    combine = np.column_stack([np.eye(models), response])
    covariance = combine @ moves.clustered_square(prompts) @ combine.T

    def sensitivity() -> Sensitivity:
        if not design.against_baseline:
            return Sensitivity(fit.matrix, response.T, prompts)
        each = indicators(prompts, len(fit.effects))
        by_effect = (
            each.cross(slope) - each.cross(fit.matrix, fit.weights) @ response.T
        ) / fit.curvature[:, None]
        return Sensitivity(fit.matrix, response.T, prompts, by_effect)

    return Fit(ModelEstimates(means, covariance, design.prompt_counts), sensitivity)
