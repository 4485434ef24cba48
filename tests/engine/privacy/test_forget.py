import json
import lzma
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from click.testing import CliRunner

from rejudge.db.connection import store as store_module
from rejudge.db.connection.locks import try_lock
from rejudge.db.ids import bytes_id
from rejudge.db.ingest.forget import CASE_COLUMNS, LOOSE_COLUMNS
from rejudge.db.ingest.runs import Run
from rejudge.db.queries import replies, settings
from rejudge.db.queries.search_index import extend_index
from rejudge.db.records import Answer, Prompt, timestamp
from rejudge.db.traces import USER_IMAGE, Image, Step
from rejudge.engine import Project, RejudgeError
from rejudge.tui.cli import cli
from tests import samples
from tests.conftest import Sandbox
from tests.engine.audits import audit, handed_out
from tests.engine.privacy.logs import CASE, EMAIL, log, logged, on_disk
from tests.samples import outputs, verdict, vote
from tests.server import completion, ending, prompt_of, refusal

TRACES = ("zqxj", "quill")

ERASED_APART = "texts.text attachments.* failures.cause item_words.words".split()
NO_WORDS_OF_A_CASE = """
    *_at *model* *judge *.reviewer *.criterion *_first *.earlier *.dataset *.kind *.queue *.sent
    *.address *.token criteria.* judges.name lineage.parent servers.name settings.name
    submissions.task submissions.remote_id results.benchmark verdicts.baseline draws.passed
    draws.lottery
    batch_answers.variant batches.summary tombstones.marks
""".split()


@pytest.fixture
def logs(project):
    for model in ("new", "old"):
        project.load(log(model), name=f"{model}/{CASE}.jsonl")
    return project


def test_forget_has_been_told_about_every_column_that_can_hold_words(project):
    """A new one goes into `CASE_COLUMNS` or `LOOSE_COLUMNS`, unless no customer can be in it."""
    known = [*CASE_COLUMNS, *LOOSE_COLUMNS, *ERASED_APART, *NO_WORDS_OF_A_CASE]
    unknown = project.store.column(
        """
        SELECT t.name || '.' || c.name AS full_name
        FROM pragma_table_list AS t, pragma_table_info(t.name) AS c
        WHERE t.schema = 'main' AND t.type IN ('table', 'virtual') AND t.name NOT GLOB 'sqlite_*'
            AND t.name NOT GLOB '_*' AND c.type NOT IN ('INTEGER', 'REAL')
            AND NOT EXISTS (SELECT 1 FROM json_each(?) WHERE full_name GLOB value)
        """,
        [json.dumps(known)],
    )
    assert unknown == []


@pytest.mark.filterwarnings("ignore:.*a logged run had context")
@pytest.mark.parametrize("which", [{"case": CASE}, {"matching": EMAIL.upper()}])
@pytest.mark.parametrize("is_taken_back", [False, True])
def test_nothing_of_a_case_is_left_on_the_disk(logs, server, which, is_taken_back):
    def respond(body):
        if "zqxj" not in json.dumps(body):
            return completion("Verdict: A")
        if body["model"] == "refuses":
            return refusal(400, "Cannot take zqxj-lamp")
        if body["model"] == "stops":
            return ending("content_filter", "zqxj-half")
        return completion("Verdict: A", reasoning_content=f"It is about {prompt_of(body)}")

    server.respond = respond
    logs.judge("reasons", judge_model="owl", model="new", baseline="old")
    logs.generate(["thinks", "refuses", "stops"])
    rows = [row for row in handed_out(logs, queue="all") if "zqxj" in row["instruction"]]
    logs.load([row | {"winner": "tie", "note": "zqxj-note"} for row in rows])
    logs.exclude(rows[0]["pair_id"], "zqxj-reason")
    settings.save_setting(logs.store, "me", "place", {"where": {"user": ["zqxj-user"]}})
    extend_index(logs.store, 0, seconds=10)
    for batch in logs.imports() if is_taken_back else ():
        logs.take_back(batch.number)
    assert on_disk(logs, *TRACES)

    with Project(logs.path) as onlooker:
        [case] = logs.forget(**which).cases
        assert on_disk(logs, *TRACES) == []
        assert onlooker.status().forgotten_cases == 1

    assert (case.name, case.prompt, case.votes) == (CASE, "Where is my zqxj-lamp?", 1)
    assert on_disk(logs, "Where is parcel 1?")
    assert logs.check() == []
    if not is_taken_back:
        server.bodies.clear()
        logs.judge("reasons", judge_model="owl", model="new", baseline="old")
        logs.generate(["thinks", "refuses", "stops"])
        assert server.bodies == []


