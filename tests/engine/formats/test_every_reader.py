"""Each format as it may be saved, as it may be damaged, and past the limits."""

import copy
import csv
import gzip
import io
import json
import random
from contextlib import suppress

import pytest

from rejudge.engine import RejudgeError
from rejudge.engine.formats.benchmarks import vicuna
from rejudge.engine.formats.kit import limits
from rejudge.engine.formats.kit.row import Row
from rejudge.engine.formats.native import pair_table
from rejudge.engine.formats.registry import FORMATS
from rejudge.engine.formats.tools import batch_files
from rejudge.engine.importing.source import choose_format
from tests.engine.formats.examples import EXAMPLES, facts
from tests.samples import dump, verdict


def lines(rows):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def sheet(rows, delimiter=",", heading=str, point=".", ending="\n"):
    def cell(value):
        if isinstance(value, list | dict):
            return json.dumps(value)
        if isinstance(value, float):
            return str(value).replace(".", point)
        return value

    stream = io.StringIO()
    writer = csv.writer(stream, delimiter=delimiter, lineterminator=ending)
    writer.writerow(map(heading, rows[0]))
    for row in rows:
        writer.writerow(map(cell, row.values()))
    return stream.getvalue()


def titled(name):
    is_ours = any(name in form.known_columns for form in FORMATS)
    return name.replace("_", " ").title() if is_ours else name


WAYS = {
    "array": lambda rows: json.dumps(rows, indent=1).encode(),
    "lines, BOM, CRLF": lambda rows: lines(rows).replace("\n", "\r\n").encode("utf-8-sig"),
    "lines, UTF-16, gzip": lambda rows: gzip.compress(lines(rows).encode("utf-16")),
    "csv, BOM, CRLF": lambda rows: sheet(rows, ending="\r\n").encode("utf-8-sig"),
    "semicolons and decimal commas": lambda rows: sheet(rows, ";", point=",").encode(),
    "tabs, UTF-16": lambda rows: sheet(rows, "\t").encode("utf-16"),
    "a title, and Model A": lambda rows: (
        "Results, March\n\n" + sheet(rows, heading=titled)
    ).encode(),
}


def test_there_is_an_example_of_every_format():
    assert {choose_format([Row("", rows[0])]) for rows in EXAMPLES.values()} == set(FORMATS) - {
        # These mean nothing without their answers, so `test_misread.py` has them.
        vicuna.REVIEWS,
        # Only rejudge writes this, so the tests of exports have it.
        pair_table.EXPORTED_VOTES,
        # These mean nothing without each other, so `test_plain_files.py` has them.
        batch_files.REQUESTS,
        batch_files.RESULTS,
    }


@pytest.mark.slow
@pytest.mark.parametrize("name", EXAMPLES)
def test_however_it_is_saved_it_reads_the_same(new_project, tmp_path, name):
    stored = {}
    for way, save in {"clean": lambda rows: lines(rows).encode(), **WAYS}.items():
        path = tmp_path / "rows.json"
        path.write_bytes(save(EXAMPLES[name]))
        store = new_project()
        store.import_files(path)
        stored[way] = facts(store.path)
    assert any(stored["clean"])
    assert [way for way in WAYS if stored[way] != stored["clean"]] == []


ODD = [
    None,
    True,
    0,
    -1,
    2**70,
    1e308,
    -0.5,
    float("nan"),
    float("inf"),
    "",
    " ",
    "\0",
    "\ud83d",
    "1,5",
    "tie",
    "[",
    "9" * 5000,
]
ODD += [
    [],
    {},
    [None],
    [[]],
    [1, "a"],
    [{}],
    {"0": {}},
    {"0": 1},
    [{"role": []}],
    [{"role": "user", "content": [{"text": {}}]}],
    '["\\ud83d"]',
    "[NaN]",
]


def places(value, path=()):
    """Yield the path to every item inside a nested value."""
    if not isinstance(value, dict | list):
        return
    items = value.items() if isinstance(value, dict) else enumerate(value)
    for key, item in items:
        yield (*path, key)
        yield from places(item, (*path, key))


