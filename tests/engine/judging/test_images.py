"""What judges and models are sent of images."""

import random
from io import BytesIO

import pytest
from PIL import Image

from tests.engine.llm.configs import model_config
from tests.images import BLUE, GREEN, RED, asks, data_url, encoded, logs, part, picture, says
from tests.server import completion, fair, prompt_of, refusal

JUDGE = ("judge", "--baseline", "old")


def urls_in(content):
    parts = [] if isinstance(content, str) else content
    return [each["image_url"]["url"] for each in parts if each["type"] == "image_url"]


def words_in(body):
    content = prompt_of(body)
    return content if isinstance(content, str) else "\n".join(p.get("text", "") for p in content)


@pytest.fixture(autouse=True)
def sighted(server):
    server.respond = lambda body: fair(body | {"messages": [{"content": words_in(body)}]})


def test_the_judge_gets_each_prompts_image_once_and_is_not_asked_again(project, server, run):
    project.load(logs(RED, BLUE))
    assert "trace" not in run(*JUDGE).output
    sent = sorted(urls_in(prompt_of(body)) for body in server.bodies)
    assert sent == sorted([data_url(each)] for each in (RED, BLUE) * (len(sent) // 2))
    assert project.row("new").win_rate.value > 50
    assert not project.store.value("SELECT 1 FROM replies WHERE sent LIKE '%base64%'")
    assert "Done: 0" in run(*JUDGE).output


def test_the_same_words_with_other_images_are_not_all_shown_in_one_order(project, server, run):
    project.load(logs(*(picture((shade, 0, 0)) for shade in range(12))))
    run(*JUDGE, "--judge", "reasons", "--limit", "12")
    assert {row["shown_first"] for row in project.exported("verdicts")} == {"model_a", "model_b"}


def test_a_sides_own_images_are_sent_as_its_own(project, server, run):
    old, new = logs(RED)
    call = {"role": "assistant", "tool_calls": [{"id": "c", "function": {"name": "look"}}]}
    new["messages"][1:1] = [call, {"role": "tool", "tool_call_id": "c", "content": [part(BLUE)]}]
    project.load([old, new])
    run(*JUDGE)
    for body in server.bodies:
        assert urls_in(prompt_of(body)) == [data_url(RED), data_url(BLUE)]
        caption, words = prompt_of(body)[2]["text"], prompt_of(body)[-1]["text"]
        assert ("only in the first" in caption) == (words.index("good") < words.index("poor"))
        assert caption.partition(",")[0] in words


def test_an_image_that_the_store_lacks_fails_unsent_and_unfetched(project, server, run):
    project.load(logs(f"{server.root}/a.png"))
    assert "is never fetched" in run(*JUDGE, code=1).output
    failures = project.exported("verdicts")
    assert {row["winner"] for row in failures} == {"failed"}

    project.load(logs(RED), update=True)
    assert "cannot be sent" in run(*JUDGE, "--limit", len(failures)).output
    assert set(server.paths) == {"/v1/chat/completions"}
    assert all(urls_in(prompt_of(body)) == [data_url(RED)] for body in server.bodies)
    assert len(project.exported("verdicts")) == 2 * len(failures)


@pytest.mark.parametrize(
    ("status", "message"),
    [
        (400, "Invalid content type. image_url is only supported by certain models."),
        (404, "No endpoints found that support image input"),
        (500, "image input is not supported - hint: you may need to provide the mmproj"),
    ],
)
def test_a_model_that_takes_no_images_is_an_error(project, server, run, status, message):
    project.load(logs(RED))
    server.respond = lambda body: refusal(status, message)
    assert "takes no images" in run(*JUDGE, code=1).output
    failures = [row["failure"] for row in project.exported("verdicts")]
    assert all(message.rstrip(".") in cause for cause in failures)
    assert [urls_in(prompt_of(body)) for body in server.bodies] == [[data_url(RED)]] * len(failures)


def test_the_estimate_goes_by_pixels_and_not_by_bytes(new_project, server):
    noise = BytesIO()
    Image.frombytes("L", (1024, 1024), random.Random(0).randbytes(1024**2)).save(noise, "PNG")

    def tokens(image):
        project = new_project()
        project.load(logs(image))
        plan = project.judge(baseline="old", dry_run=True, prices=(1e6, 0))
        assert encoded(image)[:40] not in plan.sample_prompt
        return plan.cost / plan.planned / 1.25

    plain = tokens(picture(size=(1024, 1024)))
    assert tokens(noise.getvalue()) == plain
    assert plain - tokens(RED) == pytest.approx(1659 - 258, abs=3)


def test_a_batch_holds_the_images(project, server, run):
    project.load(logs(RED, BLUE))
    run(*JUDGE, "--batch")
    rows = server.rows_of(server.batches[0])
    assert {url for row in rows for url in urls_in(prompt_of(row["body"]))} <= set(
        map(data_url, [RED, BLUE])
    )
    assert all(urls_in(prompt_of(row["body"])) for row in rows)


def test_generate_sends_each_image_with_its_turn(project, server, run):
    messages = [asks(RED, GREEN), says("Red."), asks(BLUE, text=""), says("Blue.")]
    project.load([{"model": "old", "messages": messages}])
    server.respond = lambda body: completion("good")
    assert "Warning" not in run("generate", "--model", "new").output
    sent = [[urls_in(message["content"]) for message in body["messages"]] for body in server.bodies]
    first = [data_url(RED), data_url(GREEN)]
    assert sent == [[first], [first, [], [data_url(BLUE)]]]
    assert "Done: 0" in run("generate", "--model", "new").output
    assert "Would send 0" not in run(*JUDGE, "--dry-run").output


def test_a_completion_model_is_not_asked_without_the_image(project, server, run):
    project.load(logs(RED))
    config = model_config(requires_chatml=False)
    assert "Use a chat model" in run("generate", "--config", config, code=1).output
    assert server.bodies == []
