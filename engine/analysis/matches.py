"""Counting how often two outcomes are the same."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rejudge.engine.analysis.drill_down import HasPairs
from rejudge.engine.stats.arrays import Floats, Ints
from rejudge.engine.stats.intervals import Estimate
from rejudge.engine.stats.rates import mean_rate


@dataclass(frozen=True, slots=True)
class Matches(HasPairs):
    """Without ties, a case drops out when either outcome is one. Its pairs start with those that differ most."""

    n: int
    agreement: Estimate | None
    n_no_ties: int
    agreement_no_ties: Estimate | None
    _decided: HasPairs = field(kw_only=True, repr=False, compare=False)


def count_matches(first: Floats, second: Floats, prompts: Ints, pair_ids: Ints) -> dict[str, Any]:
    """The fields of `Matches`."""
    same, decided = (first == second).astype(float), (first != 0.5) & (second != 0.5)
    order = np.argsort(-np.abs(first - second), kind="stable")
    return {
        "n": len(same),
        "agreement": mean_rate(same, prompts),
        "n_no_ties": int(decided.sum()),
        "agreement_no_ties": mean_rate(same[decided], prompts[decided]),
        "_pairs": pair_ids[order],
        "_decided": HasPairs(_pairs=pair_ids[order][decided[order]]),
    }
