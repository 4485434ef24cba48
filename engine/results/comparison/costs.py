"""What two runs' answers took, in time, tokens or money, where their logs say."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from statistics import fmean

import numpy as np

from rejudge.db.connection.store import Store
from rejudge.db.queries import columns
from rejudge.db.queries.answers import RunName
from rejudge.engine.selection.slices import as_number
from rejudge.engine.stats.intervals import Estimate, student_estimate

_COST_COLUMN = re.compile(r"(?!max).*(latency|duration|tokens|cost)", re.IGNORECASE)
_DIGIT = re.compile(r"[1-9]")


@dataclass(frozen=True, slots=True)
class Cost:
    """A column of latency, tokens or cost, in the unit that the logs gave it."""

    column: str
    """The column's name."""
    n: int
    """The number of prompts on which both answers have a number in it. The rest is over these."""
    mean_a: float
    """The mean for `a`."""
    mean_b: float
    """The mean for `b`."""
    p95_a: float
    """The 95th percentile for `a`."""
    p95_b: float
    """The 95th percentile for `b`."""
    difference: Estimate | None
    """The mean for `a` less that for `b`, paired by prompt. None with only one prompt."""


def compare_costs(
    store: Store, runs: tuple[RunName, RunName], prompts: set[int], notes: list[str]
) -> Iterator[Cost]:
    """Set two runs side by side on these prompts, in each column that is named as a cost."""
    names = list(filter(_COST_COLUMN.match, columns.names(store)))
    if not names:
        return
    values_a, values_b = (columns.of_run(store, run, names) for run in runs)
    for name in names:
        texts = chain(*values_a[name].values(), *values_b[name].values())
        odd = [text for text in texts if _DIGIT.search(text) and as_number(text) is None]
        if odd:
            notes.append(f"{name} is not compared, since '{odd[0]}' is not a number like 1234.5.")
            continue
        of_a, of_b = _means(values_a[name]), _means(values_b[name])
        shared = sorted(prompts & of_a.keys() & of_b.keys())
        if not shared:
            continue
        a, b = (np.array([each[prompt] for prompt in shared]) for each in (of_a, of_b))
        gaps = a - b
        difference = student_estimate(float(gaps.mean()), float(gaps.var()) / len(a), len(a))
        yield Cost(
            column=name,
            n=len(shared),
            mean_a=float(a.mean()),
            mean_b=float(b.mean()),
            p95_a=float(np.percentile(a, 95)),
            p95_b=float(np.percentile(b, 95)),
            difference=difference if len(shared) > 1 else None,
        )


def _means(values: dict[int, list[str]]) -> dict[int, float]:
    """Average the numbers that each prompt's answers have."""
    means = {}
    for prompt, texts in values.items():
        if numbers := [number for number in map(as_number, texts) if number is not None]:
            means[prompt] = fmean(numbers)
    return means
