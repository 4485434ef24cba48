"""Reading judges' configs."""

import json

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
