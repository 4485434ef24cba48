import random

import pytest

from rejudge.db.derived import refresh
from rejudge.engine import RejudgeError
from tests import singles
from tests.samples import query, verdict, vote

OLD = [verdict(n, "model_a") for n in range(3)]
NEW = [verdict(n, "model_b", output_a=f"retrained {n}") for n in range(3)]


def test_new_text_supersedes_says_so_and_inherits_no_vote(project):
    project.load([*OLD, vote(0, "tie")])
    report = project.load(NEW)
    assert report.superseded == 3
    assert "Superseded 3 older pairs" in report.notes[0]
    assert "renames={'OLD': 'NEW'}" in report.notes[0]
    row = project.row("ant")
    assert (row.n, row.n_votes, row.win_rate.value) == (3, 0, 0)
    assert [row["standing"] for row in project.exported("verdicts")] == [False] * 3 + [True] * 3
    assert len(project.exported("votes")) == 1


def test_taking_an_import_back_restores_what_it_superseded(project):
    project.load([*OLD, vote(0, "tie")])
    before = project.leaderboard().rows
    number = project.load(NEW).number
    project.take_back(number)
    assert project.leaderboard().rows == before
    with pytest.raises(RejudgeError, match="already taken back"):
        project.take_back(number)
    project.load(NEW, renames={"ant": "ant-2"})
    assert {row.model for row in project.leaderboard().rows} == {"ant", "ant-2", "bee"}


def test_votes_survive_taking_back_and_importing_again(project):
    number = project.load(OLD).number
    project.review().vote(0.5)
    project.take_back(number)
    assert project.load(OLD).added["verdicts"] == 3
    assert project.row("ant").n_votes == 1


def test_importing_superseded_files_again_adds_nothing_and_says_what_stands(project):
    for rows in (OLD, NEW):
        project.load(rows)
    for rows in (OLD, OLD + NEW):
        report = project.load(rows)
        ant = project.row("ant")
        assert (report.number, ant.n, ant.win_rate.value) == (None, 3, 0)
        assert "Later ones still stand in place of 3 verdicts" in report.notes[0]


def test_a_verdict_that_is_outdated_on_arrival_is_told(project):
    project.load(OLD)
    report = project.load([NEW[0] | {"recorded_at": "2020-01-01T00:00:00Z"}])
    assert "dated before others" in report.notes[0]


def test_another_judge_supersedes_nothing(project):
    project.load(OLD)
    assert project.load(NEW, judge="hawk").superseded == 0
    assert project.row("ant", judge="owl").win_rate.value == 100


def test_a_rerun_replaces_a_failed_verdict(project):
    project.load([verdict(0, "failed"), verdict(1)])
    assert project.load([verdict(0, "model_b"), verdict(1)]).superseded == 1
    row = project.row("ant")
    assert (row.n, row.n_failed, row.win_rate.value) == (2, 0, 50)


def test_the_other_order_completes_a_pair(project):
    project.load([verdict(0, "model_a")])
    assert project.load([verdict(0, "model_a", a="bee", b="ant")]).superseded == 0
    assert (project.row("ant").n, project.row("ant").win_rate.value) == (1, 50)
    assert project.agreement().judge_bias.flips.rate.value == 100


def test_variants_that_arrive_together_stand_side_by_side(project):
    project.load(OLD)
    assert "All of them count" in project.load(OLD + NEW).notes[-1]
    assert project.row("ant").n == 6
    assert project.load(OLD + NEW).number is None


@pytest.mark.parametrize(
    ("second_winner", "must_agree", "score"),
    [
        ("model_b", False, 0.5),
        ("tie", False, 0.75),
        ("tie", True, 0.5),
        ("model_a", True, 1.0),
        ("failed", False, None),
    ],
)
def test_imported_orders_combine_alike_in_the_view_and_the_leaderboard(
    project, second_winner, must_agree, score
):
    first = verdict(0, "model_a", shown_first="model_a", must_agree=must_agree)
    second = verdict(0, second_winner, shown_first="model_b", must_agree=must_agree)
    project.load([first, second, verdict(0, b="cat")])
    in_view = query(
        project.path, "SELECT score FROM scores JOIN pairs ON id = pair_id WHERE model_b = 'bee'"
    )
    assert in_view == [(score,)]
    win_rate = project.row("bee").win_rate
    if score is None:
        assert win_rate is None
    else:
        assert 1 - win_rate.value / 100 == score


@pytest.mark.parametrize("seed", range(3))
def test_trying_the_next_verdict_first_changes_nothing(project, monkeypatch, seed):
    rng = random.Random(seed)
    for _ in range(12):
        text = f"Version {rng.randrange(9)}"
        dated = rng.choice([{}, {"recorded_at": f"2024-01-0{rng.randint(1, 3)}T00:00:00Z"}])
        orders = rng.sample(["model_a", "model_b"], rng.randint(1, 2))
        winner = rng.choice(["model_a", "model_b"])
        project.load([verdict(0, winner, output_a=text, shown_first=o, **dated) for o in orders])
        project.load(singles.graded(singles.answers(2, seed=rng.randrange(9)), seed=rng.random()))
    project.take_back(project.imports()[5].number)

    def rebuilt():
        with project.store.writing():
            refresh.refresh_derived(project.store, everything=True)
        return query(project.path, "SELECT * FROM superseded ORDER BY verdict_seq")

    with_shortcut = rebuilt()
    monkeypatch.setattr(refresh, "_NEXT_RIVAL", refresh._NEXT_RIVAL.replace("> 4", "> 999"))
    assert len(with_shortcut) > 15
    assert with_shortcut == rebuilt()
