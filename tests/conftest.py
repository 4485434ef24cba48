"""Fixtures that all tests share. Each test runs in an empty folder of its own."""

import io
import json
import os
import shutil
import socket
from itertools import count

import pytest
from click.testing import CliRunner
from hypothesis import settings

from rejudge.engine import Project
from rejudge.engine.review import ReviewOptions
from rejudge.tui.cli import cli
from tests import reference, samples

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("quick")


def pytest_addoption(parser):
    parser.addoption(
        "--fuzz",
        type=int,
        default=60,
        help="How many damaged inputs to try on each reader and parser.",
    )


class Sandbox(Project):
    """A real store, with short ways to put rows in and get them out."""

    _file_numbers = count()

    def load(self, rows, /, name=None, **options):
        """Write rows to a file beside the store, and import it."""
        name = name or f"{next(self._file_numbers)}.jsonl"
        path = samples.write(self.path.parent / name, rows)
        return self.import_files(path, **options)

    def exported(self, what, **options):
        """Return the rows of an export."""
        stream = io.StringIO()
        self.export(what, stream, format="json", **options)
        return json.loads(stream.getvalue())

    @property
    def store(self):
        return self._store

    def review(self, *, reviewer=None, seed=0, blind=False, picked=None, **options):
        """Start a session as `review --no-blind` does. `Project.review` gives a narrower one."""
        wanted = ReviewOptions.from_dict(options)
        return self.browser.start_review(
            wanted, reviewer=reviewer, seed=seed, blind=blind, picked=picked
        )

    def row(self, model, **options):
        """Return one model's row of the leaderboard."""
        return samples.by_model(self.leaderboard(**options))[model]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Mark as slow the tests that drive the app, read the public data, or use an installed copy."""
    for item in items:
        if {"opened", "data", "wheel"} & set(item.fixturenames):
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session")
def closed_address():
    """A host and port on loopback that the tests hold, and at which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture(autouse=True)
def own_surroundings(tmp_path, monkeypatch, closed_address):
    """Keep a test away from the developer's folders, settings and API keys."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("REJUDGE_DB", raising=False)
    monkeypatch.setenv("REJUDGE_REVIEWER", "me")
    for name in list(os.environ):
        if name.startswith(("OPENAI_", "AZURE_OPENAI_", "IS_ALPACA", "REJUDGE_JUDGE")):
            monkeypatch.delenv(name)
    # Whatever a test gets wrong, no request leaves this machine.
    for name in ("OPENAI_BASE_URL", "HF_ENDPOINT"):
        monkeypatch.setenv(name, f"http://{closed_address}")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture
def new_project(tmp_path):
    """A function that makes an empty store, which is closed after the test."""
    opened = []

    def make():
        name = f"other{len(opened)}.db" if opened else "rejudge.db"
        sandbox = Sandbox(tmp_path / name, create=True)
        opened.append(sandbox)
        return sandbox

    yield make
    for sandbox in opened:
        sandbox.close()


@pytest.fixture
def project(new_project):
    """An empty store at ./rejudge.db, which is where commands look."""
    return new_project()


@pytest.fixture
def run():
    """A function that runs a command in this process, and checks its exit code."""

    def invoke(*words, code=0):
        result = CliRunner().invoke(cli, list(map(str, words)), catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    return invoke


@pytest.fixture(scope="session")
def data():
    """The folder of public reference data. A test that needs it is skipped if it is missing."""
    if not reference.DATA.is_dir():
        pytest.skip(f"the public reference data is not at {reference.DATA}")
    return reference.DATA


@pytest.fixture(scope="session")
def alpaca_results(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("results")
    yield reference.unpacked("results.tar.xz", folder)
    shutil.rmtree(folder)


@pytest.fixture(scope="session")
def alpaca(alpaca_results, tmp_path_factory):
    """AlpacaEval's results, imported once. Read it, or copy it to change it."""
    with Sandbox(tmp_path_factory.mktemp("alpaca") / "alpaca.db", create=True) as store:
        store.import_files(alpaca_results)
        yield store


@pytest.fixture(scope="session")
def mt_bench(data, tmp_path_factory):
    """MT-Bench's verdicts and votes, imported once. Read it, or copy it to change it."""
    with Sandbox(tmp_path_factory.mktemp("mt") / "mt.db", create=True) as store:
        store.import_files(*reference.MT_BENCH)
        yield store
