"""Tracing tools' exports: what their SDKs write, and the shapes of their services' downloads."""

import base64
import copy
import csv
import io
import json
import lzma
import random
from contextlib import suppress
from pathlib import Path

import pytest
from PIL import Image

from rejudge.db.records import Answer, Prompt, Verdict, Vote
from rejudge.engine import RejudgeError
from rejudge.engine.formats.kit.options import ImportOptions
from rejudge.engine.importing import spool
from rejudge.engine.importing.advice import Invocation
from rejudge.engine.importing.discover import find_files
from rejudge.engine.importing.read import read_files
from tests.engine.formats.log_examples import says
from tests.engine.formats.test_logs import CASES
from tests.samples import dump, query, write
from tests.server import Server, fair, prompt_of, refusal

TRACES = CASES / "traces"
SDKS = TRACES / "sdks"
ASKS = says("user", "Order 7?")
CALLS = {
    "role": "assistant",
    "tool_calls": [{"id": "c1", "function": {"name": "track", "arguments": "{}"}}],
}
RESULT = {"role": "tool", "tool_call_id": "c1", "content": "left"}


@pytest.fixture
def read(project):
    """A function that gives the records of some files, or of some rows, and the notes on them."""

    def read(*paths, **options):
        if isinstance(paths[0], list):
            paths = [write(Path("app.jsonl"), paths[0])]
        given = Invocation(tuple(map(str, paths)))
        arguments = (Path("rejudge.db"), ImportOptions(**options), given, {}, set())
        *parts, summary = read_files(find_files(paths), *arguments)
        return [record for part in parts for _, record in part.records], " ".join(summary.notes())

    return read


def span(number, parent=None, kind="SPAN", given=None, gave=None, trace="t", **cells):
    """Return one of Langfuse's observations. They start in the order of their numbers."""
    return {
        "id": f"{trace}.{number}",
        "trace_id": trace,
        "parent_observation_id": "" if parent is None else f"{trace}.{parent}",
        "type": kind,
        "start_time": f"2027-01-01 09:00:{number:02}.000000",
        "end_time": f"2027-01-01 09:00:{number + 1:02}.000000",
        "input": given if isinstance(given, str | None) else json.dumps(given),
        "output": gave if isinstance(gave, str | None) else json.dumps(gave),
        **cells,
    }


def model(number, given, gave, parent=0, **cells):
    return span(number, parent, "GENERATION", given, gave, **cells)


def asked(question, answer, trace, **cells):
    return span(0, given=question, gave=answer, trace=trace, **cells)


def score(name, value, source="EVAL", trace="t", **cells):
    about = {"trace_id": trace, "data_type": "NUMERIC"}
    return {"name": name, "value": value, "source": source, **about, **cells}


def shown(answer):
    steps = [step for step in answer.visible_steps() if step.kind != "tools"]
    return [(step.name or step.kind, step.text) for step in steps]


def rows_of(path):
    text = lzma.decompress(path.read_bytes()) if path.suffix == ".xz" else path.read_bytes()
    return [json.loads(line) for line in text.splitlines()]


@pytest.mark.parametrize(
    "name", ["langfuse", "langsmith", "mlflow", "openinference", "otel_new", "otel_old"]
)
def test_a_chat_with_a_tool_is_one_case(read, name):
    records, _ = read(*sorted(TRACES.glob(f"{name}*")))
    [answer] = [record for record in records if isinstance(record, Answer)]
    assert (answer.model, answer.prompt.turns) == (name, ("Order 7?",))
    assert answer.replies == ("Shipped.",)
    steps = [(label, text.replace(" ", "")) for label, text in shown(answer) if text != "doc"]
    opening = [("system", "Bebrief."), ("user", "Order7?")]
    assert steps == [*opening, ("track", '{"n":7}'), ("track", "left")]
    assert dict(answer.columns)["tokens"] == "202"


@pytest.mark.parametrize("name", ["otel", "otel_events"])
def test_a_root_with_no_text_leaves_the_case_to_the_last_model_call(read, name):
    [answer], _ = read(SDKS / name)
    assert answer.prompt.turns == ("Where are orders 7 and 8?",)
    assert answer.replies == ("Both have shipped.",)
    assert shown(answer)[2:] == [("track", '{"order": 7}'), ("track", "left")]


