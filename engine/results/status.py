"""What a store holds, and the next useful step."""

import shlex
from dataclasses import dataclass
from typing import Any

from rejudge.db.connection.store import Store
from rejudge.db.queries import benchmarks, columns, criteria, draws, exclusions, forgotten, summary
from rejudge.db.records import OVERALL_GRADE, OVERALL_PASS, Filters
from rejudge.engine.data.judging_gaps import count_unjudged, describe_unjudged
from rejudge.engine.data.pair_data import load_pair_data
from rejudge.engine.reports.result import Result, suggested_command
from rejudge.engine.reports.table import Cell, Report, Table
from rejudge.engine.selection.criteria import default_criteria
from rejudge.engine.selection.names import choose_judge
from rejudge.engine.support.text import join_truncated, pluralize


@dataclass(frozen=True, slots=True)
class Status(Result):
    """A summary of a store. What was taken back is not counted."""

    store: str
    """The path of the store's file."""
    models: list[str]
    """Every model that has an answer or a grade, or is in a pair, sorted by name."""
    categories: list[str]
    """The categories of the prompts."""
    prompts: int
    """The number of prompts that have a pair. Each turn of a conversation is a prompt."""
    answers: int
    """The number of answers that were imported or generated."""
    pairs: int
    """The number of pairs."""
    pairs_without_texts: int
    """The number of those that lack the text of the prompt or an answer, so cannot be reviewed."""
    superseded: int
    """The number of verdicts that no longer count, because newer ones replaced them."""
    judges: dict[str, int]
    """The number of pairs that each judge has judged, the most first."""
    reviewers: dict[str, int]
    """The number of current votes and labels of each reviewer, on any criterion, the most first."""
    grades: dict[str, int]
    """The number of answers that each judge has graded."""
    benchmarks: list[str]
    """The names of the imported results of other benchmarks."""
    disputed: int
    """The number of items on which reviewers disagree and that await an adjudication."""
    excluded_prompts: int
    """The number of prompts that are excluded from every result."""
    forgotten_cases: int
    """The number of cases that were forgotten."""
    next_step: str
    """What to do next, in a sentence or two that name the command."""
    unjudged: dict[str, int]
    """The number of each model's current answers that have no verdict from the default judge."""
    columns: list[str]
    """Your own columns, for `--where` and `--by`."""

    def report(self, *, brief: bool = False) -> Report:
        """Return the status as one table."""
        rows: list[list[Cell]] = [
            [title, text] for title, text in status_lines(self).items() if text
        ]
        return Report([Table("Status", ["", ""], rows)], caption="")

    def to_records(self) -> list[dict[str, Any]]:
        """Return one row, with the number of entries in place of each list or mapping."""
        row: dict[str, object] = {}
        for name, value in self.to_dict().items():
            row[name] = len(value) if isinstance(value, list | dict) else value
        row["unjudged"] = sum(self.unjudged.values())
        return [row]


def status_lines(status: Status) -> dict[str, str]:
    """Return the text for each title of the status. An empty text means that there is no line."""
    lines = {"Store": status.store}
    lines["Pairs"] = ""
    if status.pairs:
        lines["Pairs"] = f"{status.pairs:,} on {pluralize(status.prompts, 'prompt')}"
    if status.pairs_without_texts:
        lines["Pairs"] += f" ({status.pairs_without_texts:,} without texts)"
    lines["Answers"] = f"{status.answers:,}"
    if status.models:
        lines["Models"] = f"{len(status.models):,}: {join_truncated(status.models, 4)}"
    lines["Categories"] = join_truncated(status.categories, 8)
    lines["Columns"] = join_truncated(status.columns, 12)
    lines["Judges"] = _join_counts(status.judges, "pair", limit=8) or (
        "" if status.grades else "none"
    )
    if status.superseded:
        lines["Superseded"] = pluralize(status.superseded, "verdict")
    lines["Reviewers"] = _join_counts(status.reviewers, "vote", limit=5) or "none"
    lines["Grades"] = _join_counts(status.grades, "answer", limit=8)
    lines["Benchmarks"] = join_truncated(status.benchmarks, 4)
    if status.disputed:
        lines["Disputed"] = f"{status.disputed:,}: `rejudge review --queue disputed`"
    if status.excluded_prompts:
        prompts = pluralize(status.excluded_prompts, "prompt")
        lines["Excluded"] = f"{prompts}: `rejudge exclude`"
    if status.forgotten_cases:
        lines["Forgotten"] = pluralize(status.forgotten_cases, "case")
    lines["Next"] = status.next_step
    return lines


