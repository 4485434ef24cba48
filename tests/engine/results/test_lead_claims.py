"""A leaderboard, a comparison and their write-ups agree, and claim only what the data show."""

from itertools import combinations

import numpy as np
import pytest

from rejudge.engine import render
from rejudge.engine.estimation.length_control import STEEP_NOTE
from rejudge.engine.publishing.methods import methods_paragraph
from rejudge.engine.results import sort_by
from tests.engine.audits import audit
from tests.samples import by_model, outputs, pair, tournament, verdict, vote


def against_old(model, prompts, wins, baseline="old"):
    return [
        verdict(n, "model_a" if n in wins else "model_b", model, "old", baseline=baseline)
        for n in prompts
    ]


def ends(estimate, plus=0):
    return [estimate.value + plus, estimate.low + plus, estimate.high + plus]


def vote_for_new(project, count, **options):
    review = project.review(**options)
    for _ in range(count):
        review.vote(float(review.item.pair.a.replies[-1].startswith(("new", "good"))))


def test_a_lead_from_easier_prompts_is_not_clear(project):
    project.load(against_old("new", range(60), range(1, 40)))
    project.load(against_old("pad", range(12), range(12)))
    board = project.leaderboard()
    for metric in ("win_rate", "lc_win_rate"):
        report = sort_by(board, metric).report(brief=True)
        assert "no lead is clear: new could also be first" in report.summary
        assert "`rejudge compare pad new`" in report.details[0]
    assert "pad has 12. The ranges compare two models on those" in " ".join(board.notes)
    assert "on 12 to 60 prompts per model" in methods_paragraph(board)
    assert "on 12 to 60 prompts per model" in render(board, "latex")
    assert "on 12 prompts per model (60 in all)" in render(
        project.leaderboard(model="pad"), "latex"
    )


@pytest.mark.parametrize(
    ("prompts", "ending"),
    [
        (range(20), "clearly ahead of every other model."),
        (range(60, 80), "new could also be first."),
    ],
)
def test_a_lead_on_fewer_prompts_is_clear_if_the_shared_ones_show_it(project, prompts, ending):
    project.load(against_old("new", range(60), range(0, 60, 2)))
    project.load(against_old("pad", prompts, prompts))
    assert project.leaderboard().report(brief=True).summary.endswith(ending)


@pytest.mark.slow
@pytest.mark.parametrize("baseline", ["old", None])
@pytest.mark.parametrize(("prompts", "wins"), [(12, 12), (100, 0), (10, 7)])
def test_a_direct_lead_has_the_interval_of_the_win_rate(project, prompts, wins, baseline):
    project.load(against_old("new", range(prompts), range(wins), baseline))
    row = by_model(project.leaderboard())["new"]
    lead = project.compare("new", "old").judge_lead
    assert ends(lead.raw, plus=50) == pytest.approx(ends(row.win_rate))
    assert ends(lead.length_controlled, plus=50) == pytest.approx(ends(row.lc_win_rate))
    mirrored = project.compare("old", "new").judge_lead.raw
    assert (mirrored.low, mirrored.high) == pytest.approx((-lead.raw.high, -lead.raw.low))


def test_a_model_with_fewer_prompts_has_the_same_lead_in_both(project):
    rows = tournament(baseline="ant")
    project.load([row for n, row in enumerate(rows) if row["model_a"] != "dog" or n < 36])
    row = by_model(project.leaderboard())["dog"]
    lead = project.compare("dog", "ant").judge_lead
    assert lead.n == 12
    assert ends(lead.length_controlled, plus=50) == pytest.approx(ends(row.lc_win_rate))


def test_a_model_outranks_the_baseline_only_if_its_interval_excludes_50(project):
    project.load(against_old("new", range(3), range(3)))
    row = by_model(project.leaderboard())["new"]
    assert row.win_rate.low < 50
    assert row.ranks["win_rate"].high == 2


def test_replaced_answers_are_in_the_methods_paragraph(project):
    project.load(against_old("new", range(30), range(28)))
    assert "no verdict" not in methods_paragraph(project.compare("new", "old"))
    project.load(outputs("new", "changed", count=10), update=True)
    paragraph = methods_paragraph(project.compare("new", "old"))
    assert "no verdict on the current answers to 10 prompts" in paragraph
    assert "found new better on those incomplete verdicts" in paragraph
    assert "no verdict on 10 current answers" in methods_paragraph(project.leaderboard())


@pytest.mark.parametrize(("count", "is_settled"), [(10, False), (25, True)])
def test_a_lead_by_votes_is_clear_only_once_compare_is_settled(project, count, is_settled):
    for model, quality in (("new", "good"), ("old", "poor")):
        rows = outputs(model, quality, count=count)
        project.load([row | {"dataset": f"set{n % 2}"} for n, row in enumerate(rows)])
    vote_for_new(project, count, compare=("new", "old"))
    comparison = project.compare("new", "old")
    summary = project.leaderboard().report(brief=True).summary
    assert comparison.settled == is_settled
    assert ("clearly ahead" in summary) == is_settled
    assert project.row("new").ranks["rating"].high == (1 if is_settled else 2)
    assert "by chance" in comparison.report().key[-1]


