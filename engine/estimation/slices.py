"""Each model's win rate on a slice of the prompts, by the judge and by the audit's votes.

People's rate uses only the votes in the slice. The calibration is no guide there: it is fitted to
all prompts, and a judge may be wrong on just one kind.
"""

from dataclasses import dataclass, replace

import numpy as np

from rejudge.db.connection.store import Store
from rejudge.engine.estimation.context import AnalysisContext
from rejudge.engine.sampling.audit_sample import read_audit_sample, sampling_weights
from rejudge.engine.selection.slices import Slice
from rejudge.engine.stats.arrays import Floats, Mask
from rejudge.engine.stats.intervals import Estimate, allowing_for_skips
from rejudge.engine.stats.rates import mean_rate


@dataclass(frozen=True, slots=True)
class SliceRate:
    """One model's win rate on the prompts that have one value in a column."""

    value: str
    """The value, a range of numbers, or `(none)`."""
    model: str
    """The model's name."""
    n: int
    """The number of its pairs there that have a score."""
    win_rate: Estimate | None
    """The percentage that it won by the judge, or by all votes if there is no judge."""
    n_audit: int
    """The number of its pairs there that have an audit vote."""
    audit_win_rate: Estimate | None
    """The percentage that it won by those votes alone. The interval is for one look."""


def slice_rates(
    store: Store, context: AnalysisContext, part: Slice, models: list[str]
) -> list[SliceRate]:
    """Return the rates of those of some models that have a pair in a slice."""
    data = context.data
    sample = context.calibration.sample
    if sample.drawn.outdated:
        # Votes that were drawn from this slice alone count in it, and not in the whole.
        sample = read_audit_sample(store, data, replace(part.filters, models=()))
    inside = data.counted & np.isin(data.prompt_ids, list(part.prompts))
    design = data.design.only(inside)
    audited = sample.audited[inside]
    weights = sampling_weights(
        replace(data, design=design), audited, is_declared=sample.drawn.is_declared
    )
    scores = data.scores_or_votes()[inside]

    def rate(model: int, values: Floats, used: Mask, weights: Floats | None) -> Estimate | None:
        shares = np.where(design.a == model, values, 1 - values)
        used_weights = None if weights is None else weights[used]
        return mean_rate(shares[used], design.prompts[used], used_weights)

    rows = []
    for name in models:
        model = data.models.index(name)
        own = (design.a == model) | ((design.b == model) & (not data.baselines))
        if not own.any():
            continue
        scored = own & ~np.isnan(scores)
        votes = int((own & audited).sum())
        skipped = int((own & sample.skipped[inside]).sum())
        by_people = rate(model, sample.scores[inside], own & audited, weights)
        by_people = allowing_for_skips(skipped / max(skipped + votes, 1), by_people)
        by_judge = rate(model, scores, scored, None)
        rows.append(SliceRate(part.label, name, int(scored.sum()), by_judge, votes, by_people))
    return rows
