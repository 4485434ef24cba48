import csv
import json
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from rejudge.engine import RejudgeError, render
from rejudge.engine.exporting import tables
from tests.conftest import Sandbox
from tests.samples import annotation, numbers, tournament, verdict, vote

AWKWARD = [
    "=1+1",
    "'=x",
    "-",
    "@x",
    "+\r\n",
    "\tx",
    "日本語 🙂",
    'a,"b";\nc\r',
    " ",
    "",
    "nan",
    "\0",
    "'",
]
TEXTS = st.sampled_from(AWKWARD) | st.text(max_size=12)


def round_trip(source, target, ending):
    for what in ("verdicts", "votes"):
        path = source.path.parent / f"{what}.{ending}"
        source.export(what, path)
        target.import_files(path)
        assert source.import_files(path).number is None
    for what in ("verdicts", "votes"):
        assert target.exported(what) == source.exported(what)


@pytest.mark.slow
@given(
    TEXTS, TEXTS, TEXTS, st.floats(0, 1), st.sampled_from(["jsonl", "json", "csv", "tsv", "csv.gz"])
)
def test_export_then_import_is_the_identity(one, two, three, probability, ending):
    texts = {"output_a": one, "output_b": two, "instruction": f"{three}?", "category": one}
    with (
        tempfile.TemporaryDirectory() as folder,
        Sandbox(Path(folder, "a.db"), create=True) as source,
        Sandbox(Path(folder, "b.db"), create=True) as target,
    ):
        source.load(
            [
                verdict(
                    0, None, f"z{two}z", "-b", probability_a=probability, reasoning=three, **texts
                ),
                vote(note=one, **texts),
                verdict(1),
            ]
        )
        round_trip(source, target, ending)


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["jsonl", "csv"])
def test_history_conversations_and_missing_texts_come_back(new_project, ending):
    source = new_project()
    target = new_project()
    source.load(tournament(prompts=4, baseline="bee"))
    source.load(
        [
            verdict(
                0,
                "failed",
                failure="timeout",
                output_a="new",
                shown_first="model_b",
                cost=0.5,
                tokens=9,
            )
        ]
    )
    source.load(
        [
            {"question_id": 1, "model_id": m, "choices": [{"turns": ["one", "two"]}]}
            for m in ("ant", "bee")
        ],
        dataset="d",
    )
    bare = {"model_a": "ant", "model_b": "bee", "winner": "tie", "judge": "owl", "turn": 2}
    source.load([bare | {"question_id": 1}, bare | {"question_id": 2}], dataset="d")
    review = source.review()
    review.write_note("why not")
    review.vote(1)
    review.vote(0)
    review.undo()
    review.vote(0.5)
    review.back()
    review.vote(1)
    round_trip(source, target, ending)
    assert [row["standing"] for row in target.exported("votes")] == [True, False, False, True]
    assert numbers(target.leaderboard()) == numbers(source.leaderboard())


def test_a_later_export_brings_the_undo_along(new_project):
    source = new_project()
    target = new_project()
    source.load([verdict()])
    review = source.review()
    review.vote(1)
    target.load(source.exported("votes"))
    review.undo()
    target.load(source.exported("votes"))
    assert target.status().reviewers == {}


def test_names_stay_text_in_every_format(project, tmp_path):
    names = ["=cmd()", "<script>a|b_c*", "[x] 50% & \\y"]
    project.load([verdict(0, "tie", name, "base") for name in names])
    board = project.leaderboard()
    for form, column in (("csv", "model"), ("alpaca", "")):
        assert "'=cmd()" in [
            row[column] for row in csv.DictReader(render(board, form).splitlines())
        ]
    html = MarkdownIt("commonmark").enable("table").render(render(board, "markdown"))
    assert ">&lt;script&gt;a|b_c*</td>" in html
    assert ">[x] 50% &amp; \\y</td>" in html
    latex = render(board, "latex")
    assert r"\textless{}script\textgreater{}a\textbar{}b\_c{*}" in latex
    assert r"{[}x] 50\% \& \textbackslash{}y" in latex


