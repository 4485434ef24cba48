"""Several reviewers in one store."""

import subprocess
import sys

import pytest

from rejudge.db.queries import queues
from rejudge.db.records import timestamp
from rejudge.engine import Project, RejudgeError
from rejudge.engine.reports.table import pairs_behind
from rejudge.engine.review import Picked
from tests.engine.audits import audit
from tests.samples import numbers, query, tournament, verdict, vote, write


def vote_for(review, model):
    return review.vote(float(review.item.pair.a.model == model))


@pytest.mark.slow
@pytest.mark.parametrize("queue", ["audit", "all"])
@pytest.mark.parametrize("overlap", [0, 30, 100])
def test_three_reviewers_share_the_pairs_and_the_set_share_goes_to_two(project, queue, overlap):
    project.load(tournament(prompts=20))
    project.settings(overlap=overlap)
    team = [project.review(reviewer=name, queue=queue) for name in ("r1", "r2", "r3")]
    while any(review.item or review.catch_up() for review in team):
        for review in team:
            shown = [member.item.pair_id for member in team if member.item]
            assert len(shown) == len(set(shown))
            if review.item:
                review.vote(0.5)
    counts = [n for (n,) in query(project.path, "SELECT count(*) FROM votes GROUP BY item_id")]
    assert (len(counts), max(counts)) == (120, 2 if overlap else 1)
    assert counts.count(2) == pytest.approx(1.2 * overlap, abs=12 if overlap == 30 else 0)
    assert project.agreement(votes="all").human_human.n == counts.count(2)


@pytest.mark.parametrize("queue", ["audit", "all", "doubtful"])
def test_a_dead_reviewers_pair_is_held_and_then_comes_free(project, monkeypatch, queue):
    project.load([verdict(0)])
    killed = project.review(reviewer="killed", queue=queue)
    mine = project.review(queue=queue)
    assert mine.item is None
    assert "held by killed" in mine.why_empty()
    assert "done" not in mine.why_empty()
    monkeypatch.setattr(queues, "CLAIM_SECONDS", -1)
    killed.renew_claim()
    assert mine.catch_up()
    mine.vote(1)
    assert "is done" in mine.why_empty()


def test_an_adjudication_decides_the_reviewed_rate_and_leaves_agreement_and_calibration(project):
    project.load(tournament(prompts=40, models=("ant", "bee"), baseline="ant"))
    project.settings(overlap=100)
    for name, favourite in (("r1", "ant"), ("r2", "bee")):
        review = project.review(reviewer=name)
        while review.item:
            vote_for(review, favourite)
    before = project.row("bee")
    agreement = numbers(project.agreement())
    assert (before.reviewed_win_rate.value, project.status().disputed) == (50, 40)
    review = project.review(reviewer="r1", queue="disputed")
    while review.item:
        assert {vote.reviewer for vote in review.item.votes} == {"r1", "r2"}
        vote_for(review, "bee")
    after = project.row("bee")
    assert (after.reviewed_win_rate.value, project.status().disputed) == (100, 0)
    assert (after.calibrated_win_rate, after.n_votes) == (before.calibrated_win_rate, 80)
    assert numbers(project.agreement()) == agreement
    review.undo()
    assert (project.status().disputed, review.item.is_adjudicating) == (1, True)


def test_skip_tie_and_exclude_are_different_things(project):
    project.load(tournament(prompts=6, baseline="ant"))
    review = project.review(queue="all")
    original = project.leaderboard()
    review.skip()
    assert (project.leaderboard().rows, project.exported("votes")) == (original.rows, [])
    prompt = review.item.pair.prompt.turns
    review.exclude("cut off")
    assert (project.leaderboard().pairs, project.exported("votes")) == (15, [])
    assert any("1 excluded prompt" in note for note in project.leaderboard().notes)
    with Project(project.path, as_of=original.as_of) as past:
        assert past.leaderboard().rows == original.rows
    for queue in ("audit", "doubtful", "all"):
        colleague = project.review(reviewer=queue, queue=queue)
        for upcoming in colleague.queue.upcoming(99):
            item = project.browser.preview(
                upcoming.pair_id, "", reviewer="", judge=None, blind=True
            )
            assert item.pair.prompt.turns != prompt
    review.undo()
    assert project.leaderboard().rows == original.rows
    review.vote(0.5)
    assert [row["winner"] for row in project.exported("votes")] == ["tie"]


def test_exclusions_by_command_are_listed_exported_and_reversible(project, new_project, run):
    project.load(tournament(prompts=6, baseline="ant"))
    pair_id = project.exported("verdicts")[0]["pair_id"]
    assert "--reason" in run("exclude", pair_id, code=1).output
    assert "asks nothing" in run("exclude", pair_id, "--reason", "asks nothing").output
    other = new_project()
    other.load(project.exported("verdicts"))
    assert (len(other.exported("verdicts")), other.leaderboard().pairs) == (18, 15)
    [exclusion] = project.exclusions()
    assert "No prompt is excluded" in run("exclude", exclusion.pair_id, "--undo").output
    assert project.leaderboard().pairs == 18


def test_draws_made_while_prompts_were_excluded_do_not_stand_for_them(project):
    project.load(tournament(prompts=60, models=("ant", "bee"), baseline="ant"))
    out = [row["pair_id"] for row in project.exported("verdicts")[:20]]
    for pair_id in out:
        project.exclude(pair_id, "for now")
    audit(project, 35)
    assert project.leaderboard().audited_pairs == 35
    for pair_id in out:
        project.restore(pair_id)
    assert project.leaderboard().audited_pairs < 10
    returned = audit(project, 20)
    assert {row["pair_id"] for row in returned[:10]} < set(out)
    assert project.leaderboard().audited_pairs == 55


