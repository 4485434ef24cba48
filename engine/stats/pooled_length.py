"""Length control with one fit for all models, because length bias belongs to the judge."""

from dataclasses import dataclass, replace

import numpy as np

from rejudge.engine.stats.arrays import Floats, logistic
from rejudge.engine.stats.design import Design, Fit, ModelEstimates, Sensitivity
from rejudge.engine.stats.rates import model_means
from rejudge.engine.stats.slope_limits import fit_with_limited_slopes
from rejudge.engine.stats.sparse import Sparse, contrast_matrix, indicators
from rejudge.engine.stats.strengths import Strengths

_PROMPT_RIDGE = 1.0
_RIDGE = 0.02
"""This is only enough to keep the strength of a model that loses everything finite."""
_CHARACTERS_PER_TOKEN = 4


@dataclass(frozen=True, slots=True)
class LengthFit(Fit):
    """Length-controlled win rates."""

    is_far_past_limit: bool
    """Whether the scores follow length far more steeply than the fit allows for."""


def length_advantage(length_a: Floats, length_b: Floats) -> Floats:
    """Return how much longer answer `a` is than answer `b`, from -1 to 1, shape (n,).

        tanh(log((length_a + 1) / (length_b + 1)))

    It is a function of the ratio, so that it means the same on short and long prompts.

    Args:
        length_a: The characters in each answer `a`, shape (n,).
        length_b: The characters in each answer `b`, shape (n,).
    """
    return np.tanh(np.log((length_a + 1) / (length_b + 1)))


def style_advantage(count_a: Floats, count_b: Floats, length_a: Floats, length_b: Floats) -> Floats:
    """Return how much denser answer `a` is in one kind of markdown, shape (n,).

    This is Arena-Hard's contrast (a - b) / (a + b + 1) of the counts per token. It is divided by
    its root mean square but not centred, so that zero still means equal style.

    Args:
        count_a: How often the markdown occurs in each answer `a`, shape (n,).
        count_b: The same for each answer `b`, shape (n,).
        length_a: The characters in each answer `a`, shape (n,).
        length_b: The characters in each answer `b`, shape (n,).
    """
    density_a = _CHARACTERS_PER_TOKEN * count_a / (length_a + 1)
    density_b = _CHARACTERS_PER_TOKEN * count_b / (length_b + 1)
    contrast = (density_a - density_b) / (density_a + density_b + 1)
    n_known = max(np.isfinite(contrast).sum(), 1)
    root_mean_square = float(np.sqrt(np.nansum(contrast**2) / n_known))
    if root_mean_square == 0:
        return contrast
    return contrast / root_mean_square


def pooled_lc_win_rates(design: Design, scores: Floats, features: Floats) -> LengthFit:
    """Estimate each model's win rate with every feature, such as length, held equal.

        P(a wins)   = logistic(strength[a] - strength[b] + features @ slopes + effect[prompt])
        LC win rate = the mean of that over the model's pairs, with the features at zero

    Prompt effects are fitted only against a baseline, and the slopes are limited as in
    `slope_limits`. The covariance is a sandwich over prompts that carries the uncertainty of the
    fit, as a bootstrap would.

    Args:
        design: The n pairs.
        scores: The share of each pair that `a` won, shape (n,).
        features: The advantage of `a` in length and in any styles, shape (n, k).
    """
    prompt_ridge = _PROMPT_RIDGE if design.against_baseline else None
    fit, is_far_past_limit = fit_with_limited_slopes(
        design, scores, features, ridge=_RIDGE, prompt_ridge=prompt_ridge
    )
    strength_gaps = fit.coefficients[design.a] - fit.coefficients[design.b]
    controlled = logistic(strength_gaps + fit.prompt_effects[design.prompts])
    means = model_means(design, controlled)

    # This is the derivative of each model's estimate in each pair's log odds.
    variances = controlled * (1 - controlled)
    derivatives = design.by_model(
        variances[:, None] * design.signs / design.pair_counts[design.credited]
    )
    response = _jacobian(design, fit, derivatives) @ fit.inverse_hessian

    # A pair moves the estimates directly, as a term of a mean, and also through the fit.
    direct = design.by_model(means.influence)
    through_fit = fit.matrix.scale_rows(fit.residuals)
    meat = direct.hstack(through_fit).clustered_square(design.prompts)
    # The bread is [I, response], and is applied in two parts to save multiplying by I.
    m = design.models
    half_sandwich = meat[:m] + response @ meat[m:]
    covariance = half_sandwich[:, :m] + half_sandwich[:, m:] @ response.T
    estimates = ModelEstimates(means.values, covariance, design.prompt_counts)
    return LengthFit(
        estimates, lambda: _sensitivity(design, fit, derivatives, response), is_far_past_limit
    )


def _jacobian(design: Design, fit: Strengths, derivatives: Sparse) -> Floats:
    """Return the derivative of the estimates in the coefficients, shape (m, m + k)."""
    m = design.models
    # The features are held at zero, so their slopes have no direct effect.
    strengths_only = contrast_matrix(design.a, design.b, m)
    jacobian = derivatives.cross(replace(strengths_only, n_columns=fit.matrix.n_columns))
    if design.against_baseline:
        # Every coefficient also acts through the prompt effects, which adjust to it.
        estimates_by_effect = derivatives.scale_rows(1 / fit.prompt_curvature[design.prompts])
        effects_by_coefficient = fit.matrix.scale_rows(fit.variances)
        both = estimates_by_effect.hstack(effects_by_coefficient)
        jacobian -= both.clustered_square(design.prompts)[:m, m:]
    return jacobian


def _sensitivity(
    design: Design, fit: Strengths, derivatives: Sparse, response: Floats
) -> Sensitivity:
    """Return the derivative of the estimates in the scores."""
    if not design.against_baseline:
        return Sensitivity(fit.matrix, response.T, design.prompts)
    membership = indicators(design.prompts, len(fit.prompt_effects))
    direct = membership.cross(derivatives)
    through_coefficients = membership.cross(fit.matrix, fit.variances) @ response.T
    by_prompt = (direct - through_coefficients) / fit.prompt_curvature[:, None]
    return Sensitivity(fit.matrix, response.T, design.prompts, by_prompt=by_prompt)
