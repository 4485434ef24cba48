"""Comparing two judges, with the queue that serves the pairs on which they differ."""

import csv
import io
import json
import re
import shlex

import pytest

from rejudge.db.ids import pair_name
from rejudge.db.queries import lineage
from rejudge.db.records import Filters
from rejudge.db.tables import LineageRow
from rejudge.engine import RejudgeError
from rejudge.engine.reports import pairs_behind
from rejudge.engine.results.agreement.judge_comparison import compare_judges
from rejudge.engine.review.session import NotApplicable
from tests.generated_docs import DOCS
from tests.samples import query, verdict, vote, write

QUEUE = {"queue": "disagreements", "judge": "hawk", "against": "owl"}


def truth(number):
    """People side with hawk on three quarters of the pairs where it differs from owl."""
    return "model_b" if number % 5 == 0 and number % 20 else "model_a"


def verdict_rows(numbers):
    """Verdicts that differ on every fifth pair, so that hawk is ten points better."""
    rows = []
    for number in numbers:
        cells = {"category": "odd" if number % 2 else "even"}
        winner = "model_a" if number % 5 else "model_b"
        rows.append(verdict(number, cost=0.01, **cells))
        rows.append(verdict(number, winner, judge="hawk", cost=0.002, **cells))
    return rows


@pytest.fixture
def judged(project):
    project.load(verdict_rows(range(400)))
    return project


def against(project, **options):
    return project.agreement(**{"judge": "hawk", "against": "owl", **options}).against


def number_of(row):
    return int(re.search(r"\d+", row["instruction"]).group())


def hand_out(project, limit, **options):
    stream = io.StringIO()
    project.hand_out(stream, format="json", limit=limit, **{**QUEUE, **options})
    return json.loads(stream.getvalue())


def filled(rows):
    def winner(row):
        model = "ant" if truth(number_of(row)) == "model_a" else "bee"
        return "model_a" if row["output_a"].startswith(model) else "model_b"

    return [row | {"winner": winner(row)} for row in rows]


def test_imported_votes_give_the_difference_in_agreement(judged):
    judged.load([vote(n, truth(n)) for n in range(200)])
    result = against(judged)
    new, old = (judged.agreement(judge=name).agreement.value for name in ("hawk", "owl"))
    assert result.difference.value == pytest.approx(new - old) == 10
    assert (result.judge, result.n, result.fixed, result.broken) == ("owl", 200, 30, 10)
    assert (len(pairs_behind(result._fixed)), len(pairs_behind(result._broken))) == (30, 10)
    assert result.new_cost_per_1000_pairs == pytest.approx(2)
    assert result.old_cost_per_1000_pairs == pytest.approx(10)
    assert result.summary.startswith("hawk is better than owl: +10.0 points")
    assert result.summary.endswith("on 200 votes from outside a random sample.")
    reverse = against(judged, judge="owl", against="hawk")
    assert (reverse.decision, reverse.difference.high) == ("worse", -result.difference.low)


def test_equivalence_and_the_votes_needed(judged):
    assert against(judged).summary.startswith("No vote can compare hawk with owl yet; it takes")
    judged.load([vote(n, truth(n)) for n in range(40)])
    result = against(judged)
    assert result.decision == "open"
    assert f"about {result.votes_needed} more votes" in result.summary
    assert "--queue disagreements --judge hawk --against owl" in result.summary
    assert "no different from owl, to within 30" in against(judged, margin=30).summary


def test_further_reviewers_of_the_same_prompts_are_no_new_evidence(judged):
    judged.load([vote(n, truth(n)) for n in range(40)])
    alone = against(judged).difference
    judged.load([vote(n, truth(n), reviewer=name) for n in range(40) for name in "xyz"])
    assert against(judged).difference.low == pytest.approx(alone.low)


def test_learnt_prompts_are_left_out(judged):
    judged.load([vote(n, truth(n)) for n in range(200)])
    broken = ", ".join(map(str, pairs_behind(against(judged)._broken)))
    prompts = {
        id for [id] in query(judged.path, f"SELECT prompt_id FROM pairs WHERE id IN ({broken})")
    }
    lineage.add(judged.store, LineageRow("hawk", "owl", ""), prompts)
    result = compare_judges(judged.store, "hawk", "owl", Filters())
    assert (result.n, result.fixed, result.broken, result.n_pairs) == (190, 30, 0, 390)


@pytest.mark.slow
@pytest.mark.parametrize("queue", ["doubtful", "picked", "disagreements", "against"])
def test_hand_picked_votes_change_nothing(judged, queue):
    judged.load([vote(n, truth(n), voted_at="2024-01-01T00:00:00Z") for n in range(200)])
    before = against(judged)
    judged.load([vote(n, truth(n), queue=queue) for n in range(200, 400, 20)])
    after = against(judged)
    assert (after.n, after.difference) == (200, before.difference)
    assert any(note.startswith("Left out: 10 ") for note in after.notes)


