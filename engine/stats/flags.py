"""Which answers a judge flags, and how likely a person is to be asked about each kind."""

from collections.abc import Sequence
from math import fsum

PASSED, FLAGGED, UNGRADED = 0, 1, 2
"""The groups of answers. A draw has only the first two, and takes no grade for a pass."""

MIN_CASES = 10
"""Labels on fewer cases than this give no estimate."""

_LABELS_IN_A_WALK = 300
_LEAST_CHANCE = 0.2


def flag_below(values: Sequence[float]) -> float:
    """Return the value under which a grade is flagged: the mean of the model's grades.

    On pass-fail, that flags the fails.

    Args:
        values: The judge's values for one model's answers, from 0 to 1, without the failed ones.
    """
    total = fsum(values)
    return total / len(values) if total else 0.5


def chances(answers: int, flagged: int) -> tuple[float, float]:
    """Return the chances that a person is asked about a passed answer and about a flagged one.

    Rare flags are drawn up to twice as often, and common ones no more often than the rest. So
    even flags that mean nothing add under 4% to the variance.

    Args:
        answers: The number of the model's answers.
        flagged: How many of them the judge flags.
    """
    if not 0 < flagged < answers:
        return 1.0, 1.0
    if_passed = min(max(_LABELS_IN_A_WALK / answers, _LEAST_CHANCE), 1.0)
    favour = max(2 * (1 - flagged / answers), 1.0)
    return if_passed, min(favour * if_passed, 1.0)
