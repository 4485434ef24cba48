"""What a reader of a leaderboard must be told about the pairs behind it."""

from collections.abc import Iterator

import numpy as np

from rejudge.db.connection.store import Store
from rejudge.db.queries import summary
from rejudge.db.records import Filters
from rejudge.engine.analysis.pair_data import PairData
from rejudge.engine.stats.arrays import Floats
from rejudge.engine.stats.design import Design, ModelEstimates
from rejudge.engine.stats.ratings import has_sweep, linked
from rejudge.engine.support.text import join_truncated, pluralize


def rating_notes(models: list[str], design: Design, scores: Floats) -> Iterator[str]:
    groups = {tuple(np.flatnonzero(row)) for row in linked(design) if row.sum() > 1}
    if len(groups) > 1:
        names = "; ".join(
            join_truncated([models[model] for model in group], 3) for group in sorted(groups)
        )
        yield f"The models fall into {len(groups)} groups that never met, whose figures cannot be compared: {names}."
    if has_sweep(design, scores):
        yield "Some models won or lost everything, so the gaps in rating are only known to be large."


def coverage_notes(evidence: PairData, raw: ModelEstimates) -> Iterator[str]:
    scored = ~np.isnan(evidence.scores)
    prompts = evidence.rate_design(evidence.counted & scored).prompts.max(initial=-1) + 1
    if short := np.flatnonzero((raw.prompts > 0) & (raw.prompts < prompts)).tolist():
        names = [
            f"{evidence.models[m]} has {raw.prompts[m]:,}"
            for m in sorted(short, key=raw.prompts.__getitem__)
        ]
        yield f"The models were not all judged on the same {pluralize(prompts, 'prompt')}: {join_truncated(names, 4)}."
    if failed := int((evidence.counted & ~scored).sum()):
        yield f"The verdict failed on {pluralize(failed, 'pair')}: counted but not scored."
    unscored = [name for name, count in zip(evidence.models, raw.prompts, strict=True) if not count]
    if unscored := [name for name in unscored if name not in evidence.baselines]:
        against = " against the baseline" if evidence.baselines else ""
        yield f"No win rate without a scored verdict{against}: {join_truncated(unscored)}."


def range_notes(store: Store, evidence: PairData, filters: Filters) -> Iterator[str]:
    yield "Each answer met the reference in its own range of words, so the win rate is AdapAlpaca's."
    judged = np.bincount(evidence.design.a[evidence.counted], minlength=len(evidence.models))
    answered = {} if str(filters) else summary.answer_counts(store)
    if short := [
        f"{m} has {answered[m] - n:,}"
        for m, n in zip(evidence.models, judged, strict=True)
        if answered.get(m, 0) > n > 0
    ]:
        yield f"Answers with no reference in their range, or not judged yet, are left out: {', '.join(short)}."
