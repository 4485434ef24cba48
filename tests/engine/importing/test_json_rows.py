"""JSON is read as scripts write it, and a bad line spoils only itself."""

import io
import json

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from rejudge.engine.importing import json_rows
from rejudge.engine.importing.columns import ColumnNames
from tests.samples import verdict

COLUMNS = ColumnNames([], {})
ROWS = [verdict(number, tokens=12345) for number in range(20)]


@pytest.mark.parametrize(
    "text",
    ['[{"a": 1}, {"a": 2},]', '[{"a": 1}]\n[]\n[{"a": 2}]', '[\ufeff{"a": 1}\n{"a": 2}]\n'],
)
def test_arrays_may_be_joined_and_their_commas_loose(text):
    rows = json_rows.read_array(io.StringIO(text), COLUMNS)
    assert [row.cells for row in rows] == [{"a": 1}, {"a": 2}]


def test_a_bad_row_of_an_array_is_named_with_its_line():
    text = json.dumps(ROWS, indent=1).replace('"Question 19?"', "oops")
    bad_line = text[: text.index("oops")].count("\n") + 1
    *good, bad = json_rows.read_array(io.StringIO(text), COLUMNS)
    assert [row.cells for row in good] == ROWS[:19]
    assert bad.place == f"row 20 (line {bad_line}) and all after it"


@pytest.mark.parametrize("first_line", ['{"winner": "ti', '{"winner":', '{"turns": [', '{"a": 1,'])
def test_a_first_line_that_is_cut_short_spoils_no_other(project, tmp_path, first_line):
    lines = [first_line, *map(json.dumps, ROWS)]
    (tmp_path / "rows.jsonl").write_text("\n".join(lines))
    report = project.import_files("rows.jsonl", skip_bad_rows=True)
    assert report.added["verdicts"] == 20
    assert [row.split(": ")[0] for row in report.skipped_rows] == ["rows.jsonl, line 1"]


def test_a_first_row_that_is_broken_in_two_spoils_no_other():
    text = '{"a":\n.5}\n{"a": 1}\n'
    rows = json_rows.read_objects(io.StringIO(text), COLUMNS)
    assert [row.cells for row in rows] == [{}, {}, {"a": 1}]


@pytest.mark.parametrize(
    "text", ['{"a": 1,\n"b": 2}', '{"turns": [\n{"role": "user"},\n{"role": "assistant"}\n]}']
)
def test_a_wrapped_object_is_one_row(text):
    rows = json_rows.read_objects(io.StringIO(text), COLUMNS)
    assert [row.cells for row in rows] == [json.loads(text)]


def test_json_lines_are_not_read_ahead():
    line = json.dumps(verdict()) + "\n"
    text = io.StringIO(line * 1000)
    next(json_rows.read_objects(text, COLUMNS))
    assert text.tell() == 3 * len(line)


def test_half_an_emoji_in_utf_16_spoils_only_its_row(project, tmp_path):
    rows = [verdict(0, output_a="half \ud83d"), verdict(1)]
    text = "\n".join(json.dumps(row, ensure_ascii=False) for row in rows)
    (tmp_path / "rows.jsonl").write_bytes(text.encode("utf-16", "surrogatepass"))
    report = project.import_files("rows.jsonl", skip_bad_rows=True)
    assert report.added["verdicts"] == 1
    assert "line 1: it is not UTF-8 or UTF-16" in report.skipped_rows[0]


NUMBERS = st.from_regex(r"-?[0-9]{1,25}(\.[0-9]{1,25})?([eE][-+]?[0-9]{1,3})?", fullmatch=True)
PIECES = ["a", "é", "\t", "\0", "\ud83d", r"\ud83d", r"\ude00", r"\u0000", r"\/", r"\x", '"']
STRINGS = st.lists(st.sampled_from(PIECES), max_size=3).map(lambda pieces: f'"{"".join(pieces)}"')
VALUES = NUMBERS | STRINGS | st.sampled_from(["NaN", "-Infinity", "null", "true", "[1,]", "{}"])


def outcome(parse, source):
    try:
        return repr(parse(source))
    except ValueError as error:
        return str(error)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(st.tuples(STRINGS, VALUES), max_size=2))
@example([('"a"', "-0"), ('"b"', "-0.0"), ('"c"', "1e-999"), ('"a"', str(2**64))])
@example([('"a"', str(-(2**63) - 1)), ('"b"', str(2 * 10**19 + 1)), ('"c"', "9" * 400)])
@example([('"a"', "1e999")])
def test_a_line_is_parsed_just_as_python_parses_it(cells):
    source = "{" + ", ".join(f"{name}: {value}" for name, value in cells) + "}"
    expected = outcome(json.JSONDecoder(strict=False).decode, source)
    assert outcome(json_rows.parse_line, source) == expected
