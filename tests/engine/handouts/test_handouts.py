"""What goes into a ballot or a workbook. `test_ballot.py` votes in a browser."""

import io
from pathlib import Path

import openpyxl
import pytest

from rejudge.db.records import Answer, Pair, Prompt
from rejudge.db.traces import Step
from rejudge.engine import RejudgeError
from rejudge.engine.handouts.ballot.markdown import render_markdown
from rejudge.engine.handouts.pairs import with_messages_between
from rejudge.engine.handouts.workbook import CUT_MARK, MAX_CELL_LENGTH
from rejudge.engine.review import split_steps
from tests.conftest import Sandbox
from tests.engine.handouts.handout_samples import (
    CRITERIA,
    add_traced_answers,
    write_with_criteria,
)
from tests.samples import query, tournament, verdict, vote


def sheet_rows(workbook):
    """Return the cells of each row to vote in, by column."""
    header, *rows = workbook["Votes"].iter_rows()
    return [{name.value: cell for name, cell in zip(header, row, strict=True)} for row in rows]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("**bold**", "<strong>bold</strong>"),
        ("2*3*4 and \\(x\\)", "2*3*4 and \\(x\\)"),
        ("<b>x</b> &amp;", "&lt;b&gt;x&lt;/b&gt; &amp;amp;"),
        ("![cat](cat.png) [a](b.html)", "![cat](cat.png) [a](b.html)"),
        ("[note]: secret", "[note]: secret"),
        ("if x:\n  y", "if x:<br>\n\xa0\xa0y"),
        ("```python\nreturn 1\n```", 'python</span><span class="k">return'),
        ("```<i>\n<u>\n```", "&lt;i&gt;\n&lt;u&gt;"),
        ("a | b\n-|-:\n1 | 2", '<td class="right">2</td>'),
        ("a\u202eb\r\nc", "a&lt;U+202E&gt;b<br>"),
        (">" * 200 + " deep", "deep"),
        ("**x** " * 6000, "**x**"),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_markdown_is_readable_and_hides_nothing(text, expected):
    assert expected in render_markdown(text)


def test_what_both_sides_were_given_is_shown_once():
    first, second, third = (Step("user", text) for text in "123")
    a1, a2, b1, b2 = (Step("assistant", text) for text in ("a1", "a2", "b1", "b2"))
    prompt = Prompt(("1", "2", "3"))
    pair = Pair(
        Answer(prompt, "ant", ("a1", "a2", "a3")), Answer(prompt, "bee", ("b1", "b2", "b3"))
    )
    steps = split_steps(pair, with_metadata=False)
    assert steps.shared == (first, second, third)
    assert with_messages_between(steps.a, pair.a) == (a1, second, a2)
    assert with_messages_between(steps.b, pair.b) == (b1, second, b2)


@pytest.mark.parametrize("queue", ["audit", "doubtful", "disagreements", "all"])
def test_a_blind_ballot_has_no_model_judge_or_verdict(project, queue):
    cells = {"a": "walrus", "b": "narwhal", "output_a": "Yes.", "output_b": "No."}
    project.load([verdict(n, judge="pelican", reasoning="Tidier.", **cells) for n in range(6)])
    project.load([vote(0, "model_b", **cells)])
    assert project.hand_out("ballot.html", queue=queue) > 0
    source = Path("ballot.html").read_text(encoding="utf-8")
    for secret in ("walrus", "narwhal", "pelican", "Tidier", "Why this pair", "probability"):
        assert secret not in source


def test_a_head_to_head_has_traces_but_no_metadata_or_call_ids(project):
    models = add_traced_answers(project)
    project.hand_out(stream := io.StringIO(), compare=models, format="html")
    assert "find_order" in stream.getvalue()
    assert "walrus" not in stream.getvalue()

    project.hand_out("sheet.xlsx", compare=models)
    [row] = sheet_rows(openpyxl.load_workbook("sheet.xlsx"))
    text = "\n".join(str(cell.value) for cell in row.values())
    assert "[Tool call: find_order]" in text
    assert text.count("Orders ship within") == 1
    assert "walrus" not in text


