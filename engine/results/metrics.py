"""What the metrics of a leaderboard are called, and the methods behind them.

A metric is named by its field in `LeaderboardRow`, such as "lc_win_rate". A comparison gives the
differences in some of the same metrics.
"""

from typing import NamedTuple

from rejudge.engine.reports.chart import Series


class Metric(NamedTuple):
    """How a metric is shown."""

    title: str
    """The title of its column."""
    phrase: str
    """What it is called in a sentence."""
    explanation: str = ""
    """What the key under a table says of its column, if anything."""
    series: Series = "other"
    """Whose estimate a plot draws it as."""


METRICS = {
    "win_rate": Metric("Win rate", "win rate", "by the judge", "judge"),
    "weighted_win_rate": Metric("Weighted", "win rate weighted by the verdicts' strength"),
    "lc_win_rate": Metric(
        "LC win rate",
        "length-controlled win rate",
        "by the judge, at equal length",
        "controlled",
    ),
    "reviewed_win_rate": Metric(
        "Reviewed",
        "reviewed win rate",
        "by the judge, with votes in place of its verdicts",
    ),
    "calibrated_win_rate": Metric(
        "Calibrated",
        "calibrated win rate",
        "what people would say, going by the audit",
        "people",
    ),
    "calibrated_lc_win_rate": Metric("Calibrated LC", "calibrated, length-controlled win rate"),
    "rating": Metric("Rating", "Bradley-Terry rating", series="judge"),
    "calibrated_rating": Metric(
        "Calibrated rating",
        "calibrated rating",
        "what people would say, going by the audit",
        "people",
    ),
}
"""Every metric, in the order of a table's columns."""

_LENGTH_METHODS = {"alpaca": "AlpacaEval 2's", "pooled": "one fit for all models"}
CALIBRATION_METHODS = {"pooled": "regression on the audit", "ppi": "PPI++"}


def is_rating(metric: str) -> bool:
    """Return whether a metric is on the Elo scale. The others are percentages."""
    return metric.endswith("rating")


def length_method(length_control: str | None, *, style: bool) -> str | None:
    """Return the method of length control in the words of a caption, if there was any."""
    if length_control is None:
        return None
    method = _LENGTH_METHODS[length_control]
    return f"{method}, with markdown" if style else method
