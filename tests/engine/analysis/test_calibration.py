"""Calibration through the store: which votes count, and what the leaderboard says."""

import csv
import io
import json
from collections import Counter

import numpy as np
import pytest

from rejudge.engine import Project, RejudgeError, render
from rejudge.engine.review.session import NotApplicable
from tests.samples import by_model, numbers, tournament, verdict, vote, write

MODELS = ("base", "ant", "bee", "cat")


@pytest.fixture
def judged(project):
    project.load(tournament(prompts=60, models=MODELS, baseline="base"))
    return project


def handed_out(project, **options):
    project.hand_out(stream := io.StringIO(), format="json", **options)
    return json.loads(stream.getvalue())


def audit(project, count, prefers=lambda row: "tie", **options):
    rows = [row | {"winner": prefers(row)} for row in handed_out(project, limit=count, **options)]
    project.load(rows)
    return rows


def contestant(row):
    return row["model_b"] if row["model_a"] == "base" else row["model_a"]


def calibrated(project, **options):
    return {
        row.model: (row.calibrated_win_rate, row.calibrated_lc_win_rate)
        for row in project.leaderboard(**options).rows
    }


def test_too_few_votes_say_how_many_more_and_enough_take_over_the_ranking(judged):
    audit(judged, 12)
    board = judged.leaderboard()
    assert (board.votes_needed, board.ranked_by, board.rows[0].calibrated_win_rate) == (
        18,
        "lc_win_rate",
        None,
    )
    assert "need 18 more audit votes" in " ".join(board.notes)
    audit(judged, 18)
    board = judged.leaderboard()
    assert (board.votes_needed, board.ranked_by) == (0, "calibrated_win_rate")
    assert {row.model: row.n_audit for row in board.rows} == {
        "base": 30,
        "ant": 10,
        "bee": 10,
        "cat": 10,
    }
    assert "Ranked by: calibrated win rate" in render(board, "markdown")


def test_ordinary_reviewing_calibrates_and_tells_the_share_in_view(judged):
    review = judged.review()
    for number in range(40):
        review.set_blind(number >= 9)
        review.vote(review.item.judge_summary.pick)
    board = judged.leaderboard()
    assert board.ranked_by == "calibrated_win_rate"
    assert by_model(board)["ant"].audit_in_view > 0
    assert "25% of them had the verdict in view" in " ".join(board.notes)
    assert judged.agreement().audit_agreement.value == 100


def test_the_audits_agreement_is_exported_with_its_own_count(judged):
    audit(judged, 12)
    judged.review(reviewer="picky", queue="doubtful").vote(1)
    rows = csv.DictReader(io.StringIO(render(judged.agreement(), "csv")))
    counts = {row["figure"]: row["n"] for row in rows if row["section"] == "overall"}
    assert (counts["agreement"], counts["audit_agreement"]) == ("13", "12")


@pytest.mark.parametrize("method", ["pooled", "ppi"])
def test_with_every_pair_audited_it_is_the_human_win_rate(judged, method):
    audit(judged, 1000, lambda row: "model_a" if len(row["instruction"]) % 2 else "base")
    for row in judged.leaderboard(calibration=method).rows:
        assert numbers(vars_of(row.calibrated_win_rate)) == pytest.approx(
            numbers(vars_of(row.reviewed_win_rate))
        )
    assert handed_out(judged) == []


def vars_of(estimate):
    return [estimate.value, estimate.low, estimate.high]


@pytest.mark.parametrize("method", ["pooled", "ppi"])
def test_hand_picked_votes_never_change_it(judged, method):
    audit(judged, 45, lambda row: "model_a")
    handed_out(judged, limit=10)
    before = calibrated(judged, calibration=method)
    everything = judged.exported("verdicts")
    judged.load(
        [
            row | {"judge": None, "probability_a": None, "winner": "base", "reviewer": who}
            for row in everything
            for who in ("me", "other")
        ]
    )
    assert judged.row("ant").reviewed_win_rate.value == 0
    assert calibrated(judged, calibration=method) == before


def test_hunting_down_every_disagreement_after_the_audit_changes_nothing(judged):
    audit(judged, 45, lambda row: "model_a")
    before, hunted = calibrated(judged), 0
    for queue in ("disagreements", "doubtful"):
        review = judged.review(queue=queue)
        while review.item:
            review.accept()
            hunted += 1
    assert hunted > 135
    assert judged.agreement().agreement.value == 100
    assert calibrated(judged) == before


def test_an_undone_vote_reopens_its_draw_and_only_the_audit_serves_it(judged):
    review = judged.review()
    drawn = review.vote(1).pair_id
    review.undo()
    assert judged.row("base").n_audit == 0
    for queue in ("all", "doubtful"):
        assert len(handed_out(judged, queue=queue, limit=500)) == 178
    assert judged.review().item.pair_id == drawn


def test_a_drawn_pair_that_has_a_vote_counts_with_it(judged):
    judged.load(
        [
            row | {"judge": None, "probability_a": None, "winner": "tie", "reviewer": "r"}
            for row in judged.exported("verdicts")[:170]
        ]
    )
    assert judged.row("base").n_audit == 0
    assert len(handed_out(judged, limit=500)) == 10
    assert judged.row("base").n_audit == 170


