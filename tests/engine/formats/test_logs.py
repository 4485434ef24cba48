"""Chat logs and traces in tables: reading them, and exporting them whole."""

import json
from contextlib import closing
from pathlib import Path

import pytest

from rejudge.db.connection.store import Store
from rejudge.db.traces import Step
from rejudge.engine import RejudgeError
from rejudge.engine.formats.chat.message_writer import to_messages
from rejudge.engine.formats.chat.messages import read_steps
from rejudge.engine.formats.kit.options import ImportOptions
from rejudge.engine.importing.read import read_records
from tests.engine.formats.log_examples import call, says, talk, task
from tests.samples import query, write

CASES = Path(__file__).parents[2] / "cases"
TRACE = (
    Step("system", "Be brief."),
    Step("user", "Where?"),
    Step("tool_call", '{"id": 7}', "find", "c1"),
    Step("tool_result", "shipped", "find", "c1"),
)
IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
HI = says("user", "Hi")


def read_file(path, **options):
    with closing(Store(Path("empty.db"), create=True)) as store:
        records, summary = read_records(path, store, ImportOptions(**options))
    notes = summary.notes()
    return records, " ".join(notes)


def read(rows, **options):
    return read_file(write(Path("log.jsonl"), rows), **options)


def pair_of(side_a, side_b, **cells):
    sides = {"conversation_a": side_a, "conversation_b": side_b}
    return {"model_a": "x", "model_b": "y", "winner": "x", **sides, **cells}


@pytest.mark.parametrize(
    "cells",
    [
        {"messages": talk("Where?", "Sent.")},
        {
            "system": [{"type": "text", "text": "Be brief."}],
            "messages": [
                says("user", "Where?"),
                says(
                    "assistant",
                    [{"type": "tool_use", "id": "c1", "name": "find", "input": {"id": 7}}],
                ),
                says("user", [{"type": "tool_result", "tool_use_id": "c1", "content": "shipped"}]),
                says("assistant", [{"type": "text", "text": "Sent."}]),
            ],
        },
        {
            "instructions": "Be brief.",
            "input": "Where?",
            "output": [
                {
                    "type": "function_call",
                    "call_id": "c1",
                    "name": "find",
                    "arguments": '{"id": 7}',
                },
                {"type": "function_call_output", "call_id": "c1", "output": "shipped"},
                says("assistant", [{"type": "output_text", "text": "Sent."}]),
            ],
        },
        {
            "conversations": [
                {"from": "system", "value": "Be brief."},
                {"from": "human", "value": "Where?"},
                {
                    "from": "function_call",
                    "value": '{"id":"c1","name":"find","arguments":{"id":7}}',
                },
                {"from": "observation", "value": "shipped", "tool_call_id": "c1"},
                {"from": "gpt", "value": "Sent."},
            ]
        },
    ],
)
def test_every_shape_gives_the_same_answer(cells):
    [answer], notes = read([{"id": 1, "model": "m", **cells}])
    assert (answer.prompt.case_id, answer.prompt.turns) == ("1", ("Where?",))
    assert (answer.replies, answer.trace, notes) == (("Sent.",), TRACE, "")


@pytest.mark.parametrize(
    ("ending", "reply", "kind", "note"),
    [
        ([call()], "", "tool_call", "ends in a tool call"),
        ([says("assistant", [IMAGE])], "", "attachment", "an image is only an address"),
        ([says("assistant", "<think>Hm, so")], "", "reasoning", "ends in reasoning"),
        ([says("assistant", "Well."), says("assistant", "No.")], "No.", "assistant", "twice"),
        ([says("assistant", None, refusal="No.")], "No.", "user", "refusal"),
        ([says("assistant", "Yes."), {"type": "novel"}], "Yes.", "attachment", "novel"),
        ([says("assistant", "Yes."), says("user", "Thanks")], "Yes.", "metadata", "after the last"),
    ],
)
def test_an_odd_ending_is_kept_and_named(ending, reply, kind, note):
    logs = [[HI, *ending], talk("Bye")]
    [answer, _], notes = read([{"model": "m", "messages": messages} for messages in logs])
    assert (answer.replies, answer.steps()[-1].kind) == ((reply,), kind)
    assert note in notes
    assert read_steps(to_messages(answer.steps()), "trace") == answer.steps()