def test_reasons_are_summed_up_exported_and_count_only_on_overrides(project, new_project):
    project.load([verdict(n) for n in range(4)])
    review = project.review()
    for tags in (["too long", "unsafe"], ["too long"], []):
        vote_for(review, "bee")
        project.browser.set_tags(review.last_voted, review.scope.reviewer, (tags, (), ()))
    project.browser.set_tags(review.accept(), review.scope.reviewer, (["unsafe"], (), ()))
    other = new_project()
    other.load(project.exported("verdicts") + project.exported("votes"))
    for store in (project, other):
        reasons = store.agreement().override_reasons
        assert [(reason.name, reason.n) for reason in reasons] == [
            ("too long", 2),
            ("unsafe", 1),
            ("(none given)", 1),
        ]
        assert len(pairs_behind(reasons[0])) == 2


def test_judges_are_ranked_by_agreement_with_their_cost_and_reviewers_have_a_pace(project):
    project.load([verdict(n, "model_b", cost=0.002) for n in range(5)])
    project.load([verdict(n, "failed" if n == 3 else "model_a", judge="lark") for n in range(4)])
    project.load([vote(n, seconds=s) for n, s in enumerate([1, 2, 4, 600])])
    result = project.agreement()
    assert [
        (j.name, j.n, j.n_failed, j.agreement.value, j.cost_per_1000_pairs) for j in result.judges
    ] == [
        ("lark", 3, 1, 100, None),
        ("owl", 4, 0, 0, pytest.approx(2)),
    ]
    assert [(pace.name, pace.median_seconds) for pace in result.pace] == [("r1", 3)]


def test_a_vote_changed_after_seeing_a_colleagues_stays_out_of_inter_rater_agreement(project):
    project.load([verdict(0, reasoning="Because.")])
    project.settings(overlap=100, require_blind=True)
    vote_for(project.review(reviewer="r1"), "ant")
    review = project.review(reviewer="r2")
    vote_for(review, "bee")
    assert (review.reconsidering, review.item.votes) == (True, ())
    review.forward()
    review.back()
    assert review.item.votes
    vote_for(review, "ant")
    result = project.agreement()
    assert result.agreement.value == 50
    assert project.agreement(votes="all").agreement.value == 100
    assert result.human_human.agreement.value == 0


def test_undo_among_disputes_leaves_earlier_votes_alone(project):
    project.load([verdict(0)])
    project.settings(overlap=100)
    for name, favourite in (("r1", "ant"), ("r2", "bee")):
        vote_for(project.review(reviewer=name), favourite)
    with pytest.raises(RejudgeError, match="nothing to undo"):
        project.review(reviewer="r2", queue="disputed").undo()


@pytest.mark.parametrize("queue", ["audit", "all"])
def test_a_skipped_second_opinion_comes_back(project, queue):
    project.load([verdict(0)])
    project.settings(overlap=100)
    project.review(reviewer="r1", queue=queue).vote(1)
    review = project.review(queue=queue)
    review.skip()
    assert review.reason == "skipped earlier"


def test_what_others_change_reaches_a_running_review_but_never_swaps_its_pair(project):
    project.load([verdict(n) for n in range(3)])
    review = project.review()
    item = review.item
    project.exclude(item.name, "broken")
    project.settings(require_blind=True)
    assert review.catch_up()
    assert review.item.pair_id == item.pair_id
    assert review.item.pair.prompt.excluded == "broken"
    assert review.blind


def test_a_picked_pair_is_served_though_it_is_held_and_is_not_blind_if_the_list_told(project):
    project.load([verdict(n) for n in range(2)])
    held = project.review(reviewer="r1", queue="all").item.pair_id
    review = project.review(picked=Picked([held], by_verdict=True), blind=True)
    assert review.vote(1).pair_id == held
    assert [row["blind"] for row in project.exported("votes")] == [False]


VOTER = """
import sys
from pathlib import Path
from rejudge.engine import Project
from rejudge.engine.review import ReviewOptions

with Project(sys.argv[1]) as project:
    review = project.browser.start_review(ReviewOptions(queue=sys.argv[3]), reviewer=sys.argv[2])
    while not Path("stop").exists():
        if review.item or review.catch_up():
            print(review.vote(1).name, flush=True)
"""


@pytest.mark.slow
def test_four_processes_vote_during_an_import_and_no_vote_is_lost(project, tmp_path):
    project.load(tournament(prompts=500))
    big = write(tmp_path / "big.jsonl", [verdict(n, a="eel", b="fox") for n in range(30_000)])
    command = [sys.executable, "-c", VOTER, project.path]
    voters = {
        name: subprocess.Popen(
            [*command, name, queue], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
        )
        for name, queue in (("r1", "audit"), ("r2", "audit"), ("r3", "all"), ("r4", "all"))
    }
    try:
        first = {name: voter.stdout.readline() for name, voter in voters.items()}
        started = timestamp()
        assert project.import_files(big).added["verdicts"] == 30_000
    finally:
        (tmp_path / "stop").touch()
    acknowledged = []
    for name, voter in voters.items():
        acknowledged += [(name, pair_id) for pair_id in (first[name] + voter.stdout.read()).split()]
        assert (voter.communicate()[1], voter.returncode) == ("", 0)
    assert sorted(acknowledged) == sorted(
        query(project.path, "SELECT reviewer, printf('p%016x', item_id) FROM votes")
    )
    finished = project.imports()[-1].finished_at
    assert query(
        project.path,
        f"SELECT 1 FROM votes WHERE voted_at < '{finished}' AND voted_at > '{started}'",
    )