def test_draws_are_spread_seeded_and_a_new_model_catches_up(judged, new_project):
    twin = new_project()
    twin.load(tournament(prompts=60, models=MODELS, baseline="base"))
    first = [row["pair_id"] for row in audit(judged, 30)]
    assert [row["pair_id"] for row in handed_out(twin, limit=30)] == first
    assert (
        len(
            {row["pair_id"] for row in handed_out(new_like(judged, new_project), limit=30, seed=1)}
            & set(first)
        )
        < 15
    )
    judged.load([verdict(n, "tie", "dog", "base", baseline="base") for n in range(20)])
    board = judged.leaderboard()
    assert (board.votes_needed, by_model(board)["dog"].calibrated_win_rate) == (1, None)
    assert Counter(map(contestant, audit(judged, 9)))["dog"] >= 8


def new_like(project, new_project):
    (copy := new_project()).load(project.exported("verdicts"))
    return copy


def test_every_pair_is_as_likely_to_be_drawn(judged):
    from rejudge.db.ids import content_id
    from rejudge.engine.review.queues.audit_plan import AuditPlan

    pairs = {
        ("a", "b"): [content_id(n) for n in range(12)],
        ("a", "c"): [content_id(-n) for n in range(1, 13)],
    }
    sizes = {matchup: len(ids) for matchup, ids in pairs.items()}
    firsts = Counter(
        next(AuditPlan(sizes, pairs.get, seed).draws({}, bool))[1] for seed in range(2400)
    )
    assert len(firsts) == 24
    assert 65 < min(firsts.values()) < max(firsts.values()) < 135


def test_an_audit_of_one_category_calibrates_only_that_category(judged):
    audit(judged, 36, category="odd")
    assert judged.row("ant", category="odd").calibrated_win_rate is not None
    board = judged.leaderboard()
    assert by_model(board)["ant"].n_audit == 0
    assert "drawn from only some of these pairs" in " ".join(board.notes)


def test_draws_from_a_judge_with_fewer_pairs_do_not_calibrate_one_with_more(judged):
    judged.load(judged.exported("verdicts", category="odd"), judge="part")
    judged.load(judged.exported("verdicts", judge="owl"), judge="whole")
    audit(judged, 30, judge="part")
    assert judged.row("base", judge="owl").n_audit == 0
    audit(judged, 30, judge="owl", reviewer="other", seed=5)
    assert (
        judged.row("base", judge="whole").n_audit == judged.row("base", judge="owl").n_audit >= 30
    )


def test_ppi_weights_match_ups_that_were_drawn_at_different_rates(project):
    """People always prefer ant to bee and cat to ant. Bee's pairs are audited nine times as heavily."""
    project.load(
        [
            verdict(n, "tie", a, b)
            for n in range(100)
            for a, b in (("ant", "bee"), ("ant", "cat"), ("bee", "cat"))
        ]
    )
    votes = [vote(n, "ant") for n in range(90)] + [
        vote(n, "cat", a, "cat") for n in range(10) for a in ("ant", "bee")
    ]
    project.load(votes, sample="random")
    assert project.row("ant", calibration="ppi").calibrated_win_rate.value == pytest.approx(50)
    assert project.leaderboard().ranked_by == "calibrated_rating"


def test_skipped_draws_are_reported(judged):
    judged.review().skip()
    assert "Skipped and left out: 1 drawn pair" in " ".join(judged.leaderboard().notes)


def test_a_model_that_fools_the_judge_is_brought_down_and_flagged(judged):
    judged.load(
        [verdict(n, None, "cheat", "base", probability_a=0.95, baseline="base") for n in range(60)]
    )
    random = np.random.default_rng(0)
    chances = {
        row["pair_id"]: (row["model_a"], row["model_b"], row["probability_a"])
        for row in judged.exported("verdicts")
    }

    def prefers(row):
        a, b, chance = chances[row["pair_id"]]
        return "base" if contestant(row) == "cheat" else a if random.random() < chance else b

    audit(judged, 80, prefers)
    board = judged.leaderboard()
    assert [row.model for row in board.rows if row.flagged] == [board.rows[-1].model] == ["cheat"]
    assert board.rows[-1].calibrated_win_rate.value < 15
    assert (
        board.rows[-1].ranks["win_rate"].high,
        board.rows[-1].ranks["calibrated_win_rate"].low,
    ) == (1, 5)


def test_the_same_verdicts_and_votes_under_two_names_give_the_same_figures(project):
    rows = tournament(prompts=40, models=MODELS, baseline="base")
    rows += [row | {"model_a": "twin"} for row in rows if row["model_a"] == "ant"]
    project.load(rows)
    audited = [row for row in rows if row["instruction"][-2] in "123"]
    project.load(
        [
            row | {"judge": None, "probability_a": None, "winner": "tie", "reviewer": "r"}
            for row in audited
        ],
        sample="random",
    )
    figures = calibrated(project)
    assert [vars_of(one) for one in figures["ant"]] == [
        pytest.approx(vars_of(one)) for one in figures["twin"]
    ]


