"""The logistic regression behind ratings and pooled length control.

    P(a wins) = logistic(strength[a] - strength[b] + features @ slopes + effect[prompt])

It is fitted by Newton's method. The prompt effects are eliminated from each step (a Schur
complement), so the cost does not grow with the square of their number.
"""

from dataclasses import dataclass

import numpy as np

from rejudge.engine.stats.arrays import Floats, Ints, inverse, logistic, sum_by
from rejudge.engine.stats.covariance import Precision
from rejudge.engine.stats.design import Design
from rejudge.engine.stats.sparse import Sparse, contrast_matrix

_MAX_ITERATIONS = 100
_MAX_STEP = 3.0
"""A Newton step is shortened if it would move any coefficient by more than this."""


@dataclass(frozen=True, slots=True)
class Strengths:
    """A fitted logistic regression with m strengths and k slopes."""

    coefficients: Floats
    """The strengths and then the slopes, in log odds, shape (m + k,)."""
    prompt_effects: Floats
    """Each prompt's effect in log odds, shape (p,). They are zero if none were fitted."""
    matrix: Sparse
    """The design matrix, with a column for each coefficient, shape (n, m + k)."""
    residuals: Floats
    """Each pair's score less its fitted probability, shape (n,)."""
    variances: Floats
    """The variance of each pair's outcome under the fit, shape (n,)."""
    prompt_curvature: Floats
    """The loss's second derivative in each prompt effect, shape (p,); infinite without effects."""
    inverse_hessian: Floats
    """That of the coefficients, with the prompt effects profiled out, shape (m + k, m + k)."""


@dataclass(frozen=True, slots=True)
class _NewtonStep:
    """One undamped step, and what was computed at the point where it starts."""

    coefficients: Floats
    prompt_effects: Floats
    residuals: Floats
    variances: Floats
    prompt_curvature: Floats
    hessian: Floats


def plain_strengths(design: Design, scores: Floats, ridge: float) -> Floats:
    """Fit P(a wins) = logistic(strength[a] - strength[b]), and return the strengths, shape (m,).

    With no features or prompt effects, the totals of each match-up are sufficient statistics, so
    the cost of an iteration does not grow with the number of pairs.

    Args:
        design: The n pairs.
        scores: The share of each pair that `a` won, shape (n,).
        ridge: The log loss has the added penalty ridge * sum(strength²) / 2.
    """
    m = design.models
    cells = design.a * m + design.b
    counts = sum_by(cells, np.ones(len(design)), m * m)
    wins = sum_by(cells, scores, m * m)
    matchups = np.flatnonzero(counts)
    counts = counts[matchups]
    wins = wins[matchups]
    matrix = contrast_matrix(matchups // m, matchups % m, m)

    # Against a baseline, the other models are only on side `a`, and so no two of them meet.
    is_only_on_a = np.bincount(matchups % m, minlength=m) == 0

    strengths = np.zeros(m)
    for _ in range(_MAX_ITERATIONS):
        probabilities = logistic(matrix.times(strengths))
        gradient = matrix.column_sums(wins - counts * probabilities) - ridge * strengths
        hessian = matrix.square(counts * probabilities * (1 - probabilities))
        step = Precision(hessian, is_only_on_a).invert(np.full(m, ridge)).times(gradient)
        step_size = np.abs(step).max()
        strengths += step * _MAX_STEP / max(step_size, _MAX_STEP)
        if step_size < 1e-7:
            break
    return strengths


def fit_strengths(
    design: Design,
    scores: Floats,
    features: Floats,
    *,
    ridge: float,
    prompt_ridge: float | None = None,
    offset: Floats | float = 0.0,
) -> Strengths:
    """Fit the module's regression by penalised maximum likelihood.

    Args:
        design: The n pairs.
        scores: The share of each pair that `a` won, shape (n,).
        features: k features of each pair, shape (n, k). There may be none.
        ridge: The log loss has the added penalty ridge * sum(coefficient²) / 2.
        prompt_ridge: The same for the prompt effects. With None, there are no prompt effects.
        offset: A known term in each pair's log odds, shape (n,).
    """
    columns = [np.ascontiguousarray(column) for column in features.T]
    matrix = contrast_matrix(design.a, design.b, design.models, columns)
    coefficients = np.append(plain_strengths(design, scores, ridge), np.zeros(len(columns)))
    prompt_effects = np.zeros(design.prompts.max() + 1)

    for _ in range(_MAX_ITERATIONS):
        step = _newton_step(
            matrix,
            scores,
            design.prompts,
            offset=offset,
            coefficients=coefficients,
            prompt_effects=prompt_effects,
            ridge=ridge,
            prompt_ridge=prompt_ridge,
        )
        step_size = max(np.abs(step.coefficients).max(), np.abs(step.prompt_effects).max())
        damping = _MAX_STEP / max(step_size, _MAX_STEP)
        coefficients = coefficients + damping * step.coefficients
        prompt_effects = prompt_effects + damping * step.prompt_effects
        # Convergence is quadratic, so the step just taken leaves an error far below this.
        if step_size < 1e-5:
            break

    return Strengths(
        coefficients=coefficients,
        prompt_effects=prompt_effects,
        matrix=matrix,
        residuals=step.residuals,
        variances=step.variances,
        prompt_curvature=step.prompt_curvature,
        inverse_hessian=inverse(step.hessian),
    )


def _newton_step(
    matrix: Sparse,
    scores: Floats,
    prompts: Ints,
    *,
    offset: Floats | float,
    coefficients: Floats,
    prompt_effects: Floats,
    ridge: float,
    prompt_ridge: float | None,
) -> _NewtonStep:
    """Solve for the step in the coefficients, and then for the prompt effects that go with it."""
    probabilities = logistic(matrix.times(coefficients) + prompt_effects[prompts] + offset)
    residuals = scores - probabilities
    variances = probabilities * (1 - probabilities)
    hessian = matrix.square(variances) + ridge * np.eye(matrix.n_columns)

    # `effects_alone` is the step that the prompt effects would take with the coefficients fixed.
    if prompt_ridge is None:
        curvature = np.full_like(prompt_effects, np.inf)
        effects_alone = np.zeros_like(prompt_effects)
    else:
        curvature = sum_by(prompts, variances) + prompt_ridge
        effects_alone = (sum_by(prompts, residuals) - prompt_ridge * prompt_effects) / curvature
        coupling = matrix.scale_rows(variances / np.sqrt(curvature)[prompts])
        hessian -= coupling.clustered_square(prompts)

    remaining_residuals = residuals - variances * effects_alone[prompts]
    gradient = matrix.column_sums(remaining_residuals) - ridge * coefficients
    step = np.linalg.solve(hessian, gradient).astype(np.float64)
    effects_step = effects_alone - sum_by(prompts, variances * matrix.times(step)) / curvature
    return _NewtonStep(
        coefficients=step,
        prompt_effects=effects_step,
        residuals=residuals,
        variances=variances,
        prompt_curvature=curvature,
        hessian=hessian,
    )
