"""What rejudge does. The names below are its Python interface, described in docs/python.md."""

from rejudge.db.errors import RejudgeError
from rejudge.engine.agreement import Agreement
from rejudge.engine.importing import ImportReport
from rejudge.engine.leaderboard import Leaderboard, LeaderboardRow
from rejudge.engine.project import Project
from rejudge.engine.reports.rendering import render
from rejudge.engine.stats.intervals import Estimate

__all__ = [
    "Agreement",
    "Estimate",
    "ImportReport",
    "Leaderboard",
    "LeaderboardRow",
    "Project",
    "RejudgeError",
    "render",
]
