"""Pages for readers without rejudge, and what a paper says of a head to head."""

import re
from pathlib import Path

import pytest

from rejudge.db.errors import Message, Option
from rejudge.db.scales import PASS_FAIL, Scale
from rejudge.engine import render
from rejudge.engine.reports.advice import without_commands, without_flags
from tests import images, samples, singles


def words_of(page):
    return " ".join(re.sub(r"<[^>]*>", " ", page.partition("<body>")[2]).split())


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("Settled. To write it up: `rejudge compare 'a. b' c`", "Settled."),
        ("It needs 5 votes: `rejudge review --blind`", "It needs 5 votes."),
        ("It needs 5 votes (`rejudge review` draws them).", "It needs 5 votes."),
        ("Not counted: 2 votes. --votes all counts them.", "Not counted: 2 votes."),
        (Message("It is long. Add ", Option("style"), "."), "It is long."),
        ("org--model won 61.5% (50.1 to 70.0).", "org--model won 61.5% (50.1 to 70.0)."),
    ],
)
def test_advice_on_what_to_run_is_left_out(text, left):
    assert without_commands(text) == left


def test_the_app_keeps_only_advice_that_needs_no_flag():
    kept = "2 votes are left out. `rejudge exclude` gives the reasons."
    assert without_flags(f"{kept} --votes all counts them. Or `rejudge review --blind`.") == kept


@pytest.mark.parametrize("command", ["leaderboard", "compare dog ant", "agreement"])
def test_a_page_has_the_question_and_no_command_or_empty_section(project, run, command):
    project.settings(criteria={"tone": "Which is kinder?"})
    project.load([row | {"criterion": "tone"} for row in samples.tournament(baseline="ant")])
    project.display_names({"dog": "Ours"})
    run(*command.split(), "--criterion", "tone", "-o", "page.html")
    page = Path("page.html").read_text()
    assert re.search(r"<title>[^<]*: Which is kinder\?</title>", page)
    assert not re.search(r"`|--|pip install|To add|\bdog\b", words_of(page))
    assert not re.search(r"<ul>\s*</ul>|<tbody>\s*</tbody>|</h2>\s*<h2>", page)
    assert 'class="track"' in page


def test_lost_prompts_have_their_images_unless_the_page_is_a_gates(project, run):
    project.load(images.logs(images.RED))
    review = project.review(compare=("old", "new"))
    review.vote(float("good" in review.item.pair.a.replies[-1]))
    command = ["compare", "old", "new", "--format", "html"]
    gate = [*command, "--fail-if", "worse"]
    for words, code, is_shown in [
        (command, 0, True),
        (gate, 1, False),
        ([*gate, "--show-prompts"], 1, True),
    ]:
        page = run(*words, code=code).stdout
        assert (images.data_url(images.RED) in page) == is_shown
        assert ("What is this?" in page) == is_shown


def test_wins_ties_and_losses_are_counted_and_drawn(project):
    winners = ["model_a"] * 5 + ["tie"] * 2 + ["model_b"]
    project.load([samples.verdict(n, "model_a") for n in range(8)])
    project.load([samples.vote(n, winner) for n, winner in enumerate(winners)], sample="random")
    result = project.compare("bee", "ant")
    assert result.to_dict()["people_tally"] == {"wins": 1, "ties": 2, "losses": 5}
    assert result._panels()[0].rows == {"People": (1, 2, 5), "The judge": (0, 0, 8)}
    assert "People & 8 & 1 & 2 & 5 &" in render(result, "latex")
    assert result.to_records()[0]["judge_losses"] == 8
    methods = render(result, "methods")
    assert "bee won 1, tied 2 and lost 5" in methods
    assert "in a random order was not recorded" in methods


def test_only_the_head_to_head_table_is_called_sequential(project):
    project.load(samples.tournament(models=("ant", "bee")))
    review = project.review(compare=("ant", "bee"))
    for _ in range(6):
        review.vote(1)
    first, *others = re.findall(r"\\caption.*", render(project.compare("ant", "bee"), "latex"))
    assert "sequential" in first
    assert others
    assert not any("sequential" in caption for caption in others)


def test_a_second_vote_measures_agreement_and_adds_no_evidence(votes_only):
    before = votes_only.compare("new", "old").head_to_head
    votes_only.settings(overlap=100)
    review = votes_only.review(compare=("new", "old"), reviewer="ben")
    for _ in range(11):
        review.vote(float("good" in review.item.pair.a.replies[-1]))
    result = votes_only.compare("new", "old")
    assert (result.head_to_head.n, result.head_to_head.n_votes) == (before.n, 36)
    assert (result.between_reviewers.n, result.between_reviewers.rate.value) == (11, 100)
    assert "25 prompts (36 votes)" in result.summary
    methods = render(result, "methods")
    for words in (
        "2 reviewers cast 36 votes on 25 pairs",
        "Which answer came first was chosen at random",
        "agreed with each other in 100.0%",
        "[To add: what they were paid.]",
    ):
        assert words in methods


@pytest.mark.parametrize("scale", [PASS_FAIL, Scale.named("1-5")])
def test_a_comparison_of_single_answers_speaks_of_grades(project, scale):
    rows = [
        *singles.answers(20, "m", failing=0, scale=scale),
        *singles.answers(20, "n", failing=1, scale=scale),
    ]
    singles.fill(project, rows, scale=scale, judge="is_good@python", errors=0)
    project.settings(overlap=100)
    singles.label(project, 12, compare=("m", "n"), reviewer="ann")
    singles.label(project, 6, compare=("m", "n"), reviewer="ben")
    result = project.compare("m", "n", criterion=singles.CRITERION)
    assert result.to_dict()["judge_tally"] == {"wins": 20, "ties": 0, "losses": 0}
    assert result.between_reviewers.rate.value == 100
    methods = render(result, "methods")
    for words in (
        "“Is every claim supported?” The judge",
        "Python function is_good",
        "better on 6",
    ):
        assert words in methods
    assert not re.search("win rate|pair|50%", methods)
    assert "Better & Same & Worse" in render(result, "latex")
    assert "Better Same Worse" in words_of(render(result, "html"))


def test_the_counts_of_conversations_add_up_to_the_prompts_beside_them(mt_bench):
    result = mt_bench.compare("gpt-4", "claude-v1")
    assert sum(result.to_dict()["judge_tally"].values()) == result.judge_lead.n == 160
