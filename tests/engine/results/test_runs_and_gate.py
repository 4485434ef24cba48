"""Nights in a store that is kept: each imports answers, judges them, and runs the gate."""

import re
import shutil
from pathlib import Path

import pytest

from rejudge.db.derived.refresh import refresh_derived
from rejudge.db.records import timestamp
from rejudge.engine import Project, RejudgeError
from rejudge.engine.publishing.methods import methods_paragraph
from tests.engine.llm.conftest import server
from tests.samples import by_model, outputs, verdict
from tests.server import completion, prompt_of

__all__ = ["server"]

CASES = Path(__file__).parents[2] / "cases"
_SLOTS = re.compile(r"=== answer A \w+ ===(.*)=== answer B \w+ ===(.*)", re.DOTALL)


def merit(answer):
    liked = any(word in answer for word in ("an email", "get email", "Pear", "good"))
    return liked - any(word in answer for word in ("Go away.", "poor"))


def scripted(body):
    first, second = map(merit, _SLOTS.search(prompt_of(body)).groups())
    if first == second:
        return completion("A", {"A": 0.5, "B": 0.5})
    winner, loser = ("A", "B") if first > second else ("B", "A")
    return completion(winner, {winner: 0.99, loser: 0.01})


@pytest.fixture
def night(project, run, server):
    """A function that imports files of the case `gate`, judges, and returns the gate's output."""
    server.respond = scripted

    def one_night(*names, code, flags=()):
        run("import", *(CASES / "gate" / f"{name}.jsonl" for name in names), *flags)
        run("judge", "--baseline", "old")
        output = run("compare", "new", "old", "--fail-if", "worse", code=code).output
        return " ".join(output.split())

    return one_night


def test_bad_then_good_then_bad_fails_passes_and_fails(night, project, run, server):
    night("old", "bad", code=3)
    night("old", "good", code=0)
    requests = len(server.bodies)
    night("old", "bad", code=3)
    assert len(server.bodies) == requests
    assert project.row("new").win_rate.value < 5
    assert project.import_files(CASES / "gate" / "bad.jsonl").number is None
    run("check")


def test_a_run_that_crashed_borrows_no_answers(night, project):
    night("old", "good", code=0)
    assert "no answer to 37 of the 40 prompts, which count as losses" in night("crashed", code=3)
    assert project.compare("new", "old").n_missing == 37
    night("good", code=0)


def test_an_update_keeps_the_other_answers(night, project):
    night("old", "bad", code=3)
    night("crashed", code=3, flags=["--update"])
    result = project.compare("new", "old")
    assert (result.n, result.n_missing) == (40, 0)
    assert result.judge_lead.raw.value == pytest.approx((3 * 49 - 37 * 49) / 40)


def test_the_gate_names_the_prompts_that_old_lacks(night):
    output = night("old-cut", "bad", code=1)
    assert "old has no answer to 37 of the 40 prompts that new has answered (t3, t4," in output


def test_four_missing_answers_are_four_losses(night, project, run):
    run("import", CASES / "gate" / "old.jsonl", CASES / "gate" / "lost-four.jsonl")
    run("judge", "--baseline", "old")
    result = project.compare("new", "old")
    assert result.judge_lead.raw.value == pytest.approx(-5)
    assert result.decision != "equivalent"
    assert "no answer to 4 of the 40 prompts, which count as losses" in result.summary
    assert "4 further prompts that only old answered as lost" in methods_paragraph(result)
    assert "All the shared answers of new and old are identical" in result.summary


def test_appended_nights_are_refused_until_they_are_explained(night, project, run):
    appended = CASES / "gate" / "appended.jsonl"
    assert "--repeats runs" in run("import", appended, code=1).output
    night("old", "appended", code=3, flags=["--repeats", "runs"])
    assert project.import_files(appended, repeats="runs").number is None
    run("judge", "--baseline", "old", "--model", "new@3")
    assert project.compare("new@3", "old").decision == "a"

    longer = Path("longer.jsonl")
    longer.write_text(appended.read_text() + (CASES / "gate" / "good.jsonl").read_text())
    assert "run 5 of new" in run("import", longer, "--repeats", "runs").output