def test_a_file_that_cannot_be_written_draws_no_pairs(project, run):
    project.load(tournament(prompts=3))
    assert ".html, .xlsx" in run("queue", "-o", "ballot.pdf", code=1).output
    assert "needs a file" in run("queue", "--format", "xlsx", code=1).output
    with pytest.raises(RejudgeError, match="is a store"):
        project.hand_out(project.path, format="html")
    assert query(project.path, "SELECT count(*) FROM draws") == [(0,)]


def test_a_workbook_has_instructions_a_drop_down_and_hidden_columns(project, run):
    project.load(tournament(prompts=3))
    project.settings(guidelines="=Facts first.\n- Then style.")
    assert "Send the workbook" in run("queue", "--limit", 4, "-o", "sheet.xlsx").output
    workbook = openpyxl.load_workbook("sheet.xlsx")
    paragraphs = {cell.value: cell.data_type for cell in workbook["How to vote"]["A"]}
    assert paragraphs["=Facts first."] == "s"

    sheet = workbook["Votes"]
    visible = [c.value for c in sheet[1] if not sheet.column_dimensions[c.column_letter].hidden]
    assert visible == "instruction output_a output_b winner note tags_a tags_b".split()
    [drop_down] = sheet.data_validations.dataValidation
    assert (drop_down.formula1, str(drop_down.sqref)) == ('"model_a,model_b,tie"', "D2:D5")
    assert sheet["B2"].alignment.wrap_text


@pytest.mark.slow
@pytest.mark.parametrize("piece", ["x", "🦉", "_x0041_", "\x1b\uffff"], ids=ascii)
def test_a_workbook_keeps_formulas_as_text_and_marks_what_is_cut(project, piece):
    project.load([verdict(instruction="=1+1", output_a=piece * 40_000, output_b="#N/A")])
    project.hand_out("sheet.xlsx", show_models=True)
    [row] = sheet_rows(openpyxl.load_workbook("sheet.xlsx"))
    short, long = sorted((row["output_a"], row["output_b"]), key=lambda cell: len(cell.value))
    assert (row["instruction"].value, row["instruction"].data_type) == ("=1+1", "s")
    assert (short.value, short.data_type) == ("#N/A", "s")
    assert long.value.startswith(CUT_MARK)
    assert long.value.endswith(CUT_MARK)
    assert 10_000 < len(long.value.encode("utf-16-le")) // 2 <= MAX_CELL_LENGTH
    assert row["model_a"].value.startswith("hidden-")


def test_a_workbook_has_a_row_for_each_question(project):
    project.load(tournament(prompts=3))
    assert write_with_criteria(project, "sheet.xlsx") == 2
    rows = sheet_rows(openpyxl.load_workbook("sheet.xlsx"))
    asked = [(row["criterion"].value or "", row["question"].value) for row in rows]
    assert asked == 2 * list(CRITERIA.items())


@pytest.mark.parametrize("show_models", [False, True])
def test_a_workbook_imports_back(project, show_models):
    project.load([verdict(0), verdict(1, output_a="ant " * 10_000), verdict(2, instruction="=A1")])
    project.hand_out("sheet.xlsx", reviewer="second", show_models=show_models)
    workbook = openpyxl.load_workbook("sheet.xlsx")
    for row in sheet_rows(workbook):
        row["winner"].value = "model_a" if "ant" in row["output_a"].value else "model_b"
        row["note"].value = "- closer"
    workbook.save("sheet.xlsx")
    project.import_files("sheet.xlsx")
    project.import_files("sheet.xlsx")

    votes = project.exported("votes")
    assert [(v[v["winner"]], v["reviewer"], v["queue"], v["note"]) for v in votes] == 3 * [
        ("ant", "second", "audit", "- closer")
    ]
    assert {vote["saw_models"] for vote in votes} == {show_models}
    assert query(project.path, "SELECT count(*) FROM pairs") == [(3,)]
    assert query(project.path, "SELECT count(*) FROM draws") == [(3,)]


@pytest.fixture
def unnamed(project):
    """Forty pairs whose texts do not name their models."""
    cells = {"a": "walrus", "b": "narwhal", "output_a": "Yes.", "output_b": "No."}
    project.load([verdict(n, baseline="narwhal", **cells) for n in range(40)])
    return project


