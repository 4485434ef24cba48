from itertools import permutations

import numpy as np
import pytest

from rejudge.engine import RejudgeError
from rejudge.engine.stats.correlation import rank_correlations
from rejudge.engine.stats.design import Design
from rejudge.engine.stats.rates import weighted_win_rates
from tests.conftest import Sandbox
from tests.samples import verdict, write


def graded(model, marks, **cells):
    return [
        {
            "instruction": f"Question {n}?",
            "model": model,
            "output": f"{model} says {n}",
            "judge": "owl",
            "grade": mark,
            **cells,
        }
        for n, mark in enumerate(marks)
    ]


def test_phi_3_dpo_scores_as_fastchat_has_it(project, data):
    project.import_files(data / "formats/fastchat")
    [row] = project.grades(judge="gpt-4").rows
    assert (row.model, row.n, row.grade.value, len(row.by_turn), len(row.by_category)) == (
        "phi-3-dpo",
        160,
        8.2,
        2,
        8,
    )
    assert project.status().judges == {"gpt-4": 82}


def test_two_grades_make_a_pair_that_is_reviewed_and_calibrated_like_any_other(project):
    project.load(graded("ant", [9, 5, 5.1, None, 2] * 8, reasoning="Fine."))
    with pytest.raises(RejudgeError, match="rejudge grades"):
        project.leaderboard()
    project.load(graded("bee", [3, 5.2, 5, 7, 8] * 8))
    row = project.row("ant")
    assert (row.n, row.n_failed, row.win_rate.value, row.benchmarks) == (
        32,
        8,
        37.5,
        {"owl": pytest.approx(5.275)},
    )
    review = project.review()
    while review.item:
        pane = 1 + (review.item.pair.b.model == "bee")
        assert f"‹{pane}› is graded" in review.item.judge_summary.reasoning
        review.vote(float(pane == 2))
    assert project.row("ant").calibrated_win_rate.value == pytest.approx(100)


def test_grades_questions_and_answers_meet_in_any_order(new_project):
    files = [
        [{"question_id": n, "turns": [f"Question {n}?"]} for n in range(3)],
        [
            {"question_id": n, "model_id": m, "choices": [{"turns": [f"{m} {n}"]}]}
            for n in range(3)
            for m in "ab"
        ],
        *(
            [
                {
                    "question_id": n,
                    "model": m,
                    "judge": ["j", "single"],
                    "score": 7 + n if m == "a" else 8,
                }
                for n in range(3)
            ]
            for m in "ab"
        ),
    ]
    for order in list(permutations(files))[::5]:
        store = new_project()
        for rows in order:
            store.load(rows)
        assert sorted((row["output_a"], row["winner"]) for row in store.exported("verdicts")) == [
            ("a 0", "model_b"),
            ("a 1", "tie"),
            ("a 2", "model_a"),
        ]
        assert [store.load(rows).number for rows in files] == [None] * 4


def test_a_new_grade_replaces_its_pairs_until_it_is_taken_back(project, new_project, tmp_path):
    project.load(graded("ant", [9, 9]) + graded("bee", [5, 5]))
    first = project.leaderboard()
    number = project.load(graded("ant", [1])).number
    assert (project.row("ant").win_rate.value, project.grades().rows[0].grade.value) == (50, 5)
    with Sandbox(project.path, as_of=first.as_of) as past:
        assert past.leaderboard().rows == first.rows
    project.export("grades", tmp_path / "grades.csv")
    (imported := new_project()).import_files(tmp_path / "grades.csv")
    (merged := new_project()).import_files(project.path)
    for store in (imported, merged):
        assert (store.exported("grades"), store.leaderboard().rows) == (
            project.exported("grades"),
            project.leaderboard().rows,
        )
    assert project.load(project.exported("verdicts")).number is None
    project.take_back(number)
    assert project.leaderboard().rows == first.rows


def test_a_retry_in_the_same_file_stands_and_both_exports_together_give_one_verdict(
    project, new_project
):
    project.load(
        graded("ant", [None] * 9)
        + graded("ant", [9] * 9)
        + graded("ant", [None] * 9)
        + graded("bee", [5] * 9)
    )
    assert project.row("ant").n == 9
    other = new_project()
    other.import_files(
        *(
            write(other.path.with_name(f"{what}.jsonl"), project.exported(what))
            for what in ("grades", "verdicts")
        )
    )
    assert len(other.exported("verdicts")) == 9


def test_style_control_takes_out_what_markdown_won(project):
    chance, rows = np.random.default_rng(0), []
    for n in range(400):
        bold = chance.integers(0, [9, 5])
        a, b = ("**word** " * k + "words123 " * (60 - k) for k in bold)
        share = 1 / (1 + np.exp(-0.4 * (bold[0] - bold[1])))
        rows.append(verdict(n, None, output_a=a, output_b=b, probability_a=share, baseline="bee"))
    project.load(rows)
    assert project.row("ant").lc_win_rate.value > 60
    assert project.row("ant", style=True).lc_win_rate.value == pytest.approx(50, abs=2)
    assert project.compare("ant", "bee", style=True).lc_win_rate.value == pytest.approx(0, abs=2)


def test_the_weighted_interval_covers():
    chance, design = (
        np.random.default_rng(1),
        Design(np.zeros(80, int), np.ones(80, int), np.arange(80), 2, True),
    )
    trials = [
        weighted_win_rates(design, wins * 1.0, 1.0 + 2 * wins).estimate(0)
        for wins in chance.random((500, 80)) < 0.4
    ]
    assert 0.93 <= np.mean([one.low <= 100 * 1.2 / 1.8 <= one.high for one in trials]) <= 0.98


@pytest.mark.parametrize(("models", "r"), [(12, 0.5), (12, 0.95), (37, 0.95)])
def test_correlation_intervals_cover(models, r):
    samples = np.random.default_rng(0).multivariate_normal([0, 0], [[1, r], [r, 1]], (400, models))
    found = [rank_correlations(*sample.T) for sample in samples]
    for which, truth in enumerate([6 / np.pi * np.arcsin(r / 2), 2 / np.pi * np.arcsin(r)]):
        assert (
            0.92 <= np.mean([one[which].low <= truth <= one[which].high for one in found]) <= 0.995
        )


def test_correlations_at_the_edges():
    x = np.arange(6.0)
    assert (rank_correlations(x[:4], x[:4]), rank_correlations(x, 0 * x)) == (None, None)
    assert all(one.low < one.value == one.high == 1 for one in rank_correlations(x, x))


def test_a_model_is_placed_among_the_published_only_against_their_baseline(project, tmp_path):
    (path := tmp_path / "board.csv").write_text(
        ",win_rate,n_total\ntop,90,805\nbee,50,805\nlow,10,805\n"
    )
    project.import_files(path)
    project.load([verdict(n, "model_a" if n else "model_b", baseline="bee") for n in range(4)])
    assert [project.row(name).published_rank for name in ("ant", "bee")] == [2, 2]
    assert project.row("bee", baseline="ant").published_rank is None