def with_odd_cells(rows, generator):
    rows = copy.deepcopy(rows)
    columns = sorted(choose_format([Row("", rows[0])]).optional)
    for _ in range(generator.randint(1, 2)):
        *path, key = generator.choice(
            [place for place in places(rows) if len(place) > 1] or [(0, "x")]
        )
        holder = rows
        for step in path:
            holder = holder[step]
        if isinstance(holder, dict) and generator.random() < 0.15:
            del holder[key]
        else:
            is_new = len(path) == 1 and columns and generator.random() < 0.4
            holder[generator.choice(columns) if is_new else key] = copy.deepcopy(
                generator.choice(ODD)
            )
    return json.dumps(rows).encode()


def refusal(project, path):
    try:
        project.import_files(path)
    except RejudgeError as error:
        return str(error)
    return None


def with_odd_bytes(rows, generator):
    data = bytearray(generator.choice(list(WAYS.values()))(rows))
    for _ in range(generator.randint(1, 3)):
        start = generator.randrange(len(data) + 1)
        data[start : start + generator.choice([0, 1, 9, 10**6])] = generator.choice(
            [b"", b'"', b"\0", b"\n", b"\r", b"\xff", b"{", b"]", b","]
        )
    return data


@pytest.mark.slow
@pytest.mark.parametrize("name", EXAMPLES)
def test_any_input_gives_a_result_or_a_clear_error(project, tmp_path, name, request):
    generator = random.Random(name)
    outcomes = set()
    path = tmp_path / "rows.json"
    for number in range(request.config.getoption("--fuzz")):
        damage = with_odd_cells if number % 3 else with_odd_bytes
        path.write_bytes(damage(EXAMPLES[name], generator))
        batches = len(project.imports())
        error = refusal(project, path)
        if error:
            assert "rows.json" in error or "--" in error, error
            assert len(project.imports()) == batches, error
        outcomes.add("error" if error else "result")
    assert (outcomes, project.check()) == ({"result", "error"}, [])
    for use in (project.leaderboard, project.agreement, project.grades, project.correlate):
        with suppress(RejudgeError):
            json.dumps(use().to_dict(), allow_nan=False)
    for what in ("votes", "verdicts", "grades"):
        project.export(what, tmp_path / "out.csv")


def nested(levels):
    return json.loads("[" * levels + "]" * levels)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (
            lines([verdict(output_a="x" * 2001)]),
            "output_a has 2,001 characters, and the limit is 2,000",
        ),
        (sheet([verdict(output_a="x" * 2001)]), "a cell has over 2,000 characters"),
        (lines([verdict(), verdict(other="x" * 5000)]), "line 2 has over 5,000 characters"),
        (json.dumps([verdict()] * 500), "must be read whole"),
        (lines([verdict(other=nested(100))]), "limit is 100 levels"),
        (json.dumps([verdict(), verdict(other=nested(100))]), "row 2: it is nested too deeply"),
        (sheet([verdict(conversation_a=nested(101))]), "limit is 100 levels"),
        (lines([verdict(output_a=[1] * 201)]), "output_a has 201 items, and the limit is 200"),
    ],
    ids=range(8),
)
def test_past_a_limit_the_refusal_names_it(project, tmp_path, monkeypatch, data, message):
    monkeypatch.setattr(limits, "MAX_TEXT_LENGTH", 2000)
    monkeypatch.setattr(limits, "MAX_LIST_LENGTH", 200)
    monkeypatch.setattr(limits, "MAX_LINE_LENGTH", 5000)
    monkeypatch.setattr(limits, "MAX_UNSTREAMED_BYTES", 50_000)
    project.load([verdict(output_a="x" * 2000, other=nested(99), unread=[1] * 201)])
    before = dump(project.path)
    path = tmp_path / "big.gz"
    path.write_bytes(gzip.compress(data.encode()))
    with pytest.raises(RejudgeError, match=f"big.gz.*{message}"):
        project.import_files(path)
    assert dump(project.path) == before
