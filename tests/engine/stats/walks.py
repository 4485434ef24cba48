"""Simulated answers, judges and walks through them, for the statistics of grades."""

from typing import NamedTuple

import numpy as np

from rejudge.engine.stats.flags import chances, flag_below
from rejudge.engine.stats.grades import weigh_labels
from rejudge.engine.stats.threshold import Walked


class Judge(NamedTuple):
    """The shares of people's fails that a judge flags, and of their passes that it passes."""

    catch: float
    clear: float

    def grade(self, random, labels):
        chance_to_pass = np.where(labels == 1, self.clear, 1 - self.catch)
        return 1.0 * (random.random(len(labels)) < chance_to_pass)


GOOD = Judge(0.9, 0.9)
COIN = Judge(1 / 3, 2 / 3)
FLAGS_NOTHING = Judge(0.0, 1.0)


class Answers(NamedTuple):
    """One model's answers in walking order. A grade is NaN where there is none."""

    labels: np.ndarray
    grades: np.ndarray
    cases: np.ndarray

    def walk(self, random, labels=None):
        """Walk as the sampler does, to the end or until so many labels are given."""
        is_flagged = self.grades < flag_below(self.grades[~np.isnan(self.grades)].tolist())
        group = is_flagged.astype(np.int64)
        by_group = np.array(chances(len(group), int(group.sum())))
        is_asked = random.random(len(group)) < by_group[group]
        sizes = np.bincount(self.cases)[self.cases]
        values = np.where(is_asked, self.labels, np.nan)
        columns = (group, np.tile(by_group, (len(group), 1)), is_asked, values, self.cases, sizes)
        end = None if labels is None else np.searchsorted(is_asked.cumsum(), labels) + 1
        return Walked(*(column[:end] for column in columns), largest_case=int(sizes.max()))

    def labelled(self, walked):
        return weigh_labels(walked, np.arange(len(walked.group)), self.grades, self.cases)


def judged(random, labels, judge, cases=None):
    grades = judge.grade(random, labels) if judge else np.full(len(labels), np.nan)
    return Answers(labels, grades, np.arange(len(labels)) if cases is None else cases)


def single_answers(random, rate, judge, count=1000):
    """Return answers that pass at `rate`, each to a case of its own."""
    return judged(random, 1.0 * (random.random(count) < rate), judge)


CLUSTERED_RATE = (0.95 + 5 * 0.7) / 6


def clustered_answers(random, judge, count=300):
    """Return cases of one answer or five. The long ones fail more, and mostly as a whole."""
    is_long = random.random(count) < 0.5
    cases = np.concatenate([np.arange(count), np.tile(np.flatnonzero(is_long), 4)])
    rates = np.where(is_long, random.beta(0.35, 0.15, count), 0.95)
    return judged(random, 1.0 * (random.random(len(cases)) < rates[cases]), judge, cases)


def scored_answers(random, shares, noise, count=1000):
    """Return scores of 1 to 5 in these shares, and a judge that is kind by half a point."""
    scores = random.choice(5, size=count, p=shares)
    grades = np.clip(np.round(scores + random.normal(0.5, noise, count)), 0, 4)
    return Answers(scores / 4, grades / 4, np.arange(count))
