"""Measure the comparison of two judges on real votes: its errors, and the votes that it saves.

Each trial draws fresh prompts from MT-Bench or Arena, and then one real vote on each of some pairs:
any pairs, or only those on which the judges differ.
"""

from typing import NamedTuple

import numpy as np

from rejudge.db.records import Filters
from rejudge.engine import Project
from rejudge.engine.sampling.judge_sample import (
    choose_votes,
    load_two_judges,
    read_differing_sample,
)
from rejudge.engine.stats.arrays import mean_by, numbered
from rejudge.engine.stats.judge_difference import Gains, paired_difference, scaled_difference
from tests.bench.data import arena_store, mt_bench_store
from tests.bench.harness import size

TRIALS = size(1000, toy=1)
LOOK_EVERY = 10


class Population(NamedTuple):
    """Voted pairs in order of prompt, and the gains of their votes in order of pair."""

    prompts: np.ndarray
    differs: np.ndarray
    vote_counts: np.ndarray
    gains: np.ndarray

    @property
    def truth(self):
        pairs = np.repeat(np.arange(len(self.prompts)), self.vote_counts)
        return 100 * mean_by(pairs, self.gains).mean()


class Outcome(NamedTuple):
    """Some trials, as percentages of them, and the mean width at their last look."""

    coverage: float
    """The interval held the truth at every look."""
    found_better: float
    """Some look called the new judge better."""
    found_different: float
    width: float


def load_population(project, new, old):
    store = project._store
    two = load_two_judges(store, (new, old), Filters())
    sample = choose_votes(two, read_differing_sample(store, (new, old), Filters()), all_votes=False)
    rows = sample.rows
    prompts = two.data.design.prompts[rows]
    order = np.lexsort((rows, prompts))
    is_first = np.diff(rows[order], prepend=-1) != 0
    return Population(
        prompts=numbered(prompts[order][is_first]),
        differs=two.differs[rows[order][is_first]],
        vote_counts=np.diff([*np.flatnonzero(is_first), len(rows)]),
        gains=two.gains(rows, sample.first)[order],
    )


def run_trials(
    population, votes, *, only_differing, is_tied=False, trials=TRIALS, every=LOOK_EVERY
):
    """Vote and look, many times over. `is_tied` swaps the judges on half of the prompts."""
    random = np.random.default_rng(0)
    sizes = np.bincount(population.prompts)
    first_pairs = np.cumsum(sizes) - sizes
    first_votes = np.cumsum(population.vote_counts) - population.vote_counts
    ends = []
    for _ in range(trials):
        drawn = random.integers(len(sizes), size=min(len(sizes), 4000))
        prompts = np.repeat(np.arange(len(drawn)), sizes[drawn])
        places = np.arange(len(prompts)) - np.searchsorted(prompts, prompts)
        pairs = first_pairs[drawn][prompts] + places
        differs = population.differs[pairs]

        voted = random.permutation(np.flatnonzero(differs | (not only_differing)))[:votes]
        chosen = first_votes[pairs[voted]] + random.integers(population.vote_counts[pairs[voted]])
        signs = random.choice([-1, 1] if is_tied else [1], len(drawn))[prompts[voted]]
        gains = Gains(signs * population.gains[chosen], np.ones(len(voted)), prompts[voted])
        for count in range(every, votes + 1, every):
            so_far = gains.only(np.arange(len(voted)) < count)
            if only_differing:
                estimate = scaled_difference(so_far, differs, prompts)
            else:
                estimate = paired_difference(so_far, differs.mean())
            ends.append((estimate.low, estimate.high))

    low, high = np.reshape(ends, (trials, -1, 2)).transpose(2, 0, 1)
    truth = 0 if is_tied else population.truth
    return Outcome(
        coverage=100 * ((low <= truth) & (truth <= high)).all(axis=1).mean(),
        found_better=100 * (low > 0).any(axis=1).mean(),
        found_different=100 * ((low > 0) | (high < 0)).any(axis=1).mean(),
        width=(high - low)[:, -1].mean(),
    )


def measure(board, name, population):
    print(
        f"{name}: {len(population.prompts):,} pairs, {population.differs.mean():.0%} differ, "
        f"true difference {population.truth:+.1f}"
    )
    for label, only_differing in (("any pairs", False), ("differing", True)):
        outcome = run_trials(population, 300, only_differing=only_differing)
        detail = f"±{outcome.width / 2:.1f}, better in {outcome.found_better:.0f}%"
        title = f"{name}, {label}: coverage"
        board.check(title, outcome.coverage, least=95, unit="%", detail=detail)
        tied = run_trials(population, 300, only_differing=only_differing, is_tied=True)
        title = f"{name}, {label}: a tie is called"
        board.check(title, tied.found_different, most=5, unit="%")
    print(f"{votes_as_precise(population, 50)} votes on any pairs are as precise as 50 such")


def votes_as_precise(population, votes):
    """Return how many votes on any pairs give as narrow an interval as these on differing ones."""

    def width(count, *, only_differing):
        options = {"only_differing": only_differing, "trials": size(200, toy=1), "every": count}
        return run_trials(population, count, **options).width

    wanted = width(votes, only_differing=True)
    counts = range(votes, 20 * votes, 5)
    return next((n for n in counts if width(n, only_differing=False) <= wanted), np.inf)


def differences(board, folder):
    for name, store, new, old in (
        ("MT-Bench", mt_bench_store(folder), "gpt4_pair", "text-generation-webui-api"),
        ("Arena", arena_store(folder), "gpt-4-0125-preview", "gpt-3.5-turbo"),
    ):
        with Project(store) as project:
            measure(board, f"Two judges on {name}", load_population(project, new, old))
