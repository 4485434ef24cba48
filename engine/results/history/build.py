"""Putting a history together: each run's estimate, the trend, and the cases that newly fail."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np

from rejudge.db.connection.store import Store
from rejudge.db.derived.as_of import latest_change
from rejudge.db.errors import Message, Option
from rejudge.db.ids import pair_name
from rejudge.db.queries import reviews, singles
from rejudge.db.queries.provenance import display_names
from rejudge.db.queries.reader import RecordReader
from rejudge.db.records import Filters
from rejudge.engine.reports.result import suggested_command
from rejudge.engine.reports.table import EstimateCell, cell_text
from rejudge.engine.results.comparison.judge import MAX_UNJUDGED_SHARE
from rejudge.engine.results.grades.build import on_scale
from rejudge.engine.results.history.result import METRIC_NAMES, FailingCase, History, HistoryRow
from rejudge.engine.results.history.runs import ScoredRuns
from rejudge.engine.sampling.grade_sample import GradeSample
from rejudge.engine.sampling.model_answers import ModelAnswers
from rejudge.engine.selection.criteria import question_of
from rejudge.engine.selection.names import choose_judge, exclusion_notes
from rejudge.engine.stats.grades import corrected_rate
from rejudge.engine.stats.intervals import Estimate, allowing_for_skips, difference_of
from rejudge.engine.stats.rates import mean_rate
from rejudge.engine.stats.trend import Shift, find_trend, shift
from rejudge.engine.support.text import join_truncated, pluralize
from rejudge.engine.version import __version__

_TRENDS: dict[int, Literal["worse", "better", "open"]] = {-1: "worse", 0: "open", 1: "better"}
_HEADINGS = {"worse": "Worse", "better": "Better", "open": "No clear change", None: "Cannot tell"}


class _Finding(NamedTuple):
    trend: Literal["worse", "better", "open"] | None
    sentence: str


def build_history(
    store: Store, names: Sequence[str], judge: str | None, baseline: str | None, filters: Filters
) -> History:
    """Set one name's runs, or several names' latest, side by side."""
    with store.reading():
        judge, notes = choose_judge(store, judge, filters.criterion)
        data = ScoredRuns(store, names, judge, baseline, filters)
        course = _Course(data, list(_calibrated(store, data, judge, filters)))
        finding = course.finding()
        return History(
            summary=finding.sentence,
            trend=finding.trend,
            judge=judge,
            baseline=data.name(data.baseline) if data.baseline else None,
            filters=str(filters),
            as_of=latest_change(store),
            version=__version__,
            notes=[*course.notes(names, judge, filters), *notes, *exclusion_notes(store)],
            rows=list(map(course.row, range(len(data.runs)))),
            newly_failing=course.newly_failing(RecordReader(store)),
            _scale=data.scale,
            _question=question_of(store, filters.criterion),
            _display_names=display_names(store),
        )


def _calibrated(
    store: Store, data: ScoredRuns, judge: str | None, filters: Filters
) -> Iterator[Estimate | None]:
    """Yield each run's rate by the labels that were drawn at random from just its own answers."""
    labelled = reviews.mean_votes(store, filters.criterion).keys()
    grades = singles.grades(store, judge, filters.criterion) if labelled else {}
    for run in data.runs:
        sample = None
        if not labelled.isdisjoint(run.prompts):
            rows = {each.row.id: each.row for own in run.arrivals.values() for each in own}
            answers = singles.Singles(run.prompts, run.prompts.keys() - rows.keys(), rows)
            population = ModelAnswers(store, judge, filters, runs={run.model: answers})
            population.grades = grades
            sample = GradeSample(population).models.get(run.model)
        yield corrected_rate(sample.labelled()) if sample else None