def test_samples_all_count_and_are_one_unit(night, project, run):
    night("old", "appended", code=0, flags=["--repeats", "samples"])
    result = project.compare("new", "old")
    assert (result.n, result.n_unjudged) == (40, 0)
    assert result.judge_lead.raw.value == pytest.approx((3 * 49 - 49) / 4)
    run("check")


def test_equal_samples_keep_their_weight(project, run, server):
    server.respond = scripted
    project.load(outputs("old"))
    project.load(outputs("new", "good") * 3 + outputs("new", "poor"), repeats="samples")
    run("judge", "--baseline", "old")
    assert len(server.bodies) == 20
    assert project.compare("new", "old").judge_lead.raw.value == pytest.approx(24.5)


@pytest.mark.parametrize("name", ["promptfoo_repeat20.json", "inspect_epochs20"])
def test_twenty_repeats_of_three_prompts_are_three_prompts(new_project, server, name):
    server.respond = scripted
    results = []
    for path in (name, "promptfoo_once.json"):
        project = new_project()
        project.import_files(CASES / "repeats" / path)
        project.judge(baseline="old")
        assert project.status().prompts == 3
        results.append(project.compare("new", "old"))
    repeated, once = results
    assert repeated.n == once.n == 3
    assert repeated.judge_lead.raw.low == pytest.approx(once.judge_lead.raw.low)
    assert not repeated.fails("worse")


def test_copies_of_a_case_are_one_cluster_for_the_judge(new_project):
    def lead(copies):
        project = new_project()
        rows = [
            verdict(n, "new" if n else "old", "new", "old", question_id=f"{n}-{copy}")
            for n in range(4)
            for copy in range(copies)
        ]
        project.load(rows)
        return project.compare("new", "old").judge_lead

    many, few = lead(25), lead(1)
    assert many.n == few.n == 4
    assert (many.raw.low, many.raw.high) == pytest.approx((few.raw.low, few.raw.high))


def test_an_id_that_is_used_again_for_another_question_is_another_prompt(project, server):
    server.respond = scripted
    for name in ("mon-old", "mon-new", "tue-old", "tue-new"):
        project.import_files(CASES / "reused-ids" / f"{name}.jsonl", model=name[4:])
    project.judge(baseline="old")
    judged = {
        row["instruction"]: {row["output_a"], row["output_b"]}
        for row in project.exported("verdicts")
    }
    assert judged == {
        "Where is my order?": {"It has shipped.", "It ships Monday."},
        "Cancel my subscription.": {"It has shipped.", "Done, it is cancelled."},
    }


def test_a_run_that_is_not_judged_yet_has_no_rank_and_no_gate(night, project, run):
    night("old", "good", code=0)
    run("import", CASES / "gate" / "bad.jsonl")
    run("compare", "new", "old", "--fail-if", "worse", code=1)
    assert "replaced" in run("leaderboard", code=1).output
    assert project.review().item is None
    run("status")
    run("check")


def test_an_earlier_run_keeps_its_verdicts(night, project, run, server):
    night("old", "bad", code=3)
    night("good", code=0)
    assert project.compare("new@1", "old").decision == "b"
    assert project.compare("old@1", "new@2").decision == "b"
    assert project.compare("new", "old").decision == "a"
    requests = len(server.bodies)
    run("judge", "--baseline", "old", "--model", "new@1")
    assert len(server.bodies) == requests
    with pytest.raises(RejudgeError, match=r"There is no run new@3.*new@2 of 2"):
        project.compare("new@3", "old")
    with pytest.raises(RejudgeError, match="the same run"):
        project.compare("new@2", "new")


def test_a_model_is_compared_with_its_own_earlier_run(project, run, server):
    server.respond = scripted
    project.load(outputs("app", "good", count=40))
    for quality, code in (("poor", 3), ("good too", 0), ("poor", 3)):
        project.load(outputs("app", quality, count=40))
        run("judge", "--baseline", "app@1")
        run("compare", "app", "app@1", "--fail-if", "worse", code=code)
    review = project.review(compare=("app", "app@1"))
    for _ in range(20):
        review.vote(float("good" in review.item.pair.a.replies[-1]))
    result = project.compare("app", "app@1")
    assert (result.decision, result.decided_by) == ("b", "people")
    run("queue", "--compare", "app@3", "app@2", "-o", "handout.csv")
    run("check")


