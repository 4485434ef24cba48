"""What a store holds, and the next useful step."""

from dataclasses import asdict, dataclass
from typing import Any

from rejudge.db.connection.store import Store
from rejudge.db.queries import benchmarks, exclusions, grades, summary


@dataclass(frozen=True, slots=True)
class Status:
    store: str
    models: list[str]
    categories: list[str]
    prompts: int
    answers: int
    pairs: int
    pairs_without_texts: int
    superseded: int
    judges: dict[str, int]
    """The pairs that each has judged."""
    reviewers: dict[str, int]
    """The standing votes of each."""
    grades: dict[str, int]
    """The answers that each judge has graded."""
    benchmarks: list[str]
    disputed: int
    excluded_prompts: int
    next_step: str

    def to_dict(self) -> dict[str, Any]:
        """What `--format json` prints."""
        return asdict(self)


def _next_step(totals: summary.Totals, votes: int, has_grades: bool, has_results: bool) -> str:
    if not totals.pairs:
        if has_grades:
            return "See `rejudge grades`. Grades for a second model give pairs to review."
        if has_results and not totals.answers:
            return "See `rejudge correlate`, or import verdicts to compare with these results."
        if totals.answers:
            return "Judge the answers with `rejudge judge --baseline MODEL`, or import verdicts on them."
        return "Import verdicts with `rejudge import PATH`, or get answers with `rejudge generate`."
    if totals.pairs_without_texts == totals.pairs:
        return "See `rejudge leaderboard`. Reviewing needs both the questions and the answers imported."
    if not votes:
        return "Audit the judge with `rejudge review`. Votes there calibrate the leaderboard."
    return "Go on with `rejudge review`, or see `rejudge leaderboard` and `rejudge agreement`."


def build_status(store: Store) -> Status:
    with store.reading():
        totals, reviewers = summary.totals(store), summary.reviewers(store)
        graders, results = grades.graders(store), list(benchmarks.results(store))
        return Status(
            store=str(store.path),
            models=sorted({*summary.models(store), *summary.answer_counts(store)}),
            categories=summary.categories(store),
            **asdict(totals),
            judges=summary.judges(store),
            reviewers=reviewers,
            grades=graders,
            benchmarks=results,
            disputed=summary.disputes(store),
            excluded_prompts=exclusions.count_excluded(store),
            next_step=_next_step(totals, sum(reviewers.values()), bool(graders), bool(results)),
        )
