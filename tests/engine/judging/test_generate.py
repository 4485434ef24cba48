import csv
import json
from pathlib import Path

import pytest

from tests.engine.judging.conftest import KEY
from tests.samples import outputs, query, write
from tests.server import Server, completion, fair, prompt_of, refusal

REFERENCES = "/datasets/tatsu-lab/alpaca_eval/resolve/main/alpaca_eval_gpt4_baseline.json"


def model_config(function="openai_completions", template="{instruction}", **settings):
    (folder := Path("configs", "mine")).mkdir(parents=True, exist_ok=True)
    (folder / "prompt.txt").write_text(template)
    config = {
        "prompt_template": "mine/prompt.txt",
        "fn_completions": function,
        "completions_kwargs": {"model_name": "org/good", **settings},
    }
    (folder / "configs.yaml").write_text(json.dumps({"mine": config}))
    return folder


def test_from_a_list_of_prompts_to_a_leaderboard(server, run, project):
    Path("prompts.csv").write_text('instruction\nWhy?\n"How, then?"\n')
    command = [
        "generate",
        "--prompts",
        "prompts.csv",
        "--model",
        "step-9=good",
        "--model",
        "base",
        "--temperature",
        0,
    ]
    run(*command)
    assert "already done: 4" in run(*command).stdout
    assert {(body["model"], body["temperature"]) for body in server.bodies} == {
        ("good", 0),
        ("base", 0),
    }
    run("judge", "--baseline", "base", "--judge", "reasons")
    assert (project.row("step-9").n, project.row("step-9").win_rate.value) == (2, 100)
    assert {row["output_b"] for row in project.exported("verdicts")} == {
        "good answers Why?",
        "good answers How, then?",
    }


def test_a_conversation_is_answered_turn_by_turn_and_judged_whole(server, run, project):
    project.load([{"question_id": 1, "turns": ["One?", "Two?"]}])
    project.load(
        [{"question_id": 1, "model_id": "base", "choices": [{"turns": ["first", "second"]}]}]
    )
    run("generate", "--model", "good", "--system", "Be brief.")
    assert [message["content"] for message in server.bodies[1]["messages"]] == [
        "Be brief.",
        "One?",
        "good answers One?",
        "Two?",
    ]
    run("judge", "--baseline", "base", "--turn", 2)
    assert "[Turn 1]\nfirst\n\n[Turn 2]\nsecond" in prompt_of(server.bodies[-1])
    assert project.row("good").n == 1


def test_a_failed_answer_is_asked_for_again_and_thinking_is_left_out(server, run, project):
    project.load(outputs("base", count=3))
    server.respond = lambda body: (
        refusal(400, "Too long") if "1" in prompt_of(body) else completion("<think>hm</think> Yes")
    )
    assert "failed: 1" in run("generate", "--model", "m").stdout
    server.respond = fair
    run("generate", "--model", "m")
    run("judge", "--baseline", "base")
    assert sorted(row["output_b"] for row in project.exported("verdicts")) == [
        "Yes",
        "Yes",
        "m answers Question 1?",
    ]


def test_a_config_that_loads_weights_runs_on_a_server_with_its_own_template(server, run, project):
    project.load(outputs("base", count=1))
    settings = {
        "max_new_tokens": 77,
        "do_sample": True,
        "temperature": 0.6,
        "model_kwargs": {"torch_dtype": "float16"},
    }
    model_config("huggingface_local_completions", "[INST] {instruction} [/INST] ", **settings)
    command = ["generate", "--config", "mine", "--configs", "configs"]
    assert "`vllm serve org/good --port 8000`" in run(*command, code=1).stderr
    run(*command, "--base-url", server.url)
    assert server.paths == ["/v1/completions"]
    assert server.bodies == [
        {
            "model": "org/good",
            "prompt": "[INST] Question 0? [/INST] ",
            "max_tokens": 77,
            "temperature": 0.6,
        }
    ]


def test_answers_can_go_through_a_batch(server, run, project):
    project.load(outputs("base"))
    run("generate", "--model", "good", "--batch")
    server.finish(server.batches[0])
    run("generate", "--model", "good", "--batch")
    assert (len(server.bodies), project.status().answers) == (1, 20)


@pytest.fixture
def files(tmp_path):
    return write(tmp_path / "out" / "ant.json", outputs("ant", "good", 12)), write(
        tmp_path / "ref.json", outputs("base", "poor", 12)
    )


def test_evaluate_needs_no_command_and_writes_alpaca_evals_files(server, run, files, project):
    result = run(
        f"--model_outputs={files[0]}",
        "--reference_outputs",
        files[1],
        "--max_instances",
        "None",
        "--is_overwrite_leaderboard",
    )
    assert "not comparable with the public" in result.stderr
    [folder] = [path for path in Path("out").iterdir() if path.is_dir()]
    rows = json.loads((folder / "annotations.json").read_text())
    assert [(row["instruction"], row["generator_2"], row["preference"]) for row in rows] == [
        (f"Question {n}?", "ant", 1.8) for n in range(12)
    ]
    first = next(csv.DictReader((folder / "leaderboard.csv").read_text().splitlines()))
    assert (first[""], float(first["win_rate"]), first["n_total"]) == (
        "ant",
        pytest.approx(80),
        "12",
    )
    assert (
        len(json.loads(Path("out", "model_outputs.json").read_text())) == project.row("ant").n == 12
    )
    run(
        "evaluate",
        "--model_outputs",
        files[0],
        "--reference_outputs",
        files[1],
        "--max_instances",
        5,
    )
    assert (
        next(csv.DictReader((folder / "leaderboard.csv").read_text().splitlines()))["n_total"]
        == "5"
    )
    assert len(server.bodies) == 12