def test_ten_audited_pairs_are_no_clear_lead(project):
    project.load(against_old("new", range(10), range(7), baseline=None))
    vote_for_new(project, 10, blind=True)
    summary = project.leaderboard().report(brief=True).summary
    assert summary.startswith("By the audit, new has the highest")
    assert "no lead is clear" in summary


def with_lengths(lengths, scores):
    return [
        verdict(n, None, "new", "old", probability_a=score, baseline="old")
        | {"output_a": "x" * int(length), "output_b": "y" * 100}
        for n, (length, score) in enumerate(zip(lengths, scores, strict=True))
    ]


@pytest.mark.parametrize(
    ("lengths", "scores", "is_noted"),
    [
        (range(96, 116, 2), [0, 1, 0, 1, 1, 0, 1, 1, 1, 1], False),
        ([10, 110] * 15, [0, 1] * 15, True),
    ],
)
def test_a_steep_slope_is_noted_only_beyond_chance(project, lengths, scores, is_noted):
    project.load(with_lengths(lengths, scores))
    assert (STEEP_NOTE in project.leaderboard().notes) == is_noted


def assert_ranges_are_compares(project, deciders=("judge", "people")):
    board = project.leaderboard()
    rows = by_model(board)
    above = dict.fromkeys(rows, 0)
    below = dict.fromkeys(rows, 0)
    for a, b in combinations(rows, 2):
        comparison = project.compare(a, b)
        if comparison.decision == "a" and comparison.decided_by in deciders:
            below[a] += 1
            above[b] += 1
    ranges = {name: row.ranks[board.ranked_by] for name, row in rows.items()}
    assert {name: (rank.low, rank.high) for name, rank in ranges.items()} == {
        name: (1 + above[name], len(rows) - below[name]) for name in rows
    }
    assert ("clearly ahead" in board.report().summary) == (
        below[board.rows[0].model] == len(rows) - 1
    )


@pytest.mark.slow
@pytest.mark.parametrize("baseline", ["ant", None])
@pytest.mark.parametrize("seed", range(4))
def test_the_judges_ranges_count_the_decisions_of_compare(project, baseline, seed):
    rows = tournament(seed, prompts=15 + 15 * seed, baseline=baseline)
    kept = np.random.default_rng(seed).random(len(rows)) < (0.8 if seed % 2 else 1)
    project.load([row for row, is_kept in zip(rows, kept, strict=True) if is_kept])
    assert_ranges_are_compares(project)


@pytest.mark.slow
def test_ranges_count_the_decisions_of_compare_where_the_baseline_differs_by_prompt(project):
    for category, baseline in (("odd", "ant"), ("even", "bee")):
        rows = tournament(prompts=40, baseline=baseline)
        project.load([row for row in rows if row["category"] == category])
    assert_ranges_are_compares(project)


@pytest.mark.slow
@pytest.mark.parametrize("baseline", ["ant", None])
@pytest.mark.parametrize("count", [60, 150])
def test_calibrated_ranges_count_the_decisions_of_people(project, baseline, count):
    project.load(tournament(prompts=60, baseline=baseline))
    random = np.random.default_rng(count)

    def prefers(row):
        worse, better = sorted("ab", key=lambda side: row[f"output_{side}"])
        chance = 0.95 if row[f"output_{better}"].startswith("dog") else 0.6
        return f"model_{better if random.random() < chance else worse}"

    audit(project, count, prefers)
    assert project.leaderboard().ranked_by.startswith("calibrated")
    assert_ranges_are_compares(project, deciders=("people",))


def test_three_votes_to_none_rank_nobody(project):
    project.load([vote(n) for n in range(3)])
    board = project.leaderboard()
    ranks = [rank for row in board.rows for rank in row.ranks.values()]
    assert {(rank.low, rank.high) for rank in ranks} == {(1, 2)}
    assert "--sample random" in " ".join(board.report(brief=True).notes)


def test_the_judges_lead_is_not_clear_against_people(project):
    project.load(against_old("new", range(100), range(95)))
    assert "clearly ahead" in project.leaderboard().report().summary
    project.load([vote(n, "old", "new", "old") for n in range(8)], sample="random")
    assert project.compare("new", "old").decision == "open"
    assert "no lead is clear" in project.leaderboard().report().summary


def test_a_run_that_crashed_has_no_clear_lead(project):
    for model, count in (("old", 40), ("new", 20)):
        rows = [pair(n, model) for n in range(count)]
        project.load(
            [
                {"instruction": r["instruction"], "output": r["output_a"], "generator": model}
                for r in rows
            ]
        )
    project.load(against_old("new", range(20), range(20)))
    assert project.compare("new", "old").decision == "open"
    assert "no lead is clear" in project.leaderboard().report().summary


@pytest.mark.parametrize("prompts", [3, 10, 30, 100])
def test_a_rating_after_a_sweep_reaches_about_as_low_as_the_exact_interval(project, prompts):
    project.load([verdict(n) for n in range(prompts)])
    lowest_gap = 2 * (project.row("ant").rating.low - 1000)
    most_losses = 1 / (1 + 10 ** (lowest_gap / 400))
    assert most_losses > 0.85 * (1 - 0.025 ** (1 / prompts))