@pytest.mark.parametrize("name", ["openinference", "langfuse", "langsmith", "mlflow"])
def test_every_tracer_gives_the_same_steps_for_an_agent_of_34_spans(read, name):
    (answer, *_), _ = read(SDKS / name)
    assert (answer.model, answer.replies) == (name, ("Both have shipped.",))
    assert shown(answer) == [
        ("system", "Lead the work."),
        ("user", "Where are orders 7 and 8?"),
        ("shipping.md", "Orders ship in two days."),
        ("given to plan", "Plan the work."),
        ("given to plan", "Policy: Orders ship in two days.\n\nWhere are orders 7 and 8?"),
        ("plan", "Ask the courier about each order."),
        ("ask_courier", '{"request": "Find order 7."}'),
        ("given to courier", "You are the courier."),
        ("courier › track", '{"order": 7}'),
        ("courier › track", "7: left the depot"),
        ("ask_courier", "Order 7 left."),
        ("ask_courier", '{"request": "Find order 8."}'),
        ("courier › track", '{"order": 8}'),
        ("courier › track", "8: left the depot"),
        ("ask_courier", "Order 8 left."),
    ]
    columns = dict(answer.columns)
    assert columns.keys() == {"session", "time", "latency", "tokens", "plan_tier"}
    assert (columns["session"], columns["tokens"], columns["plan_tier"]) == ("s1", "808", "gold")


def test_spans_may_come_in_any_order_and_any_file_and_twice(read, monkeypatch):
    monkeypatch.setattr(spool, "_MAX_BYTES_IN_MEMORY", 1)
    [whole], _ = read(SDKS / "langsmith", model="v1")
    rows = rows_of(SDKS / "langsmith/runs.jsonl.xz")
    random.Random(0).shuffle(rows)
    Path("v1").mkdir()
    write(Path("v1/a.jsonl"), rows[:20])
    Path("v1/b.json").write_text(json.dumps({"runs": rows[15:], "cursors": {}}))
    assert read("v1")[0] == [whole]
    assert read("v1/a.jsonl", "v1/b.json")[0] == [whole]


@pytest.mark.parametrize("form", ["api", "frame.csv", "frame.jsonl"])
def test_phoenix(read, form):
    [whole], _ = read(SDKS / "openinference", model="m")
    rows = []
    for batch in rows_of(SDKS / "openinference/spans.jsonl.xz"):
        [own] = batch["resourceSpans"][0]["scopeSpans"][0]["spans"]
        attributes = {each["key"]: next(iter(each["value"].values())) for each in own["attributes"]}
        row = {
            "name": own["name"],
            "span_kind": attributes.pop("openinference.span.kind"),
            "parent_id": own.get("parentSpanId"),
            "start_time": int(own["startTimeUnixNano"]) // 1000,
        }
        context = {"trace_id": own["traceId"], "span_id": own["spanId"]}
        if form == "api":
            rows.append(row | {"context": context, "attributes": attributes})
        else:
            row |= {f"context.{key}": value for key, value in context.items()}
            rows.append(row | {f"attributes.{key}": value for key, value in attributes.items()})
    if form == "frame.csv":
        with open(form, "w", newline="") as file:
            writer = csv.DictWriter(file, list({key: 0 for row in rows for key in row}))
            writer.writeheader()
            writer.writerows(rows)
    else:
        Path(form).write_text(json.dumps({"data": rows} if form == "api" else rows))
    result = {"label": "correct", "score": 1, "explanation": "It did."}
    note = {"span_id": own["spanId"], "name": "Right", "annotator_kind": "LLM", "result": result}

    (answer, grade), _ = read(form, write(Path("notes.jsonl"), [note]), model="m")
    assert answer.trace == whole.trace
    assert (grade.judge, grade.criterion, grade.value) == ("phoenix-llm", "right", 1)


def test_indexed_attributes_are_sorted_as_numbers(read):
    messages = [says(("user", "assistant")[n % 2], f"Message {n}") for n in range(13)]
    values = {f"prompt.{n}.{key}": each[key] for n, each in enumerate(messages) for key in each}
    values |= {"completion.0.role": "assistant", "completion.0.content": "Done."}
    pairs = [{"key": f"gen_ai.{key}", "value": {"stringValue": values[key]}} for key in values]
    own = {"traceId": "t", "spanId": "s", "attributes": sorted(pairs, key=str)}
    [answer], _ = read([{"resourceSpans": [{"scopeSpans": [{"spans": [own]}]}]}])
    assert answer.prompt.turns == tuple(f"Message {n}" for n in range(0, 13, 2))
    assert answer.replies[-1] == "Done."


