"""Calibration by one Bayesian regression of the votes, shared by all models."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rejudge.engine.stats.arrays import Floats, Mask, inverse, mean_by
from rejudge.engine.stats.calibration.audit import (
    Audit,
    Fitter,
    NormalEquations,
    calibrated_estimates,
    clip_keeping_means,
    normal_equations,
    vote_features,
)
from rejudge.engine.stats.design import Design, ModelEstimates
from rejudge.engine.stats.intervals import t_inflation
from rejudge.engine.stats.shrinkage import Posterior, shrunk_posterior
from rejudge.engine.stats.sparse import Entry, Sparse, contrast_matrix

# The slopes have normal priors. Their order is that of `Features`: the verdict, the strength gap,
# the position and the length.
_SLOPE_PRIOR_MEANS = np.array([0.35, 0.25, 0.0, 0.0])
_SLOPE_PRIOR_DEVIATIONS = np.array([0.25, 0.35, 0.1, 0.1])
_INTERCEPT_PRIOR_DEVIATION = 0.3
_UNSHRUNK_OFFSET_DEVIATION = 0.5
"""So wide that a model's own votes decide its offset."""

# The pilot fit, which only estimates the residual variance, assumes these.
_PILOT_RESIDUAL_VARIANCE = 0.15
_PILOT_OFFSET_DEVIATION = 0.15


class _Prior(NamedTuple):
    """The prior of the coefficients, which are the models' offsets and then the slopes."""

    shrunk: Mask
    """Which have the heavy-tailed prior. The others have the normal one given here."""
    precision: Floats
    information: Floats


class _ResidualVariance(NamedTuple):
    """The variance of a vote about its prediction."""

    by_pair: Floats
    relative: Floats
    """Each pair's variance as a share of that of an evenly matched pair."""
    degrees_of_freedom: float


class _Imputation(NamedTuple):
    """A human score for every pair, from one fit of the regression."""

    scores: Floats
    """The vote if the pair is audited, and else its prediction, shape (n,)."""
    covariance: Floats
    """That of the coefficients."""


class Pooled:
    """Learns the judge's errors once for all models, with a shrunk offset for each model.

        vote = 0.5 + offset[a] - offset[b] + features @ slopes + error

    The offsets have the heavy-tailed prior of `shrinkage`. An audited pair keeps its vote, and
    every other pair gets its prediction.

    Shrinkage is right for most models and wrong for one that fools the judge. So the regression
    is also fitted without it, and every interval is extended to that fit's bounds. With only two
    models, nothing shows how far to shrink, and that fit is used alone.

    Args:
        audit: The verdicts and votes. At least one pair must be audited.
        shrink: With False, only the fit without shrinkage is made, which is far quicker.
    """

    noise: Floats
    """The residual variance of each pair's vote about its prediction, shape (n,)."""

    def __init__(self, audit: Audit, *, shrink: bool = True) -> None:
        design = audit.design
        audited = audit.audited
        self._matrix = contrast_matrix(design.a, design.b, design.models, vote_features(audit))
        self._is_imputed = ~audited

        prior = _prior(design)
        residual_variance = _residual_variance(audit, self._matrix, prior)
        self.noise = residual_variance.by_pair

        equations = normal_equations(
            self._matrix.only(audited), audit.votes[audited] - 0.5, 1 / self.noise[audited]
        )

        # The residual variance is only an estimate, so the intervals are Student's. Against a
        # baseline, each model's part of it also depends on that model's own few votes.
        has_pairs = design.pair_counts > 0
        degrees_of_freedom = residual_variance.degrees_of_freedom
        if design.against_baseline:
            votes_per_model = int(audited.sum()) / has_pairs.sum()
            degrees_of_freedom = min(degrees_of_freedom, votes_per_model + 10)

        def impute(posterior: Posterior) -> _Imputation:
            predictions = 0.5 + self._matrix.times(posterior.mean)
            predictions = clip_keeping_means(predictions, design.matchups)
            return _Imputation(
                scores=np.where(audited, audit.votes, predictions),
                covariance=posterior.covariance * t_inflation(int(degrees_of_freedom)),
            )

        self._unshrunk = impute(_unshrunk_posterior(equations, prior))
        self._shrunk: _Imputation | None = None
        if shrink and design.matchups.max() > 0:
            variance_totals = design.total(residual_variance.relative)[has_pairs]
            posterior = shrunk_posterior(
                precision=equations.precision + prior.precision,
                information=equations.information + prior.information,
                shrunk=prior.shrunk,
                relative_scales=np.sqrt(variance_totals / design.pair_counts[has_pairs]),
            )
            self._shrunk = impute(posterior)

    def calibrate(self, fitter: Fitter, rows: Mask) -> ModelEstimates:
        """Estimate a metric of the human scores on some of the pairs.

        Let S be the metric's sensitivity to the imputed scores, X their design matrix, C the
        posterior covariance and D the residual variances. The votes then add the covariance

            (S'X) C (S'X)' + S'DS

        Args:
            fitter: Fits the metric to a score for each chosen pair.
            rows: Which pairs are chosen, shape (n,).
        """
        fitted_scores = (self._shrunk or self._unshrunk).scores[rows]
        fit = fitter(fitted_scores)
        sensitivity = fit.sensitivity()
        is_imputed = self._is_imputed[rows].astype(float)
        jacobian = sensitivity.cross(self._matrix.only(rows), is_imputed)
        from_residuals = sensitivity.square(is_imputed * self.noise[rows])

        def estimates_from(imputation: _Imputation) -> ModelEstimates:
            # One linear step from the fit above is exact for win rates, and saves a second fit.
            changes = imputation.scores[rows] - fitted_scores
            shift = sensitivity.cross(Sparse(len(changes), 1, [Entry(0, changes)]))[:, 0]
            # The residuals count twice. Real votes would differ from these predictions, and they
            # would also vary more from prompt to prompt.
            return calibrated_estimates(
                fit.estimates,
                fit.estimates.values + shift,
                from_prompts=from_residuals,
                from_votes=jacobian @ imputation.covariance @ jacobian.T + from_residuals,
            )

        unshrunk = estimates_from(self._unshrunk)
        if self._shrunk is None:
            return unshrunk
        return replace(estimates_from(self._shrunk), unshrunk=unshrunk)


