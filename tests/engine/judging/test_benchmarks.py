"""Whole runs of other benchmarks, from generation to leaderboard."""

import re

import pytest

from rejudge.db.scales import TEN_POINTS
from rejudge.engine.judging.parsers import parse_grade, parse_verdict
from rejudge.engine.llm.requests import Reply, RequestFailed
from tests.samples import outputs, write
from tests.server import completion, prompt_of

CATEGORIES = {
    "writing": 0.7,
    "roleplay": 0.7,
    "stem": 0.1,
    "humanities": 0.1,
    "math": 0,
    "extraction": 0,
}


def slot(name, text):
    return re.search(rf"=== {name} \w+ ===\n(.*?)\n===", text, re.DOTALL)[1]


def respond(body):
    """`good` answers well, and the judge knows it. On writing it goes by the order."""
    text = prompt_of(body)
    if "Grade:" in text:
        return completion(f"Reasons.\n**Grade:** {9 if 'good' in slot('answer', text) else 4}/10")
    if "Verdict:" in text:
        is_first = "good" in slot("answer A", text) or "writing" in slot("request", text)
        first_wins, second_wins = ("A>>B", "B>A") if "A>>B" in text else ("A", "B")
        return completion(f"Reasons.\nVerdict: {first_wins if is_first else second_wins}")
    if words := re.search(r"Answer in \d+ to (\d+) words", text):
        return completion("word " * (int(words[1]) - 50))
    return completion(f"{body['model']} on {text}")


@pytest.fixture
def mt_bench_answers(project, server, run):
    server.respond = respond
    project.load(
        [
            {"question_id": n, "category": name, "turns": [f"On {name}?", "And then?"]}
            for n, name in enumerate(CATEGORIES)
        ]
    )
    run("generate", "--model", "good", "--model", "poor", "--temperature", "mt-bench")
    assert {
        (body["messages"][0]["content"][3:-1], body["temperature"]) for body in server.bodies
    } == set(CATEGORIES.items())
    assert sorted(len(body["messages"]) for body in server.bodies) == [1] * 12 + [3] * 12
    server.bodies.clear()


@pytest.mark.slow
def test_an_mt_bench_run(project, server, run, tmp_path, mt_bench_answers):
    assert (
        "reference answer for 2 prompts (math)"
        in run("judge", "--judge", "mt-bench", "--all-pairs", code=1).output
    )
    assert server.bodies == []
    reference = {"question_id": 4, "model_id": "oracle", "choices": [{"turns": ["Four.", "Five."]}]}
    project.import_files(write(tmp_path / "reference_answer" / "oracle.jsonl", [reference]))
    run("judge", "--judge", "mt-bench", "--all-pairs")
    run("judge", "--judge", "mt-bench-grades")
    texts = [prompt_of(body) for body in server.bodies]
    assert len(texts) == 48
    assert all(
        ("Four." in text) == ("On math?" in text)
        and ("Five." in text) == ("On math?\n\n[Turn 2]" in text)
        for text in texts
    )
    pairwise, grader = sorted(project.status().judges, key=lambda name: "grades" in name)
    assert project.status().models == ["good", "poor"]
    assert project.row("good", judge=pairwise).win_rate.value == pytest.approx(100 * 11 / 12)
    assert project.row("good", judge=grader).win_rate.value == 100
    assert [
        (row.model, row.grade.value, row.by_turn["2"].value) for row in project.grades().rows
    ] == [
        ("good", 9, 9),
        ("poor", 4, 4),
    ]
    assert "Turn 2" in run("grades").output
    assert "already done: 24" in run("judge", "--judge", "mt-bench-grades").output


@pytest.mark.slow
def test_references_can_be_generated_and_a_failed_grade_is_tried_again(
    project, server, run, mt_bench_answers
):
    run("generate", "--model", "oracle", "--references", "--category", "math")
    server.respond = lambda body: (
        completion("No idea.") if "poor on On stem" in prompt_of(body) else respond(body)
    )
    run("judge", "--judge", "mt-bench-grades")
    assert (project.grades().rows[1].n_failed, project.leaderboard().failed_pairs) == (2, 2)
    server.respond = respond
    server.bodies.clear()
    run("judge", "--judge", "mt-bench-grades")
    assert (
        len(server.bodies),
        project.leaderboard().failed_pairs,
        list(project.status().judges.values()),
    ) == (
        2,
        0,
        [12],
    )


