"""Reading judges' configs."""

import json
from pathlib import Path

import pytest

from rejudge.engine import RejudgeError
from rejudge.engine.judging.configs import load_judge
from tests.engine.llm.configs import own_judge
from tests.engine.llm.conftest import KEY
from tests.samples import dump
from tests.server import completion


def judge_with(folder, **settings):
    """Write a judge with these settings beside its `completions_kwargs`, and return its path."""
    path = own_judge(folder, logprobs=True)
    config = json.loads(path.read_text())["mine"]
    path.write_text(json.dumps({"mine": config | settings}))
    return str(path)


def test_the_built_in_judges_keep_the_names_that_they_had_in_the_first_release():
    names = [
        "arena-hard-m@cb54d1",
        "logprob-m@8661bd",
        "mt-bench-m@9ff0fd",
        "mt-bench-grades-m@e92c35",
        "reasons-m@70e3ae",
    ]
    for name in names:
        assert load_judge(name.partition("-m@")[0], model="m").name == name


@pytest.mark.slow
@pytest.mark.parametrize(
    ("value", "requests"), [("false", 10), ("no", 10), (None, 10), ("True", 20), ("yes", 20)]
)
def test_a_switch_in_quotes_means_what_it_says(judge, server, tmp_path, value, requests):
    server.respond = lambda body: completion("Verdict: A")
    judge("--judge", judge_with(tmp_path, both_orders=value))
    assert len(server.bodies) == requests


@pytest.mark.parametrize(("written", "defined"), [("false", False), ("true", "true"), (0, 0)])
def test_a_parsers_switch_is_rewritten_only_if_it_would_be_misread(tmp_path, written, defined):
    arguments = {"numerator_token": "A", "denominator_tokens": ["A", "B"], "is_binarize": written}
    path = judge_with(
        tmp_path, fn_completion_parser="logprob_parser", completion_parser_kwargs=arguments
    )
    assert repr(load_judge(path).parser_arguments["is_binarize"]) == repr(defined)


@pytest.mark.parametrize(
    ("settings", "key"),
    [
        ({"both_orders": "sometimes"}, "both_orders"),
        ({"must_agree": [True]}, "must_agree"),
        ({"completions_kwargs": "m"}, "completions_kwargs"),
        ({"processors_to_kwargs": 5}, "processors_to_kwargs"),
        ({"templates": [{"prompt_template": "mine.txt", "turn": "last"}]}, "templates[0].turn"),
        ({"templates": [{"categories": "math"}]}, "templates[0].categories"),
        (
            {
                "fn_completion_parser": "label_probability",
                "completion_parser_kwargs": {"labels": ["A"]},
            },
            "labels",
        ),
    ],
)
def test_a_wrong_type_is_refused_with_its_file_and_key(tmp_path, settings, key):
    path = judge_with(tmp_path, **settings)
    with pytest.raises(RejudgeError) as error:
        load_judge(path)
    assert path in str(error.value)
    assert f"{key}: expected" in str(error.value)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"api_key": KEY}, "Move it under client_kwargs"),
        ({"max_tokens": "lots"}, "mine.yaml: max_tokens: expected int"),
        ({"client_kwargs": {"timeout": "abc"}}, "mine.yaml: timeout: expected float"),
        ({"client_kwargs": {"api_version": "v1"}}, "api_version"),
        ({"client_kwargs": {"base_url": "http://127.0.0.1:80a/v1"}}, "not valid"),
        ({"tokens_to_avoid": ["x"]}, "tokens_to_avoid"),
    ],
)
def test_a_mistake_in_a_judges_file_is_named_before_anything_is_sent(
    judge, project, server, tmp_path, settings, cause
):
    result = judge("--judge", own_judge(tmp_path, **settings), code=1)
    assert cause in result.stderr
    assert server.bodies == []
    assert KEY not in result.output + "".join(dump(project.path))


def test_the_template_beside_a_config_beats_that_in_the_folder_above(tmp_path):
    (tmp_path / "v2").mkdir()
    own_judge(tmp_path)
    path = own_judge(tmp_path / "v2")
    (tmp_path / "v2" / "mine.txt").write_text("New {instruction} {output_1} {output_2}")
    assert load_judge(str(path)).model_config.template.text.startswith("New")


def test_a_judge_is_found_in_the_guides_layout():
    folder = Path("evaluators_configs", "strict")
    folder.mkdir(parents=True)
    own_judge(folder).rename(folder / "configs.yaml")
    assert load_judge("strict").model_config.name == "mine"


def test_another_model_with_instruct_in_its_name_still_gets_messages(judge, server, tmp_path):
    judge("--judge", own_judge(tmp_path), "--judge-model", "llama-3-instruct")
    assert set(server.paths) == {"/v1/chat/completions"}


def test_a_template_without_the_instruction_runs_with_a_warning(server, run):
    case = Path(__file__).parents[2] / "cases" / "template-without-instruction"
    server.respond = lambda body: completion("Verdict: A")
    run("import", case / "base.json", case / "cand.json")
    result = run("judge", "--judge", case / "j" / "configs.yaml", "--baseline", "base")
    assert "has no {instruction}" in result.stderr
    assert len(server.bodies) == 4


def test_an_unknown_placeholder_is_pointed_out_before_anything_is_sent(judge, server, tmp_path):
    path = own_judge(tmp_path)
    (tmp_path / "mine.txt").write_text(r"{instruction} {output_1} {output_2} {refrence} x^{2}")
    server.respond = lambda body: completion("Verdict: A")
    warning, sending, *_ = judge("--judge", path).stderr.splitlines()
    assert "has {refrence}" in warning
    assert warning.endswith("Did you mean {reference}?")
    assert sending.startswith("Sending to")