@pytest.mark.parametrize("extension", ["csv", "jsonl", "html", "xlsx"])
@pytest.mark.parametrize("flags", [[], ["--blind"], ["--show-models"]], ids=str)
def test_a_handout_names_the_models_only_if_asked_to(unnamed, run, extension, flags):
    path = Path(f"out.{extension}")
    run("queue", "--limit", 2, "-o", path, *flags)
    if extension == "xlsx":
        rows = sheet_rows(openpyxl.load_workbook(path))
        text = " ".join(str(cell.value) for row in rows for cell in row.values())
    else:
        text = path.read_text(encoding="utf-8")
    assert ("walrus" in text) == (flags == ["--show-models"])


def test_the_methods_say_how_many_votes_knew_the_models(unnamed, new_project, run):
    def vote_on(limit, **options):
        rows = unnamed.next_pairs(limit=limit, **options)
        unnamed.import_records([row | {"winner": "tie"} for row in rows])

    vote_on(30)
    assert "All votes were blind" in run("leaderboard", "--format", "methods").stdout
    vote_on(3, show_models=True)
    unnamed.next_pairs(limit=1, show_models=True)
    unnamed.review(blind=True).vote(0.5)

    copy = new_project()
    copy.load(unnamed.exported("verdicts"))
    copy.load(unnamed.exported("votes"))
    for store in (unnamed, copy):
        methods = run("--db", store.path, "leaderboard", "--format", "methods").stdout
        methods = " ".join(methods.split())
        assert "For 4 of the 34 votes, the reviewer had been given the models' names" in methods
        assert "were blind" not in methods


def test_models_are_not_named_where_review_is_blind(unnamed, run):
    def refusal(*flags):
        return run("queue", "--show-models", *flags, code=1).stderr

    assert "Give either --blind or --show-models." in refusal("--blind")
    assert "always blind" in refusal("--compare", "walrus", "narwhal")
    unnamed.settings(require_blind=True)
    assert "requires blind review, so leave out --show-models." in refusal()
    assert query(unnamed.path, "SELECT count(*) FROM draws") == [(0,)]


def test_pairs_without_texts_go_out_only_with_their_models(project, run):
    project.load(
        [{"question_id": 1, "model_a": "ant", "model_b": "bee", "winner": "tie"}], judge="owl"
    )
    assert "or add --show-models." in run("queue", code=1).stderr
    assert "bee" in run("queue", "--show-models").stdout


@pytest.mark.parametrize("options", [{"compare": ("walrus", "narwhal")}, {"queue": "all"}], ids=str)
def test_a_question_cannot_change_while_a_handout_asks_it(unnamed, options):
    unnamed.settings(criteria={"tone": "Which is ruder?"})
    unnamed.settings(criteria={"tone": "Which is kinder?"})
    rows = unnamed.next_pairs(criterion=["overall", "tone"], reviewer="ana", limit=2, **options)
    for question in ("Which is ruder?", None):
        with pytest.raises(RejudgeError, match="Import the votes of ana first"):
            unnamed.settings(criteria={"tone": question})
    unnamed.settings(criteria={"tone": "Which is kinder?", "other": "Which is ruder?"})

    unnamed.import_records([row | {"winner": "tie"} for row in rows[:2]])
    with pytest.raises(RejudgeError, match="while a handout asks it"):
        unnamed.settings(criteria={"tone": None})
    unnamed.import_records([row | {"winner": "tie"} for row in rows[2:]], reviewer="ben")
    assert "tone" not in unnamed.settings(criteria={"tone": None}).criteria


def test_a_merge_cannot_change_a_question_that_a_handout_asks(unnamed):
    unnamed.settings(criteria={"tone": "Which is kinder?"})
    with Sandbox(unnamed.backup("copy.db")) as copy:
        unnamed.next_pairs(criterion=["overall", "tone"], limit=1)
        copy.settings(guidelines="Be fair.")
        unnamed.import_files(copy.path)
        copy.settings(criteria={"tone": "Which is ruder?"})
        with pytest.raises(RejudgeError, match="while a handout asks it"):
            unnamed.import_files(copy.path)
    assert unnamed.settings().criteria == {"tone": "Which is kinder?"}
