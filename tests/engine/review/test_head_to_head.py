"""Voting on two models head to head, from two files of answers to a decision."""

import io
import json

import pytest

from rejudge.engine import RejudgeError
from rejudge.engine.review import NotApplicable
from tests.samples import numbers, outputs, tournament, verdict, vote

MODELS = ("new", "old")


@pytest.fixture
def answered(project):
    project.load(outputs("new", "new", count=60) + outputs("old", "old", count=60))
    return project


def vote_for(review, model):
    review.vote(float(review.item.pair.a.replies[-1].startswith(model)))


def handed_out(project, **options):
    project.hand_out(stream := io.StringIO(), **{"compare": MODELS, **options})
    return [json.loads(line) for line in stream.getvalue().splitlines()]


def filled_in(rows, winner_of):
    for index, row in enumerate(rows):
        is_first = row["output_a"].startswith(winner_of(index))
        yield row | {"winner": "model_a" if is_first else "model_b"}


def test_the_screen_and_compare_decide_at_the_same_vote(answered):
    review = answered.review(compare=MODELS)
    while not review.queue.decision_progress().is_decided:
        assert "new" not in review.queue.decision_progress().text
        assert answered.compare("old", "new").decision == "open"
        vote_for(review, "new")
    result = answered.compare("old", "new")
    assert (result.decision, result.decided_by, result.settled) == ("b", "people", True)
    assert (result.head_to_head.n, result.head_to_head.win_rate.value) == (review.voted, 0)
    assert 8 <= review.voted <= 20
    assert review.queue.decision_progress().text.startswith("People prefer new to old: it won 100")
    assert review.item is not None
    assert answered.check() == []


def test_nothing_tells_the_models_or_the_verdict_even_after_a_vote(project):
    project.load([verdict(n, "new", *MODELS) for n in range(5)])
    review = project.review(compare=MODELS, blind=False)
    vote_for(review, "old")
    assert not review.reconsidering
    review.back()
    assert not review.verdict_in_view
    assert review.item.judge_summary is None
    assert not {review.item.pair.a.model, review.item.pair.b.model} & set(MODELS)
    with pytest.raises(NotApplicable):
        review.set_blind(False)
    review.undo()
    vote_for(review, "old")
    stored = [(row[row["winner"]], row["blind"], row["queue"]) for row in project.exported("votes")]
    assert stored == [("old", True, "compare")] * 2


def test_a_verdict_that_was_seen_before_is_recorded_in_the_app_and_in_a_handout(project):
    project.load([verdict(0, "new", *MODELS)])
    project.review(queue="all", blind=False).close()
    assert [row["blind"] for row in handed_out(project, compare=None)] == [False]
    assert [row["blind"] for row in handed_out(project, compare=None, reviewer="other")] == [True]
    vote_for(project.review(compare=MODELS), "new")
    [row] = project.exported("votes")
    assert (row["blind"], row["seen_judge"]) == (False, "owl")
    assert project.compare(*MODELS).head_to_head is None


def test_a_handout_has_the_apps_pairs_in_its_order(answered, new_project):
    twin = new_project()
    twin.import_files(answered.path)
    rows = handed_out(twin, limit=10)
    assert not {row["model_a"] for row in rows} & set(MODELS)
    review = answered.review(compare=MODELS[::-1])
    for row in rows:
        assert (review.item.name, review.item.pair.a.replies[-1]) == (
            row["pair_id"],
            row["output_a"],
        )
        review.vote(0.5)
    assert handed_out(twin, limit=10) == rows
    others = handed_out(twin, limit=10, reviewer="colleague")
    assert not {row["pair_id"] for row in rows} & {row["pair_id"] for row in others}


