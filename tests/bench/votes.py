"""Running the sequential test as a reviewer would, on arrays of votes."""

from bisect import bisect_left

import numpy as np

from rejudge.engine.stats import sequential

LOOK_EVERY = 5


def simulated_votes(random, rate, count, ties=0.3):
    """Return wins, ties and losses with this mean."""
    return random.choice([1.0, 0.5, 0.0], count, p=[rate - ties / 2, ties, 1 - rate - ties / 2])


def first_decision(votes, verdicts, margin, most_votes=400):
    """Look every five votes, and return the first decision with its number of votes.

    `verdicts` are the judge's on the same prompts, or None. No decision takes infinite votes.
    """
    leads = np.zeros(len(votes)) if verdicts is None else verdicts - 0.5
    shares = sequential.shares_on_a(leads[:most_votes], leads[most_votes:])
    looks = range(LOOK_EVERY, min(most_votes, len(votes)) + 1, LOOK_EVERY)

    def decision_at(count):
        return sequential.decide(sequential.Evidence(votes[:count], shares[:count]), margin)

    # No look can decide before some bet has reached its threshold, so those are passed over.
    earliest = _first_threshold(votes[:most_votes], shares, margin)
    for count in looks[bisect_left(looks, earliest) :]:
        decision = decision_at(count)
        if decision != "open":
            return decision, count
    return "open", np.inf


def _first_threshold(votes, shares, margin):
    def first(scores, null, share):
        log_wealth = np.logaddexp.reduce(sequential.log_wealth_by_part(scores, null))[1:]
        reached = np.flatnonzero(log_wealth + np.log(share) >= sequential.LOG_THRESHOLD)
        return reached[0] + 1 if len(reached) else np.inf

    equivalent = max(first(votes, 0.5 - margin, 1), first(1 - votes, 0.5 - margin, 1))
    return min(first(votes, 0.5, shares), first(1 - votes, 0.5, 1 - shares), equivalent)