def _unshrunk_posterior(equations: NormalEquations, prior: _Prior) -> Posterior:
    """Fit the regression with a wide normal prior in place of the heavy-tailed one."""
    wide_prior = np.diag(prior.shrunk / _UNSHRUNK_OFFSET_DEVIATION**2)
    covariance = inverse(equations.precision + prior.precision + wide_prior)
    return Posterior(covariance @ (equations.information + prior.information), covariance)


def _prior(design: Design) -> _Prior:
    # A baseline is credited with no pairs. Its offset is the intercept, and is not shrunk.
    no_slopes = np.zeros(len(_SLOPE_PRIOR_MEANS), dtype=bool)
    shrunk = np.append(design.pair_counts > 0, no_slopes)
    offset_deviations = np.full(design.models, _INTERCEPT_PRIOR_DEVIATION)
    deviations = np.append(offset_deviations, _SLOPE_PRIOR_DEVIATIONS)
    slope_information = _SLOPE_PRIOR_MEANS / _SLOPE_PRIOR_DEVIATIONS**2
    return _Prior(
        shrunk=shrunk,
        precision=np.diag(np.where(shrunk, 0, deviations**-2)),
        information=np.append(np.zeros(design.models), slope_information),
    )


def _residual_variance(audit: Audit, matrix: Sparse, prior: _Prior) -> _ResidualVariance:
    """Estimate how noisy the votes are, from a pilot fit with a plain ridge on the offsets."""
    design = audit.design
    audited = audit.audited
    n_audited = int(audited.sum())

    weights = np.full(n_audited, 1 / _PILOT_RESIDUAL_VARIANCE)
    equations = normal_equations(matrix.only(audited), audit.votes[audited] - 0.5, weights)
    ridge = np.diag(prior.shrunk / _PILOT_OFFSET_DEVIATION**2)
    covariance = inverse(equations.precision + prior.precision + ridge)
    coefficients = covariance @ (equations.information + prior.information)
    fitted = 0.5 + matrix.times(coefficients)

    if design.against_baseline:
        # Votes are less noisy where one side nearly always wins.
        win_rates = mean_by(design.a, fitted).clip(0.1, 0.9)[design.a]
        relative = 4 * win_rates * (1 - win_rates)
    else:
        # Between many opponents, uneven weights would magnify the misfit of a straight line.
        relative = np.ones(len(design))

    residuals = (audit.votes - fitted)[audited]
    sum_of_squares = (residuals**2 / relative[audited]).sum()
    effective_parameters = (covariance * equations.precision).sum()
    # Two imagined votes of the greatest variance, 0.25 each, keep a run of accepted verdicts from
    # passing for certainty.
    degrees_of_freedom = max(n_audited - effective_parameters, 0) + 2
    by_pair = relative * (sum_of_squares + 0.5) / degrees_of_freedom
    return _ResidualVariance(by_pair, relative, degrees_of_freedom)
