import json
import re
from pathlib import Path

import pytest

from rejudge.engine import RejudgeError
from rejudge.engine.importing import pipeline
from rejudge.engine.privacy.redact import Redactor
from tests import samples
from tests.engine.audits import handed_out
from tests.engine.privacy.logs import EMAIL, logged, on_disk
from tests.samples import verdict, vote

BOTH = ["email", "phone"]
PHONE = "+1 (415) 555-0123"


def redacted(text, patterns=BOTH):
    return Redactor(patterns).redacted(text)


def shape(text, patterns=BOTH):
    return re.sub(r"\[(\w+)-[a-p]{12}\]", r"<\1>", redacted(text, patterns))


def customers_log(model):
    found = json.dumps({EMAIL: json.dumps({"phone": 4155550123, "note": f"to\n{EMAIL}"})})
    asks = f"I am {EMAIL}, on {PHONE}."
    return [logged(model, 0, EMAIL, asks, found, f"{model} wrote to {EMAIL}", user=EMAIL)]


@pytest.mark.parametrize(
    "spellings",
    [
        [PHONE, "415-555-0123", "415.555.0123", "4155550123", "1-415-555-0123", "(415) 555 0123"],
        ["+44 20 7946 0958", "020 7946 0958", "+44 (0)20 7946 0958", "0044 20 7946 0958"],
        ["+86 138 0013 8000", "13800138000"],
        ["o'neil+a@mail.example.co.uk", "O'Neil+A@MAIL.example.co.uk"],
    ],
)
def test_one_value_has_one_placeholder_however_it_is_spelt(spellings):
    assert len({redacted(f"Try {each}.") for each in spellings}) == 1
    assert shape(f"Try {spellings[0]}.") in ("Try <phone>.", "Try <email>.")


def test_different_values_have_different_placeholders():
    values = ["415-555-0123", "515-555-0123", "555-0123", "a@example.org", "b@example.org"]
    assert len(set(map(redacted, values))) == len(values)


@pytest.mark.parametrize(
    "text",
    [
        "2026-01-31 09:30:00, 01-02-2026 10:15 and 1700000000",
        "0.4155550123, 1,234,567.89, 192.168.100.1001 and 3.11.7",
        "claude-3-5-sonnet-20241022, lodash@4.17.21, @someone and a@b",
        "123e4567-e89b-12d3-a456-426614174000",
    ],
)
def test_other_numbers_and_names_stay(text):
    assert redacted(text) == text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("请写信给jo@example.org谢谢", "请写信给<email>谢谢"),
        ("['to\\njo@example.org']", "['to\\n<email>']"),
        ('{"a":  4155550123, "b": 1.50}', '{"a":  "<phone>", "b": 1.50}'),
        ('["jo\\u0040example.org"]', '["<email>"]'),
        ("4155550123@example.org", "<email>"),
        ("415-555-0123,415-555-0124/415-555-0125", "<phone>,<phone>/<phone>"),
    ],
)
def test_a_match_goes_whole_and_leaves_the_rest(text, expected):
    assert shape(text) == expected


def test_a_regex_cannot_break_json_or_a_placeholder():
    once = redacted(json.dumps({"a": json.dumps({"b": f'say "x" {EMAIL}'})}), ["email", '"x.*?"'])
    assert "x" not in json.loads(json.loads(once)["a"])["b"]
    assert redacted(redacted(EMAIL), ["[a-z]+"]) == redacted(EMAIL)


@pytest.mark.parametrize("in_worker", [False, True])
def test_nothing_is_stored_and_two_models_still_pair(project, monkeypatch, in_worker):
    monkeypatch.setattr(pipeline, "_is_worth_a_worker", lambda sizes: in_worker)
    for model in ("new", "old"):
        report = project.load(customers_log(model), name=f"{model}/{EMAIL} .jsonl", redact=BOTH)
    said = {"note": EMAIL, "reasoning": PHONE, "category": EMAIL, "excluded": EMAIL}
    project.load([verdict(1, question_id=EMAIL, **said), vote(2, note=PHONE)], redact=BOTH)

    assert on_disk(project, "quill", "555-0123", "5550123") == []
    assert any("1 value for redact='email', 1 value for" in note for note in report.notes)
    assert len(handed_out(project, compare=("new", "old"))) == 1
    assert project.load(customers_log("new"), redact=BOTH).number is None


def test_a_case_whose_logs_open_differently_is_redacted_in_both(project):
    for model in ("new", "old"):
        samples.write(Path(f"logs/{model}.jsonl"), [logged(model, 0, asks=f"{model}: {EMAIL}")])
    project.import_files("logs", redact="email")
    assert len(handed_out(project, compare=("new", "old"))) == 1
    assert on_disk(project, "quill") == []