def test_votes_with_a_verdict_in_view_count_only_when_asked_for(judged):
    judged.load([vote(n, truth(n), blind=False) for n in range(400)])
    assert against(judged).n == 0
    assert "400 votes with the verdict in view" in against(judged).notes[0]
    assert against(judged, votes="all").decision == "better"


@pytest.mark.parametrize("is_drawn", [False, True])
@pytest.mark.parametrize("afterthought", ["change", "exclude"])
def test_going_back_over_the_broken_pairs_decides_nothing(judged, is_drawn, afterthought):
    """People side with each judge on half of the pairs where they differ."""
    rows = (
        hand_out(judged, 60, show_models=True) if is_drawn else [vote(n) for n in range(0, 300, 5)]
    )
    rows = [row | {"winner": "ant" if number_of(row) % 2 else "bee"} for row in rows]
    judged.load(rows)
    before = against(judged)
    if afterthought == "change":
        judged.load(
            [vote(number_of(row), "bee", reviewer=row["reviewer"], note="again") for row in rows]
        )
    else:
        for pair_id in pairs_behind(before._broken):
            judged.exclude(pair_name(pair_id), reason="unclear")
    after = against(judged)
    assert after.decision == "open"
    assert after.difference.low <= before.difference.low < 0


def test_a_decision_lapses_if_its_votes_are_changed(judged):
    rows = filled(hand_out(judged, 80))
    judged.load(rows)
    assert against(judged).decision == "better"
    judged.load([vote(n, "ant", reviewer="me") for n in range(0, 200, 5)])
    assert against(judged).decision == "open"


def test_skipping_the_broken_pairs_decides_nothing(judged, new_project):
    review = judged.review(**QUEUE)
    for _ in range(50):
        pair = review.item.pair
        if number_of({"instruction": pair.prompt.turns[0]}) % 2:
            review.skip()
        else:
            review.vote(float(pair.a.model == "bee"))
    copy = new_project()
    copy.load(judged.exported("verdicts"))
    copy.load(judged.exported("votes"))
    for result in (against(judged), against(copy)):
        assert (result.decision, result.broken) == ("open", 0)
        assert "could have gone either way" in " ".join(result.notes)


def test_leaving_the_broken_pairs_blank_decides_nothing(judged):
    rows = hand_out(judged, 80, show_models=True)
    judged.load([row | {"winner": "bee"} for row in rows if number_of(row) % 2])
    assert against(judged).decision == "open"
    assert "Fill in the blanks" in " ".join(against(judged).notes)


@pytest.mark.slow
def test_a_drawn_sample_is_scaled_and_reuses_blind_votes(judged, new_project):
    judged.load([vote(n, truth(n), queue="doubtful") for n in range(0, 400, 20)])
    rows = hand_out(judged, 30, show_models=True)
    assert all(number_of(row) % 5 == 0 and row["blind"] and not row["why"] for row in rows)
    judged.load(filled(rows))
    result = against(judged)
    assert 30 < result.n < 50
    gain = (result.fixed - result.broken) / result.n
    assert result.difference.value == pytest.approx(20 * gain)

    judged.load(filled(hand_out(judged, 500)))
    result = against(judged)
    assert (result.n, result.difference.value) == (80, pytest.approx(10))
    assert against(judged, judge="owl", against="hawk").n == 80
    assert hand_out(judged, 5) == []

    copy = new_project()
    copy.load(judged.exported("verdicts"))
    copy.load(judged.exported("votes"))
    assert against(copy).difference == result.difference
    for store in (judged, copy):
        assert store.agreement(judge="hawk").n_audit == 0
        assert store.compare("ant", "bee", judge="hawk").head_to_head is None
    with pytest.raises(RejudgeError, match="no part of a random sample"):
        new_project().load(filled(rows), sample="random")


def test_a_sample_takes_the_place_of_imported_votes(judged):
    judged.load([vote(n, truth(n)) for n in range(0, 400, 20)])
    assert against(judged).difference.value < 0
    judged.load(filled(hand_out(judged, 15)))
    result = against(judged)
    assert result.difference.value > 0
    assert f"Left out: {20 - result.broken} votes from outside a random sample" in result.notes[0]