@pytest.mark.parametrize(
    ("flags", "code", "cause"),
    [
        (["--p_label_flip", "0.1"], 2, "--p_label_flip"),
        (["--annotators_config", "nope"], 1, "no judge 'nope'"),
        (["--name", "base"], 1, "both from base"),
        (["--precomputed_leaderboard", "nope.csv"], 1, "nope.csv"),
        (["--api-key-env", KEY], 1, "not the key"),
        (["--output_path", "ref.json"], 1, "--output_path"),
        (["--dry-run"], 0, "Would send 12"),
    ],
)
def test_nothing_is_spent_or_left_behind_before_the_inputs_are_checked(
    server, run, files, flags, code, cause
):
    result = run(
        "evaluate", "--model_outputs", files[0], "--reference_outputs", files[1], *flags, code=code
    )
    assert cause in result.output
    assert KEY not in result.output
    assert (server.bodies, list(Path().glob("*.db"))) == ([], [])


def test_the_default_references_download_once(server, run, files, monkeypatch):
    assert "with --reference_outputs" in run("evaluate", "--model_outputs", files[0], code=1).stderr
    monkeypatch.setenv("HF_ENDPOINT", server.root)
    server.files[REFERENCES] = files[1].read_text()
    for _ in range(2):
        run("evaluate", "--model_outputs", files[0])
    assert server.paths.count(REFERENCES) == 1
    monkeypatch.setenv("IS_ALPACA_EVAL_2", "False")
    assert "main/alpaca_eval.json" in run("evaluate", "--model_outputs", files[0], code=1).stderr


def test_the_model_and_the_judge_may_have_their_own_endpoints_and_keys(
    server, run, files, monkeypatch, project
):
    monkeypatch.setenv("LOCAL_KEY", "key-of-the-model")
    with Server() as local:
        where = ["--base-url", local.url, "--api-key-env", "LOCAL_KEY"]
        run(
            "evaluate_from_model",
            "--model_configs",
            model_config(),
            "--evaluation_dataset",
            files[1],
            *where,
        )
    assert [{one["authorization"] for one in at.headers} for at in (local, server)] == [
        {"Bearer key-of-the-model"},
        {f"Bearer {KEY}"},
    ]
    assert {path.name for path in Path("results", "mine").rglob("*.*") if path.is_file()} == {
        "model_outputs.json",
        "annotations.json",
        "leaderboard.csv",
    }
    assert project.row("mine").win_rate.value == pytest.approx(80)


def test_prompts_that_always_fail_hold_nothing_up(server, run, project):
    project.load(outputs("base", count=40))
    server.respond = lambda body: (
        refusal(400, "Filtered") if prompt_of(body)[-2] in "123" else fair(body)
    )
    run("generate", "--model", "a", "--limit", 25, "--concurrency", 1)
    run("generate", "--model", "a", "--model", "b", "--concurrency", 1)
    assert project.status().answers == 40 + 28 + 28


def test_an_answer_keeps_words_that_look_like_a_dummy_key_or_thinking(
    server, run, project, monkeypatch
):
    monkeypatch.setenv("OPENAI_API_KEY", "anything")
    project.load(outputs("base", count=1))
    said = "Ask me anything about <think> and </think> tags."
    server.respond = lambda body: completion(said)
    run("generate", "--model", "m")
    assert query(
        project.path, "SELECT text FROM answers JOIN texts ON texts.id = text_id WHERE model = 'm'"
    ) == [(said,)]


def test_one_budget_covers_the_batches_of_every_model(server, run, project):
    project.load(outputs("base", count=40))
    run(
        "generate",
        "--model",
        "a",
        "--model",
        "b",
        "--batch",
        "--prices",
        "0,1000",
        "--max-tokens",
        20,
        "--max-cost",
        0.5,
    )
    rows = sum(len(server.files[batch["input_file_id"]].split("\n")) for batch in server.batches)
    assert 0.4 < 0.01 * rows + 0.01 * len(server.bodies) <= 0.5


def test_an_input_file_is_never_written_over(server, run, files, tmp_path):
    mine = write(
        tmp_path / "model_outputs.json", [row | {"extra": 1} for row in outputs("ant", "good")]
    )
    before = mine.read_text()
    run(
        "evaluate",
        "--model_outputs",
        mine.name,
        "--reference_outputs",
        files[1],
        "--output_path",
        tmp_path,
    )
    run(
        "evaluate",
        "--model_outputs",
        files[0],
        "--reference_outputs",
        files[1],
        "--output_path",
        tmp_path,
    )
    assert mine.read_text() == before
