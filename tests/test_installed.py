"""The built wheel, outside the checkout, in a real terminal."""

import json
import os
import re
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
from tests.server import Server

ROOT = Path(__file__).parents[1]
FOLDERS = ("db", "engine", "tui")


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    shutil.copytree(
        ROOT,
        folder / "tree",
        ignore=shutil.ignore_patterns(".*", "*.egg-info", "__pycache__", "build"),
    )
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
    install = [
        "-m",
        "pip",
        "--python",
        home / "bin" / "python",
        "install",
        "--no-deps",
        "--no-index",
        wheel,
    ]
    subprocess.run([sys.executable, *install], check=True, capture_output=True)
    (next(home.glob("lib/*/site-packages")) / "borrowed.pth").write_text(
        sysconfig.get_path("purelib")
    )
    return str(home / "bin" / "rejudge")


class Tmux:
    def __init__(self, socket):
        self._socket = socket

    def __call__(self, *words):
        command = ["tmux", "-u", "-f", os.devnull, "-L", self._socket, *words]
        return subprocess.run(command, capture_output=True, text=True, check=False).stdout

    def start(self, *command):
        self._session = self(
            "new-session", "-dP", "-x", "100", "-y", "30", f"exec {shlex.join(command)}"
        ).strip()

    def press(self, keys):
        time.sleep(0.15)  # Any sooner would count as a held key.
        self("send-keys", "-t", self._session, keys)

    def wait_for(self, words):
        deadline = time.monotonic() + 60
        while words not in (screen := self("capture-pane", "-p", "-t", self._session)):
            assert time.monotonic() < deadline, screen
            time.sleep(0.02)
        return screen

    def everything(self):
        return self("capture-pane", "-p", "-J", "-S", "-", "-t", self._session)

    def ask(self, what):
        return self("display", "-p", "-t", self._session, what).strip()

    def kill(self):
        os.kill(int(self.ask("#{pane_pid}")), signal.SIGKILL)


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
        f"rejudge/{path.relative_to(ROOT)}"
        for name in FOLDERS
        for path in (ROOT / name).rglob("*")
        if path.is_file()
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


def test_a_crash_restores_the_terminal_and_prints_no_local_variables(tmux, project):
    project.load(tournament(prompts=1))
    script = """
from rejudge.engine.review.session import ReviewSession
from rejudge.tui.__main__ import main

def skip(self):
    private = "sk-" + "secret"
    return 1 / 0

ReviewSession.skip = skip
main()
"""
    tmux.start(
        "sh",
        "-c",
        f"{sys.executable} -c {shlex.quote(script)}; echo ended $?; stty -a | grep -o ' icanon'; sleep 60",
    )
    tmux.wait_for("0 voted")
    tmux.press("s")
    tmux.wait_for("icanon")
    screen = tmux.everything()
    assert all(words in screen for words in ("ZeroDivisionError", "rejudge has crashed", "ended 1"))
    assert not any(words in screen for words in ("sk-secret", "Question 0"))
    assert tmux.ask("#{alternate_on} #{mouse_any_flag} #{cursor_flag}") == "0 0 1"


def test_bash_completes_commands_flags_and_names(rejudge, project):
    project.load(tournament(prompts=1))

    def completed(*words):
        script = f"""eval "$(rejudge completion bash)"
                     COMP_WORDS=(rejudge {shlex.join(words)}); COMP_CWORD={len(words)}
                     _rejudge_completion rejudge; echo "${{COMPREPLY[@]}}" """
        environment = os.environ | {"PATH": f"{Path(rejudge).parent}:{os.environ['PATH']}"}
        return subprocess.run(
            ["bash", "-c", script], env=environment, capture_output=True, text=True, check=False
        ).stdout.split()

    assert completed("lead") == ["leaderboard"]
    assert completed("leaderboard", "--len") == ["--length-control"]
    assert completed("compare", "ant", "b") == ["bee"]
    assert completed("--db", "missing.db", "compare", "b") == []


def test_the_tutorial_runs(rejudge, tmux, monkeypatch):
    page = (ROOT / "docs" / "tutorial.md").read_text(encoding="utf-8")
    commands = [
        line
        for block in re.findall(r"```sh\n(.*?)```", page, re.DOTALL)
        for line in block.splitlines()
    ]
    said = ""
    with Server() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        for name, *words in (shlex.split(line, comments=True) for line in commands):
            assert name == "rejudge"
            if words[0] == "review":
                tmux.start(rejudge, *words)
                vote_as_the_tutorial_says(tmux, int(re.search(r"says `(\d+) voted`", page)[1]))
            else:
                result = subprocess.run(
                    [rejudge, *words], capture_output=True, text=True, check=False
                )
                assert result.returncode == 0, result.stderr
                said += result.stdout
    shown = [
        line
        for block in re.findall(r"```text\n(.*?)```", page, re.DOTALL)
        for line in block.splitlines()
    ]
    assert [line for line in shown if line not in said] == []
    assert "Calibrated" in said
    assert "calibrated win rate" in Path("report.html").read_text(encoding="utf-8")
    assert server.bodies


def vote_as_the_tutorial_says(tmux, votes):
    for number in range(votes):
        tmux.wait_for(f" {number} voted")
        tmux.press("12"[number % 2])
        if "judge disagrees" in tmux.wait_for(f" {number + 1} voted"):
            tmux.press("y")
            tmux.wait_for("hidden until you vote")
    tmux.press("q")
