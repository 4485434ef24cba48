"""Estimate what reviewers would say about every pair, from their votes on a random few.

Each method, `Pooled` or `Ppi`, is made from an `Audit` and imputes a human score for every pair.
Its `calibrate` then fits any metric to those scores. The covariance of the result is that from
sampling prompts plus that from the imputation.
"""

from rejudge.engine.stats.calibration.audit import Audit, Fitter
from rejudge.engine.stats.calibration.pooled import Pooled
from rejudge.engine.stats.calibration.ppi import Ppi

__all__ = ["Audit", "Fitter", "Pooled", "Ppi"]