def test_sorting_a_sheet_by_its_winners_decides_nothing(answered):
    rows = list(filled_in(handed_out(answered, limit=None), lambda index: MODELS[index % 2]))
    new_first = rows[::2] + rows[1::2]
    answered.load(new_first)
    result = answered.compare(*MODELS)
    assert (result.decision, result.head_to_head.n, result.votes_needed) == ("open", 60, None)
    assert result.head_to_head.win_rate.high < 75
    assert "more votes will not help" in result.summary
    review = answered.review(compare=MODELS)
    assert "prompts have run out" in review.why_empty()
    assert answered.compare(*MODELS, margin=25).decision == "equivalent"


def test_more_votes_are_never_called_useless_while_prompts_are_left(answered):
    answered.load(list(filled_in(handed_out(answered, limit=58), lambda index: MODELS[index % 2])))
    summary = answered.compare(*MODELS).summary
    assert "will not help" not in summary
    assert "A decision is unlikely with the 2 prompts left" in summary
    assert summary.endswith("`rejudge review --compare new old`")


def test_the_decision_survives_an_export_and_a_merge(answered, new_project, tmp_path):
    answered.load(list(filled_in(handed_out(answered, limit=40), lambda n: MODELS[n % 8 == 0])))
    expected = answered.compare(*MODELS).head_to_head
    answered.export("votes", tmp_path / "votes.csv")
    for source in (tmp_path / "votes.csv", answered.path):
        copy = new_project()
        copy.import_files(source)
        assert copy.compare(*MODELS).head_to_head == expected


def test_more_reviewers_and_more_turns_are_not_more_evidence(project):
    def conversation(model, number, turns):
        messages = []
        for turn in range(turns):
            messages.append({"role": "user", "content": f"Question {number}.{turn}"})
            messages.append({"role": "assistant", "content": f"{model} {number}.{turn}"})
        return messages

    rows = []
    for number in range(4):
        for turns in (1, 2, 3):
            sides = {
                f"conversation_{s}": conversation(m, number, turns)
                for s, m in zip("ab", MODELS, strict=True)
            }
            rows.append({"model_a": "new", "model_b": "old", "turn": turns, "winner": "", **sides})
    project.load(rows)
    sheet = list(filled_in(handed_out(project), lambda index: "new"))
    assert len({row["instruction"].partition(".")[0] for row in sheet[:4]}) == 4
    for reviewer in ("r1", "r2", "r3"):
        project.load([row | {"reviewer": reviewer} for row in sheet])
    result = project.compare(*MODELS)
    assert (result.head_to_head.n, result.decision) == (4, "open")


def test_hand_picked_votes_decide_nothing_until_they_are_drawn(project):
    project.load([vote(n, "new", *MODELS) for n in range(40)])
    result = project.compare(*MODELS)
    assert (result.head_to_head, result.settled) == (None, False)
    assert "40 pairs of these two decide nothing" in " ".join(result.notes)
    assert handed_out(project) == []
    assert project.compare(*MODELS).decision == "a"


def test_votes_on_replaced_answers_go_and_the_rest_return_in_their_turn(answered):
    answered.load(list(filled_in(handed_out(answered, limit=None), lambda index: "new")))
    answered.load(outputs("new", "new and changed", count=20), update=True)
    assert answered.compare(*MODELS).head_to_head is None
    rows = handed_out(answered)
    assert len(rows) == 20
    answered.load(list(filled_in(rows, lambda index: "old")))
    result = answered.compare(*MODELS).head_to_head
    assert (result.n, result.win_rate.value) == (60, pytest.approx(100 * 40 / 60))


def test_votes_from_one_category_decide_only_that_category(project):
    project.load(tournament(models=MODELS, prompts=60))
    project.load(list(filled_in(handed_out(project, category="odd"), lambda index: "new")))
    assert project.compare(*MODELS, category="odd").decided_by == "people"
    assert project.compare(*MODELS).head_to_head is None


