"""The built wheel, outside the checkout, in a real terminal."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import sysconfig
import time
import zipfile
from pathlib import Path

import pytest

from tests.samples import tournament, write

ROOT = Path(__file__).parents[1]
FOLDERS = ("db", "engine", "tui")


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    shutil.copytree(ROOT, folder / "tree", ignore=shutil.ignore_patterns(".*", "*.egg-info", "__pycache__", "build"))
    subprocess.run(
        [sys.executable, "-m", "build", "--no-isolation", "-o", folder, folder / "tree"],
        check=True,
        capture_output=True,
    )
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module")
def rejudge(wheel):
    """The wheel in an environment of its own, which borrows the dependencies but not the editable install."""
    home = wheel.parent / "environment"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", home], check=True)
    install = ["-m", "pip", "--python", home / "bin" / "python", "install", "--no-deps", "--no-index", wheel]
    subprocess.run([sys.executable, *install], check=True, capture_output=True)
    (next(home.glob("lib/*/site-packages")) / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    return str(home / "bin" / "rejudge")


class Tmux:
    def __init__(self, socket):
        self._socket = socket

    def __call__(self, *words):
        command = ["tmux", "-u", "-f", os.devnull, "-L", self._socket, *words]
        return subprocess.run(command, capture_output=True, text=True, check=False).stdout

    def start(self, *command):
        self._session = self("new-session", "-dP", "-x", "100", "-y", "30", f"exec {shlex.join(command)}").strip()

    def press(self, keys):
        time.sleep(0.15)  # Any sooner would count as a held key.
        self("send-keys", "-t", self._session, keys)

    def wait_for(self, words):
        deadline = time.monotonic() + 60
        while words not in (screen := self("capture-pane", "-p", "-t", self._session)):
            assert time.monotonic() < deadline, screen
            time.sleep(0.02)
        return screen

    def kill(self):
        os.kill(int(self("display", "-p", "-t", self._session, "#{pane_pid}")), signal.SIGKILL)


@pytest.fixture
def tmux():
    if not shutil.which("tmux"):
        pytest.skip("tmux is not installed")
    server = Tmux(f"rejudge-test-{os.getpid()}-{time.monotonic_ns()}")
    server("new-session", "-d", "sleep 600")
    yield server
    server("kill-server")


def test_the_wheel_holds_the_whole_tree(wheel):
    tree = {
        f"rejudge/{path.relative_to(ROOT)}" for name in FOLDERS for path in (ROOT / name).rglob("*") if path.is_file()
    }
    packed = {name for name in zipfile.ZipFile(wheel).namelist() if name.startswith("rejudge/")}
    assert packed == {name for name in tree if "__pycache__" not in name}


def test_the_demo_opens_and_says_that_it_is_made_up(rejudge, tmux, tmp_path):
    tmux.start(rejudge, "demo")
    assert "judge's pick" in tmux.wait_for("Model-written sample data")
    tmux.press("L")
    tmux.wait_for("demo-peacock")
    assert not list(tmp_path.iterdir())


def test_every_vote_survives_kill_9(rejudge, tmux, tmp_path):
    def output(*words):
        return subprocess.run([rejudge, *words], check=True, capture_output=True, text=True).stdout

    output("import", write(tmp_path / "rows.jsonl", tournament(baseline="ant")))
    tmux.start(rejudge)
    for number in range(20):
        tmux.wait_for(f" {number} voted")
        tmux.press(["Enter", "1", "2", "t"][number % 4])
    before = tmux.wait_for(" 20 voted")
    tmux.kill()
    tmux.start(rejudge)
    after = tmux.wait_for(" 20 voted")
    assert after.split("\n")[2] == before.split("\n")[2]
    assert len(output("export", "votes").splitlines()) == 20
    rows = json.loads(output("leaderboard", "--format", "json"))["rows"]
    assert any(row["reviewed_win_rate"] != row["win_rate"] for row in rows)