def test_an_arena_hard_run_keeps_the_strength(project, server, judge):
    server.respond = respond
    judge("--judge", "arena-hard")
    assert (
        len(server.bodies),
        sorted({row["weight"] for row in project.exported("verdicts")}),
    ) == (20, [1, 3])
    assert project.row("ant").weighted_win_rate.value == 100


def by_length(model, words):
    return [
        row | {"output": "good " * count} for row, count in zip(outputs(model), words, strict=False)
    ]


def test_an_adapalpaca_run(project, server, run):
    server.respond = respond
    project.load(by_length("mine", [0, 200, 201, 650, 1000, 1001]) + by_length("ref", [10] * 6))
    run("generate", "--model", "ref", "--word-ranges")
    assert len(server.bodies) == 30
    printed = run(
        "judge", "--judge", "reasons", "--baseline", "ref-by-length", "--model", "mine"
    ).output
    assert "1 answer of mine, to 'Question 5?' (1,001 words)" in printed
    lengths = sorted(
        (len(row["output_b"].split()), len(row["output_a"].split()))
        for row in project.exported("verdicts")
    )
    assert lengths == [(0, 150), (200, 150), (201, 350), (650, 750), (1000, 950)]
    project.load(
        [
            row | {"judge": None, "reviewer": "r1", "pair_id": None, "probability_a": None}
            for row in project.exported("verdicts")
        ]
    )
    assert (
        "Done: 0"
        in run(
            "judge", "--judge", "reasons", "--baseline", "ref-by-length", "--model", "mine"
        ).output
    )
    board = project.leaderboard()
    assert (board.baseline, board.ranked_by, project.row("mine").n) == (
        "ref-by-length",
        "win_rate",
        5,
    )
    assert any("mine has 1" in note for note in board.notes)


def test_imported_references_live_side_by_side(project, server, run):
    server.respond = respond
    for words, name in ((100, "ref_0_200"), (300, "ref_200_400")):
        project.load([row | {"output_word_count": words} for row in by_length(name, [words] * 3)])
    project.load(by_length("mine", [50, 250, 450]))
    assert (
        "'Question 2?' (450 words)"
        in run("judge", "--judge", "reasons", "--baseline", "ref").output
    )
    assert sorted(len(row["output_a"].split()) for row in project.exported("verdicts")) == [
        100,
        300,
    ]


def out_of_ten(reply, parser, arguments):
    return TEN_POINTS.grade_of(parse_grade(reply, parser, arguments, TEN_POINTS))


@pytest.mark.parametrize(
    ("read", "parser", "text", "expected"),
    [
        (parse_verdict, "verdict_line", "**Verdict:** B>>A", (0, 3)),
        (parse_verdict, "verdict_line", "Verdict: [[A=B]].", (0.5, 1)),
        (parse_verdict, "verdict_line", "Verdict: A>B\nVerdict: A>>B", None),
        (parse_verdict, "verdict_line", "Verdict: A>B\nVerdict: B>A", None),
        (parse_verdict, "verdict_brackets", "So [[C]]", (0.5, 1)),
        (parse_verdict, "verdict_brackets", "It says [[A]], but [[B>A]]", None),
        (parse_verdict, "verdict_brackets", "[[2]]", None),
        (out_of_ten, "grade_brackets", "Rating: [[7.5]]", 7.5),
        (out_of_ten, "grade_brackets", "[[A]]", None),
        (out_of_ten, "grade_line", "Grade: 10 out of 10.", 10),
        (out_of_ten, "grade_line", "Grade: 1 0", None),
        (out_of_ten, "grade_line", "Grade: 10\nGrade: 3", None),
        (out_of_ten, "grade_line", "Grade: 11", None),
        (out_of_ten, "grade_line", "Grade: nan", None),
    ],
)
def test_levels_and_grades_are_read_and_never_guessed(read, parser, text, expected):
    reply = Reply(completion(text)[1]["choices"][0], sent={})
    if expected is None:
        with pytest.raises(RequestFailed):
            read(reply, parser, {})
    else:
        assert read(reply, parser, {}) == expected
