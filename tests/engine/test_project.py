"""The arguments of `Project`: each is documented, and is read as its type or clearly refused."""

import inspect
import io
import json
import subprocess
import sys
from dataclasses import fields
from datetime import date

import numpy as np
import pytest

from rejudge.engine import Project, RejudgeError, Review
from rejudge.engine.formats.kit.options import ImportOptions
from rejudge.engine.keywords import ImportKeywords
from rejudge.tui import cli as commands
from tests.samples import tournament, verdict

METHODS = [
    method
    for cls in (Project, Review)
    for name, method in inspect.getmembers(cls, inspect.isfunction)
    if not name.startswith("_")
] + [Project.__init__]


@pytest.fixture
def judged(project):
    project.load(tournament(prompts=5))
    return project


def handed_out(project, **options):
    stream = io.StringIO()
    project.hand_out(stream, **options)
    return stream.getvalue()


@pytest.mark.parametrize("method", METHODS)
def test_help_describes_every_argument(method):
    arguments = list(inspect.signature(method).parameters)[1:]
    documented = {line.strip(" *").partition(":")[0] for line in method.__doc__.splitlines()}
    assert set(arguments) <= documented


@pytest.mark.parametrize("method", METHODS)
def test_every_method_refuses_an_unknown_keyword_and_suggests_the_nearest(project, method):
    with pytest.raises(RejudgeError, match="has no keyword 'zzz'"):
        method(project, zzz=1)
    for name in set(inspect.signature(method).parameters) - {"self", "paths", "models"}:
        with pytest.raises(RejudgeError, match=rf"Did you mean {name}\?"):
            method(project, **{name + name[-1]: 1})


@pytest.mark.parametrize("method", METHODS)
def test_every_argument_refuses_a_value_of_the_wrong_type(project, method):
    parameters = dict(inspect.signature(method).parameters)
    del parameters["self"]
    parameters.pop("paths", None)
    parameters.pop("models", None)
    required = {name: "1" for name, one in parameters.items() if one.default is one.empty}
    for name in parameters.keys() - {"records"}:
        with pytest.raises(RejudgeError, match=rf"^({name} must be|Cannot import with {name}=)"):
            method(project, **required | {name: object()})


def test_the_keywords_of_an_import_are_its_options():
    assert set(ImportKeywords.__annotations__) == {field.name for field in fields(ImportOptions)}


@pytest.mark.parametrize("name", ["generate", "judge", "align", "evaluate", "evaluate_from_model"])
def test_every_flag_of_a_run_has_its_keyword(name):
    flags = {flag.name for flag in getattr(commands, name).params if flag.expose_value}
    keywords = set(inspect.signature(getattr(Project, name)).parameters)
    assert flags - {"output", "output_format"} <= keywords


def test_an_argument_too_many_or_too_few_is_refused(judged):
    with pytest.raises(RejudgeError, match="missing a required argument: 'b'"):
        judged.compare("ant")
    with pytest.raises(RejudgeError, match="too many positional"):
        judged.leaderboard("owl")


def test_names_may_come_in_any_collection(judged):
    plain = judged.leaderboard(model=["ant", "bee"])
    for names in (np.array(["ant", "bee"]), iter(["ant", "bee"]), {"ant": 1, "bee": 2}.keys()):
        assert judged.leaderboard(model=names, category=None) == plain


def test_next_pairs_are_the_rows_of_a_handout(judged):
    assert judged.next_pairs(limit=3) == json.loads(handed_out(judged, limit=3, format="json"))


def test_opening_a_project_loads_nothing_slow():
    code = "import sys, rejudge.engine.project; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "rejudge.engine.stats" not in loaded
    assert "scipy" not in loaded
    assert "PIL" not in loaded
    assert "openai" not in loaded


def test_flags_and_numbers_may_be_text(judged):
    plain = judged.leaderboard(turn=1)
    assert judged.leaderboard(turn="1", style="false") == plain
    assert judged.leaderboard(turn=np.int64(1), style=None) == plain
    assert judged.leaderboard(style="true").style is True
    assert judged.compare("ant", "bee", style="false") == judged.compare("ant", "bee")
    assert judged.export("votes", io.StringIO(), with_verdicts="false").rows == 0
    assert judged.take_back("1").number == 1


def test_a_handout_s_options_may_be_text(judged):
    assert handed_out(judged, limit="5", blind="false") == handed_out(judged, limit=5)
    assert handed_out(judged, format="CSV").startswith("pair_id,")
    assert judged.hand_out(io.StringIO(), limit=None) == 30


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"length_control": "none"}, "length_control must be 'auto' or 'alpaca' or 'pooled'"),
        ({"calibration": "exact"}, "calibration must be 'pooled' or 'ppi', but is 'exact'"),
        ({"style": "bold"}, "style must be True or False, but is 'bold'"),
        ({"turn": "first"}, "turn must be a whole number, but is 'first'"),
        ({"turn": "2"}, "no turn '2'"),
        ({"model": 5}, "model must be a text or a list of texts"),
    ],
)
def test_a_wrong_option_of_a_leaderboard_is_named(judged, options, message):
    with pytest.raises(RejudgeError, match=message):
        judged.leaderboard(**options)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"format": "pdf"}, "no format 'pdf'"),
        ({"limit": -1}, "limit must be a whole number of at least 0"),
        ({"limit": 2.5}, "limit must be a whole number"),
    ],
)
def test_a_wrong_option_of_a_handout_is_named(judged, options, message):
    with pytest.raises(RejudgeError, match=message):
        handed_out(judged, **options)


def test_an_export_to_a_stream_refuses_an_unknown_format(judged):
    with pytest.raises(RejudgeError, match="no format 'xlsx'"):
        judged.export("verdicts", io.StringIO(), format="xlsx")


def test_create_false_creates_nothing(tmp_path):
    with pytest.raises(RejudgeError, match="no store"):
        Project(tmp_path / "new.db", create="false")


def test_a_day_means_its_end(judged):
    day = date.fromisoformat(judged.imports()[0].finished_at[:10])
    for as_of in (day, str(day)):
        with Project(judged.path, as_of=as_of) as past:
            assert past.status().pairs == 30


def test_a_command_that_fails_does_not_remove_a_new_store_that_another_has_open(tmp_path):
    path = tmp_path / "new.db"
    failing = Project(path, create=True)
    with Project(path) as other:
        with pytest.raises(RejudgeError), failing:
            failing.import_files("missing.jsonl")
        other.import_records([verdict()])
    with Project(path) as reopened:
        assert reopened.status().pairs == 1
