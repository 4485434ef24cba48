"""Every benchmark still runs, and a missed goal is never lost."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests import reference
from tests.bench import __main__ as runner
from tests.bench import publish


@pytest.mark.parametrize("part", runner.PARTS)
def test_each_benchmark_runs_at_a_toy_size(data, part):
    if not reference.PEERS.is_dir():
        pytest.skip("alpaca-eval is not installed")
    done = subprocess.run(
        [sys.executable, "-m", "tests.bench", part],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"REJUDGE_BENCH_TOY": "1"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr


def test_a_run_goes_on_after_a_miss_and_its_table_reaches_the_page(monkeypatch, tmp_path, capsys):
    def slow(board, folder):
        board.ratio("Slow", 3.0, 1.0, most=2)

    def broken(board, folder):
        raise RuntimeError

    def quick(board, folder):
        board.ratio("Quick", 0.5, 1.0, most=2)

    monkeypatch.setattr(runner, "PARTS", {"speed": [slow, broken, quick]})
    monkeypatch.setattr(runner, "TABLES", tmp_path)
    with pytest.raises(SystemExit, match="1"):
        runner.run(["speed"])
    assert capsys.readouterr().out.splitlines()[-3:] == [
        "Missed 2 of 3 goals.",
        "  Slow: 3.00× (3.0 s), goal ≤2×",
        "  test_bench.broken: did not finish, goal to finish",
    ]

    before = publish.PAGE.read_text(encoding="utf-8")
    page = publish.with_tables(before, tmp_path)
    assert "| Slow | 3.00× (3.0 s) | ≤2× **missed** |\n" in page
    assert "| Quick | 0.50× (500 ms) | ≤2× |\n" in page
    assert page.partition("<!-- scale -->")[2] == before.partition("<!-- scale -->")[2]