class _Course:
    """What the runs show together. The judge is only set against itself, and people against people.

    Attributes:
        kept: The runs in the trend: nearly all judged, by the same model as the last of them.
    """

    def __init__(self, data: ScoredRuns, calibrated: list[Estimate | None]) -> None:
        self.data = data
        self.calibrated = calibrated
        self.names = list(map(data.name, data.runs))
        self.is_scored = ~np.isnan(data.scores)
        self.is_unjudged = data.is_answered & ~self.is_scored
        self.gaps = self.is_unjudged.sum(axis=1) / np.maximum(data.is_answered.sum(axis=1), 1)
        is_judged = self.is_scored.any(axis=1) & (self.gaps <= MAX_UNJUDGED_SHARE)
        self.judged: list[int] = np.flatnonzero(is_judged).tolist()
        self.served = next(filter(None, (data.served[run] for run in self.judged[::-1])), None)
        self.kept = [run for run in self.judged if data.served[run] in (None, self.served)]

    def _judged(self, run: int) -> Estimate | None:
        is_scored = self.is_scored[run]
        return mean_rate(self.data.scores[run, is_scored], self.data.cases[is_scored])

    def row(self, run: int) -> HistoryRow:
        data, is_scored, calibrated = self.data, self.is_scored[run], self.calibrated[run]
        judged = self._judged(run)
        if judged and data.runs[run] is data.baseline:
            judged = Estimate(50.0, 50.0, 50.0)
        elif self.gaps[run] > 0.5:
            judged = None  # What there is may be only the answers that another run repeated.
        elif run not in self.judged:
            judged = allowing_for_skips(float(self.gaps[run]), judged)
        moved = None
        if run in self.kept[1:]:
            moved = shift(data.scores[[self.kept[0], run]], data.cases, range(1), range(1, 2))
        worst_first = data.items[run, np.argsort(data.reviewed[run], kind="stable")]
        return HistoryRow(
            model=data.runs[run].model,
            run=data.runs[run].number,
            date=data.runs[run].started_at,
            estimate=on_scale(calibrated or judged, data.scale),
            basis="calibrated" if calibrated else "judge" if judged else None,
            judged=on_scale(judged, data.scale),
            change=moved.change.times(data.scale.point) if moved else None,
            n=int(is_scored.sum()),
            n_unjudged=int(self.is_unjudged[run].sum()),
            _name=self.names[run],
            _pairs=worst_first[worst_first != 0],
        )

    def finding(self) -> _Finding:
        """Lead with people where their labels show a change, and else with the judge."""
        by_judge, by_people = self._by_judge(), self._by_people()
        findings = [by_judge]
        if by_people:
            has_judged_last = by_judge.trend and len(self.names) - 1 in self.kept
            findings.insert(1 if by_people.trend == "open" and has_judged_last else 0, by_people)
        trend, words = findings[0]
        doubt = self._doubt(has_people=by_people is not None)
        if doubt and trend != "worse":
            trend = None
        also = [each[0].upper() + each[1:] for known, each in findings[1:] if known]
        return _Finding(trend, " ".join([f"{_HEADINGS[trend]}: {words}", *also, doubt]).strip())

    def _by_judge(self) -> _Finding:
        data, kept = self.data, self.kept
        if len(data.runs) == 1:
            return _Finding(None, f"{self.names[0]} is the only run.")
        if len(kept) < 2:
            counts = f"{len(kept)} of the {len(data.runs)} runs"
            return _Finding(None, f"{counts} can be compared.")
        found = find_trend(data.scores[kept], data.cases)
        if found is None:
            ends = [self._figure(100 * np.nanmean(data.scores[run])) for run in (kept[0], kept[-1])]
            return _Finding(
                None,
                f"the judge gives {self.names[kept[0]]} {ends[0]} and {self.names[kept[-1]]} "
                f"{ends[1]}, but they share no prompts, so any change may be the prompts'.",
            )
        early, late = ([kept[place] for place in window] for window in (found.early, found.late))
        words = self._describe(early, late, found.before, found.change)
        words = f"by the judge, on the same {pluralize(found.cases, 'case')}, {words}"
        if found.sign and not self._holds_without_gaps(found):
            return _Finding(None, f"{words} Missing verdicts could explain that.")
        return _Finding(_TRENDS[found.sign], words)

    def _holds_without_gaps(self, found: Shift) -> bool:
        """Say whether a change stays clear if every missing verdict would have gone against it."""
        against = np.full((len(self.kept), 1), float(found.sign > 0))
        against[found.late] = found.sign < 0
        filled = np.where(self.is_unjudged[self.kept], against, self.data.scores[self.kept])
        worst = shift(filled, self.data.cases, found.early, found.late)
        return worst is not None and worst.sign == found.sign

    def _by_people(self) -> _Finding | None:
        """Set the last run against the first that has labels of its own and the same prompts."""
        *earlier, last = self.calibrated
        is_answered = self.data.is_answered
        for run, first in enumerate(earlier):
            if first and last and (is_answered[run] == is_answered[-1]).all():
                change = difference_of(last, first)
                words = self._describe([run], [len(earlier)], first.value, change)
                sign = (change.low > 0) - (change.high < 0)
                return _Finding(_TRENDS[sign], f"by people's labels, {words}")
        return None

    def _describe(self, early: list[int], late: list[int], before: float, change: Estimate) -> str:
        def span(runs: list[int]) -> str:
            return " to ".join(dict.fromkeys([self.names[runs[0]], self.names[runs[-1]]]))

        data = self.data
        against = f" against {data.name(data.baseline)}" if data.baseline else ""
        cell = EstimateCell(change.times(data.scale.point), data.scale.decimals)
        return (
            f"the {METRIC_NAMES[data.scale.kind]}{against} was {self._figure(before)} in "
            f"{span(early)}, and {self._figure(before + change.value)} in {span(late)}, "
            f"a change of {cell_text(cell)}."
        )

    def _figure(self, percent: float) -> str:
        scale = self.data.scale
        return (
            f"{scale.grade_of(percent / 100):.2f}" if scale.kind == "score" else f"{percent:.1f}%"
        )

    def _doubt(self, *, has_people: bool) -> str:
        """Say so if the last run is not judged yet, is disputed, or seems to have been cut off."""
        last = len(self.names) - 1
        if not has_people:
            if last not in self.kept:
                return f"Over a tenth of {self.names[last]} has no verdict."
            labelled, first = self.calibrated[last], self._judged(self.kept[0])
            if labelled and first and last != self.kept[0] and labelled.high < first.low:
                return (
                    f"People put {self.names[last]} at {self._figure(labelled.value)}, and have "
                    "labelled no earlier run of the same prompts to set against it."
                )
        before, now = self.data.is_answered[[last - 1, last]].sum(axis=1)
        if now < (1 - MAX_UNJUDGED_SHARE) * before or (now < before and self._may_hide_a_fall()):
            return f"{self.names[last]} has {now:,} prompts, and the run before it {before:,}."
        return ""

    def _may_hide_a_fall(self) -> bool:
        """Say whether the last run would be worse, if it failed on the prompts that it dropped."""
        scores = self.data.scores.copy()
        scores[-1, self.data.is_answered[-2] & ~self.data.is_answered[-1]] = 0
        found = find_trend(scores[self.kept], self.data.cases) if len(self.kept) > 1 else None
        return found is not None and found.sign < 0

    def notes(self, names: Sequence[str], judge: str | None, filters: Filters) -> Iterator[str]:
        data = self.data
        unjudged = [name for run, name in enumerate(self.names) if run not in self.judged]
        if unjudged:
            against = ["--baseline", data.name(data.baseline)] if data.baseline else []
            is_one_model = len({run.model for run in data.runs}) == 1
            models = [f"{data.runs[0].model}@*"] if is_one_model else names
            flags = [word for model in models for word in ("--model", model)]
            command = suggested_command("judge", *against, *flags, filters=filters)
            can_run = all(run.has_name for run in [*data.runs, data.baseline] if run)
            yield (
                f"Not in the trend, for want of verdicts by {judge or 'a judge'}: "
                f"{join_truncated(unjudged, 3)}."
            ) + (f" Try `{command}`." if can_run else "")
        if data.rival:
            option = Option("baseline", data.name(data.rival))
            yield Message("More runs were judged against another: ", option, ".")
        if served := [self.names[run] for run in self.judged if run not in self.kept]:
            yield (
                f"Not in the trend, since the judge's model was not yet {self.served}: "
                f"{join_truncated(served, 3)}."
            )
        if (data.is_answered != data.is_answered[0]).any():
            yield "The runs differ in their prompts, which can move the curve. Read Change."
        for run in data.runs:
            if any(len(own) > 1 and own[0].round is None for own in run.arrivals.values()):
                yield (
                    f"{data.name(run)} pools several answers to a prompt, from one import. "
                    "If they are runs, take it back and import one file at a time."
                )
                break

    def newly_failing(self, reader: RecordReader) -> list[FailingCase]:
        """List what the last run in the trend fails, and the one before or the first did not."""
        if len(self.kept) < 2:
            return []
        reviewed = self.data.reviewed[self.kept]
        passes, fails = reviewed >= 0.5, reviewed < 0.5
        found = []
        for column in np.flatnonzero(fails[-1] & (passes[0] | passes[-2])):
            last_pass = np.flatnonzero(passes[:, column])[-1]
            since = self.kept[last_pass + fails[last_pass:, column].argmax()]
            prompt = reader.prompt(self.data.prompts[column])
            case = FailingCase(
                pair_id=pair_name(int(self.data.items[self.kept[-1], column])),
                case_id=prompt.case_id or prompt.question_id,
                instruction=prompt.turns[-1] if prompt.turns else None,
                since=self.names[since],
            )
            found.append((since, case))
        return [case for _, case in sorted(found, key=lambda each: -each[0])]
