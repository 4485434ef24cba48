"""Voting in a ballot in real Chromium, from the page to the leaderboard."""

import json
import os
import shutil
import signal
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from tests.engine.handouts.handout_samples import (
    CRITERIA,
    add_traced_answers,
    grade_answers,
    write_with_criteria,
)
from tests.images import RED, asks, encoded
from tests.samples import numbers, pair, query, tournament, verdict

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
QUIET_FLAGS = """
    --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync
""".split()

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on PATH")]


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET_FLAGS)


@pytest.fixture
def context(browser):
    """A fresh, offline profile. An error in a script or a breach of the policy fails the test."""
    errors = []
    with browser.new_context(offline=True) as context:
        context.on("weberror", lambda error: errors.append(error.error))
        context.on("console", lambda message: errors.append(message.text))
        yield context
    assert errors == []


@pytest.fixture
def judged(project):
    project.load(tournament(prompts=12, models=("ant", "bee", "cat")))
    return project


def open_ballot(context):
    page = context.new_page()
    page.goto(Path("ballot.html").resolve().as_uri())
    position(page)
    page.keyboard.press("Enter")
    return page


def position(page):
    """Return the place in the ballot, which the page shows once it has read its storage."""
    return page.locator("#position:not(:empty)").inner_text()


@contextmanager
def stalling(browser):
    """Keep pausing the browser's main process, as a busy machine does, while its pages run on."""
    processes = browser.new_browser_cdp_session().send("SystemInfo.getProcessInfo")["processInfo"]
    main = next(process["id"] for process in processes if process["type"] == "browser")
    done = threading.Event()

    def stall():
        while not done.wait(0.005):
            os.kill(main, signal.SIGSTOP)
            time.sleep(0.03)
            os.kill(main, signal.SIGCONT)

    thread = threading.Thread(target=stall)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def save(page, name="votes.json"):
    with page.expect_download() as download:
        page.click("#save-now")
    download.value.save_as(name)
    return name


def answers(page):
    return page.locator(".answer > .rendered").all_inner_texts()


def current_votes(project):
    """Return the winning model and the note of each vote that counts."""
    votes = [vote for vote in project.exported("votes") if vote["standing"]]
    return [(vote.get(vote["winner"], "tie"), vote["note"]) for vote in votes]


@pytest.mark.parametrize("blind", [False, True])
def test_votes_count_as_those_in_the_app_do(judged, new_project, context, run, blind):
    in_app = new_project()
    in_app.load(tournament(prompts=12, models=("ant", "bee", "cat")))
    session = in_app.review(reviewer="second", blind=True)
    flags = ["--blind"] if blind else []
    run("queue", "--reviewer", "second", "--limit", 30, "-o", "ballot.html", *flags)
    page = open_ballot(context)
    for _ in range(30):
        first, second = answers(page)
        assert first == session.item.pair.a.replies[-1].strip()
        press(page, "1" if first < second else "2")
        session.vote(float(first < second))
        if session.reconsidering:
            session.advance()
    assert page.inner_text("#end-title") == "That was the last pair"
    run("import", save(page))
    run("import", save(page, "again.json"))

    assert len(judged.exported("votes")) == 30
    sql = "SELECT item_id, reviewer, value, queue, shown_first, blind FROM votes ORDER BY 1"
    assert query(judged.path, sql) == query(in_app.path, sql)
    assert query(judged.path, "SELECT count(*) FROM draws") == [(30,)]
    assert all(vote["seconds"] >= 0 for vote in judged.exported("votes"))
    assert judged.row("ant").calibrated_win_rate.value > judged.row("ant").win_rate.value
    assert numbers(judged.row("ant")) == pytest.approx(numbers(in_app.row("ant")))


@pytest.mark.parametrize("order", [(0, 1), (1, 0), (0, 1, 0, 1)])
def test_a_later_file_changes_and_undoes_the_votes_of_an_earlier_one(judged, context, order):
    judged.hand_out("ballot.html", limit=4, blind=True)
    page = open_ballot(context)
    press(page, "t", "1", "1")
    files = [save(page, "early.json")]
    press(page, "u", "ArrowLeft")
    changed_to = answers(page)[1].split()[0]
    press(page, "2", "ArrowLeft", "ArrowLeft", "n")
    page.keyboard.type("1 is not a vote here")
    press(page, "Enter", "1", "u")
    files.append(save(page, "late.json"))
    for index in order:
        judged.import_files(files[index])
    assert set(current_votes(judged)) == {(changed_to, None), ("tie", "1 is not a vote here")}
    assert query(judged.path, "SELECT count(*) FROM active_votes WHERE undone_at IS NULL") == [(2,)]


