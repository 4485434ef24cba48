"""What rejudge does. The names in `__all__` are its Python interface, described in docs/python.md."""

from importlib import import_module
from typing import TYPE_CHECKING

from rejudge.db.errors import RejudgeError

__all__ = [
    "Agreement",
    "Comparison",
    "Correlations",
    "Estimate",
    "Grades",
    "ImportReport",
    "Leaderboard",
    "LeaderboardRow",
    "Project",
    "RejudgeError",
    "Settings",
    "Status",
    "render",
]

if TYPE_CHECKING:
    from rejudge.engine.agreement import Agreement
    from rejudge.engine.comparing import Comparison
    from rejudge.engine.correlating import Correlations
    from rejudge.engine.grading import Grades
    from rejudge.engine.import_report import ImportReport
    from rejudge.engine.leaderboard import Leaderboard, LeaderboardRow
    from rejudge.engine.project import Project
    from rejudge.engine.reports.rendering import render
    from rejudge.engine.settings import Settings
    from rejudge.engine.stats.intervals import Estimate
    from rejudge.engine.status import Status
else:
    _MODULES = {
        "Agreement": "agreement",
        "Comparison": "comparing",
        "Correlations": "correlating",
        "Grades": "grading",
        "Estimate": "stats.intervals",
        "ImportReport": "import_report",
        "Leaderboard": "leaderboard",
        "LeaderboardRow": "leaderboard",
        "Project": "project",
        "Settings": "settings",
        "Status": "status",
        "render": "reports.rendering",
    }

    def __getattr__(name):
        """Names load on first use, so that opening the app does not wait for the statistics."""
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