def test_annotations_have_the_overrides_under_another_judges_name(new_project, tmp_path):
    source = new_project()
    target = new_project()
    source.load([annotation(n, preference) for n, preference in enumerate([1.25, 1, None])])
    source.load([vote(1, "bee", a="base")])
    source.export("annotations", tmp_path / "results")
    rows = json.loads((tmp_path / "results/bee/owl_reviewed/annotations.json").read_text())
    assert [
        (row["instruction"], row["generator_1"], row["preference"], row["judge_preference"])
        for row in rows
    ] == [
        ("Question 0?", "base", 1.25, 1.25),
        ("Question 1?", "base", 2, 1),
        ("Question 2?", "base", None, None),
    ]
    target.import_files(tmp_path / "results")
    assert target.row("bee").win_rate == source.row("bee").reviewed_win_rate


def test_a_failed_export_leaves_the_old_file(project, tmp_path, monkeypatch):
    project.load([verdict()])
    folder = tmp_path / "out"
    folder.mkdir()
    (folder / "v.csv").write_text("old")

    def half_way(stream, *rest):
        stream.write("new")
        stream.flush()
        assert (folder / "v.csv").read_text() == "old"
        raise KeyboardInterrupt

    monkeypatch.setattr(tables, "write_rows", half_way)
    with pytest.raises(KeyboardInterrupt):
        project.export("verdicts", folder / "v.csv")
    assert [(file.name, file.read_text()) for file in folder.iterdir()] == [("v.csv", "old")]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["rejudge.db", "rejudge.db-wal", "link.csv", "other1.db"])
def test_a_store_is_never_overwritten(project, new_project, tmp_path, name):
    new_project()
    (tmp_path / "link.csv").symlink_to(project.path)
    with pytest.raises(RejudgeError, match="is a store"):
        project.export("votes", name, format="csv")


def test_preferences_come_from_votes_and_verdicts_only_fill_in(project):
    project.load(
        [
            verdict(0),
            verdict(1),
            verdict(2),
            verdict(3, "failed"),
            vote(0, "model_b"),
            vote(1, "tie"),
        ]
    )
    triples = [
        [
            tuple(row[column][0]["content"] for column in ("prompt", "chosen", "rejected"))
            for row in project.exported("preferences", with_verdicts=fill)
        ]
        for fill in (False, True)
    ]
    assert triples[0] == [("Question 0?", "bee says 0", "ant says 0")]
    assert sorted(triples[1]) == [*triples[0], ("Question 2?", "ant says 2", "bee says 2")]


@pytest.mark.slow
def test_the_report_is_one_file_in_which_names_stay_text(project, run):
    project.load(tournament(models=("<script>x</script>", 'b"ee', "cat"), baseline="cat"))
    review = project.review(blind=True)
    for _ in range(30):
        review.vote(1)
    page = run("leaderboard", "--format", "html").stdout
    assert not any(fragment in page for fragment in ("<script", "://", " src=", 'b"ee'))
    for words in (
        "&lt;script&gt;",
        "Rank changes",
        "share won by the longer answer",
        "agrees with",
        "30 pairs drawn at random",
        "rejudge 0.",
    ):
        assert words in page


def test_an_option_is_honoured_or_refused(project):
    project.load([annotation(0, 2), annotation(1, 2)])
    project.load(
        [vote(0, "base", a="base", reviewer="good"), vote(1, "base", a="base", reviewer="spam")]
    )
    assert [row["preference"] for row in project.exported("annotations", reviewer="good")] == [1, 2]
    with pytest.raises(RejudgeError, match=r"^reviewer does not apply"):
        project.exported("verdicts", reviewer="good")


def test_a_models_name_is_one_folder_of_the_annotations(project, tmp_path):
    project.load([annotation(model="org/bee"), annotation(model="../cat")])
    folder = tmp_path / "results"
    project.export("annotations", folder)
    assert sorted(path.name for path in folder.iterdir()) == ["_cat", "org_bee"]


def test_identical_answers_are_no_preference(project, tmp_path):
    project.load([vote(output_a="same", output_b="same")])
    report = project.export("preferences", tmp_path / "preferences.jsonl")
    assert report.rows == 0
    assert "identical answers" in report.notes[0]
