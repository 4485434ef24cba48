"""Preferences are in the form that trainers take, and import as the pairs that they came from."""

import pytest

from rejudge.engine import RejudgeError
from tests.engine.exporting.exported_samples import (
    ANTHROPIC_TRACK,
    INTRICATE,
    PLAIN,
    SCHEMA,
    TRACK,
    says,
)
from tests.samples import verdict, vote


def winners(project):
    return {row["pair_id"]: row[row["winner"]] for row in project.exported("votes")}


def test_a_plain_pair_is_messages_too_and_keeps_its_case(project):
    project.load([vote(0, "model_b", case_id="ticket-7")])
    [row] = project.exported("preferences")
    assert row["prompt"] == [says("user", "Question 0?")]
    assert row["chosen"] == [says("assistant", "bee says 0")]
    assert row["rejected"] == [says("assistant", "ant says 0")]
    assert row["case_id"] == "ticket-7"


@pytest.mark.parametrize(
    "tools",
    [
        [{"type": "function", "function": TRACK}],
        [{"type": "function", "strict": True, **TRACK}],
        TRACK,
        [ANTHROPIC_TRACK],
        [{"functionDeclarations": [TRACK]}],
        [{"name": "track", "description": "Find an order.", "inputSchema": SCHEMA}],
        {"tools": [{"toolSpec": TRACK | {"parameters": None, "inputSchema": {"json": SCHEMA}}}]},
    ],
)
def test_tools_have_one_shape(project, tools):
    project.load([vote(tools=tools)])
    [row] = project.exported("preferences")
    assert row["tools"] == [{"type": "function", "function": TRACK}]


def test_tools_without_a_schema_are_kept(project):
    project.load([vote(0, tools=[{"type": "web_search"}, "clock"]), vote(1, tools="Use track.")])
    listed, prose = sorted(project.exported("preferences"), key=lambda row: len(row["prompt"]))
    assert [tool["function"]["name"] for tool in listed["tools"]] == ["web_search", "clock"]
    assert (prose["prompt"][0], prose["tools"]) == (says("system", "Use track."), None)


@pytest.mark.parametrize("name", ["p.jsonl", "p.csv", "p.parquet"])
def test_they_import_as_the_same_pairs(project, new_project, name):
    project.load(PLAIN + INTRICATE)
    assert project.export("preferences", name).rows == len(PLAIN + INTRICATE)
    other = new_project()
    other.import_files(name)
    assert winners(other) == winners(project)


def test_answers_from_logs_import_as_the_same_pairs(project, new_project):
    for model in ("new", "old"):
        messages = [says("system", "Be brief."), says("user", "Hi"), says("assistant", model)]
        project.load([{"case_id": "7", "model": model, "messages": messages}])
    project.review(compare=("new", "old"), blind=True).vote(1)
    other = new_project()
    other.load(project.exported("preferences"))
    assert winners(other) == winners(project) != {}


def test_no_pair_is_written_twice_without_need(project):
    project.load(PLAIN)
    assert {row["stored_pair"] for row in project.exported("preferences")} == {None}


def test_an_edited_row_is_read_as_it_stands(project, new_project):
    project.load([vote(context="30 days.")])
    [row] = project.exported("preferences")
    other = new_project()
    other.load([row | {"chosen": [says("assistant", "Better.")]}])
    [imported] = other.exported("preferences")
    assert imported["chosen"] == [says("assistant", "Better.")]


def test_a_criterion_decides_and_is_imported_as_that(project, new_project, run):
    project.load([vote(0), vote(0, "model_b", criterion="tone"), vote(2)])
    project.load([verdict(1, "model_b", criterion="tone"), verdict(1)])
    assert "add --criterion" in run("export", "preferences").stderr
    run("export", "preferences", "--criterion", "tone", "--with-verdicts", "-o", "tone.jsonl")
    other = new_project()
    other.import_files("tone.jsonl")
    for what in ("votes", "verdicts"):
        assert [(row[row["winner"]], row["criterion"]) for row in other.exported(what)] == [
            ("bee", "tone")
        ]
    with pytest.raises(RejudgeError, match=r"^criterion does not apply"):
        project.exported("annotations", criterion="overall")
