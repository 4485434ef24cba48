"""Images on their way into the store, and out again."""

import pickle
import struct
import zlib
from pathlib import Path

import pytest

from rejudge.db.ingest import batches
from rejudge.db.queries.answers import LatestAnswers, active_prompts
from rejudge.db.records import Filters
from rejudge.engine import RejudgeError
from rejudge.engine.formats.chat.messages import read_steps
from rejudge.engine.support import images
from tests.engine.formats.test_traces import CALLS, RESULT, model, span
from tests.images import BLUE, GREEN, RED, asks, data_url, encoded, logs, part, picture, says

CASE = Path(__file__).parents[2] / "cases" / "images"
BASE64 = encoded(RED)
ADDRESS = "https://files.invalid/a.png"


def prompts(project):
    return list(active_prompts(project.store, Filters()))


def shown(steps):
    return [(step.name, step.turn, step.image and step.image.read()) for step in steps]


def stored(project):
    return sorted(project.store.column("SELECT bytes FROM attachments"))


def test_two_images_with_the_same_words_are_two_prompts_and_each_is_stored_once(project):
    report = project.import_files(CASE)
    assert [len(prompt.trace) for prompt in prompts(project)] == [1, 1]
    assert len(stored(project)) == 2
    assert not project.store.value("SELECT 1 FROM texts WHERE text LIKE '%iVBOR%'")
    assert not any("image" in note for note in report.notes)
    assert project.import_files(CASE).number is None
    assert project.check() == []


@pytest.mark.parametrize(
    "shape",
    [
        {"type": "image_url", "image_url": data_url(RED)},
        {"type": "input_image", "image_url": data_url(RED), "detail": "auto"},
        {"type": "image", "source": {"type": "base64", "media_type": "image/gif", "data": BASE64}},
        {"inlineData": {"mimeType": "image/png", "data": BASE64.rstrip("=")}},
        {"image": {"format": "png", "source": {"bytes": RED}}},
        {"type": "blob", "modality": "image", "content": BASE64},
        {"type": "uri", "modality": "image", "uri": data_url(RED)},
        {"type": "file", "mediaType": "image/png", "data": f"{BASE64[:40]}\n{BASE64[40:]}"},
        {"type": "image", "image": {"image": {"url": data_url(RED)}}},
    ],
)
def test_every_shape_reads_as_the_same_steps_whichever_part_is_first(shape):
    message = {"role": "user", "content": [shape, {"type": "text", "text": "What is this?"}]}
    steps = read_steps([message], "messages")
    assert steps == read_steps([asks(RED)], "messages")
    assert steps[1].image.description == "PNG, 8 × 8"


def test_images_beside_the_content_are_read():
    message = {"role": "user", "content": "What is this?", "images": [BASE64]}
    assert read_steps([message], "messages") == read_steps([asks(RED)], "messages")


@pytest.mark.parametrize("form", ["JPEG", "WEBP", "GIF"])
def test_the_type_is_what_the_bytes_are(form):
    assert images.inspect_image(picture(size=(3, 2), form=form)) == (f"image/{form.lower()}", 3, 2)


@pytest.mark.parametrize(
    "source",
    [
        ADDRESS,
        "__REDACTED__",
        RED[:-20],
        picture(size=(90, 90), form="JPEG")[:-30],
        picture(form="BMP"),
        b"<svg onload='alert(1)' xmlns='http://www.w3.org/2000/svg'/>",
    ],
    ids=["address", "redacted", "cut-png", "cut-jpeg", "bmp", "svg"],
)
def test_what_is_no_whole_image_is_kept_as_written_and_named(project, source):
    report = project.load(logs(source))
    [prompt] = prompts(project)
    assert prompt.trace[0].is_image
    assert part(source)["image_url"]["url"] in prompt.trace[0].text
    assert stored(project) == []
    assert "Nothing is fetched" in " ".join(report.notes)


@pytest.mark.parametrize("side", [7_100, 10_000, 60_000])
def test_a_small_file_of_too_many_pixels_is_refused(project, side):
    header = b"IHDR" + struct.pack(">II", side, side) + RED[24:29]
    bomb = RED[:12] + header + struct.pack(">I", zlib.crc32(header)) + RED[33:]
    with pytest.raises(RejudgeError, match="line 1: an image has over 50,000,000 pixels"):
        project.load(logs(bomb))


def test_a_file_of_too_many_bytes_is_refused(project, monkeypatch):
    monkeypatch.setattr(images, "MAX_BYTES", 50)
    with pytest.raises(RejudgeError, match=f"has {len(RED)} bytes, and the limit is 50"):
        project.load(logs(RED))


def test_only_the_users_images_are_the_prompts_each_with_its_turn(project):
    call = {"role": "assistant", "tool_calls": [{"id": "c", "function": {"name": "look"}}]}
    result = {"role": "tool", "tool_call_id": "c", "content": {"type": "image", "data": BASE64}}
    reply = {"role": "assistant", "content": [part(GREEN)]}
    messages = [asks(text=" "), call, result, says("Go on."), asks(BLUE, text=" "), reply]
    project.load([{"model": "new", "messages": messages}])
    [prompt] = prompts(project)
    assert shown(prompt.trace) == [("user image", 2, BLUE)]
    answer = LatestAnswers(project.store, ["new"]).latest(prompt, "new")
    assert shown(step for step in answer.trace if step.is_image) == [
        ("tool image", 0, RED),
        ("user image", 0, BLUE),
        ("assistant image", 0, GREEN),
    ]


