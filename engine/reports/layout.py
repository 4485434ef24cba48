"""Choosing the tables for a result.

Results and their layouts are named through their packages' faces, which import a name when it is
first used. So printing a leaderboard imports no other kind of result.
"""

from rejudge.db.errors import RejudgeError
from rejudge.engine import analysis, reports
from rejudge.engine.reports.table import Report


def report_of(result: object, *, brief: bool = False) -> Report:
    """Return the tables, caption and notes for any result. Only a leaderboard has a brief form."""
    match result:
        case analysis.Leaderboard():
            return reports.brief_report(result) if brief else reports.leaderboard_report(result)
        case analysis.Comparison():
            return reports.comparison_report(result)
        case analysis.Grades():
            return reports.grades_report(result)
        case analysis.Correlations():
            return reports.correlations_report(result)
        case analysis.Agreement():
            return reports.agreement_report(result)
        case analysis.Status():
            return reports.status_report(result)
    raise RejudgeError(f"A {type(result).__name__} is not a result.")
