import random
from itertools import permutations
from typing import NamedTuple

import pytest

from rejudge.db.ingest.runs import Run
from rejudge.db.queries import replies
from rejudge.db.records import Answer, Pair, Prompt, Verdict
from rejudge.engine import RejudgeError
from rejudge.engine.formats.benchmarks.mt_bench import graded
from tests.conftest import Sandbox
from tests.samples import dump, numbers, outputs, query, tournament, verdict, vote


@pytest.fixture
def copy_of(tmp_path):
    copies = []

    def make(source):
        copies.append(Sandbox(source.backup(tmp_path / f"copy{len(copies)}.db")))
        return copies[-1]

    yield make
    for copy in copies:
        copy.close()


class State(NamedTuple):
    results: tuple
    settings: object
    exclusions: list


def state(store):
    """All that a user can get out of a store, in an order of its own."""
    rows = [sorted(map(str, store.exported(what))) for what in ("votes", "verdicts")]
    others = [
        sorted(store._store.rows(f"SELECT item_id, reviewer FROM {view}"))
        for view in ("active_draws", "current_skips")
    ]
    estimates = [round(number, 6) for number in numbers([store.leaderboard(), store.agreement()])]
    return State((rows, others, estimates), store.settings(), store.exclusions())


def work(store, name, seed):
    """Some of everything that a colleague can do."""
    chance = random.Random(seed)
    review = store.review(reviewer=name, blind=True)
    review.stops_to_reconsider = False
    for _ in range(25):
        step = chance.random()
        if step < 0.1:
            review.skip()
        elif step < 0.2 and review.voted:
            review.undo()
        elif step < 0.25:
            review.write_note(f"{name} wonders")
        elif review.vote(chance.choice([0, 0.5, 1])).is_override and review.last_voted:
            store.browser.set_tags(
                review.last_voted, review.scope.reviewer, (("too long",), (), ())
            )
    review.close()
    store.settings(guidelines=f"By {name}")
    store.load(
        [
            verdict(n, chance.choice(["model_a", "tie"]), a="eel", b="ant", baseline="ant")
            for n in range(seed % 3 + 3)
        ]
    )


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
def test_any_order_and_any_repetition_give_the_same_store(project, copy_of, seed):
    project.load(tournament(prompts=30, baseline="ant"))
    mistake = project.load([verdict(n, a="oops", b="ant") for n in range(3)]).number
    team = [copy_of(project) for _ in range(3)]
    for number, store in enumerate(team):
        work(store, f"r{number}", 10 * seed + number)
    team[0].take_back(mistake)
    team[1].exclude(project.exported("verdicts")[0]["pair_id"], "broken")
    states = []
    for first, second, third in permutations(team):
        direct = copy_of(first)
        chained = copy_of(second)
        direct.import_files(second.path, third.path)
        chained.import_files(third.path)
        top = copy_of(first)
        top.import_files(chained.path)
        before = dump(direct.path)
        for merged_before in (first, third, top, chained):
            assert direct.import_files(merged_before.path).number is None
        assert dump(direct.path) == before
        states += [state(direct), state(top)]
    assert all(other == states[0] for other in states)
    assert len(direct.exported("votes")) == sum(len(store.exported("votes")) for store in team)
    assert direct.leaderboard().audited_pairs > max(
        store.leaderboard().audited_pairs for store in team
    )
    assert direct.settings().guidelines == "By r2"
    assert "oops" not in {row["model_a"] for row in direct.exported("verdicts")}
    assert query(direct.path, "PRAGMA foreign_key_check") == []


def test_a_merge_can_be_taken_back_and_made_again_and_leaves_the_past_alone(project, copy_of):
    first = project.load(tournament(prompts=30, baseline="ant")).number
    other = copy_of(project)
    work(other, "r1", 0)
    other.take_back(first)
    project.review().vote(1)
    before = state(project)
    as_of = project.leaderboard().as_of
    number = project.import_files(other.path).number
    merged = state(project)
    assert merged != before
    with Sandbox(project.path, as_of=as_of) as past:
        assert state(past).results == before.results
    project.take_back(number)
    assert state(project) == before
    theirs = len(other.exported("votes"))
    other.import_files(project.path)
    assert len(other.exported("votes")) == theirs + 1
    project.import_files(other.path)
    assert state(project) == merged


def test_draws_from_a_copy_that_lacked_later_pairs_are_not_taken_for_a_sample_of_them(
    project, copy_of
):
    rows = tournament(prompts=80, models=("ant", "bee"), baseline="ant")
    project.load(rows[:40])
    other = copy_of(project)
    project.load(rows[40:])
    review = other.review(blind=True)
    review.stops_to_reconsider = False
    for _ in range(35):
        review.vote(1)
    project.import_files(other.path)
    assert (other.leaderboard().audited_pairs, project.leaderboard().audited_pairs) == (35, 0)
    assert project.agreement().n == 35
    for row in other.exported("verdicts")[:30]:
        project.exclude(row["pair_id"], "as many old pairs as new ones do not cancel out")
    assert project.leaderboard().audited_pairs == 0