def test_votes_stay_with_the_run_that_they_were_cast_on(votes_only):
    votes_only.load(outputs("new", "other", count=40))
    assert votes_only.compare("new", "old").head_to_head is None
    assert votes_only.compare("new@1", "old").decision == "a"
    with pytest.raises(RejudgeError):
        votes_only.leaderboard()


def test_a_name_that_really_has_an_at_sign_wins(project, run, server):
    server.respond = scripted
    project.load(outputs("app", "poor"))
    project.load(outputs("app", "plain") + outputs("app@1", "good"))
    run("judge", "--baseline", "app")
    assert project.compare("app@1", "app").judge_lead.raw.value > 0


@pytest.mark.parametrize(("answered", "decision"), [(100, "a"), (60, "open"), (40, "b")])
def test_people_too_count_a_missing_answer_as_a_loss(project, answered, decision):
    project.load(outputs("old", "poor", count=100) + outputs("new", "good", count=answered))
    review = project.review(compare=("new", "old"))
    for _ in range(25):
        review.vote(float("good" in review.item.pair.a.replies[-1]))
    result = project.compare("new", "old")
    assert result.decision == decision
    assert result.head_to_head.win_rate.value == pytest.approx(answered)


def test_the_sentence_names_the_filter_and_identical_answers(project, run, server):
    project.load([{**row, "dataset": "billing"} for row in outputs("old") + outputs("new")])
    run("judge", "--baseline", "old")
    summary = project.compare("new", "old", category="billing").summary
    assert summary.startswith("On billing: ")
    assert summary.endswith("All the answers of new and old are identical.")


def test_runs_follow_take_backs_earlier_moments_and_merges(night, project, run):
    night("old", "bad", code=3)
    moment = timestamp()
    run("backup", "copy.db")
    night("good", code=0)
    with Project(project.path, as_of=moment) as earlier:
        assert earlier.compare("new", "old").decision == "b"
    with Project(project.path, as_of=timestamp()) as fixed:
        assert fixed.compare("new@1", "old").decision == "b"
        assert fixed.compare("new", "old").decision == "a"

    shutil.copy("copy.db", "merged.db")
    with Project("merged.db") as merged:
        merged.import_files(project.path)
        assert merged.compare("new", "old").decision == "a"
        assert merged.compare("new@1", "old").decision == "b"

    [good] = [batch for batch in project.imports() if "good" in batch.source]
    project.take_back(good.number)
    assert project.compare("new", "old").decision == "b"
    run("check")


def test_files_of_new_prompts_extend_a_run_and_come_again_unnoticed(project):
    rows = outputs("new", count=20)
    project.load(rows[:10])
    assert not project.load(rows[10:]).notes
    for again in (rows[:10], rows[10:], rows):
        assert project.load(again).number is None
    assert "run 2 of new" in project.load(rows[:5]).notes[0]


def test_of_many_models_only_the_one_with_a_new_run_leaves_the_leaderboard(project, run, server):
    server.respond = scripted
    for model, quality in (("base", "plain"), ("ant", "good"), ("bee", "poor"), ("cat", "good")):
        project.load(outputs(model, quality))
    run("judge", "--baseline", "base")
    project.load(outputs("ant", "poor"))
    board = project.leaderboard()
    assert set(by_model(board)) == {"base", "bee", "cat"}
    assert "no verdict" in " ".join(board.notes)

    project.load(outputs("cat", "good", count=5))
    run("judge", "--baseline", "base")
    through_the_baseline = project.compare("cat", "bee").judge_lead
    assert through_the_baseline.basis == "baseline"
    assert through_the_baseline.raw.value == pytest.approx((98 - 1) / 2)
    assert project.compare("ant@1", "bee").decision == "a"


def test_a_verdict_file_on_an_earlier_run_does_not_bring_it_back(project, run, server):
    server.respond = scripted
    project.load(outputs("old") + outputs("new", "good"))
    run("judge", "--baseline", "old")
    verdicts = project.exported("verdicts")
    project.load(outputs("new", "poor"))
    run("judge", "--baseline", "old")
    assert "have been replaced" in " ".join(project.load(verdicts, judge="other").notes)
    assert project.compare("new", "old").decision == "b"
    assert project.compare("new@1", "old", judge="other").decision == "a"