def test_it_keeps_its_place_and_two_tabs_lose_nothing(judged, context):
    judged.settings(guidelines="Facts **first**.")
    judged.hand_out("ballot.html", limit=5)
    page = open_ballot(context)
    press(page, "1", "2", "n", "x")
    page.close()

    page = open_ballot(context)
    assert position(page) == "Pair 3 of 5"
    assert page.input_value("#note") == "x"
    press(open_ballot(context), "t")
    page.get_by_text("Pair 4 of 5").wait_for()
    press(page, "t", "i")
    assert page.inner_text(".guidelines strong") == "first"
    judged.import_files(save(page))
    assert len(current_votes(judged)) == 4


def test_a_second_download_that_starts_empty_neither_loses_nor_doubles_votes(
    judged, browser, context, run
):
    judged.hand_out("ballot.html", limit=5, reviewer="second")
    page = open_ballot(context)
    press(page, "1", "1", "1", "i")
    assert "may start empty" in page.inner_text("#welcome")
    run("import", save(page))

    with browser.new_context(offline=True) as other_storage:
        page = open_ballot(other_storage)
        assert position(page) == "Pair 1 of 5"
        press(page, "t", "t")
        again = save(page, "again.json")
    assert "--reviewer second" in run("import", again, code=1).stderr
    run("import", again, "--reviewer", "second")
    assert sorted(winner == "tie" for winner, _ in current_votes(judged)) == [False, True, True]


def test_it_finds_its_votes_in_a_browser_that_is_slow_to_register_the_page(
    judged, browser, context
):
    judged.hand_out("ballot.html", limit=5)
    page = open_ballot(context)
    press(page, "1", "2")
    with stalling(browser):
        for _ in range(12):
            page.reload()
            assert position(page) == "Pair 3 of 5"


def test_a_skipped_pair_comes_back_and_its_note_is_not_lost_in_silence(judged, context):
    judged.hand_out("ballot.html", limit=2)
    page = open_ballot(context)
    skipped = answers(page)
    press(page, "n", "x", "Escape", "s", "1")
    assert page.inner_text("#end-title") == "1 vote cast, 1 skipped"
    assert "Pair 1: x" in page.inner_text("#loose-notes")
    page.click("#resume")
    assert answers(page) == skipped


def test_a_held_key_and_a_double_click_vote_once(judged, context):
    judged.hand_out("ballot.html", limit=9)
    page = open_ballot(context)
    for _ in range(3):
        page.keyboard.down("1")
    page.keyboard.up("1")
    page.dblclick("[data-winner=tie]")
    press(page, "Space", "Enter")
    page.dblclick("#skip")
    assert position(page) == "Pair 4 of 9"
    page.dblclick("#undo")
    assert position(page) == "Pair 3 of 9"


def test_without_storage_it_warns_and_its_votes_can_be_copied(judged, context):
    judged.hand_out("ballot.html", limit=1)
    context.add_init_script("Storage.prototype.setItem = () => { throw new Error('full') }")
    page = open_ballot(context)
    assert page.is_visible("#no-storage")
    press(page, "t")
    page.click("#as-text summary")
    page.locator("#votes-text").wait_for()
    quoted = page.input_value("#votes-text").replace("\n", "\r\n> ")
    Path("reply.txt").write_text(f"Hi [all],\n\nhere: {quoted}\nBest, {{me}}", encoding="utf-8")
    judged.import_files("reply.txt")
    assert current_votes(judged) == [("tie", None)]


def test_texts_stay_text_and_fit_a_phone(project, context):
    text = (
        "</template></script><script>document.title = 'ran'</script><img src=x.png>\n\n"
        "![picture](x.png) [link](x.html) <!-- {{ 7 * 7 }} " + "w" * 500
    )
    project.load([verdict(instruction=text, output_a=text, output_b=f"```\n{text}", category=text)])
    project.settings(guidelines=text)
    project.hand_out("ballot.html", reviewer="</script><b>")
    requests = []
    context.on("request", lambda request: requests.append(request.url))
    page = open_ballot(context)
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.title() == "Ballot for </script><b>"
    assert page.locator("img, a, main script").count() == 0
    assert all("<img src=x.png>" in answer for answer in answers(page))
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert len(requests) == 1
    press(page, "m")
    assert text in page.locator(".answer > .source").all_inner_texts()


def test_a_head_to_head_shows_traces_and_counts(project, context):
    models = add_traced_answers(project)
    project.hand_out("ballot.html", compare=models)
    page = open_ballot(context)
    assert page.locator("#pair").text_content().count("Orders ship within") == 1
    assert not page.get_by_text("order: 1042").is_visible()
    page.get_by_text("System prompt, tool call").click()
    assert page.get_by_text("order: 1042").is_visible()
    press(page, "1" if "shipped" in answers(page)[0] else "2")
    project.import_files(save(page))
    assert current_votes(project) == [("walrus-new", None)]
    assert query(project.path, "SELECT queue, blind FROM votes") == [("compare", 1)]
    assert project.hand_out("ballot.html", compare=models) == 0
    assert "no pairs left" in open_ballot(context).inner_text("h1")


