"""What reviewers would say about every pair, from their votes on a random few.

Each method fills in a human score for every pair. Any figure can then be fitted to those scores, and its covariance
is that of the prompts plus that of the filling in.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from rejudge.engine.stats.arrays import Floats, Ints, Mask, inverse, logistic, mean_by
from rejudge.engine.stats.design import Design, Fit, ModelEstimates
from rejudge.engine.stats.intervals import Z, t_quantile
from rejudge.engine.stats.shrinkage import shrunk_posterior
from rejudge.engine.stats.sparse import Sparse
from rejudge.engine.stats.strengths import plain_strengths

Fitter = Callable[[Floats], Fit]
"""Fits a figure to a score for each of the chosen pairs."""

_PRIOR_MEANS = np.array([0.5, 0.25, 0.0, 0.0])
_PRIOR_SPREADS = np.array([0.5, 0.35, 0.2, 0.2])
"""For the verdict, the strength gap, the order and the length."""
_INTERCEPT_SPREAD = 0.3


@dataclass(frozen=True, slots=True)
class Audit:
    """Arrays with an entry for every pair, audited or not."""

    design: Design
    verdicts: Floats
    """NaN where the verdict failed."""
    position: Floats
    length_advantage: Floats
    """NaN where a text is not known."""
    votes: Floats
    """NaN outside the audit."""
    weights: Floats
    """How many pairs each audited one stands for."""

    @property
    def audited(self) -> Mask:
        return ~np.isnan(self.votes)


def _regressors(audit: Audit) -> Sparse:
    """A design matrix: an offset for each model, then the four features. All are odd in the two sides."""
    design, scored = audit.design, ~np.isnan(audit.verdicts)
    expected = np.full(len(design), 0.5)
    if scored.any():
        strengths = plain_strengths(design.only(scored), audit.verdicts[scored], ridge=0.25)
        expected = logistic(strengths[design.a] - strengths[design.b])
    verdicts = np.where(scored, audit.verdicts, expected)
    features = [
        verdicts - 0.5,
        expected - 0.5,
        audit.position / 2,
        np.nan_to_num(audit.length_advantage) / 2,
    ]
    return Sparse(
        len(design),
        design.models + 4,
        [(design.a, 1.0), (design.b, -1.0), *enumerate(features, design.models)],
    )


def _normal_equations(matrix: Sparse, targets: Floats, weights: Floats) -> tuple[Floats, Floats]:
    return matrix.square(weights), matrix.total(weights * targets)


def _within_bounds(predicted: Floats, groups: Ints) -> Floats:
    """Linear predictions brought within 0 and 1, keeping each group's mean as far as that is possible."""
    clipped = predicted.clip(0, 1)
    wanted, have = mean_by(groups, predicted).clip(0, 1)[groups], mean_by(groups, clipped)[groups]
    lowered = clipped * wanted / np.maximum(have, 1e-12)
    raised = 1 - (1 - clipped) * (1 - wanted) / np.maximum(1 - have, 1e-12)
    return np.asarray(np.where(wanted < have, lowered, raised))


def _with(
    figures: ModelEstimates, values: Floats, of_prompts: Floats, of_votes: Floats
) -> ModelEstimates:
    values = values.clip(0, 1) if figures.are_rates else values
    return ModelEstimates(
        values, figures.covariance + of_prompts, figures.prompts, figures.are_rates, of_votes
    )


class Pooled:
    """Learns the judge's errors once for all models, with an offset for each model that is shrunk toward zero.

    Here and in `Ppi`, `noise` is the variance of each pair's vote about its prediction, and `calibrate` gives a
    figure for the human scores of some `rows`.
    """

    def __init__(self, audit: Audit) -> None:
        design, audited = audit.design, audit.audited
        self._matrix = _regressors(audit)
        self._predicted_rows = ~audited
        count = int(audited.sum())
        shrunk = np.append(
            design.pair_counts > 0, [False] * 4
        )  # A baseline's offset is the intercept.
        spreads = np.append(np.full(design.models, _INTERCEPT_SPREAD), _PRIOR_SPREADS)
        prior = np.diag(np.where(shrunk, 0, spreads**-2))
        prior_pull = np.append(np.zeros(design.models), _PRIOR_MEANS / _PRIOR_SPREADS**2)
        matrix, targets = self._matrix.only(audited), audit.votes[audited] - 0.5

        # A first fit with a plain ridge says how noisy votes are. They are less so where one side nearly always wins.
        precision, pull = _normal_equations(matrix, targets, np.full(count, 1 / 0.15))
        rough = inverse(precision + prior + np.diag(shrunk / 0.15**2))
        fitted = self._predict(rough @ (pull + prior_pull))
        shape = np.ones(len(design))
        if (
            design.against_baseline
        ):  # Between many opponents, uneven weights would magnify a straight line's misfit.
            level = mean_by(design.a, fitted).clip(0.1, 0.9)[design.a]
            shape = 4 * level * (1 - level)
        squares = ((audit.votes - fitted)[audited] ** 2 / shape[audited]).sum()
        # Two imagined votes of the greatest noise keep a run of accepted verdicts from passing for certainty.
        degrees = max(count - np.trace(rough @ precision), 0) + 2
        self.noise = shape * (squares + 0.5) / degrees

        precision, pull = _normal_equations(matrix, targets, 1 / self.noise[audited])
        relative = np.sqrt(design.total(shape)[shrunk[:-4]] / design.pair_counts[shrunk[:-4]])
        mean, self._covariance = shrunk_posterior(
            precision + prior, pull + prior_pull, shrunk, relative
        )
        # The noise was estimated, and against a baseline each model's own votes had a say in its share of it.
        few = min(degrees, count / shrunk.sum() + 10) if design.against_baseline else degrees
        self._covariance *= (t_quantile(int(few)) / Z) ** 2
        self._scores = np.where(
            audited, audit.votes, _within_bounds(self._predict(mean), design.matchups)
        )

    def _predict(self, coefficients: Floats) -> Floats:
        return 0.5 + self._matrix.times(coefficients)

    def calibrate(self, fitter: Fitter, rows: Mask) -> ModelEstimates:
        fit = fitter(self._scores[rows])
        sensitivity, predicted = fit.sensitivity(), self._predicted_rows[rows].astype(float)
        response = sensitivity.cross(self._matrix.only(rows), predicted)
        scatter = sensitivity.square(predicted * self.noise[rows])
        # The scatter counts twice: real votes would differ from these predictions, and would vary more by prompt.
        return _with(
            fit.figures,
            fit.figures.values,
            scatter,
            response @ self._covariance @ response.T + scatter,
        )


