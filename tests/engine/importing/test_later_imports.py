"""Imports that follow others, and imports of several files that differ in their columns."""

import json
import shlex
from pathlib import Path

import pytest

from rejudge.engine import RejudgeError
from rejudge.tui.flags import with_flags
from tests.samples import outputs, query, write

DECISIONS = {
    "verdicts": {"model_a": "old", "model_b": "new", "winner": "old", "judge": "owl"},
    "votes": {"model_a": "old", "model_b": "new", "winner": "old", "reviewer": "r1"},
    "grades": {"model": "new", "grade": 3, "judge": "owl"},
}


def answers(name, model, quality=""):
    rows = [{**row, "question_id": n} for n, row in enumerate(outputs(model, quality, 4))]
    return write(Path(f"{name}.jsonl"), rows)


def decisions(kind, **cells):
    rows = [{"question_id": n, **DECISIONS[kind], **cells} for n in range(4)]
    return write(Path(f"{kind}.jsonl"), rows)


@pytest.mark.parametrize("kind", DECISIONS)
def test_the_same_decision_on_new_answers_is_new(project, kind):
    old, decided = answers("old", "old"), decisions(kind)
    first, second = answers("first", "new", "good"), answers("second", "new", "broken")
    project.import_files(old, first, decided)
    assert project.import_files(second, decided).added[kind] == 4
    column = "answer_id" if kind == "grades" else "pair_id"
    assert query(project.path, f"SELECT count(DISTINCT {column}) FROM all_{kind}") == [(8,)]
    for again in ([second, decided], [old, second, decided], [decided]):
        assert project.import_files(*again).number is None
    assert project.import_files(old, first, decided).added[kind] == 0


@pytest.mark.parametrize("kind", DECISIONS)
def test_decisions_that_waited_for_their_answers_are_known(project, kind):
    project.import_files(decisions(kind))
    report = project.import_files(answers("old", "old"), answers("new", "new"), decisions(kind))
    assert (report.added[kind], report.known[kind]) == (0, 4)


def test_a_vote_undone_on_new_answers_stands_on_the_earlier(project):
    project.import_files(answers("old", "old"), answers("first", "new"), decisions("votes"))
    undone = decisions("votes", undone_at="2030-01-01T00:00:00Z")
    project.import_files(answers("second", "new", "broken"), undone)
    standing = [row for row in project.exported("votes") if row["standing"]]
    assert len(standing) == 4
    assert "broken" not in str(standing)


@pytest.mark.parametrize("dry_run", [False, True])
def test_replaced_answers_are_counted_by_model(project, dry_run):
    assert project.load(outputs("new", count=4) + outputs("old", count=4)).notes == []
    later = outputs("new", "other", 3) + outputs("new", count=6)[3:] + outputs("third")
    [note] = project.load(later, dry_run=dry_run, update=True).notes
    assert note.startswith("These answers replace 3 earlier answers of new. Verdicts and votes")


def test_a_map_applies_to_the_files_that_have_its_column(project):
    rows = [{"id": n, "question": f"Q{n}", "reply": "Yes.", "generator": "new"} for n in range(4)]
    files = [write(Path("new.jsonl"), rows), decisions("verdicts")]
    columns = {"id": "question_id", "question": "instruction", "reply": "output"}
    with pytest.raises(RejudgeError, match=r"no column topic for columns.*No other file"):
        project.import_files(*files, columns={**columns, "topic": "category"})
    assert project.imports() == []
    added = project.import_files(*files, columns=columns).added
    assert (added["answers"], added["verdicts"]) == (4, 4)


def test_an_offered_command_keeps_every_file(project, run):
    for model in ("old", "new"):
        Path(f"{model} 1.csv").write_text(f"question,response,version\nWhy?,So.,{model}\n")
    with pytest.raises(RejudgeError) as refusal:
        project.import_files("old 1.csv", "new 1.csv", renames={"old": "OLD"})
    command = shlex.split(with_flags(refusal.value).splitlines()[-1])
    assert "Added: 2 answers" in run(*command[1:]).output
    call = str(refusal.value).splitlines()[-1].strip()
    assert eval(call, {"project": project}).known["answers"] == 2


def test_advice_on_records_is_python(project):
    with pytest.raises(RejudgeError, match=r"columns=\{'THEIRS': 'OURS'\}") as refusal:
        project.import_records([{"a": 1}])
    assert "--" not in str(refusal.value)

    records = [{"question": "Why?", "left": "So.", "right": "No.", "label": 2}]
    with pytest.raises(RejudgeError) as refusal:
        project.import_records(records, dataset="mine")
    assert "--" not in str(refusal.value)
    call = str(refusal.value).splitlines()[-1].strip()
    assert "dataset='mine'" in call
    assert eval(call, {"project": project, "records": records}).added["votes"] == 1


def test_answers_that_come_again_after_others_are_a_new_run(project):
    project.load(outputs("new", "first", 3))
    assert project.load(outputs("new", "first", 3)).notes == []
    project.load(outputs("new", "second", 5))
    [note] = project.load(outputs("new", "first", 3)).notes
    assert note.startswith("This is run 3 of new, with answers to 3 prompts.")
    assert "answered 2 more" in note


def filled_in(project, winner, **cells):
    """Return the rows of one handout, with every winner the same."""
    project.load(outputs("new", "good", 6) + outputs("old", "poor", 6))
    project.hand_out("handout.json", compare=("new", "old"), reviewer="guest")
    rows = json.loads(Path("handout.json").read_text())
    return [{**row, "winner": winner, **cells} for row in rows]


def test_a_handout_that_is_filled_in_twice_asks_who_voted(project):
    first = filled_in(project, "model_a")
    second = [{**row, "winner": "model_b"} for row in first]
    files = [write(Path("first.jsonl"), first), write(Path("second.jsonl"), second)]
    with pytest.raises(RejudgeError, match="Who voted"):
        project.import_files(*files)

    project.import_files(files[0])
    assert project.import_files(files[0]).number is None
    with pytest.raises(RejudgeError, match=r"on 6 rows .* reviewer='guest' if it is a correction"):
        project.import_files(files[1])
    assert project.import_files(files[1], reviewer="other").added["votes"] == 6
    assert sum(row["standing"] for row in project.exported("votes")) == 12
    project.import_files(files[1], reviewer="guest")
    assert sum(row["standing"] for row in project.exported("votes")) == 12


def test_a_later_save_of_a_ballot_is_no_second_filling(project):
    first = filled_in(project, "model_a", voted_at="2030-01-01T00:00:00Z")
    undone = [{**row, "undone_at": "2030-01-02T00:00:00Z"} for row in first]
    changed = [{**row, "winner": "tie", "voted_at": "2030-01-03T00:00:00Z"} for row in first]
    project.load(first)
    with pytest.raises(RejudgeError, match="Who voted"):
        project.load(changed)
    assert project.load(undone + changed).added["votes"] == 6
    assert project.load(first).number is None