@pytest.mark.parametrize("flags", [[], ["--skip-bad-rows"], ["--skip-bad-rows", "--dry-run"]])
@pytest.mark.parametrize("padding", [0, 45])
def test_no_message_quotes_a_match(run, flags, padding):
    rows = [vote(0, instruction=EMAIL, reviewer=EMAIL), vote(1, turn=f"{'x' * padding} {EMAIL}")]
    path = samples.write(Path("rows.jsonl"), rows)
    output = run("import", path, "--redact", "email", *flags, code=0 if flags else 1).output
    assert "turn is" in output
    assert "quill" not in output


@pytest.mark.parametrize(("pattern", "message"), [("(", "not email"), (r"\d*", "empty text")])
def test_a_bad_pattern_imports_nothing(project, pattern, message):
    with pytest.raises(RejudgeError, match=message):
        project.load([verdict()], redact=pattern)
    assert project.imports() == []


def test_a_store_cannot_be_merged_with_redaction(project, new_project):
    other = new_project()
    other.load(customers_log("new"))
    with pytest.raises(RejudgeError, match="merged as it is"):
        project.import_files(other.path, redact="email")


def test_placeholders_depend_on_a_key_that_is_not_in_the_store(project, monkeypatch):
    number = project.load(customers_log("new"), redact=BOTH).number
    key_file = Path("config/rejudge/redact.key")
    assert on_disk(project, key_file.read_text()) == []
    assert key_file.stat().st_mode & 0o077 == 0

    with_own_key = redacted(PHONE)
    monkeypatch.setenv("REJUDGE_REDACT_KEY", "another secret of some length")
    assert redacted(PHONE) != with_own_key
    with pytest.raises(RejudgeError, match="another key"):
        project.load(customers_log("old"), redact=BOTH)
    assert "another key" in project.forget(matching=EMAIL).notes[0]
    project.take_back(number)
    project.load(customers_log("old"), redact=BOTH)


def test_a_redacted_customer_can_be_forgotten(project):
    project.load(customers_log("new"), redact=BOTH)
    assert len(project.forget(matching="415 555 0123").cases) == 1
    assert project.load(customers_log("new"), redact=BOTH).number is None


def test_redaction_does_not_bring_a_forgotten_case_back(project):
    project.load([verdict(instruction=EMAIL)])
    project.forget(matching=EMAIL)
    assert project.load([verdict(instruction=EMAIL)], redact="email").number is None


def test_an_import_that_lacks_a_pattern_of_the_users_own_is_pointed_out(project):
    project.load(customers_log("new"), redact="[a-z]+@example")
    assert any("Earlier imports had" in note for note in project.load(customers_log("old")).notes)


@pytest.mark.parametrize("tool", ["langfuse", "langsmith", "mlflow", "openinference", "otel_new"])
def test_an_export_of_traces_can_be_redacted_and_forgotten(project, new_project, tool):
    export = Path(samples.__file__).with_name("cases") / "traces" / f"{tool}.jsonl"
    path = Path(export.name)
    path.write_text(export.read_text().replace("Order 7", "Order quill@example.org"))
    project.import_files(path, redact="email")
    assert on_disk(project, "Order [email-")
    assert on_disk(project, "quill") == []

    plain = new_project()
    plain.import_files(path)
    assert plain.forget(matching="quill").cases
    assert plain.import_files(path).number is None
    assert on_disk(plain, "quill", "Shipped.") == []
    assert plain.check() == []


def test_an_address_in_a_url_is_redacted_and_can_be_forgotten(project):
    found = "https://crm.example/find?who=jo%2Bshop%40example.org"
    project.load([logged("ant", 1, found=found)], redact="email")
    assert not on_disk(project, "shop%40")
    project.load([logged("ant", 2, found=found)])
    assert len(project.forget(matching="jo+shop@example.org").cases) == 2


@pytest.mark.parametrize("spelling", ["email,phone", "Emails, phones", "email phone"])
def test_both_names_in_one_flag_are_no_regular_expression(project, spelling):
    project.load(customers_log("new"), redact=spelling)
    assert EMAIL not in json.dumps(project.store.column("SELECT text FROM texts"))


def test_a_store_that_began_redacted_stays_so_without_the_flag(project):
    project.load(customers_log("new"), redact=BOTH)
    project.load(customers_log("old"))
    assert EMAIL not in json.dumps(project.store.column("SELECT text FROM texts"))
    assert len(project.next_pairs(compare=("new", "old"))) == 1


def test_what_a_reviewer_types_is_redacted_as_the_imports_were(project):
    project.import_records([verdict(0), verdict(1)], redact="email")
    review = project.review()
    review.write_note(f"As for {EMAIL}")
    project.browser.set_tags(review.item, "me", [[f"leaks {EMAIL}"], [], []])
    review.vote(1)
    review.exclude(f"From {EMAIL}")
    (row,) = project.exported("votes")
    project.exclude(row["pair_id"], f"Also from {EMAIL}")
    assert row["note"] == f"As for {redacted(EMAIL)}"
    assert len(project.exclusions()) == 2
    assert not on_disk(project, EMAIL)