def test_results_count_a_forgotten_case_and_nothing_shows_it(project):
    project.load([verdict(n, question_id=n) for n in range(4)] + [vote(0), vote(1)])
    before = timestamp()
    pair_id = project.exported("verdicts")[0]["pair_id"]
    project.forget(case="0")

    for as_of in (None, before):
        with Sandbox(project.path, as_of=as_of) as opened:
            assert opened.row("ant").n == 3
            assert "Left out: 1 forgotten case." in opened.compare("ant", "bee").notes
            assert [len(opened.exported(what)) for what in ("verdicts", "votes")] == [3, 1]
    assert project.exclusions() == []
    assert len(handed_out(project, queue="all", reviewer="r2")) == 3
    with pytest.raises(RejudgeError, match="forgotten"):
        project.restore(pair_id)


def test_a_text_stays_until_its_last_case_goes_and_can_come_again(project):
    project.load([verdict(n, output_a="Same words.") for n in range(2)] + [verdict(2)])
    project.forget(matching="Question 0")
    assert project.exported("verdicts")[0]["output_a"] == "Same words."
    project.forget(matching="Question 1")
    assert on_disk(project, "Same words") == []

    project.load([verdict(3, output_a="Same words.")])
    assert project.exported("verdicts")[-1]["output_a"] == "Same words."
    assert project.check() == []


def test_an_image_goes_unless_another_case_has_it(project):
    def answer(case_id, *files):
        images = [Image(bytes_id(data), "image/png", 1, 1, data) for data in files]
        steps = tuple(Step("attachment", "", USER_IMAGE, image=each, turn=1) for each in images)
        return Answer(Prompt(("What is this?",), case_id=case_id, trace=steps), "new", ("A lamp.",))

    with Run(project.store, "screenshots") as run:
        run.add([answer("one", b"own pixels", b"shared pixels"), answer("two", b"shared pixels")])
    assert on_disk(project, "own pixels")
    project.forget(case="one")
    assert on_disk(project, "own pixels") == []
    assert project.check() == []


@pytest.mark.parametrize("text", ['Jo "Q" Ünal', "C:\\notes\\jo", "JO\nünal", "名前😀です"])
def test_matching_sees_through_escapes(project, text):
    found = json.dumps({"a": json.dumps({"b": f"to\n{text}"})})
    project.load([logged("new", 0, found=found), logged("new", 1)])
    [case] = project.forget(matching=text.swapcase().replace("\n", " "), dry_run=True).cases
    assert case.name == "ticket-0"
    assert project.forget(matching=["kind", "tool_result"], dry_run=True).cases == []
    assert project.status().forgotten_cases == 0


def test_every_turn_and_rows_with_only_an_id_go_with_the_case(project):
    questions = [{"question_id": f"q-{n}", "turns": [f"First {n}", f"Next {n}"]} for n in "xy"]
    project.load(questions)
    for model in ("ant", "bee"):
        turns = {n: [f"{model} one {n}", f"{model} two {n}"] for n in "xy"}
        answers = [
            {"question_id": f"q-{n}", "model_id": model, "choices": [{"turns": turns[n]}]}
            for n in "xy"
        ]
        project.load(answers)
    bare = {"model_a": "ant", "model_b": "bee", "winner": "tie", "judge": "owl"}
    project.load([bare | {"question_id": f"q-{n}"} for n in "xy"])

    assert len(project.forget(matching="ant two x").cases) == 1
    assert on_disk(project, "q-x", "First x", "Next x", "one x", "two x") == []
    assert "Left out: 1 row of forgotten cases." in project.load(answers).notes
    assert [row["instruction"] for row in project.exported("verdicts")] == ["First y"]
    assert project.check() == []


def test_a_second_import_leaves_the_case_out_and_starts_no_run(logs):
    logs.forget(case=CASE)
    report = logs.load(log("new"))
    assert (report.number, report.runs) == (None, [])
    assert "Left out: 1 row of forgotten cases." in report.notes

    reworded = logs.load([logged("newer", 0, CASE, asks="Other zqxj words")])
    assert reworded.number is None
    assert on_disk(logs, *TRACES) == []
    assert logs.forget(case=CASE).cases == []


