"""Each model's answers as arrays, with a judge's grades and people's labels in a random sample."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import groupby
from typing import Literal

import numpy as np

from rejudge.db.connection.store import Store
from rejudge.db.errors import OptionError
from rejudge.db.queries import draws, singles
from rejudge.db.queries.answers import prompts_that_fit
from rejudge.db.records import COMPARE, IN_VIEW, Draw, Filters, Ticket
from rejudge.db.scales import Scale
from rejudge.engine.data.learnt import learnt_prompts
from rejudge.engine.sampling.model_answers import ModelAnswers
from rejudge.engine.sampling.populations import CERTAIN
from rejudge.engine.sampling.sample import Entry, read_sample, set_aside_values
from rejudge.engine.stats.arrays import Floats, Ints, Mask
from rejudge.engine.stats.flags import PASSED
from rejudge.engine.stats.grades import Labelled, corrected_rate, weigh_labels
from rejudge.engine.stats.intervals import Estimate
from rejudge.engine.stats.threshold import ThresholdTest, Walked, decide_threshold

When = Literal["earliest", "first", "latest"]
"""Which of an `Entry`'s values to take."""


class GradeSample:
    """The sample of a population of single answers.

    Attributes:
        drawn: The sample itself, which also says what was left out.
        models: Each model that has answers that fit the filters, in order of name.
    """

    def __init__(self, population: ModelAnswers) -> None:
        self.drawn = read_sample(population)
        # These can speak against a judge too: labels from a head to head, and those that were
        # given with its verdict in view.
        criterion, matchups = population.filters.criterion, population.matchups
        steps = draws.drawn_pairs(population.store, criterion, (COMPARE, IN_VIEW), matchups)
        labels = population.labels if steps else {}
        set_aside = {step.pair_id: labels[step.pair_id] for step in steps if step.pair_id in labels}
        set_aside |= set_aside_values(population, self.drawn)
        self.models = {
            model: ModelGrades(population, model, self.drawn.entries, set_aside)
            for model in population.runs
            if population.that_fit(model, population.filters)
        }


def read_grade_sample(store: Store, judge: str | None, filters: Filters) -> GradeSample:
    """Read the latest answers of the filters' models, with a judge's grades and people's labels."""
    return GradeSample(ModelAnswers(store, judge, filters))


def check_threshold(threshold: float, scale: Scale) -> float:
    """Turn a threshold as results show it, a percentage that pass or a score, into a value."""
    if scale.arity == 2:
        raise OptionError("fail_under", "It goes with a criterion on single answers.")
    low, high = (scale.low, scale.high) if scale.kind == "score" else (0, 100)
    if not low <= threshold <= high:
        unit = "a score" if scale.kind == "score" else "the percentage that must pass,"
        raise OptionError("fail_under", f"Give {unit} from {low:g} to {high:g}.")
    if scale.kind == "pass-fail" and 0 < threshold < 1:
        raise OptionError(
            "fail_under", f"It is a percentage. For {threshold:.0%}, give {100 * threshold:g}."
        )
    return (threshold - low) / (high - low)


def describe_threshold(value: float, scale: Scale) -> str:
    return scale.label(value) if scale.kind == "score" else f"{100 * value:g}%"


