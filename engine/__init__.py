"""Everything that rejudge does, apart from its screens and its SQL.

The names in `__all__` are its Python interface, which docs/python.md describes.
"""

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
    "RunResult",
    "Settings",
    "Status",
    "render",
]

if TYPE_CHECKING:
    from rejudge.engine.analysis.agreement import Agreement
    from rejudge.engine.analysis.comparison.result import Comparison
    from rejudge.engine.analysis.correlation import Correlations
    from rejudge.engine.analysis.grades import Grades
    from rejudge.engine.analysis.leaderboard import Leaderboard, LeaderboardRow
    from rejudge.engine.analysis.status import Status
    from rejudge.engine.importing.report import ImportReport
    from rejudge.engine.judging.python_api import RunResult
    from rejudge.engine.project import Project
    from rejudge.engine.reports.rendering import render
    from rejudge.engine.settings import Settings
    from rejudge.engine.stats.intervals import Estimate
else:
    _MODULES = {
        "Agreement": "analysis.agreement",
        "Comparison": "analysis.comparison.result",
        "Correlations": "analysis.correlation",
        "Grades": "analysis.grades",
        "Estimate": "stats.intervals",
        "ImportReport": "importing.report",
        "Leaderboard": "analysis.leaderboard",
        "LeaderboardRow": "analysis.leaderboard",
        "Project": "project",
        "RunResult": "judging.python_api",
        "Settings": "settings",
        "Status": "analysis.status",
        "render": "reports.rendering",
    }

    def __getattr__(name):
        """Import a name on first use, so that the app opens without waiting for the statistics."""
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        module = import_module(f"{__name__}.{_MODULES[name]}")
        return getattr(module, name)