def test_a_link_in_a_tools_own_data_stays_data():
    result = {"role": "tool", "content": {"type": "image", "url": ADDRESS}}
    assert [step.kind for step in read_steps([result], "messages")] == ["tool_result"]


def test_a_case_pairs_by_its_id_though_its_address_is_signed_anew(project):
    project.load([logs(f"{ADDRESS}?sig={side}", id="7")[side] for side in (0, 1)])
    assert len(prompts(project)) == 1


def test_a_case_whose_image_changes_is_named(project):
    assert not project.load(logs(RED, id="7")[:1] + logs(GREEN, id="8")[:1]).notes
    report = project.load(logs(BLUE, id="7")[1:] + logs(GREEN, id="8")[1:])
    assert "images differ between logs in 1 case: 7." in " ".join(report.notes)


def test_inspect_keeps_an_image_apart_and_an_example_is_not_the_prompt(project):
    def asked(key):
        parts = [
            {"type": "text", "text": "Colour?"},
            {"type": "image", "image": f"attachment://{key}"},
        ]
        return {"role": "user", "content": parts}

    request = [asked("a"), says("Red."), asked("b")]
    sample = {"id": 1, "input": request, "messages": [*request, says("Blue.")]}
    attachments = {"a": data_url(RED), "b": data_url(BLUE)}
    project.load([{"model": "m", "task": "t", "epoch": 1, "attachments": attachments, **sample}])
    assert shown(prompts(project)[0].trace) == [("user image", 1, BLUE)]
    assert stored(project) == sorted([RED, BLUE])


def judged_pair(**cells):
    sides = {
        "conversation_a": [asks(RED), says("a"), asks(BLUE, ADDRESS, text="And?"), says("b")],
        "conversation_b": [
            asks(RED),
            says("c"),
            asks(BLUE, ADDRESS, text="And?"),
            says([part(GREEN)]),
        ],
    }
    return {"model_a": "x", "model_b": "y", **sides, "winner": "model_a", "judge": "j", **cells}


@pytest.mark.parametrize("name", ["verdicts.jsonl", "verdicts.csv"])
def test_an_export_carries_its_images_to_another_store(project, new_project, name):
    project.load([judged_pair(), judged_pair(case_id="7")])
    project.export("verdicts", name)
    other = new_project()
    other.import_files(name)
    assert stored(other) == sorted([RED, BLUE, GREEN])
    sql = "SELECT id FROM items ORDER BY id"
    assert other.store.column(sql) == project.store.column(sql)
    assert project.import_files(name).number is None


def test_a_merge_brings_the_images(project, new_project):
    project.load(logs(RED))
    other = new_project()
    other.load(logs(RED, BLUE))
    project.import_files(other.path)
    assert stored(project) == sorted([RED, BLUE])
    assert project.check() == []


def test_repair_deletes_the_images_of_an_interrupted_import(project, monkeypatch, run):
    project.load(logs(RED))
    with monkeypatch.context() as patch:
        patch.setattr(batches, "change_and_refresh", lambda *arguments: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            project.load(logs(BLUE))
    assert len(stored(project)) == 2
    run("check", "--repair")
    assert stored(project) == [RED]


@pytest.mark.parametrize(
    "edit", ["DELETE FROM attachments", "UPDATE attachments SET bytes = zeroblob(75)"]
)
def test_a_lost_image_is_noticed_by_check_and_when_it_is_needed_and_no_sooner(project, edit):
    project.load(logs(RED))
    with project.store.writing():
        project.store.run(edit)
    [prompt] = prompts(project)
    with pytest.raises(RejudgeError, match="damaged"):
        prompt.trace[0].image.read()
    assert "attachments" in " ".join(project.check())


def test_a_stored_image_outlives_its_connection_and_can_go_to_another_process(project):
    project.load(logs(RED))
    pickled = pickle.dumps(prompts(project))
    project.close()
    assert pickle.loads(pickled)[0].trace[0].image.read() == RED


def test_a_trace_gives_the_prompt_the_users_image_and_not_an_agents_screenshot(project):
    def trace(name, image):
        given = [asks(image, text="Look closely. What is this?")]
        return [
            span(0, given={"question": "What is this?"}, gave="A lamp.", trace=name),
            model(1, given, CALLS, trace=name),
            model(2, [*given, CALLS, RESULT, asks(GREEN, text="Seen:")], "A lamp.", trace=name),
        ]

    project.load(trace("one", RED) + trace("two", BLUE))
    assert sorted(shown(prompt.trace) for prompt in prompts(project)) == sorted(
        [("user image", 1, image)] for image in (RED, BLUE)
    )
    assert stored(project) == sorted([RED, BLUE, GREEN])
