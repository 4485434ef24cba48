import json
import os
import subprocess
import sys

import pytest
from click.testing import CliRunner
from rich.console import Console

from rejudge.tui.cli.group import cli
from rejudge.tui.tables import Fitted
from tests.samples import tournament, verdict, vote, write


def test_import_reports_what_was_added_known_failed_and_skipped(run, tmp_path):
    write(tmp_path / "in" / "a.jsonl", [verdict(0), verdict(1, "failed"), vote(0)])
    run("import", "in")
    write(tmp_path / "in" / "b.jsonl", [verdict(2)])
    (tmp_path / "in" / "notes.txt").write_text("hello")
    result = run("import", "in")
    assert result.stdout.splitlines() == [
        "Read 2 files as import 2.",
        "Added: 1 verdict.",
        "Already known: 2 verdicts, 1 vote.",
        "Failed: 1 verdict on 1 pair, kept but not scored.",
    ]
    assert "notes.txt" in result.stderr
    assert "Took back import 2" in run("take-back", 2).stdout
    assert "(taken back)" in run("imports").stdout


@pytest.mark.parametrize(
    "words",
    ["leaderboard", "agreement", "status", "export votes", "review", "", "import nope", "imports"],
)
def test_only_adding_data_creates_a_store(run, tmp_path, words):
    assert run(*words.split(), code=1).stderr.startswith("Error: There is no ")
    assert not list(tmp_path.iterdir())


def test_bad_usage_exits_with_2(run):
    assert "'pdf' is not one of" in run("leaderboard", "--format", "pdf", code=2).stderr


def test_the_store_is_the_flag_then_the_environment(run, tmp_path, monkeypatch):
    monkeypatch.setenv("REJUDGE_DB", "env.db")
    rows = write(tmp_path / "a.jsonl", [verdict()])
    run("import", rows)
    run("--db", "flag.db", "import", rows)
    assert {file.name for file in tmp_path.glob("*.db")} == {"env.db", "flag.db"}


def test_results_go_to_stdout_and_the_extension_picks_the_format(run, project, tmp_path):
    project.load(tournament())
    result = run("leaderboard", "--sort", "win_rate")
    assert ["1", "1", "dog"] in [line.split()[:3] for line in result.stdout.splitlines()]
    project.exclude(project.exported("verdicts")[0]["pair_id"], "Broken.")
    assert "Note: Left out" in run("leaderboard", "--wide").stderr
    starts = {"b.md": "By the judge", "b.tex": "% Needs", "b.csv": "model,n,", "b.json": "{"}
    for name, start in starts.items():
        assert run("leaderboard", "-o", name).stdout == ""
        assert (tmp_path / name).read_text().startswith(start)
    assert "End it in .json" in run("leaderboard", "-o", "b.xyz", code=1).stderr
    assert not (tmp_path / "b.xyz").exists()
    assert "is a store" in run("leaderboard", "-o", "rejudge.db", code=1).stderr
    assert json.loads(run("status", "--format", "json").stdout)["pairs"] == 180


@pytest.mark.parametrize(
    "words",
    [
        "leaderboard",
        "leaderboard --format json",
        "leaderboard --format markdown",
        "status",
        "agreement",
    ],
)
def test_escapes_in_names_do_not_reach_the_terminal(run, project, words):
    project.load([verdict(a="a\x1b[2J\u202e[/b]", judge="j\x9b"), vote(a="a\x1b[2J\u202e[/b]")])
    assert not set(run(*words.split()).output) & set("\x1b\u202e\x9b")


def test_japanese_survives_a_locale_that_is_not_utf8(project):
    project.load([verdict(a="モデル🙂", output_a="日本語")])
    environment = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    command = [sys.executable, "-m", "rejudge.tui", "export", "verdicts"]
    process = subprocess.run(command, env=environment, capture_output=True, check=True)
    printed = process.stdout.decode()
    assert "日本語" in printed
    assert json.loads(printed) == project.exported("verdicts")[0]

    command += ["--model", "モデル🙂"]
    refused = subprocess.run(command, env=environment, capture_output=True, check=False)
    assert (refused.returncode, refused.stdout) == (1, b"")
    assert b"is not text in ascii. Give it in UTF-8, with PYTHONUTF8=1" in refused.stderr
    environment["PYTHONUTF8"] = "1"
    assert subprocess.check_output(command, env=environment) == process.stdout


def test_a_narrow_table_drops_columns_and_breaks_no_name_or_number(project):
    project.load(
        tournament(models=("a-model-with-quite-a-long-name-v2", "bee", "cat"), baseline="cat")
    )
    review = project.review(blind=True)
    for _ in range(30):
        review.vote(1)
    console = Console(width=80, record=True)
    console.print(Fitted(project.leaderboard().report().tables[0]))
    text = console.export_text()
    for words in ("a-model-with-quite-a-long-name-v2", "Calibrated", "No room for:"):
        assert words in text


@pytest.mark.parametrize(
    "words", ["--db=a.db status", "status --db=a.db --format json", "status --db a.db"]
)
def test_the_store_may_be_named_before_or_after_the_command(run, tmp_path, words):
    run("--db", "a.db", "import", write(tmp_path / "a.jsonl", [verdict()]))
    assert "a.db" in run(*words.split()).stdout


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_guidelines_are_read_from_a_file_in_utf8_or_utf16(run, project, tmp_path, encoding):
    (tmp_path / "rules.md").write_bytes("Be fair.\r\nNo cliché.".encode(encoding))
    run("settings", "--guidelines", "rules.md")
    assert project.settings().guidelines == "Be fair.\nNo cliché."


def test_guidelines_can_be_piped_in(project):
    command = [sys.executable, "-m", "rejudge.tui", "settings", "--guidelines", "-"]
    subprocess.run(command, input=b"Be fair.", capture_output=True, check=True)
    assert project.settings().guidelines == "Be fair."


def test_guidelines_that_cannot_be_read_are_bad_usage(run, project, tmp_path):
    (tmp_path / "latin.md").write_bytes("No cliché.".encode("latin-1"))
    assert "not UTF-8" in run("settings", "--guidelines", "latin.md", code=2).stderr
    assert "No such file" in run("settings", "--guidelines", "nope.md", code=2).stderr


def test_the_help_opens_with_the_main_commands(run):
    main_commands = run("--help").stdout.partition("Main commands:\n")[2].partition("\n\n")[0]
    names = [line.split()[0] for line in main_commands.splitlines()]
    assert names[:5] == ["demo", "import", "judge", "review", "leaderboard"]


def test_no_line_of_the_help_is_cut_at_80_columns():
    # Click leaves two columns of a terminal free.
    text = CliRunner().invoke(cli, ["--help-all"], terminal_width=78).stdout
    assert "take-back" in text
    assert "..." not in text.partition("Main commands:")[2]


@pytest.mark.slow
def test_a_judge_file_that_is_nested_too_deeply_gets_one_message(project, run, tmp_path):
    (tmp_path / "deep.yaml").write_text("judge: " + "[" * 5000 + "]" * 5000)
    result = run("judge", "--judge", "deep.yaml", "--all-pairs", code=1)
    assert "nested too deeply" in result.stderr


@pytest.mark.parametrize("flag", ["--dry-run", "--help"])
def test_an_option_never_takes_the_next_flag_as_its_value(run, flag):
    result = run("tags", "--propose", flag, code=2)
    assert f"Give --propose a value before {flag}." in result.output


def test_a_command_has_the_short_help_flag(run):
    assert "--propose" in run("tags", "-h").output
