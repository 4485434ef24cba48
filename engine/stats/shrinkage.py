"""Linear regression in which some coefficients are shrunk toward zero, with heavy tails.

Their prior is a mixture of normals with a common scale that is not known. For each scale on a grid, expectation
propagation (Minka, 2001) gives the posterior and the evidence; the result is their weighted mixture. Nothing is
sampled, so the same data always give the same figures.
"""

import numpy as np

from rejudge.engine.stats.arrays import Floats, Mask, inverse

_SCALES = np.geomspace(0.005, 0.32, 10)
_LIKELY_SCALE = 0.08
_SHARES = np.array([0.88, 0.10, 0.02])
_MULTIPLES = np.array([1.0, 3.0, 1.0])
_FAR = np.array([0.0, 0.0, 0.4])
"""One model in fifty may be anywhere, however well the others follow the judge."""
_SWEEPS = 40


def _log_normal(x: Floats, variance: Floats) -> Floats:
    return np.asarray(-0.5 * (x**2 / variance + np.log(variance)))


def _at_scale(
    precision: Floats, pull: Floats, shrunk: Mask, variances: Floats
) -> tuple[Floats, Floats, float]:
    """The posterior mean and covariance, and the log evidence. `variances` is coefficients by mixture parts."""
    places = np.flatnonzero(shrunk)
    site_precision, site_pull = 1 / (variances @ _SHARES), np.zeros(len(places))
    for _ in range(_SWEEPS):
        total, shift = precision.copy(), pull.copy()
        total[places, places] += site_precision
        shift[places] += site_pull
        covariance = inverse(total)
        mean = covariance @ shift
        own = covariance[places, places]
        # What the data and the other priors say about each coefficient, and then that times its true prior.
        rest = 1 / np.maximum(1 / own - site_precision, 1e-6)
        said = rest * (mean[places] / own - site_pull)
        log_parts = np.log(_SHARES) + _log_normal(said[:, None], rest[:, None] + variances)
        log_total = np.logaddexp.reduce(log_parts, axis=1)
        parts, kept = (
            np.exp(log_parts - log_total[:, None]),
            variances / (variances + rest[:, None]),
        )
        first = (parts * kept).sum(axis=1) * said
        second = (
            parts * (kept * rest[:, None] + (kept * said[:, None] - first[:, None]) ** 2)
        ).sum(axis=1)
        stand_in = _log_normal(said - site_pull / site_precision, rest + 1 / site_precision)
        evidence = (
            log_total - stand_in + 0.5 * (np.log(site_precision) - site_pull**2 / site_precision)
        ).sum()
        evidence += 0.5 * (shift @ mean - np.linalg.slogdet(total)[1])
        # A site may not have negative precision. Where it would, the mean is matched and the prior is all but flat.
        wanted = np.maximum(1 / second - 1 / rest, 0.1)
        if (
            max(
                np.abs(first - mean[places]).max(),
                np.abs((wanted + 1 / rest) ** -0.5 - own**0.5).max(),
            )
            < 1e-4
        ):
            break
        site_pull += 0.7 * (first * (wanted + 1 / rest) - said / rest - site_pull)
        site_precision += 0.7 * (wanted - site_precision)
    return mean, covariance, float(evidence)


def shrunk_posterior(
    precision: Floats, pull: Floats, shrunk: Mask, relative: Floats
) -> tuple[Floats, Floats]:
    """The coefficients' mean and covariance.

    `precision` and `pull` are X'WX and X'Wy, with the normal priors of the other coefficients added. `relative`
    multiplies the common scale for each shrunk coefficient.
    """
    fits = [
        _at_scale(precision, pull, shrunk, np.outer(scale * relative, _MULTIPLES) ** 2 + _FAR**2)
        for scale in _SCALES
    ]
    means, covariances, evidence = (np.array(column) for column in zip(*fits, strict=True))
    # A half-Cauchy prior on the scale, times the width of each cell of the grid.
    weights = np.exp(evidence - evidence.max()) * _SCALES / (1 + (_SCALES / _LIKELY_SCALE) ** 2)
    weights /= weights.sum()
    mean = weights @ means
    return mean, np.tensordot(weights, covariances, 1) + ((means - mean).T * weights) @ (
        means - mean
    )
