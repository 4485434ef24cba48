"""People's decision rests on a random sample, however the votes were cast."""

from itertools import takewhile

import pytest

from rejudge.engine import render
from tests.engine.sampling import misuse
from tests.engine.sampling.misuse import (
    answer,
    better_side,
    coin_flips,
    hand_out,
    load_models,
    new_wins,
    vote_on,
)

TWO = ("new", "old")


def vote_for(review, model):
    """Vote for one model's answer in a review that hides the names."""
    review.vote(float(f"from {model}," in review.item.pair.a.replies[-1]))


def vote_honestly(review):
    review.vote(float("good" in review.item.pair.a.replies[-1]))


@pytest.mark.slow
@pytest.mark.parametrize("scenario", misuse.SCENARIOS, ids=lambda scenario: scenario.__name__)
def test_misuse_makes_no_winner_of_an_even_model(new_project, scenario):
    """`tests/bench/decisions.py` measures how often it does."""
    assert not any("a" in scenario(new_project(), seed) for seed in range(4))


def test_votes_on_one_category_wait_until_a_walk_passes_them_to_a_new_vote(project):
    load_models(project, [case % 5 == 0 for case in range(60)], lambda case: f"c{case % 5}")
    vote_on(project, hand_out(project, 12, category="c0"))
    assert project.compare(*TWO, category="c0").head_to_head.n == 12
    ballot = hand_out(project, 50)
    assert len(ballot) == 48
    result = project.compare(*TWO)
    assert (result.decision, result.head_to_head) == ("open", None)

    vote_on(project, ballot)
    result = project.compare(*TWO)
    assert (result.decision, result.head_to_head.n) == ("b", 60)
    assert result.head_to_head.win_rate.value == pytest.approx(20)


def test_replacing_answers_starts_a_fresh_sample_that_reuses_what_is_unchanged(project):
    wins = coin_flips(0, 100)
    load_models(project, wins)
    before = hand_out(project, 60)
    vote_on(project, before)
    losers = {row["instruction"] for row in before if not new_wins(row)}
    again = [answer("new", case, won) for case, won in enumerate(wins)]
    project.import_records(
        [{**row, "output": row["output"] + "!" * (row["instruction"] in losers)} for row in again]
    )
    result = project.compare(*TWO)
    assert result.head_to_head is None
    assert any("60 pairs drawn" in note and "replaced" in note for note in result.notes)

    after = hand_out(project, len(losers))
    assert {row["instruction"] for row in after} != losers
    assert not {row["pair_id"] for row in after} & {row["pair_id"] for row in before}
    vote_on(project, after)
    assert project.compare(*TWO).head_to_head.n > len(after)


def test_adding_prompts_keeps_the_order_so_the_votes_soon_count_again(project):
    wins = coin_flips(0, 210)
    load_models(project, wins[:200])
    vote_on(project, hand_out(project, 40))
    load_models(project, wins)
    assert project.compare(*TWO).head_to_head is None
    vote_on(project, hand_out(project, 8))
    assert project.compare(*TWO).head_to_head.n == 48


def test_skipped_losses_count_against_a_win_and_come_back_when_they_hold_it_up(project):
    load_models(project, coin_flips(0, 200))
    review = project.review(compare=TWO)
    skipped = []
    while review.item.pair_id not in skipped:
        if "good answer from new" in "".join(side.replies[-1] for side in review.item.pair):
            vote_honestly(review)
        else:
            skipped.append(review.item.pair_id)
            review.skip()
    assert "the decision waits for it" in review.reason
    result = project.compare(*TWO)
    assert (result.decision, result.head_to_head.n_skipped) == ("open", len(skipped))
    assert result.head_to_head.win_rate.low < 50

    for _ in skipped:
        review.skip()
    assert review.item.pair_id not in skipped


def test_votes_after_a_blank_row_wait_for_it(project):
    load_models(project, [True] * 60)
    rows = hand_out(project, 30)
    vote_on(project, rows[:3] + rows[4:])
    result = project.compare(*TWO)
    assert (result.decision, result.head_to_head.n, result.head_to_head.n_skipped) == ("open", 3, 1)
    assert hand_out(project, 1)[0]["pair_id"] == rows[3]["pair_id"]
    vote_on(project, rows[3:4])
    result = project.compare(*TWO)
    assert (result.decision, result.head_to_head.n) == ("a", 30)


def test_an_export_cannot_hide_the_blanks(project, new_project):
    wins = coin_flips(0, 200)
    load_models(project, wins)
    vote_on(project, filter(new_wins, hand_out(project, 80)))
    copy = new_project()
    load_models(copy, wins)
    copy.load(project.exported("votes"))
    result = copy.compare(*TWO)
    assert result.decision == "open"
    assert result.head_to_head.n_skipped > 25


