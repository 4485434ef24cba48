"""The paired comparison of two models, and what it advises."""

import json

import numpy as np
import pytest
from scipy import stats

from rejudge.engine import RejudgeError
from tests.samples import tournament, verdict, vote


def against_base(project, chances, votes=0):
    """Load each model's chance of winning on each prompt. Reviewers vote by the same chances."""
    random = np.random.default_rng(0)
    rows = [(n, model, p) for model, column in chances.items() for n, p in enumerate(column)]
    project.load(
        [verdict(n, None, model, "base", probability_a=p, baseline="base") for n, model, p in rows]
    )
    if votes:
        drawn = [rows[index] for index in random.choice(len(rows), votes, replace=False)]
        project.load(
            [
                vote(n, model if random.random() < p else "base", model, "base")
                for n, model, p in drawn
            ],
            sample="random",
        )


def test_the_difference_is_a_paired_t_interval_on_shared_prompts(project):
    random = np.random.default_rng(1)
    ease = random.uniform(0.2, 0.8, 300)
    a, b = (ease + random.uniform(-0.2, 0.2, 300) for _ in range(2))
    against_base(project, {"ant": a, "bee": b[:200]})
    result = project.compare("ant", "bee")
    theirs = stats.ttest_rel(100 * a[:200], 100 * b[:200]).confidence_interval()
    assert result.n == 200
    assert (result.win_rate.low, result.win_rate.high) == pytest.approx(theirs, abs=0.15)
    assert project.compare("bee", "ant").win_rate.value == pytest.approx(-result.win_rate.value)


def test_against_the_baseline_it_is_the_win_rate_less_fifty(project):
    project.load(tournament(baseline="ant"))
    assert project.compare("dog", "ant").win_rate.value == pytest.approx(
        project.row("dog").win_rate.value - 50
    )


def test_a_wide_gap_is_settled_only_once_people_have_voted(project, new_project):
    chances = {"ant": [0.9] * 200, "bee": [0.1] * 200}
    against_base(project, chances)
    audited = new_project()
    against_base(audited, chances, votes=60)
    assert project.compare("ant", "bee").settled is False
    assert project.compare("ant", "bee").votes_needed == 30
    assert audited.compare("bee", "ant").summary.startswith(
        "Settled: calibrated to people, ant leads bee"
    )


def test_a_narrow_gap_asks_for_votes_or_for_prompts(project, new_project):
    against_base(project, {"ant": [0.56] * 2000, "bee": [0.44] * 2000}, votes=40)
    small = new_project()
    against_base(small, {"ant": [0.52] * 30, "bee": [0.48] * 30}, votes=58)
    many = project.compare("ant", "bee")
    few = small.compare("ant", "bee")
    assert not many.settled
    assert 50 < many.votes_needed < 3960
    assert few.votes_needed is None
    assert "more prompts are needed" in few.summary


def test_models_without_a_shared_prompt_get_a_reason(project, run):
    project.load([verdict(0, a="ant", b="base"), verdict(1, a="bee", b="base")])
    result = json.loads(run("compare", "ant", "bee", "--format", "json").stdout)
    assert result["a"] == "ant"
    assert result["b"] == "bee"
    assert result["n"] == 0
    assert result["win_rate"] is None
    assert result["lc_win_rate"] is None
    assert "no scored prompt in common" in result["notes"][0]
    with pytest.raises(RejudgeError, match="no model 'cow'"):
        project.compare("ant", "cow")


def test_the_published_pairing_of_two_claudes(alpaca):
    result = alpaca.compare("claude-2", "claude-2.1")
    assert round(result.win_rate.value, 2) == 1.45
    assert (result.win_rate.high - result.win_rate.low) / 2 / 1.96 == pytest.approx(0.91, abs=0.01)
    assert result.length_control == "alpaca"
