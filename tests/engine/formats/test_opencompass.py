import json

import pytest

from tests.engine.formats.examples import added
from tests.samples import write


def test_opencompass_joins_predictions_and_results(project, data):
    assert added(project.import_files(data / "formats/opencompass")) == {
        "verdicts": 8,
        "answers": 16,
    }
    predictions = json.loads(
        (data / "formats/opencompass/predictions/qwen-7b-chat-hf/COREV2_6A_.json").read_bytes()
    )
    rows = project.exported("verdicts")
    assert sorted(row["output_b"] for row in rows) == sorted(
        entry["prediction"] for entry in predictions.values()
    )
    assert {(row["winner"], row["model_a"]) for row in rows} == {
        ("model_a", "baichuan2-7b-chat-hf")
    }
    assert all(
        any(row["instruction"] in entry["origin_prompt"] for entry in predictions.values())
        for row in rows
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("shown", "reply", "winner"),
    [
        (
            "[回答1开始]\none\n[回答1结束]\n[回答2开始]\ntwo\n[回答2结束]\n"
            "A. 回答2更好\nB. 回答1更好",
            "选择: B",
            "model_a",
        ),
        (
            "[回答1开始]\none\n[回答1结束]\n[回答2开始]\ntwo\n[回答2结束]\nC. 回答1、2平局",
            "Choice: C",
            "tie",
        ),
        (
            '"model_identifier": "m",\n "output": "one"\n },\n'
            ' {\n "model_identifier": "M",\n "output": "two"\n }\n}',
            "M",
            "model_b",
        ),
        ("A. 回答1更好\nB. 回答2更好", "选择: A 或 B", "failed"),
        ("B. 1911\nB. 两者都对\nA. 回答1更好\nB. 回答2更好", "选择: B", "model_b"),
        ("A layout of its own", "[[A>>B]]", "model_a"),
        ("A layout of its own", "[[A]], or [[B]]", "failed"),
    ],
)
def test_todays_opencompass(project, tmp_path, shown, reply, winner):
    gold = {"question": "Why?", "capability": "c"}
    for model, text in (("base", "one"), ("mine", "two")):
        write(
            tmp_path / "run/predictions" / model / "set.json",
            {"0": {"origin_prompt": "<s>Why?", "prediction": text, "gold": gold}},
        )
    result = {
        "origin_prompt": [{"role": "HUMAN", "prompt": shown}],
        "prediction": reply,
        "gold": gold | {"answer1": "base", "answer2": "mine", "base_models": ["base"]},
    }
    write(
        tmp_path / "run/results/base_mine_judged-by--owl/set.json",
        {"total": 50.0, "details": {"0": result}},
    )
    (tmp_path / "run/summary.csv").write_text(
        "dataset,version,metric,mode,base,mine\nset,ab12,score,gen,-,61.50\nnone,-,-,-,-,-\n"
    )
    project.import_files(tmp_path / "run")
    [row] = project.exported("verdicts")
    assert [
        row[key] for key in ("instruction", "output_a", "output_b", "winner", "judge", "baseline")
    ] == [
        "Why?",
        "one",
        "two",
        winner,
        "owl",
        "model_a",
    ]
    assert project.row("mine").benchmarks == {"set score": 61.5}


def test_a_questions_own_choices_do_not_define_the_judges_letters(project):
    question = "Which is right?\nA. Answer 2\nB. Answer 1"
    result = {
        "key": 0,
        "origin_prompt": f"{question}\nA. Answer 1 is better\nB. Answer 2 is better",
        "prediction": "Choice: A",
        "gold": {"question": question, "answer1": "base", "answer2": "mine"},
    }
    project.load([result])
    assert project.exported("verdicts")[0]["winner"] == "model_a"
