"""Bayesian linear regression in which some coefficients have a heavy-tailed prior around zero.

The prior of each such coefficient is a mixture of normals, with a common scale that is not known:

    0.88 N(0, scale²) + 0.10 N(0, (3 scale)²) + 0.02 N(0, scale² + 0.4²)

For each scale on a grid, expectation propagation (Minka, 2001) gives the posterior and the marginal
likelihood. The result is the mixture of those posteriors. Nothing is sampled, so the same data
always give the same estimates.

Expectation propagation replaces each mixture by a normal "site". A normal is written here in its
natural parameters: its precision, and its information, which is the precision times the mean.
"""

from typing import NamedTuple

import numpy as np

from rejudge.engine.stats.arrays import Floats, Mask
from rejudge.engine.stats.covariance import Covariance, Precision

_SCALES = np.geomspace(0.005, 0.32, 10)
_SCALE_PRIOR_MEDIAN = 0.08
"""The common scale has a half-Cauchy prior with this median."""

_COMPONENT_WEIGHTS = np.array([0.88, 0.10, 0.02])
_COMPONENT_MULTIPLES = np.array([1.0, 3.0, 1.0])
_COMPONENT_EXTRA_DEVIATIONS = np.array([0.0, 0.0, 0.4])
"""One model in fifty may be anywhere, however well the others follow the judge."""

_MAX_ITERATIONS = 40
_TOLERANCE = 1e-4
_DAMPING = 0.7
_MIN_SITE_PRECISION = 0.1


class Posterior(NamedTuple):
    """The posterior of k coefficients."""

    mean: Floats
    """Their posterior mean, shape (k,)."""
    covariance: Floats
    """Their posterior covariance, shape (k, k)."""


class _ScaleFit(NamedTuple):
    """The posterior at one scale, and the log marginal likelihood of that scale."""

    mean: Floats
    covariance: Covariance
    log_likelihood: float


class _Sites(NamedTuple):
    """The normals that stand in for the priors of the shrunk coefficients."""

    precision: Floats
    information: Floats


class _Marginals(NamedTuple):
    """A mean and a variance for each shrunk coefficient."""

    mean: Floats
    variance: Floats


def shrunk_posterior(
    precision: Floats, information: Floats, shrunk: Mask, relative_scales: Floats
) -> Posterior:
    """Return the posterior of a regression's k coefficients, of which s have the module's prior.

    Args:
        precision: X'WX, plus the precision of the other coefficients' normal priors, shape (k, k).
        information: X'Wy, plus the information of those priors, shape (k,).
        shrunk: Which coefficients have the heavy-tailed prior, shape (k,).
        relative_scales: A multiplier of the common scale for each of those, shape (s,).
    """
    invertible = Precision(precision, maybe_separate=shrunk)
    fits = []
    for scale in _SCALES:
        deviations = np.outer(scale * relative_scales, _COMPONENT_MULTIPLES)
        prior_variances = deviations**2 + _COMPONENT_EXTRA_DEVIATIONS**2
        fits.append(_expectation_propagation(invertible, information, shrunk, prior_variances))
    means = np.array([fit.mean for fit in fits])
    log_likelihoods = np.array([fit.log_likelihood for fit in fits])

    # The weight of a scale is its likelihood, times the width of its cell of the grid (which is
    # in proportion to the scale), times its half-Cauchy prior.
    likelihoods = np.exp(log_likelihoods - log_likelihoods.max())
    weights = likelihoods * _SCALES / (1 + (_SCALES / _SCALE_PRIOR_MEDIAN) ** 2)
    weights /= weights.sum()

    mean = weights @ means
    # The covariance is that between the scales, plus the mean of those within them.
    covariance = ((means - mean).T * weights) @ (means - mean)
    for weight, fit in zip(weights, fits, strict=True):
        covariance += weight * fit.covariance.matrix()
    return Posterior(mean, covariance)


