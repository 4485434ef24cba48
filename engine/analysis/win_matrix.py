"""Each model against each other, by the judge."""

from dataclasses import dataclass

import numpy as np

from rejudge.db.connection.store import Store
from rejudge.db.records import Filters
from rejudge.engine.analysis.pair_data import PairData, load_pair_data
from rejudge.engine.selection import choose_judge
from rejudge.engine.stats.arrays import Floats, Mask, mean_by


@dataclass(frozen=True, slots=True)
class WinMatrix:
    models: list[str]
    rates: Floats
    """The percentage that the row's model wins against the column's, or NaN."""
    counts: Floats
    """Pairs where they met, and otherwise shared prompts."""
    met: Mask
    """If not, the rate is that of prompts on which the row's model did better against the baseline."""


def _through_baseline(evidence: PairData, scores: Floats) -> tuple[Floats, Floats]:
    rows = evidence.counted & ~np.isnan(scores)
    design, size = evidence.design.only(rows), len(evidence.models)
    prompts = int(design.prompts.max(initial=-1)) + 1
    table = mean_by(design.a * prompts + design.prompts, scores[rows], size * prompts).reshape(
        size, prompts
    )
    known = (~np.isnan(table)).astype(float)
    counts = known @ known.T
    ahead = np.array([(table[model] > table).sum(axis=1) for model in range(size)])
    return (counts + ahead - ahead.T) / 2, counts


def build_win_matrix(
    store: Store, judge: str | None, filters: Filters, baseline: str | None
) -> WinMatrix:
    """With no judge, by the votes."""
    with store.reading():
        evidence = load_pair_data(store, choose_judge(store, judge)[0], filters, baseline)
    scores = evidence.scores if evidence.judge else evidence.reviewed_scores()
    scored = ~np.isnan(scores)
    wins = evidence.design.only(scored).wins(scores[scored])
    counts = wins + wins.T
    met = counts > 0
    if evidence.baselines:
        indirect = _through_baseline(evidence, scores)
        wins, counts = np.where(met, wins, indirect[0]), np.where(met, counts, indirect[1])
    np.fill_diagonal(counts, 0)
    return WinMatrix(
        evidence.models, 100 * wins / np.where(counts > 0, counts, np.nan), counts.round(), met
    )