def _join_counts(counts: dict[str, int], noun: str, *, limit: int) -> str:
    """List up to `limit` names with their counts, as in "owl (3 pairs), lark (1 pair)"."""
    entries = [f"{name} ({pluralize(count, noun)})" for name, count in counts.items()]
    return join_truncated(entries, limit)


def build_status(store: Store) -> Status:
    """Count what the store holds, and suggest what to do next."""
    with store.reading():
        totals = summary.totals(store)
        reviewers = summary.reviewers(store, criterion=None)
        graders = summary.graders(store)
        benchmark_names = list(benchmarks.results(store))
        judge, _ = choose_judge(store, None, criterion="")
        unjudged = {}
        has_judged_all = judge is not None and summary.has_judged_all(store, judge)
        if judge and not has_judged_all:
            unjudged = count_unjudged(store, load_pair_data(store, judge, Filters()), Filters())
        models = sorted(summary.models(store)) if has_judged_all else summary.contestants(store)
        next_step = _next_step(
            store, totals, models, has_judge=judge is not None, has_votes=bool(reviewers)
        )
        if unjudged:
            next_step = (
                f"{describe_unjudged(judge, unjudged)}. Run your `rejudge judge` command again."
            )
        return Status(
            store=str(store.path),
            models=models,
            categories=summary.categories(store),
            columns=columns.names(store)[1:],
            prompts=totals.prompts,
            answers=totals.answers,
            pairs=totals.pairs,
            pairs_without_texts=totals.pairs_without_texts,
            superseded=summary.superseded(store),
            judges=summary.judges(store, criterion=""),
            reviewers=reviewers,
            grades=graders,
            benchmarks=benchmark_names,
            disputed=sum(summary.disputes(store, name) for name in ["", *criteria.in_use(store)]),
            excluded_prompts=exclusions.count_excluded(store),
            forgotten_cases=forgotten.count_forgotten(store),
            next_step=next_step,
            unjudged=unjudged,
        )


def _next_step(
    store: Store, totals: summary.Totals, models: list[str], *, has_judge: bool, has_votes: bool
) -> str:
    criterion = default_criteria(store)[0]
    if criterion:
        filters = Filters(criterion="" if criterion in (OVERALL_GRADE, OVERALL_PASS) else criterion)
        judge, review, grades = (
            suggested_command(verb, filters=filters) for verb in ("judge", "review", "grades")
        )
        if criterion in criteria.in_use(store):
            return f"See `{grades}`. Labels from `{review}` calibrate it."
        return f"Read and label the answers with `{review}`, or grade them with `{judge}`."

    begun = [(a, b) for name, a, b in draws.head_to_heads(store) if not name]
    two = shlex.join(begun[0] if begun else models[:2])
    if not totals.pairs and len(models) > 1:
        return (
            f"Vote on two models with `rejudge review --compare {two}`, "
            f"or judge the answers with `rejudge judge --baseline {shlex.quote(models[0])}`."
        )
    if not totals.pairs:
        if benchmarks.results(store):
            return "See `rejudge correlate`, or import verdicts to compare with these results."
        return "Import verdicts with `rejudge import PATH`, or get answers with `rejudge generate`."
    if totals.pairs_without_texts == totals.pairs:
        return (
            "See `rejudge leaderboard`. "
            "Reviewing needs both the questions and the answers imported."
        )
    if has_votes and not has_judge:
        return f"See `rejudge compare {two}`, or vote on with `rejudge review --compare {two}`."
    if not has_votes:
        return "Audit the judge with `rejudge review`. Votes there calibrate the leaderboard."
    return "Go on with `rejudge review`, or see `rejudge leaderboard` and `rejudge agreement`."
