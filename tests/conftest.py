import io
import json
import os
import shutil
from itertools import count

import pytest
from click.testing import CliRunner
from hypothesis import settings

from rejudge.engine import Project
from rejudge.engine.project import store_of
from rejudge.engine.review.browser import PairBrowser
from rejudge.engine.review.service import ReviewService
from rejudge.engine.selection import Selection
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

    _files = count()

    def load(self, rows, name=None, **options):
        return self.import_files(
            samples.write(self.path.parent / (name or f"{next(self._files)}.jsonl"), rows),
            **options,
        )

    def exported(self, what, **options):
        self.export(what, stream := io.StringIO(), format="json", **options)
        return json.loads(stream.getvalue())

    @property
    def reviews(self):
        return ReviewService(store_of(self))

    @property
    def pairs(self):
        return PairBrowser(store_of(self))

    def review(self, *, judge=None, model=(), category=(), turn=None, **options):
        selection = Selection(judge=judge, model=model, category=category, turn=turn)
        return self.reviews.start(selection, **options)

    def row(self, model, **options):
        return samples.by_model(self.leaderboard(**options))[model]


@pytest.fixture(autouse=True)
def own_surroundings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("REJUDGE_DB", raising=False)
    monkeypatch.setenv("REJUDGE_REVIEWER", "me")
    for name in [
        name
        for name in os.environ
        if name.startswith(("OPENAI_", "AZURE_OPENAI_", "IS_ALPACA", "REJUDGE_JUDGE"))
    ]:
        monkeypatch.delenv(name)
    # Whatever a test gets wrong, no request leaves this machine.
    for name in ("OPENAI_BASE_URL", "HF_ENDPOINT"):
        monkeypatch.setenv(name, "http://127.0.0.1:9")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture
def new_project(tmp_path):
    opened = []

    def make():
        opened.append(
            Sandbox(tmp_path / (f"other{len(opened)}.db" if opened else "rejudge.db"), create=True)
        )
        return opened[-1]

    yield make
    for one in opened:
        one.close()


@pytest.fixture
def project(new_project):
    """At ./rejudge.db, which is where commands look."""
    return new_project()


@pytest.fixture
def run():
    def invoke(*words, code=0):
        result = CliRunner().invoke(cli, list(map(str, words)), catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    return invoke


@pytest.fixture(scope="session")
def data():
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
    with Sandbox(tmp_path_factory.mktemp("mt") / "mt.db", create=True) as store:
        store.import_files(*reference.MT_BENCH)
        yield store