@pytest.mark.parametrize(("cells", "prompts"), [({"id": "t"}, 1), ({}, 2)])
def test_later_turns_may_differ_only_under_an_id(cells, prompts):
    rows = [
        {
            **cells,
            "model": name,
            "messages": [*talk("Hi"), says("user", name), says("assistant", "Ok")],
        }
        for name in ("v1", "v2")
    ]
    answers, _ = read(rows)
    assert len({answer.prompt for answer in answers}) == prompts


def test_two_versions_under_one_name_are_refused(project):
    with pytest.raises(RejudgeError, match="Without a model for each"):
        project.import_files(*CASES.glob("chat-logs/v?.jsonl"), constants={"model": "m"})


def test_a_shared_policy_is_the_prompts():
    verdicts, _ = read_file(CASES / "chat-logs/two-policies.jsonl")
    policies = [verdict.pair.prompt.trace[0].text for verdict in verdicts]
    assert policies == ["Returns: 30 days.", "Returns: 60 days."]
    assert not any(answer.trace for verdict in verdicts for answer in verdict.pair)


def test_system_and_context_columns():
    given = (Step("system", "S"), Step("context", "C"))
    row = {"instruction": "Q", "system": "S"}
    [prompt], _ = read([row | {"context": "C"}])
    [answer], _ = read([row | {"context": "C", "output": "A", "generator": "m"}])
    sides = {"model_a": "x", "model_b": "y", "output_a": "A", "output_b": "B", "context_a": "C"}
    [pair], _ = read([row | sides])
    assert prompt.trace == given
    assert (answer.prompt.trace, answer.trace) == ((), (*given, Step("user", "Q")))
    assert (pair.prompt.trace, pair.a.trace, pair.b.trace) == (given[:1], answer.trace, ())


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["jsonl", "csv"])
@pytest.mark.parametrize("what", ["votes", "verdicts", "grades", "annotations"])
def test_exports_import_back_to_the_same_ids(new_project, what, ending):
    first = new_project()
    longer = [*talk("Where?"), says("user", [IMAGE]), call()]
    row = pair_of(talk("Where?", "- Sent."), longer, case_id="-1", context_a=["C"])
    if what == "grades":
        first.load([{"model": "x", "grade": 3, "case_id": "-1", "conversation": talk("Q", "- A")}])
    else:
        first.load([row], kind="votes" if what == "votes" else "verdicts", baseline="y")
    first.export(what, f"out.{ending}")
    second = new_project()
    second.import_files(f"out.{ending}")
    ids = "SELECT id FROM answers WHERE trace_id IS NOT NULL ORDER BY id"
    assert query(second.path, ids) == query(first.path, ids) != []


def test_a_blind_handout_has_no_metadata_and_comes_back(project):
    traced = [says("metadata", "secret-model"), *talk("Where?", "A")]
    project.load([pair_of(traced, talk("Where?", "B"), judge="j")])
    project.hand_out("out.jsonl", blind=True)
    text = Path("out.jsonl").read_text()
    assert ("secret-model" in text, "shipped" in text) == (False, True)
    project.load([json.loads(text) | {"winner": "tie", "trace_a": "[cut off"}])
    assert "secret-model" in json.dumps(project.exported("votes"))


def test_preferences_are_conversational_after_what_the_sides_share(project):
    project.load([pair_of(talk("Where?", "A"), talk("Where?", "B"), reviewer="r")])
    [row] = project.exported("preferences")
    assert [message["role"] for message in row["prompt"]] == ["system", "user", "assistant", "tool"]
    assert row["prompt"][2]["tool_calls"][0]["function"]["arguments"] == {"id": 7}
    assert (row["chosen"], row["rejected"]) == ([says("assistant", "A")], [says("assistant", "B")])


@pytest.mark.parametrize(
    "row",
    [
        {"prompt": "Hi", "chosen": "A", "rejected": "B"},
        {"prompt": [HI], "chosen": [says("assistant", "A")], "rejected": says("assistant", "B")},
        {"chosen": [HI, says("assistant", "A")], "rejected": [HI, says("assistant", "B")]},
        {"chosen": "\n\nHuman: Hi\n\nAssistant: A", "rejected": "\n\nHuman: Hi\n\nAssistant: B"},
    ],
)
def test_a_preference_is_a_vote_for_the_chosen(row):
    [vote], _ = read([row])
    assert (vote.item.prompt.turns, vote.value, vote.reviewer) == (("Hi",), 1, "log")
    assert [(side.replies, side.trace) for side in vote.item] == [(("A",), ()), (("B",), ())]