@pytest.mark.slow
def test_draws_from_some_of_the_pairs_count_only_there(judged):
    judged.load(filled(hand_out(judged, 10, category="odd")))
    assert (against(judged).n, against(judged, category="odd").n) == (0, 10)
    judged.load(filled(hand_out(judged, 500)))
    assert against(judged).n == 80
    judged.load(verdict_rows(range(400, 600)))
    assert against(judged).n == 0
    rows = hand_out(judged, 500)
    judged.load(filled(rows))
    assert (len(rows), against(judged).difference.value) == (40, pytest.approx(10))


def test_the_app_keeps_the_sample_blind_and_counts_first_votes(judged):
    review = judged.review(blind=False, **QUEUE)
    with pytest.raises(NotApplicable, match="always blind"):
        review.set_blind(False)
    skipped = review.item.pair_id
    review.skip()
    for _ in range(6):
        assert not review.verdict_in_view
        assert review.item.pair_id != skipped
        review.vote(0.5)
        review.back()
        review.accept()
    result = against(judged)
    assert (result.n, result.fixed, result.broken) == (6, 0, 0)


def test_a_sample_of_one_models_pairs_counts_only_for_that_model(judged):
    for judge, winner in (("owl", "model_a"), ("hawk", "model_b")):
        judged.load([verdict(n, winner, b="cat", judge=judge) for n in range(3)])
    judged.review(model="cat", **QUEUE).vote(0.5)
    assert (against(judged).n, against(judged, model="cat").n) == (0, 1)
    judged.load([row | {"winner": "tie"} for row in hand_out(judged, 500)])
    assert (against(judged).n, against(judged, model="cat").n) == (83, 3)


def test_a_judge_that_was_tried_on_the_voted_pairs_uses_the_others_audit(project):
    project.load([verdict(n) for n in range(400)])
    rows = hand_out(project, 60, queue="audit", judge="owl", against=None)
    project.load(filled(rows))
    audited = {number_of(row) for row in rows}
    picked = set(range(0, 400, 20)) - audited
    project.load([vote(n, truth(n), queue="doubtful") for n in picked])
    project.load([row for row in verdict_rows(audited | picked) if row["judge"] == "hawk"])
    result = against(project)
    assert result.n == 60
    assert result.difference.value == pytest.approx(100 * (result.fixed - result.broken) / 60)
    project.load(verdict_rows([min(set(range(400)) - audited - picked)]))
    with pytest.raises(RejudgeError, match="mostly voted pairs in common"):
        hand_out(project, 5)


def test_judges_that_never_differ_or_never_meet(judged):
    judged.load([verdict(n, judge="twin") for n in range(400)] + [verdict(500, judge="far")])
    assert "the same outcome on the 400 pairs" in against(judged, judge="twin").summary
    judged.load([vote(n) for n in range(5)])
    twins = against(judged, judge="twin")
    assert (twins.decision, twins.difference.high) == ("equivalent", pytest.approx(0.95, abs=0.05))
    assert "no pair in common" in against(judged, judge="far").summary
    with pytest.raises(RejudgeError, match="Both judges are owl"):
        against(judged, judge="ow")
    with pytest.raises(RejudgeError, match="margin goes with against"):
        judged.agreement(margin=3)


def test_every_format_has_the_comparison(judged, run):
    judged.load([vote(n, truth(n)) for n in range(200)])
    command = ["agreement", "--judge", "hawk", "--against", "owl", "--format"]
    assert json.loads(run(*command, "json").stdout)["against"]["fixed"] == 30
    row = next(csv.DictReader(io.StringIO(run(*command, "csv").stdout)))
    assert (row["section"], row["group"], row["n"]) == ("against", "owl", "200")
    for name in ("table", "markdown", "latex"):
        assert "is better than owl" in run(*command, name).output


@pytest.mark.slow
def test_the_guides_commands_run(project, run, tmp_path):
    names = {"owl": "old", "hawk": "new"}
    project.load([row | {"judge": names[row["judge"]]} for row in verdict_rows(range(400))])
    project.load([vote(n, truth(n)) for n in range(60)])
    guide = (DOCS / "guides/improving.md").read_text(encoding="utf-8")
    guide, _, _ = guide.partition("## Learn from your overrides")
    blocks = "".join(re.findall(r"```sh\n(.*?)```", guide, re.DOTALL))
    commands = [shlex.split(line, comments=True)[1:] for line in blocks.splitlines()]
    assert len(commands) >= 5
    printed = ""
    for words in commands:
        if words[0] == "review":
            assert "needs a terminal" in run(*words, code=1).output
            continue
        if words[0] == "import":
            path = tmp_path / words[1]
            write(path, filled(json.loads(path.read_text(encoding="utf-8"))))
        printed += run(*words).stdout
    for shown in re.findall(r"```text\n(.*?)```", guide, re.DOTALL):
        assert " ".join(shown.split()) in " ".join(printed.split())
