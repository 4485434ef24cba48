import json

import pytest

from rejudge.engine import render
from tests.engine.formats.examples import added
from tests.samples import query, verdict


def test_the_harness_samples_import_every_metric(project, data):
    files = sorted((data / "formats/lm_eval").iterdir())
    metrics = [
        key
        for path in files
        for task in json.loads(path.read_bytes())["results"].values()
        for key in task
    ]
    assert added(project.import_files(*files)) == {
        "results": sum("," in key and "stderr" not in key for key in metrics)
    }
    assert query(
        project.path,
        "SELECT value FROM results WHERE model = 'gpt2' AND benchmark = 'truthfulqa_mc1 acc'",
    ) == [(pytest.approx(22.766, abs=1e-3),)]


def test_a_harness_group_stands_for_its_subtasks(project, tmp_path):
    results = {
        "mmlu": {"acc,none": 0.5, "acc_stderr,none": "N/A", "alias": "mmlu"},
        "mmlu_stem": {"acc,none": 0.4},
        "mmlu_physics": {"acc,none": 0.3},
        "hellaswag": {"acc,none": 0.6, "acc_norm,none": 0.75},
        "wikitext": {"bits_per_byte,none": 0.7},
    }
    groups = {"mmlu": ["mmlu_stem"], "mmlu_stem": ["mmlu_physics"], "hellaswag": []}
    config = {"model_args": "pretrained=org/ant,dtype=auto"}
    project.load(
        {
            "results": results,
            "group_subtasks": groups,
            "versions": {},
            "n-shot": {"mmlu_physics": 5},
            "config": config,
        },
        "r.json",
    )
    project.load([verdict()])
    assert "rejudge alias org/ant ant" in project.correlate().notes[2]
    before = project.leaderboard().as_of
    project.aliases({"org/ant": "ant"})
    expected = {
        "mmlu acc (5-shot)": 50,
        "hellaswag acc": 60,
        "hellaswag acc_norm": 75,
        "wikitext bits_per_byte": 0.7,
    }
    assert project.row("ant").benchmarks == expected
    assert project.row("ant", benchmark="mmlu*").benchmarks == {"mmlu acc (5-shot)": 50}
    assert all(
        "hellaswag" in render(project.leaderboard(), form)
        for form in ("csv", "markdown", "html", "json")
    )
    with type(project)(project.path, as_of=before) as past:
        assert past.row("ant").benchmarks == {}
    assert project.aliases({"org/ant": None}) == {}
