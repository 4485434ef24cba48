"""Estimates of what reviewers would say about every pair, or the reasons why there are none yet.

This module decides whether the audit is large enough, overall and for each model, and applies
the methods in `engine.stats.calibration` to it.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import Literal

import numpy as np

from rejudge.db.errors import RejudgeError
from rejudge.engine.data.pair_data import PairData
from rejudge.engine.estimation.length_control import MIN_PAIRS, has_all_features, length_features
from rejudge.engine.sampling.audit_sample import AuditSample
from rejudge.engine.sampling.audit_size import MIN_VOTES, MIN_VOTES_PER_MODEL
from rejudge.engine.sampling.sample import unused_draw_notes
from rejudge.engine.stats.arrays import Floats, Mask
from rejudge.engine.stats.calibration import Audit, Fitter, Pooled, Ppi
from rejudge.engine.stats.design import ModelEstimates
from rejudge.engine.stats.differences import variance_floor
from rejudge.engine.stats.intervals import t_quantile
from rejudge.engine.stats.pooled_length import pooled_lc_win_rates
from rejudge.engine.stats.rates import win_rates
from rejudge.engine.stats.ratings import ratings
from rejudge.engine.support.text import join_truncated, pluralize

CalibrationMethod = Literal["pooled", "ppi"]

_FEWEST_VOTES = 15
_MIN_GAP_TO_FLAG = 0.15
"""How far a calibrated win rate must be from the raw one for the model to be flagged."""


class Calibration:
    """The correction of a judge by its audit, fitted once over the counted pairs.

    The masks that its methods take have shape (pairs,), over all the pairs in `data`, and select
    only counted pairs. The estimates that they return are None until the audit is large enough,
    and then NaN for each model that has too few audited pairs of its own.

    Attributes:
        audited_pairs: The number of counted pairs that have an audit vote.
        votes_needed: The fewest further audit votes that would calibrate every model.
    """

    def __init__(self, data: PairData, sample: AuditSample, method: CalibrationMethod) -> None:
        if method not in MIN_VOTES_PER_MODEL:
            raise RejudgeError(f"There is no calibration '{method}'. Choose pooled or ppi.")
        self.data = data
        self.sample = sample
        self.method = method
        self._design = data.rate_design(data.counted)

        audited = sample.audited[data.counted]
        self.audited_pairs = int(audited.sum())
        # In a small store, the pairs that were voted on in view leave fewer to be checked.
        is_spent = (data.count_votes(data.votes.verdict_in_view) > 0) & ~sample.audited
        checkable = max(int((~is_spent[data.counted]).sum()), _FEWEST_VOTES)
        overall_shortfall = min(MIN_VOTES, checkable, len(self._design)) - self.audited_pairs

        # These arrays have shape (models,).
        self._audited_by_model = self._design.total(audited.astype(float))
        required_by_model = np.minimum(MIN_VOTES_PER_MODEL[method], self._design.pair_counts)
        shortfall_by_model = np.maximum(required_by_model - self._audited_by_model, 0)
        self._lacks_votes = shortfall_by_model > 0
        skipped_by_model = self._design.total(sample.skipped[data.counted].astype(float))
        drawn_by_model = np.maximum(skipped_by_model + self._audited_by_model, 1)
        self._skipped_shares = skipped_by_model / drawn_by_model

        # Without a baseline, one vote counts for both of its pair's models.
        models_per_vote = 1 if data.baselines else 2
        largest_shortfall = shortfall_by_model.max(initial=0)
        combined_shortfall = np.ceil(shortfall_by_model.sum() / models_per_vote)
        self.votes_needed = int(max(overall_shortfall, largest_shortfall, combined_shortfall))

        self._win_rates_by_selection: dict[bytes, ModelEstimates | None] = {}
        self._calibrator: Pooled | Ppi | None = None
        if data.judge and self.audited_pairs > 0 and overall_shortfall <= 0:
            self._calibrator = self._fit_calibrator()

    def win_rates(self, selected: Mask) -> ModelEstimates | None:
        """Return each model's calibrated win rate over the selected pairs."""
        key = np.packbits(selected).tobytes()
        if key not in self._win_rates_by_selection:
            # Only the latest is kept: it is asked for again and again, and each can be large.
            self._win_rates_by_selection = {key: self._fit_win_rates(selected)}
        return self._win_rates_by_selection[key]

    def _fit_win_rates(self, selected: Mask) -> ModelEstimates | None:
        design = self.data.rate_design(selected)
        estimates = self._calibrate(lambda scores: win_rates(design, scores), selected)
        if estimates is None or not isinstance(self._calibrator, Ppi):
            return estimates
        tuned = self._calibrator.tuned_win_rates(selected[self.data.counted], estimates)
        return self._finish(tuned)

    def lc_win_rates(self, selected: Mask) -> ModelEstimates | None:
        """Return each model's calibrated win rate at equal length, by pooled length control.

        It is over the selected pairs whose answers have texts, and None if those are too few.
        """
        if self._calibrator is None:
            return None
        features = length_features(self.data)
        usable = selected & has_all_features(features)
        if usable.sum() < MIN_PAIRS:
            return None
        design = self.data.rate_design(usable)
        return self._calibrate(
            lambda scores: pooled_lc_win_rates(design, scores, features[usable]), usable
        )

    @cached_property
    def ratings(self) -> ModelEstimates | None:
        """Each model's calibrated rating, or None if there is a baseline."""
        if self.data.baselines:
            return None
        return self._calibrate(lambda scores: ratings(self.data.design, scores), self.data.counted)

    def percent_in_view(self) -> Floats:
        """Return the percentage of each model's audit votes that had the verdict in view.

        The shape is (models,), with NaN for a baseline and for a model with no audit votes.
        """
        is_audit_vote = self.sample.is_audit_vote
        all_votes = self._count_votes_by_model(is_audit_vote)
        in_view = self._count_votes_by_model(is_audit_vote & self.data.votes.verdict_in_view)
        return 100 * in_view / np.where(all_votes > 0, all_votes, np.nan)

    def notes(self) -> Iterator[str]:
        """Say which models and votes the calibrated estimates leave out."""
        if self._calibrator and self.votes_needed:
            names = join_truncated(self.data.model_names(self._lacks_votes))
            yield (
                f"Not calibrated yet: {names}. To rank by calibrated estimates needs "
                f"{pluralize(self.votes_needed, 'more audit vote')}: `rejudge review --blind`"
            )
        yield from unused_draw_notes(
            self.sample.drawn, int(self.sample.skipped.sum()), "rejudge review"
        )

    def _fit_calibrator(self) -> Pooled | Ppi:
        data = self.data
        counted = data.counted
        audit = Audit(
            design=self._design,
            verdicts=data.testable_scores[counted],
            position=data.position[counted],
            length_advantage=data.length_advantage[counted],
            votes=self.sample.scores[counted],
            weights=self.sample.weights[counted],
        )
        return Pooled(audit) if self.method == "pooled" else Ppi(audit)

    def _calibrate(self, fitter: Fitter, selected: Mask) -> ModelEstimates | None:
        """Apply `fitter` to the human scores that the calibrator fills in for selected pairs."""
        if self._calibrator is None or not selected.any():
            return None
        estimates = self._calibrator.calibrate(fitter, selected[self.data.counted])
        return self._finish(estimates)

    def _finish(self, estimates: ModelEstimates) -> ModelEstimates:
        """Widen estimates for the skipped pairs, and hide those of models with too few votes."""
        return estimates.allowing_for(self._skipped_shares).with_values(self._lacks_votes, np.nan)

    def _count_votes_by_model(self, selected_votes: Mask) -> Floats:
        votes_by_pair = self.data.count_votes(selected_votes)
        return self._design.total(votes_by_pair[self.data.counted])


def flag_disagreements(raw: ModelEstimates, calibrated: ModelEstimates | None) -> Mask:
    """Return a mask of the models on which reviewers and the judge disagree. Shape (models,).

    The gap between the raw and the calibrated win rate must be both large and significant.
    """
    if calibrated is None or calibrated.from_votes is None:
        return np.zeros(len(raw.values), dtype=bool)
    gap = np.abs(calibrated.values - raw.values)
    variance = np.diag(calibrated.from_votes + raw.covariance)
    standard_error = np.sqrt(np.maximum(variance, 0) + variance_floor(raw.prompts))
    thresholds = np.array([t_quantile(max(prompts - 1, 1)) for prompts in raw.prompts.tolist()])
    return np.asarray((gap >= _MIN_GAP_TO_FLAG) & (gap > thresholds * standard_error))