def test_a_file_that_both_copies_imported_gives_each_vote_once(project, copy_of):
    project.load([verdict(n) for n in range(3)])
    other = copy_of(project)
    for store in (project, other):
        store.load([vote(n) for n in range(3)])
    project.import_files(other.path)
    assert [row["standing"] for row in project.exported("votes")] == [True] * 3


def test_votes_without_texts_attach_the_same_way_in_both_stores(project, copy_of):
    project.load([verdict(0, question_id=7, output_a="first")])
    other = copy_of(project)
    other.load(
        [{"question_id": 7, "model_a": "ant", "model_b": "bee", "winner": "tie", "reviewer": "r1"}]
    )
    project.load([verdict(0, question_id=7, output_a="second")])
    project.import_files(copy_of(other).path)
    other.import_files(project.path)
    for store in (project, other):
        assert [row["output_a"] for row in store.exported("votes")] == ["first"]


def test_a_run_that_went_on_after_the_copy_arrives_whole(project, copy_of):
    def judged(number):
        prompt = Prompt((f"Question {number}?",))
        return Verdict(Pair(Answer(prompt, "ant", ("a",)), Answer(prompt, "bee", ("b",))), "owl", 1)

    with Run(project._store, "judge") as run:
        run.add([judged(0)])
        other = copy_of(project)
        run.add([judged(1)])
    assert other.import_files(project.path).added["verdicts"] == 1
    assert project.import_files(other.path).number is None
    assert other.exported("verdicts") == project.exported("verdicts")


def test_the_other_store_is_only_read_and_what_is_not_one_is_refused(
    project, new_project, tmp_path
):
    project.load([verdict(0)])
    other = new_project()
    other.load([vote(0)])
    sent = other.backup(tmp_path / "sent" / "r1.db")
    data = sent.read_bytes()
    before = dump(project.path)
    foreign = tmp_path / "foreign.db"
    query(foreign, "CREATE TABLE t (x)")
    cut = tmp_path / "cut.db"
    cut.write_bytes(data[:50_000])
    for paths, message in (
        ([sent, foreign], "not a rejudge store"),
        ([sent, cut], "damaged"),
        ([sent, *tmp_path.glob("*.jsonl")], "no other files"),
        ([sent.parent], "import it by its own name"),
        ([project.path], "this store itself"),
    ):
        with pytest.raises(RejudgeError, match=message):
            project.import_files(*paths)
    assert dump(project.path) == before
    assert project.import_files(sent).added["votes"] == 1
    assert sent.read_bytes() == data
    assert [path.name for path in sent.parent.iterdir()] == ["r1.db"]


def test_two_people_with_one_login_are_pointed_out_and_can_be_parted(project, copy_of):
    project.load(tournament(prompts=10, baseline="ant"))
    other = copy_of(project)
    for store, choice in ((other, 1), (project, 0)):
        review = store.review(reviewer="ubuntu", blind=True)
        review.stops_to_reconsider = False
        for _ in range(4):
            review.vote(choice)
        review.close()
    report = project.import_files(other.path)
    assert any(
        "ubuntu voted differently in the two stores on 4 pairs" in note for note in report.notes
    )

    project.take_back(report.number)
    other.export("votes", "theirs.jsonl")
    project.import_files("theirs.jsonl", reviewer="second")
    assert project.status().reviewers == {"second": 4, "ubuntu": 4}
    assert project.agreement().n_audit == 8


def test_a_submission_that_was_collected_here_is_not_reopened_by_a_merge(project, copy_of):
    submission = {"task": "owl", "address": "http://127.0.0.1:9", "sent": "{}", "tokens": 1}
    replies.add_submission(project._store, token="collected", request_ids=[1], **submission)
    other = copy_of(project)
    replies.add_submission(other._store, token="still out", request_ids=[2], **submission)
    replies.close_submission(project._store, "collected")
    project.import_files(other.path)
    assert not replies.is_submitted(project._store, 1)
    assert replies.is_submitted(project._store, 2)


def test_verdicts_that_follow_from_grades_are_derived_again_and_not_copied(project, new_project):
    prompt = Prompt(("Why?",))
    other = new_project()
    with Run(other._store, "judge") as run:
        run.add([graded(Answer(prompt, "ant", ("a",)), "owl", 9)])
        run.add([graded(Answer(prompt, "bee", ("b",)), "owl", 2)])
    added = project.import_files(other.path).added
    assert (added["grades"], added["verdicts"]) == (2, 0)
    assert project.row("ant").win_rate.value == 100


def test_a_merge_counts_each_new_answer_once(project, copy_of):
    project.load(outputs("old", count=10))
    other = copy_of(project)
    project.load(outputs("new", count=4))
    other.load(outputs("new", count=6))
    other.load(outputs("new", count=7) + outputs("old", count=10))
    assert project.import_files(other.path).added["answers"] == 3
