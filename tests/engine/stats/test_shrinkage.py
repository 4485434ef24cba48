"""Expectation propagation against sampling."""

import numpy as np
import pytest

from rejudge.engine.stats import shrinkage


def draw_from_prior(rng, draws, coefficients):
    """Sample the shrinkage prior, shape (draws, coefficients). A row has one scale."""
    scale_prior = shrinkage._SCALES / (1 + (shrinkage._SCALES / shrinkage._SCALE_PRIOR_MEDIAN) ** 2)
    scales = rng.choice(shrinkage._SCALES, (draws, 1), p=scale_prior / scale_prior.sum())
    components = rng.choice(3, (draws, coefficients), p=shrinkage._COMPONENT_WEIGHTS)
    deviations = np.hypot(
        scales * shrinkage._COMPONENT_MULTIPLES[components],
        shrinkage._COMPONENT_EXTRA_DEVIATIONS[components],
    )
    return rng.normal(0, deviations)


@pytest.mark.slow
def test_the_shrunk_posterior_is_what_importance_sampling_gives():
    observed = np.array([0.02, -0.05, 0.04, 0.0, -0.45])
    standard_error = 0.09
    draws = draw_from_prior(np.random.default_rng(2), 2_000_000, len(observed))
    weights = np.exp(-0.5 * (((draws - observed) / standard_error) ** 2).sum(axis=1))
    sampled_mean = np.average(draws, axis=0, weights=weights)
    sampled_deviations = np.diag(np.cov(draws.T, aweights=weights)) ** 0.5

    precision = np.eye(5) / standard_error**2
    posterior = shrinkage.shrunk_posterior(
        precision, precision @ observed, shrunk=np.ones(5, bool), relative_scales=np.ones(5)
    )
    assert posterior.mean == pytest.approx(sampled_mean, abs=0.005)
    assert np.diag(posterior.covariance) ** 0.5 == pytest.approx(sampled_deviations, abs=0.02)