def test_a_file_that_comes_again_leaves_an_update_standing(project):
    project.load(outputs("new"))
    project.load(outputs("new", "mended", count=2), update=True)
    again = project.load(outputs("new"))
    assert again.number is None
    assert "its own still count" in again.notes[0]
    assert "replace 2 earlier answers" in project.load(outputs("new"), update=True).notes[0]


def test_answers_from_before_runs_were_recorded_stand_until_a_run_starts(project):
    def load_unrecorded(rows):
        project.load(rows)
        project.store.run("DELETE FROM run_answers")
        with project.store.writing():
            refresh_derived(project.store)

    whole, patch = outputs("new", "poor"), outputs("new", "good", count=3)
    for rows in (outputs("old"), whole, patch):
        load_unrecorded(rows)
    assert project.compare("new", "old").n_missing == 0
    assert project.load(whole).number is project.load(patch).number is None
    assert project.load(patch[:2]).runs == ["new@2"]
    assert project.compare("new", "old").n_missing == 8


def test_each_sample_has_a_grade_that_counts(project, run, server):
    server.respond = lambda body: completion("Grade: 5")
    project.load(outputs("new", "good") + outputs("new", "poor"), repeats="samples")
    run("judge", "--judge", "mt-bench-grades")
    assert [row["standing"] for row in project.exported("grades")] == [True] * 20
    project.load(outputs("new", "good"))
    assert sum(row["standing"] for row in project.exported("grades")) == 10
    run("check")


@pytest.mark.parametrize("different", [6, 50])
def test_identical_answers_do_not_vouch_for_those_that_are_unjudged(project, run, different):
    def answers(model):
        texts = [model if n < different else "Same." for n in range(100)]
        return [
            {"instruction": f"Q{n}?", "generator": model, "output": text}
            for n, text in enumerate(texts)
        ]

    project.load(answers("old") + answers("new"))
    sides = {"model_a": "new", "model_b": "old", "output_a": "Same.", "output_b": "Same."}
    ties = [{"instruction": f"Q{n}?", "judge": "j", "winner": "tie"} for n in range(different, 100)]
    project.load([tie | sides for tie in ties])
    result = project.compare("new", "old")
    assert (result.decision, result.n_unjudged) == ("open", different)
    assert result.summary.startswith("Not settled: the judging is unfinished")
    run("compare", "new", "old", "--fail-if", "worse", code=1)


def test_missing_answers_are_losses_in_every_table(project, run):
    rows = [{"instruction": f"Q{n}?", "category": "xy"[n % 2], "output": "Old."} for n in range(40)]
    project.load([row | {"generator": "old"} for row in rows])
    project.load([row | {"generator": "new", "output": "New."} for row in rows[:10]])
    sides = {"model_a": "new", "model_b": "old", "output_a": "New.", "output_b": "Old."}
    wins = [{"instruction": f"Q{n}?", "judge": "j", "winner": "new"} for n in range(10)]
    project.load([win | sides for win in wins])
    result = project.compare("new", "old")
    assert [(row.n, row.lead.value) for row in result.by_category] == [(20, -25), (20, -25)]
    assert result.to_records()[0]["judge_lead"] == pytest.approx(-25)
    failed = run("compare", "new", "old", "--fail-if", "worse", "-o", "c.md", code=3)
    assert "no answer to 30 prompts" in failed.stderr
    assert "new has no answer to 30 of the prompts" in run("leaderboard").output


@pytest.mark.parametrize("text", ["Yes.", "Yes!"])
def test_either_of_two_answers_that_one_import_quoted_starts_no_run(project, text):
    pair = {"instruction": "Q?", "model_a": "base", "output_b": "No.", "winner": "base"}
    project.load(
        [
            pair | {"judge": "j", "model_b": "ant", "output_a": "Yes."},
            pair | {"judge": "j", "model_b": "bee", "output_a": "Yes!"},
        ]
    )
    assert project.load([{"instruction": "Q?", "generator": "base", "output": text}]).runs == []
    assert project.leaderboard().pairs == 2
