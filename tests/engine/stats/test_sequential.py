"""Sequential decisions in seeded simulations, looking after every vote."""

import numpy as np
import pytest

from rejudge.engine.stats import sequential
from rejudge.engine.stats.forecast import forecast_votes
from tests.bench.votes import first_decision, simulated_votes


def trials(rate, count, *, margin=0.0, judge_rate=None, prompts=805):
    """Yield the first decision, and its votes, in runs with 30% of ties."""
    random = np.random.default_rng(0)
    for _ in range(count):
        votes = simulated_votes(random, rate, prompts)
        verdicts = simulated_votes(random, judge_rate, prompts) if judge_rate else None
        yield first_decision(votes, verdicts, margin)


@pytest.mark.parametrize("judge_rate", [None, 0.7])
def test_equal_models_are_rarely_told_apart(judge_rate):
    decisions = [decision for decision, _ in trials(0.5, 600, judge_rate=judge_rate)]
    assert 0.01 < np.mean(np.isin(decisions, ["a", "b"])) <= 0.06


@pytest.mark.parametrize(
    ("rate", "judge_rate", "most_votes"), [(0.6, None, 120), (0.6, 0.6, 110), (0.7, None, 40)]
)
def test_a_lead_is_found_quickly(rate, judge_rate, most_votes):
    decisions, votes = zip(*trials(rate, 300, judge_rate=judge_rate), strict=True)
    assert np.median(votes) <= most_votes
    assert "b" not in decisions


def test_equivalence_is_found_at_a_tie_and_rarely_at_the_margin():
    assert np.median([votes for _, votes in trials(0.5, 200, margin=0.1)]) <= 160
    assert np.mean([found == "equivalent" for found, _ in trials(0.6, 400, margin=0.1)]) <= 0.06


def test_the_wealth_is_a_fair_game_at_the_null():
    """Over all 2^10 runs of ten votes at a true 30%, the mean wealth stays exactly 1."""
    runs = (np.arange(1024)[:, None] >> np.arange(10) & 1).astype(float)
    chances = np.where(runs == 1, 0.3, 0.7).prod(axis=1)
    wealth = [np.exp(sequential.log_wealth_by_part(run, 0.3)[:, -1]).sum() for run in runs]
    assert chances @ wealth == pytest.approx(1)


@pytest.mark.parametrize("seed", range(20))
def test_the_interval_and_the_decision_agree_and_mirror(seed):
    random = np.random.default_rng(seed)
    scores = simulated_votes(random, random.uniform(0.35, 0.65), int(random.integers(1, 300)))
    evidence = sequential.Evidence(scores, np.full(len(scores), random.choice([0.1, 0.5, 0.9])))
    rate = sequential.win_rate(evidence)
    decision = sequential.decide(evidence, 0.05)
    assert (decision == "a", decision == "b") == (rate.low > 50, rate.high < 50)
    assert sequential.win_rate(evidence.mirrored()).low == pytest.approx(100 - rate.high)
    assert sequential.progress(evidence, 0.05) == pytest.approx(
        sequential.progress(evidence.mirrored(), 0.05)
    )


def test_a_decision_outlasts_one_vote_but_not_a_reversal():
    def decision(scores):
        return sequential.decide(
            sequential.Evidence(np.array(scores), np.full(len(scores), 0.5)), 0
        )

    wins = next(n for n in range(1, 30) if decision([1.0] * n) == "a")
    assert decision([1.0] * wins + [0.0]) == "a"
    assert decision([1.0] * wins + [0.0] * wins) == "open"


def test_the_favourite_is_read_only_from_prompts_without_a_vote():
    shares = sequential.shares_on_a(voted_leads=np.full(30, 0.5), other_leads=np.zeros(9))
    assert (shares[0], shares[-1]) == (0.9, 0.5)


@pytest.mark.slow
def test_the_forecast_holds_the_votes_four_times_in_five():
    random = np.random.default_rng(0)
    is_held = []
    while len(is_held) < 300:
        votes = simulated_votes(random, np.clip(random.normal(0.5, 0.12), 0.2, 0.8), 3000)
        _, needed = first_decision(votes, None, 0.05, most_votes=3000)
        if needed > 30:
            forecast = forecast_votes(sequential.Evidence(votes[:30], np.full(30, 0.5)), 0.05)
            is_held.append(forecast.low <= needed - 30 <= forecast.high)
    assert 0.7 <= np.mean(is_held) <= 0.92


@pytest.mark.slow
def test_what_is_said_of_a_forecast_holds_nine_times_in_ten():
    random = np.random.default_rng(0)
    came_true = {"near": [], "out of reach": []}
    while min(map(len, came_true.values())) < 30:
        prompts = random.choice([80, 400])
        votes = simulated_votes(random, np.clip(random.normal(0.5, 0.12), 0.2, 0.8), prompts)
        _, needed = first_decision(votes, None, 0.05)
        if needed <= 40:
            continue
        forecast = forecast_votes(sequential.Evidence(votes[:40], np.full(40, 0.5)), 0.05)
        if outlook := forecast.outlook(40, prompts - 40):
            is_near = needed - 40 <= forecast.high
            came_true[outlook].append(is_near if outlook == "near" else needed > prompts)
    assert all(np.mean(each) >= 0.85 for each in came_true.values())


def test_the_normal_boundary_holds_at_every_look():
    sums = np.random.default_rng(0).normal(0, 0.45, (2000, 2000)).cumsum(axis=1)
    counts = np.arange(1, 2001)
    margins = sequential.always_valid_margin(0.45**2 / counts, 0.15)
    assert 0.02 < (np.abs(sums / counts) > margins).any(axis=1).mean() <= 0.05
