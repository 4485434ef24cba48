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

from rejudge.engine.review import first_side
from rejudge.tui.key_guard import REPEAT_GAP
from tests.conftest import Sandbox
from tests.samples import query, tournament, write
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
    """The wheel in an environment of its own, which borrows only the dependencies."""
    home = wheel.parent / "environment"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", home], check=True)
    pip = [sys.executable, "-m", "pip", "--python", home / "bin" / "python"]
    install = [*pip, "install", "--no-deps", "--no-index", wheel]
    subprocess.run(install, check=True, capture_output=True)
    site_packages = next(home.glob("lib/*/site-packages"))
    (site_packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    return str(home / "bin" / "rejudge")


class Tmux:
    def __init__(self, socket):
        self._socket = socket

    def __call__(self, *words):
        command = ["tmux", "-u", "-f", os.devnull, "-L", self._socket, *words]
        return subprocess.run(command, capture_output=True, text=True, check=False).stdout

    def start(self, *command):
        # The app would believe these variables, which pytest can leave set, over the window's size.
        script = f"unset COLUMNS LINES; exec {shlex.join(command)}"
        self._session = self("new-session", "-dP", "-x", "130", "-y", "30", script).strip()

    def press(self, key):
        """Press a key at once. The same key twice running could count as one that is held down."""
        self("send-keys", "-t", self._session, key)

    def wait_for(self, *texts):
        """Return the screen as soon as it shows all of these texts.

        tmux may have read only the top of a frame, so the rest of the screen can be stale.
        """
        deadline = time.monotonic() + 120
        while True:
            screen = self("capture-pane", "-p", "-t", self._session)
            if all(text in screen for text in texts):
                return screen
            assert time.monotonic() < deadline, screen
            time.sleep(0.02)

    def wait_until_ended(self):
        deadline = time.monotonic() + 120
        while f"{self._session} " in self("list-sessions"):
            assert time.monotonic() < deadline
            time.sleep(0.02)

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
    server("new-session", "-d", "cat")  # This keeps the server up between the other sessions.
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
    tmux.wait_for("Model-written sample", "find_order", "judge's pick", "is curt")
    tmux.press("2")
    tmux.wait_for("1 overridden")
    tmux.press("L")
    tmux.wait_for("demo-peacock")
    assert not list(tmp_path.iterdir())


def test_every_vote_survives_kill_9(rejudge, tmux, tmp_path):
    def output(*words):
        return subprocess.run([rejudge, *words], check=True, capture_output=True, text=True).stdout

    output("import", write(tmp_path / "rows.jsonl", tournament(baseline="ant")))
    tmux.start(rejudge, "review", "--no-blind")
    for number in range(20):
        tmux.wait_for(f" {number} voted")
        tmux.press(["Enter", "1", "2", "t"][number % 4])
    tmux.wait_for(" 20 voted")
    # Zooming out draws the pair again, so none of it can be left from the pair before.
    tmux.press("z")
    tmux.wait_for("shows the next pane")
    tmux.press("Escape")
    screen = tmux.wait_for("Prompt", "Judge  ")
    prompt_line = screen.split("\n")[2]
    assert "Question " in prompt_line
    tmux.kill()
    tmux.start(rejudge, "review", "--no-blind")
    tmux.wait_for(" 20 voted", prompt_line)
    assert len(output("export", "votes").splitlines()) == 20
    rows = json.loads(output("leaderboard", "--format", "json"))["rows"]
    assert any(row["reviewed_win_rate"] != row["win_rate"] for row in rows)


@pytest.mark.slow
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
    crash = f"{sys.executable} -c {shlex.quote(script)}"
    # The last command keeps the pane open, until the tmux server is killed.
    tmux.start("sh", "-c", f"{crash}; echo ended $?; stty -a | grep -o ' icanon'; cat")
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


def fenced_lines(page, language):
    """Return the lines of a page's code blocks in one language."""
    blocks = re.findall(rf"```{language}\n(.*?)```", page, re.DOTALL)
    return "".join(blocks).splitlines()


def test_the_tutorial_runs(rejudge, tmux, monkeypatch):
    page = (ROOT / "docs" / "tutorial.md").read_text(encoding="utf-8")
    checks = int(re.search(r"after (\d+) checks", page)[1])
    output = ""
    with Server() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        for command in fenced_lines(page, "sh"):
            program, *words = shlex.split(command, comments=True)
            assert program == "rejudge"
            if words[0] == "review":
                tmux.start(rejudge, *words)
                if "--compare" in words:
                    vote_until_decided(tmux)
                elif "--criterion" in words:
                    label_ten_answers(tmux)
                else:
                    audit_as_the_tutorial_says(tmux, checks)
            else:
                result = subprocess.run(
                    [rejudge, *words], capture_output=True, text=True, check=False
                )
                assert result.returncode == 0, result.stderr
                output += result.stdout
    assert [line for line in fenced_lines(page, "text") if line not in output] == [], output
    assert "Settled. People prefer demo-wren to demo-peacock" in output
    assert "Calibrated" in output
    assert "By 10 random labels" in output
    assert "calibrated win rate" in Path("report.html").read_text(encoding="utf-8")
    assert server.bodies


def vote_until_decided(tmux):
    """Vote for demo-wren until the app names it. The store tells which pane that is in."""
    with Sandbox("rejudge.db") as store:
        [(earlier_votes,)] = query(store.path, "SELECT count(*) FROM votes")
        for number in range(20):
            tmux.wait_for(f" {earlier_votes + number} voted")
            result = store.compare("demo-wren", "demo-peacock")
            if result.settled:
                break
            [(pair_id,)] = query(store.path, "SELECT item_id FROM claims")
            time.sleep(2 * REPEAT_GAP)  # The key may be the same as the last.
            tmux.press("1" if first_side("me", pair_id) == "b" else "2")
    tmux.wait_for("People prefer demo-wren to demo-peacock")
    tmux.press("q")
    tmux.wait_until_ended()


def label_ten_answers(tmux):
    for number in range(10):
        tmux.wait_for(f" {10 - number} more blind check")
        tmux.press("pf"[number % 2])
    tmux.wait_for("After 10 blind checks")
    tmux.press("q")
    tmux.wait_until_ended()


def audit_as_the_tutorial_says(tmux, checks):
    """Accept a verdict, and then make every pair a check, with the stops for the judge off."""
    [(earlier_votes,)] = query("rejudge.db", "SELECT count(*) FROM votes")
    tmux.wait_for(f"{checks} more blind checks", "judge's pick")
    tmux.press("Enter")
    tmux.wait_for(f"{checks} more blind checks", "BLIND CHECK")
    tmux.press("b")
    tmux.wait_for("Every pair is now blind")
    tmux.press("S")
    tmux.wait_for("will not stop")
    for number in range(checks):
        tmux.press("12"[number % 2])
        tmux.wait_for(f" {earlier_votes + number + 2} voted")
    tmux.wait_for("calibrated win rates are within")
    tmux.press("q")
    tmux.wait_until_ended()