def test_langfuse_with_a_row_for_the_trace(read):
    trace = {"id": "t", "timestamp": "2027-01-01T09:00:00Z", "bookmarked": False, "sessionId": "s"}
    trace |= {"input": "Order 7?", "output": "Sent!"}
    spans = [model(1, [ASKS], "Sent.", parent=None, total_cost=0.25)]
    apart, _ = read(write(Path("a.jsonl"), [trace]), write(Path("b.jsonl"), spans), model="m")
    together, _ = read([{"trace": trace, "observations": spans}], model="m")
    [answer] = apart
    assert apart == together
    assert (shown(answer)[1:], answer.replies) == ([("draft", "Sent.")], ("Sent!",))
    assert dict(answer.columns).items() >= {("session", "s"), ("cost", "0.25")}


@pytest.mark.parametrize(
    ("given", "gave"),
    [
        ({"frage": "Order 7?"}, {"antwort": "Sent."}),
        ({"ticket": "Order 7?", "user_id": "u1"}, {"answer": "Sent.", "sources": ["a"]}),
        ({"args": ["Order 7?"], "kwargs": {}}, "<generator object stream at 0x7f00>"),
        ({"input": {"question": "Order 7?"}}, {"question": "Order 7?", "mail": "Sent.", "n": 2}),
        ({"messages": [["user", "Order 7?"]]}, {"messages": [{"type": "ai", "content": "Sent."}]}),
        (None, None),
    ],
)
def test_the_root_may_call_its_question_and_answer_anything(read, given, gave):
    [answer], _ = read([span(0, given=given, gave=gave), model(1, [ASKS], "Sent.")])
    assert (answer.prompt.turns, answer.replies) == (("Order 7?",), ("Sent.",))
    assert shown(answer) == [("user", "Order 7?")]


def test_a_later_check_is_no_answer_and_an_evaluator_is_no_step(read):
    rows = [
        span(0, given="Order 7?", gave="Sent."),
        span(1, 0, name="find_customer", gave="A gold member."),
        model(2, [ASKS], "Sent."),
        span(3, 0, name="guard"),
        model(4, [says("user", "Is 'Sent.' safe?")], "Yes.", parent=3, name="gpt-9"),
        span(5, 0, "EVALUATOR"),
        model(6, [says("user", "Grade it.")], "10", parent=5),
    ]
    [answer], _ = read(rows)
    assert answer.replies == ("Sent.",)
    assert shown(answer)[1:] == [
        ("find_customer", "A gold member."),
        ("given to guard", "Is 'Sent.' safe?"),
        ("guard", "Yes."),
    ]


def test_a_prompt_that_grows_at_each_call_is_written_once(read):
    pages = [f"Page {n} says " + f"word{n} " * 200 for n in range(20)]
    rows = [span(0, given="Order 7?", gave="Step 19")]
    for n, page in enumerate(pages):
        prompt = "Answer this: Order 7?\n" + "\n".join(pages[: n + 1])
        rows.append(span(2 * n + 1, 0, "RETRIEVER", "Order 7?", [{"text": page}]))
        rows.append(model(2 * n + 2, [says("user", prompt)], f"Step {n}"))
    [answer], _ = read(rows)
    text = " ".join(step.text for step in answer.trace)
    assert answer.prompt.turns == ("Order 7?",)
    assert [text.count(page.strip()) for page in pages] == [1] * 20


def test_a_result_is_as_the_model_saw_it_and_a_call_recorded_twice_is_one(read):
    rows = [
        span(0, given="Order 7?", gave="Sent."),
        model(1, [ASKS], CALLS, usage_details={"total": 5}),
        model(2, [ASKS], CALLS, parent=1, usage_details={"total": 5}),
        span(3, 0, "TOOL", {}, "Parcel(state=2)", name="track"),
        model(4, [ASKS, CALLS, RESULT], "Sent."),
    ]
    [answer], _ = read(rows)
    assert shown(answer)[1:] == [("track", "{}"), ("track", "left")]
    assert dict(answer.columns)["tokens"] == "5"