def test_a_ballot_that_comes_back_later_brings_nothing_of_it(logs):
    rows = handed_out(logs, compare=("new", "old"))
    logs.forget(case=CASE)
    report = logs.load([row | {"winner": "tie", "note": row["instruction"]} for row in rows])
    assert report.added["votes"] == 3
    assert on_disk(logs, *TRACES) == []


def test_a_run_does_not_send_a_forgotten_case_that_a_file_has(logs, server, run):
    logs.forget(case=CASE)
    result = run("generate", "--model", "fresh", "--prompts", f"new/{CASE}.jsonl")
    assert "1 row of forgotten cases" in result.output
    assert len(server.bodies) == 3
    assert on_disk(logs, *TRACES) == []


@pytest.mark.parametrize("forgets_here", [True, False])
def test_a_merge_carries_tombstones_both_ways(logs, new_project, forgets_here):
    other = new_project()
    other.import_files(logs.path)
    other.load([logged("third", 0, CASE, asks="Other zqxj words")])
    other.load([logged("third", 9)])
    (logs if forgets_here else other).forget(case=CASE)

    report = logs.import_files(other.path)
    assert any("1 case that" in note for note in report.notes)
    assert on_disk(logs, *TRACES) == []
    assert bool(on_disk(other, *TRACES)) == forgets_here
    assert logs.import_files(other.path).number is None

    other.import_files(logs.path)
    assert on_disk(other, *TRACES) == []
    assert logs.check() == other.check() == []
    assert logs.status().forgotten_cases == other.status().forgotten_cases == 1


def test_a_merge_fills_in_a_blanked_text_that_another_case_has(project, new_project):
    project.load([verdict(0, output_a="Same words.")])
    project.forget(matching="Question 0")
    other = new_project()
    other.load([verdict(1, output_a="Same words.")])
    project.import_files(other.path)
    assert [row["output_a"] for row in project.exported("verdicts")] == ["Same words."]


@pytest.mark.parametrize("old", ["old", "new@1"])
@pytest.mark.parametrize("votes_on_losses", [True, False])
def test_forgetting_the_losses_wins_nothing(project, old, votes_on_losses):
    project.load(outputs(old.removesuffix("@1"), "poor", count=200))
    project.load(outputs("new", "good", count=200))
    rows = handed_out(project, compare=("new", old), limit=40)
    losses = rows[::2]

    def voted(row):
        is_first = ("good" in row["output_a"]) != (row in losses)
        return row | {"winner": "model_a" if is_first else "model_b"}

    project.load([voted(row) for row in rows if votes_on_losses or row not in losses])
    project.forget(case=[row["pair_id"] for row in losses])
    result = project.compare("new", old)
    assert (result.head_to_head.n, result.head_to_head.win_rate.value) == (20, 100)
    assert result.decision == "open"


def test_the_rest_of_a_sample_goes_on_counting(votes_only):
    votes_only.forget(case=votes_only.exported("votes")[3]["pair_id"])
    result = votes_only.compare("new", "old")
    assert (result.decision, result.head_to_head.n) == ("a", 24)


def test_an_audit_goes_on_as_after_an_exclusion(judged):
    rows = audit(judged, 60, blind=True, category="odd")
    with Sandbox(judged.backup()) as twin:
        twin.exclude(rows[0]["pair_id"], "why")
        judged.forget(case=rows[0]["pair_id"])
        boards = [each.leaderboard(category="odd").rows for each in (judged, twin)]
    assert boards[0][0].calibrated_win_rate
    assert boards[0] == boards[1]


def test_it_names_the_backups_that_hold_the_case(project):
    project.load([verdict(0)])
    project.backup("early.db")
    project.load(log("new"))
    backup = project.backup()
    assert project.forget(case=CASE).copies == [backup]
    project.backup("late.db")
    assert project.forget(case=CASE).copies == [backup]


