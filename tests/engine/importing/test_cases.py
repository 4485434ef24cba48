"""Pairing two versions' logs by their ids."""

import pytest

from tests.samples import write


def log(model, *, retrieved=""):
    rows = []
    for ticket in ("t1", "t2"):
        user = {"role": "user", "content": f"{retrieved}Where is my order?"}
        reply = {"role": "assistant", "content": f"{model} on {ticket}"}
        rows.append({"id": ticket, "model": model, "messages": [user, reply]})
    return rows


@pytest.mark.parametrize("together", [True, False])
def test_versions_pair_by_id_even_if_their_first_messages_differ(project, tmp_path, together):
    files = [write(tmp_path / "v1.jsonl", log("v1"))]
    files.append(write(tmp_path / "v2.jsonl", log("v2", retrieved="[Policy: 30 days] ")))
    if not together:
        project.import_files(files.pop(0))
    report = project.import_files(*files)
    assert "In 2 cases the user's first message differs" in " ".join(report.notes)
    assert project.import_files(*files).number is None

    pair = project.review(compare=("v1", "v2")).item.stored
    assert pair.a.replies[0][-2:] == pair.b.replies[0][-2:]
    assert pair.a.steps()[0].text == "Where is my order?"
    assert pair.b.steps()[0].text == "[Policy: 30 days] Where is my order?"
    assert project.status().answers == 4


def test_another_data_sets_ids_name_other_cases(project):
    project.load(log("v1"), dataset="orders")
    report = project.load(log("v2", retrieved="Quite another question. "), dataset="returns")
    assert report.added["answers"] == 2
    assert "no prompt in common" in project.compare("v1", "v2").summary


def test_a_log_that_is_read_as_arena_hards_says_what_it_leaves_out(project):
    rows = [{"uid": row.pop("id"), **row} for row in log("v1")]
    for row in rows:
        row["messages"].insert(0, {"role": "system", "content": "Be brief."})
    assert "columns={'uid': 'id'}" in " ".join(project.load(rows).notes)
    project.load([row | {"model": "v2"} for row in rows], columns={"uid": "id"})
    project.load(rows, columns={"uid": "id"})
    assert "All the answers of v1 and v2 are identical" in project.compare("v1", "v2").summary


@pytest.mark.parametrize("is_log", [True, False])
def test_a_users_parts_are_paragraphs_and_an_assistants_run_together(project, is_log):
    def message(role, *texts):
        return {"role": role, "content": [{"type": "text", "text": text} for text in texts]}

    user = message("user", "Translate this.", "", "Bonjour")
    reply = message("assistant", "It means ", "hello.")
    row = {"model_a": "x", "model_b": "y", "winner": "x", "judge": "owl"}
    if is_log:
        row |= {"conversation_a": [user, reply], "conversation_b": [user, reply]}
    else:
        row |= {"instruction": [user], "output_a": [reply], "output_b": [reply]}
    project.load([row])
    [stored] = project.exported("verdicts")
    assert stored["instruction"] == "Translate this.\n\nBonjour"
    assert stored["output_a"] == "It means hello."