def test_earlier_turns_and_a_document_tell_cases_with_the_same_words_apart(read):
    rows = []
    for trace in ("Cancel it?", "Refund it?"):
        history = [says("user", trace), says("assistant", "Sure?"), says("user", "Yes")]
        rows += [asked("Yes", "Done.", trace), model(1, history, "Done.", trace=trace)]
        rows.append(asked({"question": "Shorten it.", "mail": trace}, "No.", f"Mail: {trace}"))
    answers, notes = read(rows)
    assert len({answer.prompt for answer in answers}) == 4
    assert ("Cancel it?", "Yes") in [answer.prompt.turns for answer in answers]
    assert "several traces" not in notes


def test_a_tool_that_runs_after_the_last_reply_leaves_it_the_answer(read):
    rows = [span(0), model(1, [ASKS], "Sent."), span(2, 0, "TOOL", "Sent.", "ok", name="save")]
    [answer], _ = read(rows)
    assert answer.replies == ("Sent.",)


def test_an_image_that_only_the_model_s_span_has_is_part_of_the_prompt(read):
    rows = []
    for colour in ("red", "blue"):
        file = io.BytesIO()
        Image.new("RGB", (2, 2), colour).save(file, "PNG")
        url = f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"
        parts = [
            {"type": "text", "text": "What?"},
            {"type": "image_url", "image_url": {"url": url}},
        ]
        rows += [
            asked("What?", colour, colour),
            span(1, 0, "TOOL", trace=colour, name="look"),
            model(2, [says("user", parts)], "A square.", parent=1, trace=colour),
            model(3, [says("user", parts)], colour, trace=colour),
        ]
    red, blue = read(rows)[0]
    assert red.prompt != blue.prompt
    assert [step.image.width for step in red.prompt.trace] == [2]
    assert sum(step.is_image for step in red.trace) == 1


def test_what_was_not_recorded_is_named_and_is_no_blank_answer(read, project):
    with pytest.raises(RejudgeError, match=r"(?s)nothing to import.*its file of logs.*trace 7f01"):
        project.import_files(TRACES / "otel_old.jsonl")
    with pytest.raises(RejudgeError, match="same command as their spans"):
        project.import_files(TRACES / "otel_old_logs.jsonl")
    assert "first messages may be missing" in read(TRACES / "limit.jsonl")[1]

    rows = [
        asked("Order 7?", None, "t", level="ERROR"),
        model(1, [ASKS], "A plan."),
        model(1, '[{"role": "user", "content": "Ord', "Sent.", parent=None, trace="cut"),
    ]
    [prompt], notes = read(rows)
    assert (type(prompt), prompt.turns) == (Prompt, ("Order 7?",))
    assert "its answer was not recorded (as in trace t)" in notes
    assert "LENGTH_LIMIT (as in trace cut)" in notes


def test_scores_are_grades_or_labels_by_their_source(read):
    (_, grade, label), _ = read(SDKS / "mlflow")
    assert (type(grade), grade.judge, grade.value) == (Verdict, "grader", 1)
    assert (type(label), label.reviewer, label.value) == (Vote, "tester", 0)
    assert (label.criterion, label.scale.kind) == ("correct", "pass-fail")


def test_a_score_whose_source_or_scale_is_unknown_is_named(read):
    spans = write(Path("app.jsonl"), [asked("Order 7?", "Sent.", "t"), model(1, [], "A plan.")])
    rows = [
        score("faithful", 0.75),
        score("stars", 4, "ANNOTATION"),
        score("thumbs", 1, "API"),
        score("tone", 0, data_type="CATEGORICAL", string_value="warm"),
        score("recall", 1, observation_id="t.9"),
    ]
    scores = write(Path("scores.jsonl"), rows)
    (_, grade), notes = read(scores, spans)
    assert (grade.criterion, grade.grade) == ("faithful", 0.75)
    for words in (
        "'stars' is left out: nothing says which scale",
        "'thumbs' is left out: nothing says whether a person",
        "'tone' is left out: it is neither",
        "not in these files: recall",
    ):
        assert words in notes
    (_, _, *labels), _ = read(scores, spans, kind="votes", constants={"scale": "1-5"})
    assert [(each.criterion, each.value) for each in labels] == [("stars", 0.75), ("thumbs", 1)]