def test_copies_of_a_case_are_one_piece_of_evidence(project):
    misuse.copies_of_four_cases(project, seed=0)
    assert project.compare(*TWO).head_to_head.n == 4


def test_a_decision_lapses_when_the_ordinary_interval_holds_a_tie(project):
    project.settings(overlap=0)
    load_models(project, [True] * 200)
    first = project.review(compare=TWO, reviewer="r1")
    for turn in range(30):
        vote_for(first, "new" if turn < 27 else "old")
    assert project.compare(*TWO).decision == "a"
    second = project.review(compare=TWO, reviewer="r2")
    for turn in range(24):
        vote_for(second, "new" if turn < 2 else "old")
    result = project.compare(*TWO)
    assert (result.decision, result.head_to_head.n) == ("open", 54)
    # Wilson's interval for 29 of 54.
    assert result.head_to_head.win_rate.low <= 40.7 < 66.3 <= result.head_to_head.win_rate.high


@pytest.mark.parametrize("remedy", ["flip", "exclude"])
def test_going_back_over_the_losses_decides_nothing(project, remedy):
    load_models(project, coin_flips(0, 40))
    rows = hand_out(project, 40)
    vote_on(project, rows)
    losses = [row for row in rows if not new_wins(row)][:16]
    if remedy == "flip":
        other = {"model_a": "model_b", "model_b": "model_a"}
        later = {"voted_at": "2099-01-01T00:00:00Z"}
        project.load(
            [{**row, **later, "winner": other[better_side(row)]} for row in losses], reviewer="me"
        )
    else:
        for row in losses:
            project.exclude(row["pair_id"], "It lost.")
    result = project.compare(*TWO)
    assert result.decision == "open"
    assert result.head_to_head.win_rate.low < 50 < 80 < result.head_to_head.win_rate.value
    assert ("16 votes were changed" if remedy == "flip" else "16 drawn prompts were excluded") in (
        render(result, "methods")
    )


@pytest.mark.parametrize("queue", ["all", "disputed"], ids=["corrected", "adjudicated"])
def test_a_win_as_first_voted_lapses_when_the_votes_are_overturned(project, queue):
    load_models(project, [True] * 40)
    rows = hand_out(project, 40)
    vote_on(project, rows)
    assert project.compare(*TWO).decision == "a"
    other = {"model_a": "model_b", "model_b": "model_a"}
    later = {"voted_at": "2099-01-01T00:00:00Z", "queue": queue}
    project.load(
        [{**row, **later, "winner": other[better_side(row)]} for row in rows[::2]],
        reviewer="me" if queue == "all" else "r2",
    )
    result = project.compare(*TWO)
    assert (result.decision, result.head_to_head.win_rate.value) == ("open", 50)


def test_an_undo_straight_after_a_vote_is_a_slip_and_a_deeper_one_is_a_change(project):
    load_models(project, [True] * 40)
    review = project.review(compare=TWO)
    vote_for(review, "old")
    review.undo()
    vote_for(review, "new")
    assert project.compare(*TWO).head_to_head.n_changed == 0
    vote_for(review, "old")
    vote_for(review, "new")
    review.undo()
    review.undo()
    vote_for(review, "new")
    assert project.compare(*TWO).head_to_head.n_changed == 1


def test_two_reviewers_in_two_copies_get_their_own_pairs(project, new_project):
    wins = coin_flips(0, 1000)
    other = new_project()
    served = []
    for store, reviewer in ((project, "r1"), (other, "r2")):
        load_models(store, wins)
        rows = hand_out(store, 40, reviewer=reviewer)
        vote_on(store, rows)
        served.append({row["pair_id"] for row in rows})
    project.import_files(other.path)
    assert project.compare(*TWO).head_to_head.n == len(served[0] | served[1]) > 72


def with_identical(project, share=0.8, count=500):
    """Import two models with identical answers to a share of the prompts. New wins the rest."""
    for model in TWO:
        rows = [answer(model, case, model == "new") for case in range(count)]
        same = [{**row, "output": "The same."} for row in rows[: int(share * count)]]
        project.import_records(same + rows[len(same) :])


def test_identical_answers_are_never_served_and_both_rates_are_shown(project):
    with_identical(project)
    rows = hand_out(project, 20)
    assert all(row["output_a"] != row["output_b"] for row in rows)
    vote_on(project, rows)
    result = project.compare(*TWO)
    votes = result.head_to_head
    assert (result.decision, votes.n, votes.n_identical) == ("a", 20, 400)
    assert (votes.win_rate.value, votes.win_rate_where_different.value) == pytest.approx((60, 100))


