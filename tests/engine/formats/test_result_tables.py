import csv

import pytest

from rejudge.engine import RejudgeError
from tests.engine.formats.examples import added
from tests.samples import by_model, verdict


def test_tables_of_results_as_people_write_them(project, tmp_path):
    path = tmp_path / "t.csv"
    path.write_text(
        'Our table\nModel;"Arena\nElo";MMLU;Licence\nant;1200;61,5 %;MIT\nbee;-;70\n;5;5;x\n'
    )
    project.import_files(path)
    project.load([verdict()])
    project.load([{"model": "ant", "benchmark": "MMLU", "score": 62}])
    assert [project.row(name).benchmarks for name in ("ant", "bee")] == [
        {"Arena Elo": 1200, "MMLU": 62},
        {"MMLU": 70},
    ]
    path.write_text("model,category,score\nant,x,1\nant,y,2\n")
    with pytest.raises(RejudgeError, match="second figure for score"):
        project.import_files(path)
    assert "by its own name" in project.import_files(tmp_path).skipped_files[0]
    for ours, message in (("bea", "no model 'bea'"), ("bee", "two models")):
        with pytest.raises(RejudgeError, match=message):
            project.aliases({"ant": ours})
    path.write_text('model,Elo\nant,"1,250"\n')
    with pytest.raises(RejudgeError, match="thousand or a fraction"):
        project.import_files(path)


def test_the_shared_tables_import_with_their_counts(project, data):
    for name, metrics in (
        ("benchmarks.csv", None),
        ("expected.csv", None),
        ("weighted_alpaca_eval_gpt4_turbo_leaderboard.csv", (1, 10)),
    ):
        path = data / "alpaca_eval" / name
        with path.open(newline="") as file:
            cells = [
                row[n]
                for row in list(csv.reader(file))[1:]
                if row[0]
                for n in metrics or range(1, len(row))
            ]
        assert added(project.import_files(path)) == {"results": sum(map(bool, cells))}


def test_length_control_raises_the_correlation_with_arena_elo(alpaca, data, tmp_path):
    with type(alpaca)(alpaca.backup(tmp_path / "copy.db")) as project:
        project.import_files(
            data / "alpaca_eval/benchmarks.csv",
            data / "alpaca_eval/weighted_alpaca_eval_gpt4_turbo_leaderboard.csv",
        )
        result = project.correlate("elo feb")
        correlations = {
            row.y: (row.n, round(row.spearman.value, 3)) for row in result.rows if row.spearman
        }
        assert [
            correlations[name]
            for name in ("AlpacaEval 2.0", "LC AlpacaEval 2.0", "win_rate", "lc_win_rate")
        ] == [
            (37, 0.931),
            (37, 0.975),
            (12, 0.965),
            (12, 0.979),
        ]
        assert (
            "gpt4_gamed" in project.correlate("lc_win_rate", "elo feb").only_ours,
            by_model(project.leaderboard())["NullModel"].published_rank,
        ) == (True, 1)