class ModelGrades:
    """One model's answers that fit the filters. Every array has shape (answers,).

    Attributes:
        entries: The sample's answers that fit the filters, or would if they were not excluded.
    """

    def __init__(
        self,
        population: ModelAnswers,
        model: str,
        entries: Sequence[Entry],
        set_aside: Mapping[int, float],
    ) -> None:
        self.model = model
        self._population = population
        self._prompts = population.that_fit(model, population.filters)
        self._cases = population.cases(model)
        self._set_aside = set_aside
        self._steps = [entry for entry in entries if entry.matchup == (model, "")]
        self.entries = [
            entry for entry in self._steps if entry.pair_id is None or entry.pair_id in self._cases
        ]

    @cached_property
    def item_ids(self) -> Ints:
        return np.fromiter(self._prompts, np.int64)

    @cached_property
    def prompt_ids(self) -> Ints:
        return np.fromiter(self._prompts.values(), np.int64)

    @cached_property
    def cases(self) -> Ints:
        """The answer's case, as any integer. Turns, repeated samples and copies share one."""
        return np.fromiter((hash(self._cases[item_id]) for item_id in self._prompts), np.int64)

    @cached_property
    def grades(self) -> Floats:
        """The judge's value, or NaN if it has none or failed. A likely pass is a pass."""
        return self._by_answer(self._population.grades)

    @cached_property
    def labels(self) -> Floats:
        """The mean of the answer's current labels from any queue, or its adjudication, or NaN."""
        return self._by_answer(self._population.labels)

    @cached_property
    def reviewed(self) -> Floats:
        """The label where there is one, and else the grade."""
        return np.where(np.isnan(self.labels), self.grades, self.labels)

    @cached_property
    def is_failed(self) -> Mask:
        """Whether the judge was shown the answer, and gave no grade."""
        is_shown = np.fromiter(map(self._population.grades.__contains__, self._prompts), bool)
        return np.asarray(is_shown & np.isnan(self.grades))

    @cached_property
    def set_aside(self) -> Floats:
        """The mean of the answer's labels if it was drawn, but not for this sample, or NaN."""
        return self._by_answer(self._set_aside)

    @cached_property
    def missing(self) -> int:
        """How many prompts the latest run lacks, if it is only a part of the runs before it."""
        store, filters = self._population.store, self._population.filters
        dropped = singles.dropped_prompts(store, self.model)
        return len(prompts_that_fit(store, filters, list(dropped)))

    @property
    def n_labelled(self) -> int:
        """The number of answers with a label that counts, as things stand."""
        return sum(
            each.latest is not None and each.pair_id in self._prompts for each in self.entries
        )

    @property
    def n_skipped(self) -> int:
        return sum(entry.first is None for entry in self.entries)

    def labelled(self, when: When = "first") -> Labelled:
        """Return the answers with their labels, weighed for the draw and grouped by the judge.

        Second thoughts come only where the judge disagreed, so estimates use the first labels.
        Where the judge was aligned on a prompt's labels, its grade says nothing of the others.
        """
        item_ids, walked = self._walked(when, among=self._prompts)
        row_of = {item_id: row for row, item_id in enumerate(self._prompts)} if item_ids else {}
        rows = np.array([row_of[item_id] for item_id in item_ids], np.int64)
        learnt = learnt_prompts(self._population.store, [self._population.judge])
        grades = np.where(np.isin(self.prompt_ids, learnt), np.nan, self.grades)
        return weigh_labels(walked, rows, grades, self.cases)

    def decide(self, threshold: float, *, with_skips: bool = True) -> ThresholdTest:
        """Say whether people have shown the mean label to be at least `threshold`, from 0 to 1.

        That must hold both as first voted and as things stand, without excluded prompts. Missing
        answers count as 0, so the others must make up for them.
        """
        threshold *= 1 + self.missing / len(self._prompts)
        _, as_first_voted = self._walked("earliest", self._cases, with_skips=with_skips)
        first = decide_threshold(as_first_voted, threshold)
        has_exclusions = len(self._prompts) < len(self._cases)
        if not has_exclusions and all(entry.first == entry.latest for entry in self._steps):
            return first
        _, as_they_stand = self._walked("latest", self._prompts, with_skips=with_skips)
        latest = decide_threshold(as_they_stand, threshold)
        if first.side != latest.side and "open" not in (first.side, latest.side):
            return ThresholdTest("open", 0.0)
        return min(first, latest, key=lambda test: (test.side != "open", test.progress))

    def leans(self) -> list[Estimate]:
        """Return the mean in percent by the random labels so far, however few, for one look.

        It is as first voted, as things stand, with any labels that are set aside, and with any
        that were excluded after their draw.
        """
        first, latest = (self.labelled(when).without_skips() for when in ("first", "latest"))
        samples = [first, latest]
        if not np.isnan(self.set_aside).all():
            values = np.where(latest.has_label, latest.values, self.set_aside)
            samples.append(
                latest._replace(values=values, weights=np.isfinite(values).astype(float))
            )
        rates = [corrected_rate(each, min_cases=1) for each in samples]
        if any(entry.pair_id not in self._prompts for entry in self.entries):
            _, walked = self._walked("first", self._cases, with_skips=False)
            rows = np.arange(len(walked.value))
            ungraded = np.full(len(rows), np.nan)
            with_excluded = weigh_labels(walked, rows, ungraded, walked.case)
            rates.append(corrected_rate(with_excluded, min_cases=1))
        return [rate for rate in rates if rate]

    def _by_answer(self, values: Mapping[int, float | None]) -> Floats:
        if not values:
            return np.full(len(self._prompts), np.nan)
        return np.array(list(map(values.get, self._prompts)), dtype=float)

    def _walked(
        self, when: When, among: Mapping[int, object], *, with_skips: bool = True
    ) -> tuple[list[int], Walked]:
        """Return the ids and the rows of the answers that the walks came to, among some."""
        rows: dict[int, tuple[Ticket, Draw, float | None]] = {}
        for ticket, draw, entry in self._tickets:
            value = getattr(entry, when) if entry else None
            if ticket.item_id in among and (with_skips or value is not None or not ticket.is_asked):
                rows.setdefault(ticket.item_id, (ticket, draw, value))

        cases = [self._cases[item_id] for item_id in rows]
        # A declared sample was drawn by answer, so it has each case in proportion already.
        is_declared = all(draw.digest is None for _, draw, _ in rows.values())
        if is_declared:
            sizes = Counter(cases)
            largest_case = max(sizes.values(), default=1)
        else:
            sizes = self._population.case_sizes(self.model)
            largest_case = self._population.largest_case(self.model)
        return list(rows), Walked(
            group=np.array([ticket.group for ticket, _, _ in rows.values()], np.int64),
            chances=np.array(
                [draw.lottery.chances if draw.lottery else CERTAIN for _, draw, _ in rows.values()]
            ).reshape(-1, 2),
            is_asked=np.array([ticket.is_asked for ticket, _, _ in rows.values()], bool),
            value=np.array([value for _, _, value in rows.values()], float),
            case=np.array(list(map(hash, cases)), np.int64),
            case_size=np.array([sizes[case] for case in cases], np.int64),
            largest_case=largest_case,
        )

    @cached_property
    def _tickets(self) -> list[tuple[Ticket, Draw, Entry | None]]:
        return list(self._find_tickets())

    def _find_tickets(self) -> Iterator[tuple[Ticket, Draw, Entry | None]]:
        """Yield every answer that the walks came to, in order, with its entry if it was asked."""
        reached = {entry.pair_id for entry in self._steps}
        reached.update(*(entry.draw.unasked for entry in self._steps))
        stand_ins = (item_id for item_id in self._prompts if item_id not in reached)
        for draw, step in groupby(self._steps, lambda entry: entry.draw):
            entries = {}
            for entry in step:
                if entry.pair_id is None:
                    # The store lacks the step, so any undrawn answer stands in for its skip.
                    yield Ticket(next(stand_ins, 0), PASSED, is_asked=True), draw, None
                else:
                    entries[entry.pair_id] = entry
            certain = (Ticket(item_id, PASSED, is_asked=True) for item_id in entries)
            for ticket in draw.lottery.tickets if draw.lottery else certain:
                if not ticket.is_asked or ticket.item_id in entries:
                    yield ticket, draw, entries.get(ticket.item_id)