def test_the_calibration_against_the_baseline_is_left_as_it_was(project):
    project.load(tournament(models=("base", *MODELS), baseline="base", prompts=60))
    project.load([row | {"winner": "model_a"} for row in handed_out(project, compare=None)])

    def calibrated():
        return numbers([vars_of(row.calibrated_win_rate) for row in project.leaderboard().rows])

    def vars_of(estimate):
        return [estimate.value, estimate.low, estimate.high]

    before = calibrated()
    notes = project.leaderboard().notes
    project.load(list(filled_in(handed_out(project), lambda index: "new")))
    assert calibrated() == before
    assert project.leaderboard().notes == notes


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"compare": ("new", "nwe")}, "no model 'nwe'"),
        ({"compare": ("new", "new")}, "two different models"),
        ({"compare": "new"}, "must be 2 values"),
        ({"compare": ("new", "apart")}, "no answers to the same prompt"),
        ({"queue": "all"}, "goes without queue"),
    ],
)
def test_a_wrong_request_names_its_cause(answered, options, message):
    answered.load(outputs("apart", count=70)[65:])
    with pytest.raises(RejudgeError, match=message):
        handed_out(answered, **options)


@pytest.mark.parametrize("margin", [-1, 50, "wide", float("nan")])
def test_a_margin_must_be_a_number_of_points(answered, margin):
    with pytest.raises(RejudgeError, match="margin must be"):
        answered.compare(*MODELS, margin=margin)


@pytest.mark.slow
def test_a_focused_audit_spends_its_votes_on_the_contenders_and_names_the_best(project, run):
    rates = {"best": 0.85, "close": 0.6, "poor": 0.1, "worse": 0.1, "worst": 0.05}

    def winner(model, number):
        return model if (number * 37 % 100) < 100 * rates[model] else "base"

    # The judge has the right rates, but its verdicts say nothing about any one pair.
    project.load([verdict(n, winner(m, n + 13), m, "base") for m in rates for n in range(300)])
    for _ in range(12):
        result = run("queue", "--focus", "top", "--limit", 30, "--show-models")
        if "is the best" in result.stderr:
            break
        rows = [json.loads(line) for line in result.stdout.splitlines()]
        for row in rows:
            [model] = {row["model_a"], row["model_b"]} - {"base"}
            row["winner"] = winner(model, int(row["instruction"].strip("Question ?")))
        project.load(rows)
    assert "best is the best" in result.stderr
    audited = {row.model: row.n_audit for row in project.leaderboard().rows}
    assert min(audited["best"], audited["close"]) > 2 * max(audited["poor"], audited["worst"]) > 0


def test_a_handout_that_comes_back_late_does_not_bring_old_answers_back(answered):
    rows = handed_out(answered, limit=10)
    answered.load(outputs("new", "newer", count=60))
    answered.load([*filled_in(rows[:5], lambda index: "new"), *rows[5:]])
    assert answered.compare(*MODELS).head_to_head is None
    texts = [row["output_a"] + row["output_b"] for row in handed_out(answered, limit=None)]
    assert len(texts) == 60
    assert all("newer" in text for text in texts)


@pytest.mark.parametrize(("share_of_second", "is_noted"), [(0.3, False), (1, True)])
def test_reviewers_with_different_tastes_are_named(answered, share_of_second, is_noted):
    for reviewer, share in (("first", 0.2), ("second", share_of_second)):
        review = answered.review(compare=MODELS, reviewer=reviewer)
        for number in range(20):
            vote_for(review, "new" if number % 10 < 10 * share else "old")
    note = "new won 20% of 20 votes by one and 100% of 20 votes by another"
    notes = str(answered.compare(*MODELS).notes)
    assert ("Reviewers differ" in notes) == (note in notes) == is_noted


def test_a_model_with_no_votes_is_named_under_the_leaderboard(answered):
    answered.load(outputs("older", count=60))
    vote_for(answered.review(compare=MODELS), "new")
    assert "No row for older," in str(answered.leaderboard().notes)