def test_a_blind_spreadsheet_comes_back_as_audit_votes(judged, tmp_path):
    judged.hand_out(path := tmp_path / "mine.csv", limit=30, blind=True)
    header, *rows = csv.reader(io.StringIO(path.read_text()))
    for row in rows:
        assert not set(MODELS) & {row[header.index("model_a")], row[header.index("model_b")]}
        row[header.index("winner")] = (
            "model_b" if row[header.index("output_a")].startswith("base") else "model_a"
        )
        row[header.index("output_a")] = "cut short by a spreadsheet"
    rows[0][header.index("winner")] = ""
    with path.open("w", newline="") as file:
        csv.writer(file, delimiter=";").writerows([header, *rows])
    assert +Counter(judged.import_files(path).added) == {"votes": 29}
    assert judged.row("base").n_audit == 29
    assert {row[row["winner"]] for row in judged.exported("votes")} == {"ant", "bee", "cat"}


@pytest.mark.parametrize("ending", ["jsonl", "csv"])
def test_the_audit_survives_export_and_import(judged, new_project, tmp_path, ending):
    audit(judged, 40, lambda row: "model_a")
    audit(judged, 10, category="odd", seed=3)
    judged.export("votes", path := tmp_path / f"votes.{ending}")
    copy = new_like(judged, new_project)
    copy.import_files(path)
    for options in ({}, {"category": "odd"}):
        assert copy.leaderboard(**options).rows == judged.leaderboard(**options).rows
    assert judged.import_files(path).number is None


def test_a_sample_must_be_of_votes(judged, tmp_path):
    with pytest.raises(RejudgeError, match="about votes"):
        judged.import_files(write(tmp_path / "v.jsonl", [verdict()]), sample="random")


def test_a_project_can_require_blind_review(judged, run):
    assert "required" in run("settings", "--require-blind").stdout
    review = judged.review(blind=False)
    assert not review.verdict_in_view
    with pytest.raises(NotApplicable, match="requires blind"):
        review.set_blind(False)


def test_as_of_gives_the_same_tables_whatever_happens_later(judged, run):
    review = judged.review()
    for _ in range(35):
        review.vote(1)
    commands = [["leaderboard", "--format", form] for form in ("json", "html", "latex")]
    commands += [
        ["agreement"],
        ["compare", "ant", "cat"],
        ["export", "votes"],
        ["export", "preferences"],
    ]
    before = [run(*command).stdout for command in commands]
    moment = json.loads(before[0])["as_of"]
    review.undo()
    review.skip()
    audit(judged, 20)
    judged.load(tournament(seed=1, prompts=60, models=MODELS, baseline="base"))
    judged.take_back(1)
    assert run(*commands[0]).stdout != before[0]
    assert [run(*command, "--as-of", moment).stdout for command in commands] == before
    assert "no data as of" in run("leaderboard", "--as-of", "2020-01-01", code=1).stderr
    assert "not a time" in run("leaderboard", "--as-of", "Tuesday", code=1).stderr
    with Project(judged.path, as_of=moment) as past, pytest.raises(RejudgeError, match="read-only"):
        past.settings(require_blind=True)


def against_base(numbers, **cells):
    return [verdict(n, "model_a", "ant", "base", baseline="base", **cells) for n in numbers]


def early_ones_win(row):
    return "ant" if int(row["instruction"][9:-1]) < 100 else "base"


def test_draws_stop_counting_when_their_match_up_outgrows_them_and_count_again_in_turn(project):
    project.load(against_base(range(100)))
    audit(project, 60, early_ones_win)
    project.load(against_base(range(100, 103)))
    assert project.row("ant").n_audit == 60
    assert "could not draw from 3 pairs" in " ".join(project.leaderboard().notes)
    project.load(against_base(range(103, 500)))
    assert project.row("ant").calibrated_win_rate is None
    audit(project, 80, early_ones_win)
    row = project.row("ant")
    assert row.n_audit > 85
    assert row.calibrated_win_rate.low < 20 < row.calibrated_win_rate.high < 35


def test_draws_from_as_many_but_other_pairs_do_not_calibrate(project):
    project.load(against_base(range(200)) + against_base(range(100, 300), judge="hawk"))
    audit(project, 100, judge="owl")
    assert project.row("ant", judge="hawk").n_audit == 0


def test_a_second_thought_stays_in_the_queue_of_the_first(project):
    project.load(against_base(range(30)))
    audit(project, 30)
    before, review = calibrated(project), project.review(reviewer="second", blind=True)
    while review.item:
        review.vote(0.5)
        review.accept()
    assert calibrated(project) == before


def test_an_audit_vote_that_is_corrected_from_another_queue_still_counts(judged):
    judged.review().vote(1)
    review = judged.review(queue="all")
    review.undo()
    review.vote(0)
    assert judged.row("base").n_audit == 1


def test_doubtful_pairs_cannot_be_declared_random(judged):
    rows = [row | {"winner": "tie"} for row in handed_out(judged, queue="doubtful")]
    with pytest.raises(RejudgeError, match="doubtful queue"):
        judged.load(rows, sample="random")
