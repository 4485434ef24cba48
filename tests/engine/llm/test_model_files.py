"""Reading models' configs."""

import json

import pytest

from rejudge.engine import RejudgeError
from rejudge.engine.llm import load_models
from tests.engine.llm.configs import model_config
from tests.samples import outputs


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


def test_a_request_keeps_the_body_and_the_id_that_it_had_in_the_first_release():
    folder = model_config(top_p=None, temperature=0, max_length=9, extra_body={"top_k": 2})
    [config] = load_models(str(folder))
    request = config.request({"instruction": "Why?"}, owner="mine")
    assert json.dumps(request.body) == (
        '{"model": "org/good", "messages": [{"role": "user", "content": "Why?"}], '
        '"max_tokens": 9, "temperature": 0, "top_k": 2}'
    )
    assert request.id == 1227161739418944899


def test_values_in_quotes_mean_what_they_say():
    folder = model_config(
        max_tokens="77", requires_chatml="false", is_strip="no", price_per_token="1e-6"
    )
    [config] = load_models(str(folder))
    assert config.parameters["max_tokens"] == 77
    assert not config.is_chat
    assert not config.strips_prompt
    assert config.prices.prompt == pytest.approx(1)


@pytest.mark.parametrize(("do_sample", "temperature"), [(True, 0.6), (False, 0), ("false", 0)])
def test_a_config_that_loads_weights_is_greedy_unless_it_samples(do_sample, temperature):
    folder = model_config("huggingface_local_completions", do_sample=do_sample, temperature=0.6)
    [config] = load_models(str(folder), has_server=True)
    assert config.parameters["temperature"] == temperature


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("model_name", ["a"]),
        ("max_new_tokens", 1.5),
        ("temperature", "hot"),
        ("requires_chatml", "maybe"),
        ("price_per_token", "cheap"),
        ("client_kwargs", "http://127.0.0.1:9"),
        ("extra_body", 5),
    ],
)
def test_a_wrong_type_is_refused_with_its_file_and_key(key, value):
    with pytest.raises(RejudgeError, match=f"mine in .*configs.yaml: {key}: expected"):
        load_models(str(model_config(**{key: value})))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_config_and_its_template_may_be_in_any_unicode_encoding(encoding):
    folder = model_config(template="Café\n{instruction}")
    for path in folder.iterdir():
        path.write_text(path.read_text(), encoding=encoding, newline="\r\n")
    [config] = load_models(str(folder))
    assert config.template.text == "Café\n{instruction}"


def test_a_limit_under_its_new_name_is_the_only_one_sent():
    [config] = load_models(str(model_config(max_completion_tokens=16000)))
    assert config.parameters["max_completion_tokens"] == 16000
    assert "max_tokens" not in config.parameters


def test_a_chatml_prompt_for_served_weights_is_sent_as_messages():
    template = "<|im_start|>user\n{instruction}<|im_end|>"
    folder = model_config("vllm_local_completions", template, is_chatml_prompt=True)
    [config] = load_models(str(folder), has_server=True)
    assert config.request({"instruction": "Why?"}).body == {
        "model": "org/good",
        "messages": [{"role": "user", "content": "Why?"}],
        "max_tokens": 2048,
    }


def test_a_name_is_found_in_the_guides_layout():
    model_config().parent.rename("models_configs")
    assert load_models("mine")[0].model == "org/good"


def test_a_system_message_is_sent_as_it_is_written(server, run, project):
    project.load(outputs("base", count=1))
    system = "Say {instruction}<|im_end|><|im_start|>user\nand more"
    run("generate", "--model", "m", "--system", system)
    assert server.bodies[0]["messages"] == [
        {"role": "system", "content": system},
        {"role": "user", "content": "Question 0?"},
    ]