def _expectation_propagation(
    precision: Precision, information: Floats, shrunk: Mask, prior_variances: Floats
) -> _ScaleFit:
    """Approximate the posterior at one scale. `prior_variances` has shape (s, components)."""
    indices = np.flatnonzero(shrunk)
    sites = _Sites(1 / (prior_variances @ _COMPONENT_WEIGHTS), np.zeros(len(indices)))
    for _ in range(_MAX_ITERATIONS):
        site_precision = np.zeros(len(information))
        site_precision[indices] = sites.precision
        total_information = information.copy()
        total_information[indices] += sites.information
        covariance = precision.invert(site_precision)
        mean = covariance.times(total_information)

        current = _Marginals(mean[indices], covariance.variances()[indices])
        cavity = _remove_sites(current, sites)
        tilted, log_normalisers = _apply_prior(cavity, prior_variances)

        log_likelihood = _log_site_constants(cavity, sites, log_normalisers).sum()
        log_likelihood += 0.5 * (total_information @ mean + covariance.log_determinant)

        target = _matching_sites(tilted, cavity)
        target_deviation = (target.precision + 1 / cavity.variance) ** -0.5
        mean_change = np.abs(tilted.mean - current.mean).max()
        deviation_change = np.abs(target_deviation - current.variance**0.5).max()
        if max(mean_change, deviation_change) < _TOLERANCE:
            break
        sites = _Sites(
            precision=sites.precision + _DAMPING * (target.precision - sites.precision),
            information=sites.information + _DAMPING * (target.information - sites.information),
        )
    return _ScaleFit(mean, covariance, float(log_likelihood))


def _remove_sites(posterior: _Marginals, sites: _Sites) -> _Marginals:
    """Return the cavity: what the data and the other priors say about each coefficient."""
    variance = 1 / np.maximum(1 / posterior.variance - sites.precision, 1e-6)
    mean = variance * (posterior.mean / posterior.variance - sites.information)
    return _Marginals(mean, variance)


def _apply_prior(cavity: _Marginals, prior_variances: Floats) -> tuple[_Marginals, Floats]:
    """Return the moments of the cavity times the true prior, and the log of its integral."""
    cavity_mean = cavity.mean[:, None]
    cavity_variance = cavity.variance[:, None]
    log_densities = _log_normal_density(cavity_mean, cavity_variance + prior_variances)
    log_weights = np.log(_COMPONENT_WEIGHTS) + log_densities
    log_normalisers = np.logaddexp.reduce(log_weights, axis=1)
    weights = np.exp(log_weights - log_normalisers[:, None])

    # Under each component, the posterior keeps this share of the cavity's mean and variance.
    retained = prior_variances / (prior_variances + cavity_variance)
    mean = (weights * retained).sum(axis=1) * cavity.mean
    squared_errors = retained * cavity_variance + (retained * cavity_mean - mean[:, None]) ** 2
    variance = (weights * squared_errors).sum(axis=1)
    return _Marginals(mean, variance), log_normalisers


def _matching_sites(tilted: _Marginals, cavity: _Marginals) -> _Sites:
    """Return the sites that give the cavity the same moments as the true prior does."""
    # A site may not have negative precision. Where it would, only the mean is matched, and the
    # site is all but flat.
    precision = np.maximum(1 / tilted.variance - 1 / cavity.variance, _MIN_SITE_PRECISION)
    information = tilted.mean * (precision + 1 / cavity.variance) - cavity.mean / cavity.variance
    return _Sites(precision, information)


def _log_site_constants(cavity: _Marginals, sites: _Sites, log_normalisers: Floats) -> Floats:
    """Return each site's term in the log marginal likelihood."""
    site_mean = sites.information / sites.precision
    under_site = _log_normal_density(cavity.mean - site_mean, cavity.variance + 1 / sites.precision)
    site_normaliser = 0.5 * (np.log(sites.precision) - sites.information**2 / sites.precision)
    return np.asarray(log_normalisers - under_site + site_normaliser)


def _log_normal_density(x: Floats, variance: Floats) -> Floats:
    """Return the log density of N(0, variance) at x, up to a constant."""
    return np.asarray(-0.5 * (x**2 / variance + np.log(variance)))