class Ppi:
    """Prediction-powered inference (PPI++, arXiv 2311.01453): a prediction, plus the mean error of it in the audit.

    Win rates tune the verdict's weight for each model apart. The other figures tie the models together, so they
    share one regression without shrinkage, and are corrected by its errors in the same way.
    """

    def __init__(self, audit: Audit) -> None:
        self._audit = audit
        audited, size = audit.audited, audit.design.models + 4
        a, b, verdict, _, _, length = (matrix := _regressors(audit)).entries
        self._verdicts = np.asarray(verdict[1]) + 0.5
        matrix = replace(matrix, entries=[a, b, verdict, length])
        weights = audit.weights[audited] / audit.weights[audited].mean()
        precision, pull = _normal_equations(
            matrix.only(audited), audit.votes[audited] - 0.5, weights
        )
        bread = inverse(precision + 1e-3 * np.eye(size))
        self._predicted = _within_bounds(0.5 + matrix.times(bread @ pull), audit.design.matchups)
        count = audited.sum()
        errors = (audit.votes - self._predicted)[audited]
        self._inflation = count / max(count - np.trace(bread @ precision), 1)
        self.noise = np.full(
            len(audit.design), self._inflation * (errors @ errors + 0.5) / (count + 2)
        )

    def calibrate(self, fitter: Fitter, rows: Mask) -> ModelEstimates:
        audit = self._audit
        fit = fitter(np.where(audit.audited, audit.votes, self._predicted)[rows])
        sensitivity, places = fit.sensitivity().only(audit.audited[rows]), rows & audit.audited
        errors, others = (audit.votes - self._predicted)[places], audit.weights[places] - 1
        values = (
            fit.figures.values
            + sensitivity.cross(Sparse(len(errors), 1, [(0, others * errors)]))[:, 0]
        )
        squares = others * (0.9 * self._inflation * errors**2 + 0.1 * self.noise[places])
        return _with(
            fit.figures,
            values,
            sensitivity.square(squares),
            sensitivity.square(squares * (others + 1)),
        )

    def tuned_win_rates(self, rows: Mask, shared: ModelEstimates) -> ModelEstimates:
        """PPI++ for each model on its own pairs. `shared` lends its correlations between models."""
        audit = self._audit
        design, audited = audit.design.only(rows), audit.audited[rows]
        models = design.credited
        weights = np.where(audited, audit.weights[rows], 0)[:, None]
        verdicts, votes = (
            design.shares(self._verdicts[rows]),
            design.shares(np.nan_to_num(audit.votes[rows])),
        )
        count, pairs = design.total(audited.astype(float)), np.maximum(design.pair_counts, 1)
        mass = np.maximum(design.total(np.broadcast_to(weights, models.shape)), 1e-12)

        def sample_mean(values: Floats) -> Floats:
            return design.total(weights * values) / mass

        verdict_gaps, vote_gaps = (
            verdicts - sample_mean(verdicts)[models],
            votes - sample_mean(votes)[models],
        )
        tuned = (
            sample_mean(verdict_gaps * vote_gaps) / np.maximum(sample_mean(verdict_gaps**2), 1e-9)
        ).clip(0, 1)
        values = sample_mean(votes) + tuned * (
            design.total(verdicts) / pairs - sample_mean(verdicts)
        )
        errors = vote_gaps - tuned[models] * verdict_gaps
        # As in `Pooled`, one imagined vote keeps an audit without errors from passing for certainty.
        squares = (
            errors**2 * (count / np.maximum(count - 2, 1))[models]
            + (0.5 / np.maximum(count, 1))[models]
        )
        variance = design.total(weights * (weights - 1) * squares) / mass**2
        variance *= np.array([t_quantile(int(n) - 2) / Z for n in count]) ** 2
        assert shared.from_votes is not None
        rescale = np.sqrt(variance / np.maximum(np.diag(shared.from_votes), 1e-18))
        values = np.where(count > 0, values.clip(0, 1), np.nan)
        return replace(
            shared, values=values, from_votes=shared.from_votes * np.outer(rescale, rescale)
        )
