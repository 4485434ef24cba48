"""The line that shows a run's progress."""

import pytest

from rejudge.engine.llm import RunStats
from rejudge.tui.cli.model_runs import describe_progress


@pytest.mark.parametrize(
    ("stats", "seconds", "line"),
    [
        (RunStats(planned=200, done=50, cost=2), 10, "50/200 · 5.0/s · 0:30 left · $2.00"),
        (RunStats(planned=200, done=2), 60, "2/200 · 2.0/min · 1:39:00 left"),
        (RunStats(planned=3, failed=1), 90, "1/3 · 1:30 each · 3:00 left · 1 failed"),
        (RunStats(planned=3, longest_wait=75), 75, "0/3 · waiting 1:15 for a reply"),
    ],
)
def test_progress_makes_sense_at_any_speed(stats, seconds, line):
    assert describe_progress(stats, seconds=seconds) == line