def test_label_studio_asks_which_was_on_the_left():
    row = task(1, "right", "none") | {"data": {"q": "Q", "one": "A", "two": "B"}}
    with pytest.raises(RejudgeError, match=r"q, one, two.*output_a"):
        read([row])
    [vote], notes = read([row], columns={"q": "prompt", "data.two": "output_a", "one": "output_b"})
    assert (vote.item.a.replies, vote.value, vote.reviewer) == (("B",), 0, "r0@example.org")
    assert "neither side" in notes


def test_harness_samples_come_once_for_all_filters():
    sample = {"doc_id": 0, "doc": {"question": "Why?"}, "resps": [["So."]]}
    sample["arguments"] = {"gen_args_0": {"arg_0": "<s>Why?"}}
    [answer], _ = read([sample | {"filter": name} for name in "ab"], model="m")
    assert (answer.prompt.turns, answer.trace) == (("Why?",), (Step("user", "<s>Why?"),))


def test_logs_that_inspect_wrote_pair_by_sample():
    old, _ = read_file(CASES / "tools/inspect.json")
    new, _ = read_file(CASES / "tools/inspect.eval")
    assert [answer.prompt.case_id for answer in new] == ["t1", "t2"]
    assert [(one.prompt, one.trace) for one in old] == [(one.prompt, one.trace) for one in new]
    assert [step.kind for step in new[1].trace] == ["system", "user", "tool_call", "tool_result"]


def test_results_that_promptfoo_wrote_pair_by_test():
    records, notes = read_file(CASES / "tools/promptfoo.json")
    answers = [record for record in records if hasattr(record, "model")]
    assert {answer.prompt.turns[0] for answer in answers} == {
        "Name a red fruit.",
        "Do not explode.",
    }
    assert (len(answers), len({answer.model for answer in answers})) == (6, 4)
    assert "2 rows: there is no reply" in notes


@pytest.mark.parametrize(
    ("response", "reply"),
    [
        (" it is sent.", "Sir, it is sent."),
        ("Sir, it is sent.", "Sir, it is sent."),
        ("Sir,", "Sir,"),
    ],
)
def test_a_response_goes_on_from_a_prefill(response, reply):
    [answer], _ = read([{"messages": talk("Where?", "Sir,"), "response": response}])
    assert answer.replies == (reply,)


def test_retrieved_texts_inside_a_message_are_context():
    content = [
        {"type": "document", "title": "Policy", "source": {"type": "text", "data": "30 days"}},
        {"type": "search_result", "title": "FAQ", "content": [{"type": "text", "text": "Ask."}]},
        {"type": "text", "text": "Refund?"},
    ]
    [answer], _ = read([{"messages": [says("user", content), says("assistant", "Yes.")]}])
    assert answer.trace == (
        Step("context", "30 days", "Policy"),
        Step("context", "Ask.", "FAQ"),
        Step("user", "Refund?"),
    )


@pytest.mark.parametrize("source", [(), ("--prompts", "log.jsonl")])
def test_generating_warns_that_a_logs_context_is_not_sent(run, source):
    log = [{"id": "t1", "messages": talk("Where?", "Sent."), "context": "It left on Monday."}]
    run("import", write(Path("log.jsonl"), log))
    result = run("generate", "--model", "new", "--dry-run", *source)
    assert "On 1 prompt a logged run had context" in result.stderr


def test_a_case_that_every_log_rewords_is_a_new_prompt(project):
    def import_logs(question):
        files = []
        for model in ("new", "old"):
            row = {"id": "t1", "model": model, "messages": talk(question, f"{model}: {question}")}
            files.append(write(Path(f"{model}.jsonl"), [row]))
        return " ".join(project.import_files(*files).notes)

    import_logs("Where?")
    assert "a new first message in 1 case" in import_logs("When?")
    assert "first message" not in import_logs("Where?") + import_logs("When?")
    pairs = project.next_pairs(compare=("new", "old"))
    assert {row["instruction"] for row in pairs} == {"Where?", "When?"}
    assert all(row["output_a"].endswith(row["instruction"]) for row in pairs)


def test_the_sample_of_two_logs_shows_their_traces(project, run):
    paths = []
    for model in ("v1", "v2"):
        roles = {"system": f"You are {model}.", "user": "Hello.", "assistant": "Hi."}
        messages = [{"role": role, "content": text} for role, text in roles.items()]
        row = {"id": "case-1", "model": model, "messages": messages}
        paths.append(write(project.path.with_name(f"{model}.jsonl"), [row]))
    assert run("import", *paths, "--dry-run").output.count("after 2 steps") == 2