def test_traces_with_one_question_are_samples_that_keep_their_own_scores(project):
    rows = [asked(text, "Sent.", f"t{n}") for n, text in enumerate(["Hi", "Hi", "Where?"])]
    scores = [score("right", n % 2, trace=f"t{n}") for n in range(3)]
    files = write(Path("app.jsonl"), rows), write(Path("scores.jsonl"), scores)
    report = project.import_files(*files)
    assert [report.added[kind] for kind in ("answers", "grades")] == [3, 3]
    assert report.files == 2
    assert not any(project.import_files(*files).added.values())


def test_versions_pair_and_are_never_pooled(run):
    rows = [
        asked(f"Order {n}?", f"{version}: sent.", f"{version}{n}", version=version)
        | {"metadata": {"model": "gpt-9", "env": "test" if n < 3 else "live"}}
        for version in ("old", "new")
        for n in range(4)
    ]
    write(Path("both.jsonl"), rows)
    assert "--map KEY=model" in run("import", "both.jsonl", code=1).output
    assert (
        "No trace has"
        in run("import", "both.jsonl", "--map", "v=case_id", "--repeats", "runs", code=1).output
    )
    run("import", "both.jsonl", "--map", "version=model", "--where", "env=test")
    with Server() as server:
        run("judge", "--baseline", "old", "--base-url", server.url)
    assert query("rejudge.db", "SELECT count(*) FROM pairs") == [(3,)]


def test_a_dataset_s_example_pairs_graded_versions_whose_words_differ(project):
    for version in ("old", "new"):
        row = {"id": version, "run_type": "chain", "start_time": "2027-01-01T09:00:00"}
        row |= {"inputs": {"q": f"{version} Order 7?"}, "outputs": {"output": "Sent."}}
        row |= {"reference_example_id": "e1", "feedback_stats": {"right": {"n": 1, "avg": 1}}}
        report = project.import_files(write(Path(f"{version}.jsonl"), [row]), kind="verdicts")
    assert report.added["grades"] == 1
    assert query("rejudge.db", "SELECT count(*) FROM prompts") == [(1,)]


def test_traces_are_redacted_like_logs(project):
    mail = "To ann@example.com"
    rows = [asked(mail, "Sent.", "t", user_id=mail), span(1, 0, "TOOL", mail, mail, name="send")]
    project.import_files(write(Path("app.jsonl"), rows), redact=["email"])
    stored = "".join(dump("rejudge.db"))
    assert "[email-" in stored
    assert "ann@" not in stored


def test_a_trace_past_the_judge_s_context_fails_with_the_cause(run):
    for version in ("old", "new"):
        rows = []
        for n in range(12):
            trace = f"{version}{n}"
            rows.append(asked(f"Order {n}?", f"{version}: sent.", trace))
            rows.append(span(1, 0, "TOOL", {}, "word " * (5000 if n < 4 else 5), trace, name="get"))
        run("import", write(Path(f"{version}.jsonl"), rows))

    def respond(body):
        too_long = refusal(400, "Past the maximum context length", code="context_length_exceeded")
        return too_long if len(prompt_of(body)) > 20_000 else fair(body)

    with Server(respond) as server:
        output = run("judge", "--baseline", "old", "--base-url", server.url).output
    assert "Done: 8, failed: 4" in output
    assert "maximum context length" in output


@pytest.mark.parametrize("name", ["langfuse", "langsmith", "mlflow", "openinference", "otel_old"])
def test_damage_gives_a_message(read, name):
    def places(value):
        keys = value if isinstance(value, dict) else range(len(value))
        for key in keys:
            yield value, key
            if isinstance(value[key], dict | list):
                yield from places(value[key])

    chance = random.Random(0)
    rows = [row for path in sorted(TRACES.glob(f"{name}*")) for row in rows_of(path)]
    for _ in range(60):
        damaged = copy.deepcopy(rows)
        for holder, key in chance.sample(list(places(damaged)), 4):
            holder[key] = chance.choice([None, "", "x", -1, 1e300, True, [], [[1]], {"a": {}}])
        with suppress(RejudgeError):
            read(damaged)


def test_a_judge_that_a_user_set_up_neither_has_their_name_nor_replaces_their_label(read):
    spans = write(Path("app.jsonl"), [asked("Order 7?", "Sent.", "t")])
    rows = [score("good", 1, source, author_user_id="jo") for source in ("ANNOTATION", "EVAL")]
    (_, label, grade), _ = read(write(Path("scores.jsonl"), rows), spans)
    assert (label.reviewer, grade.judge) == ("jo", "langfuse-eval")