def test_each_question_about_a_pair_takes_one_key(project, context):
    project.load([pair(number) for number in range(3)])
    assert write_with_criteria(project, "ballot.html") == 2
    page = open_ballot(context)
    shown = answers(page)
    assert page.inner_text("#question") == f"Question 1 of 2: {CRITERIA['']}"
    press(page, "1")
    assert page.inner_text("#question") == f"Question 2 of 2: {CRITERIA['tone']}"
    assert answers(page) == shown
    press(page, "2")
    assert position(page) == "Pair 2 of 2"
    press(page, "t")
    rows = json.loads(Path(save(page)).read_text(encoding="utf-8"))
    assert [(row["criterion"], row["winner"]) for row in rows] == [
        ("", "model_a"),
        ("tone", "model_b"),
        ("", "tie"),
    ]
    assert rows[0]["pair_id"] == rows[1]["pair_id"] != rows[2]["pair_id"]


def test_each_save_has_its_own_name_and_the_page_names_the_latest(judged, context):
    judged.hand_out("ballot.html", limit=2)
    page = open_ballot(context)
    names = []
    for _ in range(2):
        press(page, "1")
        with page.expect_download() as download:
            page.click("#save-now")
        names.append(download.value.suggested_filename)
    assert names[0] != names[1]
    assert names[1] in page.inner_text("#end-text")


def test_a_small_phone_hides_no_cell_and_keeps_its_place(project, context):
    table = "|heading" * 8 + "|\n" + "|-" * 8 + "|\n" + ("|something" * 8 + "|\n") * 9
    project.load([verdict(number, output_a=table) for number in range(120)])
    project.hand_out("ballot.html", limit=120)
    page = open_ballot(context)
    page.set_viewport_size({"width": 320, "height": 600})
    page.locator("table.stacked").wait_for()
    parts = page.locator("td, button")
    edges = parts.evaluate_all("all => all.map(each => each.getBoundingClientRect().right)")
    assert max(edges) <= 320
    press(page, "j", "j", "i")
    assert page.evaluate("scrollY") == 0
    press(page, "i")
    assert page.evaluate("scrollY") == 160


def test_an_image_is_embedded_once_and_shows_with_each_pair(project, context, run):
    asked = {"instruction": [asks(RED)]}
    project.load([pair(0, **asked), pair(0, b="cat", **asked)])
    run("queue", "--queue", "all", "-o", "ballot.html")
    assert Path("ballot.html").read_text().count(encoded(RED)) == 1
    page = open_ballot(context)
    for _ in range(2):
        assert page.locator("img").is_visible()
        assert page.locator("img").evaluate("img => img.decode().then(() => img.naturalWidth)") == 8
        press(page, "1")


def test_a_single_answer_is_graded_with_the_keys_of_each_scale(project, context):
    grade_answers(project)
    project.hand_out("ballot.html", criterion=["faithful", "tone"], limit=2)
    page = open_ballot(context)
    assert len(answers(page)) == 1
    assert page.get_by_text("Orders ship in two days.").is_visible()
    press(page, "3", "t", "f", "p", "3")
    assert position(page) == "Answer 2 of 2"
    page.click("[data-winner=pass]")
    project.import_files(save(page))
    labels = query(project.path, "SELECT criterion, grade, queue, blind FROM all_labels")
    assert labels == [
        ("faithful", 0, "audit", 1),
        ("tone", 3, "audit", 1),
        ("faithful", 1, "audit", 1),
    ]


def test_tags_come_back_on_the_answer_that_they_were_typed_for(context, judged):
    judged.hand_out("ballot.html", reviewer="ann", limit=2)
    page = open_ballot(context)
    second = answers(page)[1]
    press(page, "n", "Tab", "Tab", *"rude, 1 typo", "Enter", "1")
    judged.import_files(save(page))
    [row] = judged.exported("tags")
    assert (row["tags"], row["reviewer"]) == (["rude", "1 typo"], "ann")
    assert row["output"].split() == second.split()


def test_a_later_file_takes_a_tag_off_in_whichever_order_they_come(context, judged):
    judged.hand_out("ballot.html", reviewer="ann", limit=2)
    page = open_ballot(context)
    press(page, "1")
    files = []
    for text in ("rude, typo", "typo", "rude"):
        page.evaluate("text => update(() => { ballot.state.position = 0; })", text)
        page.evaluate("text => update(() => ballot.writeTags('tags_a', text))", text)
        files.append(save(page, f"votes-{len(files)}.json"))
    for number, left in ((1, "typo"), (0, "typo"), (2, "rude"), (1, "rude")):
        report = judged.import_files(files[number])
        assert "tagged_at" not in str(report)
        assert [each.tag for each in judged.tags().tags] == [left]