def test_a_vote_on_the_same_texts_is_reused_under_another_name(project):
    load_models(project, [True] * 40)
    vote_on(project, hand_out(project, 40))
    # Its name sorts after old, so the stored sides are the other way round.
    repeated = [
        {**answer("new", case, True, 1 + (case < 5)), "generator": "z"} for case in range(40)
    ]
    project.import_records(repeated)
    rows = project.next_pairs(compare=("z", "old"), limit=40)
    assert len(rows) == 5
    vote_on(project, rows)
    result = project.compare("z", "old")
    assert (result.decision, result.head_to_head.n, result.head_to_head.win_rate.value) == (
        "a",
        40,
        100,
    )


def test_a_declared_sample_stops_counting_once_its_losers_are_replaced(project):
    wins = coin_flips(0, 40)
    rows = [
        {
            "instruction": f"Question {case}?",
            "model_a": "new",
            "model_b": "old",
            "output_a": answer("new", case, won)["output"],
            "output_b": answer("old", case, not won)["output"],
            "winner": "model_a" if won else "model_b",
            "reviewer": "r1",
        }
        for case, won in enumerate(wins)
    ]
    project.load(rows, sample="random")
    assert project.compare(*TWO).head_to_head.n == 40
    project.import_records([answer("new", case, won, 2 - won) for case, won in enumerate(wins)])
    assert project.compare(*TWO).head_to_head is None


def test_one_reviewers_result_has_only_what_chance_gave_them(project):
    load_models(project, [case % 5 == 0 for case in range(150)], lambda case: f"c{case % 5}")
    vote_on(project, hand_out(project, 30, category="c0", reviewer="r1"))
    vote_on(project, hand_out(project, 80, reviewer="r2"))
    assert project.compare(*TWO, reviewer="r1").head_to_head is None
    rate = project.compare(*TWO, reviewer="r2").head_to_head.win_rate
    assert rate.low < 20 < rate.high


def test_an_export_does_not_revive_a_sample_that_was_outgrown(project, new_project):
    load_models(project, [True] * 100)
    vote_on(project, hand_out(project, 40))
    load_models(project, [case < 100 for case in range(500)])
    vote_on(project, hand_out(project, 12))
    copy = new_project()
    copy.load(project.exported("votes"))
    assert copy.compare(*TWO).head_to_head == project.compare(*TWO).head_to_head


def test_reviewers_who_each_stop_at_a_loss_make_no_winner(project, new_project):
    wins = coin_flips(1, 600)
    by_handout = new_project()
    load_models(project, wins)
    load_models(by_handout, wins)
    for number in range(24):
        review = project.review(compare=TWO, reviewer=f"r{number}")
        while "good answer from new" in "".join(side.replies[-1] for side in review.item.pair):
            vote_honestly(review)
        review.close()
        rows = list(takewhile(new_wins, hand_out(by_handout, 12, reviewer=f"r{number}")))
        if rows:
            vote_on(by_handout, rows)
    assert (project.compare(*TWO).decision, by_handout.compare(*TWO).decision) == ("open", "open")


def test_a_passed_pair_comes_back_if_its_vote_is_taken_back(project):
    load_models(project, [True] * 40, lambda case: f"c{case % 2}")
    rows = hand_out(project, 20, category="c0")
    report = project.import_records([{**row, "winner": "tie"} for row in rows])
    vote_on(project, hand_out(project, 20))
    project.take_back(report.number)
    assert project.compare(*TWO).head_to_head.n_skipped == 20
    vote_on(project, hand_out(project, 40, reviewer="r2"))
    result = project.compare(*TWO).head_to_head
    assert (result.n, result.n_skipped, result.win_rate.value) == (40, 0, 100)


def test_a_skip_holds_up_none_of_the_criteria_that_are_asked_together(project):
    load_models(project, [True] * 40)
    project.settings(criteria={"facts": "True?", "tone": "Polite?"})
    review = project.review(compare=TWO, criterion=["facts", "tone"])
    review.skip()
    for _ in range(20):
        vote_honestly(review)
    for criterion in ("facts", "tone"):
        result = project.compare(*TWO, criterion=criterion).head_to_head
        assert (result.n, result.n_skipped) == (10, 1)


def test_second_opinions_give_the_test_no_second_try(project):
    load_models(project, [True] * 60)
    project.settings(overlap=100)
    first = project.review(compare=TWO, reviewer="r1")
    for number in range(60):
        vote_for(first, "new" if number % 2 else "old")
    second = project.review(compare=TWO, reviewer="r2")
    for _ in range(60):
        vote_for(second, "new")
    result = project.compare(*TWO)

    assert (result.head_to_head.win_rate.value, result.decided_by) == (75, None)