def test_it_says_so_when_a_reader_keeps_the_old_pages(logs, monkeypatch):
    monkeypatch.setattr(store_module, "LOCK_TIMEOUT", 0.1)
    with closing(sqlite3.connect(logs.path, isolation_level=None)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT count(*) FROM texts").fetchall()
        with pytest.raises(RejudgeError, match=r"still on the disk.*check --repair"):
            logs.forget(case=CASE)
        assert on_disk(logs, *TRACES)
    assert logs.check(repair=True) == []
    assert on_disk(logs, *TRACES) == []


def test_it_refuses_while_a_reply_may_still_come(logs):
    with try_lock(logs.path, "a judge"), pytest.raises(RejudgeError, match="model run"):
        logs.forget(case=CASE)
    replies.add_submission(logs.store, "token", "task", "address", "{}", [1], 1)
    with pytest.raises(RejudgeError, match="Batch API"):
        logs.forget(case=CASE)
    assert logs.status().forgotten_cases == 0


@pytest.mark.parametrize(
    ("which", "message"),
    [
        ({}, "Say what to forget"),
        ({"case": [CASE, "none"]}, "No case has the id 'none'"),
        ({"matching": "  "}, "at least 3"),
    ],
)
def test_a_wrong_request_forgets_nothing(logs, which, message):
    before = samples.dump(logs.path)
    with pytest.raises(RejudgeError, match=message):
        logs.forget(**which)
    assert samples.dump(logs.path) == before


def test_the_command_lists_the_cases_and_asks(logs, run):
    refused = CliRunner().invoke(cli, ["forget", "--matching", "quill"], input="n\n")
    assert refused.exit_code == 1
    assert CASE in refused.output
    assert on_disk(logs, *TRACES)

    assert "Forgot 1 case." in run("forget", "--matching", "quill", "--yes").output
    assert on_disk(logs, *TRACES) == []


def test_the_command_fails_if_the_text_is_in_a_name(project, run):
    project.load([vote(0, reviewer="quill")])
    project.settings(guidelines="Ask Quill.")
    output = run("forget", "--matching", "quill", "--yes", code=1).output
    assert "still in the store, in votes.reviewer" in output
    assert project.settings().guidelines == "Ask [forgotten]."


def test_a_gate_names_cases_by_id_unless_asked_for_the_words(project, run):
    project.load([verdict(n, "model_b", question_id=f"case{n}") for n in range(30)])
    gate = ["compare", "ant", "bee", "--fail-if", "worse", "-o", "gate.md"]
    run(*gate, code=3)
    assert "| case" in Path("gate.md").read_text()
    assert "Question" not in Path("gate.md").read_text()
    run(*gate, "--show-prompts", code=3)
    assert "Question" in Path("gate.md").read_text()


@pytest.mark.parametrize("number", [1, 2])
def test_an_upgraded_store_forgets_and_names_the_copy_from_before(number):
    packed = Path(samples.__file__).with_name("promises") / "stores" / f"format_{number}.db.xz"
    Path("old.db").write_bytes(lzma.decompress(packed.read_bytes()))
    with Sandbox("old.db") as project:
        row = project.exported("votes")[0]
        [copy] = project.forget(case=row["pair_id"]).copies
        assert "before-upgrade" in copy.name
        assert on_disk(project, row["instruction"]) == []
        assert project.check() == []


def test_a_review_that_is_open_moves_on_and_never_shows_the_case(logs):
    review = logs.review(compare=("new", "old"))
    shown = review.item.pair.prompt.case_id
    logs.forget(case=shown)
    review.vote(1)
    later = []
    while review.item:
        later.append(review.item.pair.prompt.case_id)
        review.vote(1)
    assert {shown, *later} == {CASE, "ticket-1", "ticket-2", "ticket-3"}
    assert len(later) == 3
    assert logs.check() == []


def test_a_single_answer_goes_with_its_grades_and_labels(project):
    def graded(number, words, **cells):
        texts = {"instruction": f"{words}?", "output": f"{words}.", "note": f"On {words}"}
        return {"question_id": number, "model": "new", "grade": "pass", **texts, **cells}

    for who in ({"judge": "owl"}, {"reviewer": "r1"}):
        rows = [graded(0, "zqxj", **who), graded(1, "Other", **who)]
        project.load(rows)
    [case] = project.forget(case="0").cases
    assert (case.verdicts, case.votes) == (1, 1)
    assert project.load(rows).number is None
    assert on_disk(project, *TRACES) == []
    assert "Left out: 1 forgotten case." in project.grades().notes
    assert {row["output"] for row in project.exported("grades")} == {"Other."}
    assert project.check() == []


def test_a_gate_quotes_no_prompt_that_the_old_model_lacks(project, run):
    for model, count in (("new", 20), ("old", 10)):
        rows = [{"instruction": f"Zqxj {n}?", "output": model} for n in range(count)]
        project.load(rows, model=model)
    output = run("compare", "new", "old", "--fail-if", "worse", "-o", "gate.md", code=1).output
    assert "no answer to 10 of the 20" in output
    assert "Zqxj" not in output + Path("gate.md").read_text()
