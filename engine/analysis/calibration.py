"""Calibrated figures for some evidence, or the reasons why there are none yet."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

import numpy as np

from rejudge.db.errors import RejudgeError
from rejudge.engine.analysis.audit_sample import AuditSample
from rejudge.engine.analysis.length_control import MIN_PAIRS, length_features
from rejudge.engine.analysis.pair_data import PairData
from rejudge.engine.stats.arrays import Floats, Mask
from rejudge.engine.stats.calibration import Audit, Fitter, Pooled, Ppi
from rejudge.engine.stats.design import ModelEstimates
from rejudge.engine.stats.intervals import Z
from rejudge.engine.stats.pooled_length import pooled_lc_win_rates
from rejudge.engine.stats.rates import win_rates
from rejudge.engine.stats.ratings import ratings
from rejudge.engine.support.text import join_truncated, pluralize

CalibrationMethod = Literal["pooled", "ppi"]

MIN_VOTES = 30
MIN_VOTES_PER_MODEL = {"pooled": 1, "ppi": 10}
_THIN = 8
_PARTS_WAYS = 0.15
"""A model is flagged when its calibrated win rate is this far from its raw one, and the votes leave no doubt."""


class Calibration:
    """Masks given to its methods are over all of the evidence's pairs."""

    def __init__(self, evidence: PairData, sample: AuditSample, method: CalibrationMethod) -> None:
        if method not in MIN_VOTES_PER_MODEL:
            raise RejudgeError(f"There is no calibration '{method}'. Choose pooled or ppi.")
        self.evidence, self.sample, self.method = evidence, sample, method
        rows = evidence.counted
        design, audited = evidence.rate_design(rows), sample.audited[rows]
        self._design = design
        self.audited = int(audited.sum())
        self.per_model = design.total(audited.astype(float))
        lacking = np.maximum(
            np.minimum(MIN_VOTES_PER_MODEL[method], design.pair_counts) - self.per_model, 0
        )
        self._short = lacking > 0
        shortfall = min(MIN_VOTES, len(design)) - self.audited
        self.votes_needed = int(
            max(shortfall, lacking.max(initial=0), np.ceil(lacking.sum() / len(design.signs)))
        )
        self._fitted: Pooled | Ppi | None = None
        if shortfall <= 0 < self.audited and evidence.judge:
            features = length_features(evidence)[rows, 0]
            audit = Audit(
                design,
                evidence.scores[rows],
                evidence.position[rows],
                features,
                sample.scores[rows],
                sample.weights[rows],
            )
            self._fitted = Pooled(audit) if method == "pooled" else Ppi(audit)

    def _calibrate(self, fitter: Fitter, rows: Mask) -> ModelEstimates | None:
        if self._fitted is None or not rows.any():
            return None
        return self._known(self._fitted.calibrate(fitter, rows[self.evidence.counted]))

    def _known(self, figures: ModelEstimates) -> ModelEstimates:
        return replace(figures, values=np.where(self._short, np.nan, figures.values))

    def win_rates(self, rows: Mask) -> ModelEstimates | None:
        design = self._design if rows is self.evidence.counted else self.evidence.rate_design(rows)
        figures = self._calibrate(lambda scores: win_rates(design, scores), rows)
        if figures and isinstance(self._fitted, Ppi):
            return self._known(self._fitted.tuned_win_rates(rows[self.evidence.counted], figures))
        return figures

    def lc_win_rates(self, rows: Mask, features: Floats) -> ModelEstimates | None:
        rows = rows & ~np.isnan(features).any(axis=1)
        if self._fitted is None or rows.sum() < MIN_PAIRS:
            return None
        design = self.evidence.rate_design(rows)
        return self._calibrate(
            lambda scores: pooled_lc_win_rates(design, scores, features[rows]), rows
        )

    def ratings(self) -> ModelEstimates | None:
        if self.evidence.baselines:
            return None
        return self._calibrate(
            lambda scores: ratings(self.evidence.design, scores), self.evidence.counted
        )

    def noise(self, rows: Mask) -> float:
        """The mean variance of a vote on these pairs about its prediction."""
        assert self._fitted is not None
        return float(self._fitted.noise[rows[self.evidence.counted]].mean())

    def in_view(self) -> Floats:
        """For each model, the percentage of its audit votes that were cast with the verdict in view."""
        evidence, votes, used = self.evidence, self.evidence.votes, self.sample.used
        design = self._design
        seen, cast = (
            design.total(
                np.bincount(votes.rows[among], minlength=len(evidence.scores))[
                    evidence.counted
                ].astype(float)
            )
            for among in (used & (votes.blind == 0), used)
        )
        return 100 * seen / np.where(cast > 0, cast, np.nan)

    def notes(self) -> Iterator[str]:
        sample, votes = self.sample, self.evidence.votes
        more = f"{pluralize(self.votes_needed, 'more audit vote')} (`rejudge review` draws them)"
        if self._fitted is None:
            yield f"No calibrated figures yet: they need {more}."
        else:
            seen = np.mean(votes.blind[sample.used] == 0)
            yield (
                f"The {self.method} calibration uses votes on {pluralize(self.audited, 'randomly drawn pair')}"
                + (
                    f". {seen:.0%} of them had the verdict in view and lean toward the judge: review blind to publish."
                    if seen
                    else ", none with the verdict in view."
                    if not np.isnan(votes.blind[sample.used]).any()
                    else "."
                )
            )
            if self.votes_needed:
                names = join_truncated(
                    [self.evidence.models[model] for model in np.flatnonzero(self._short)]
                )
                yield f"Not calibrated yet: {names}. To rank by calibrated figures needs {more}."
            typical = int(self.per_model.sum() / np.count_nonzero(self._design.pair_counts))
            if typical < _THIN and not sample.audited[self.evidence.counted].all():
                yield f"At {pluralize(typical, 'audited pair')} per model, one that fools the judge may go unnoticed."
            if sample.unreached:
                yield (
                    f"The audit could not draw from {pluralize(sample.unreached, 'pair')} (they have no texts, or came "
                    "later), and takes them to be like the rest."
                )
        if sample.skipped:
            yield f"Skipped and left out: {pluralize(sample.skipped, 'drawn pair')}. Skipping hard pairs biases figures."
        if sample.waiting > 1:  # The pair on a reviewer's screen is always one.
            yield f"{pluralize(sample.waiting, 'drawn pair')} are still waiting for a vote."
        if sample.narrower:
            yield (
                f"Not counted here: audit votes on {pluralize(sample.narrower, 'pair')} that were drawn from only some "
                "of these pairs (one category or turn, another judge's, or before more were added). They count again "
                "as the audit reaches them."
            )


def flag_disagreements(raw: ModelEstimates, calibrated: ModelEstimates | None) -> Mask:
    """The models on which people and the judge part ways."""
    if calibrated is None or calibrated.from_votes is None:
        return np.zeros(len(raw.values), dtype=bool)
    gap = np.abs(calibrated.values - raw.values)
    spread = np.sqrt(np.maximum(np.diag(calibrated.from_votes + raw.covariance), 0))
    return np.asarray((gap >= _PARTS_WAYS) & (gap > Z * spread))
