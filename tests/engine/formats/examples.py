"""A small file in every format, as rows, and a way to tell all that a store has taken from it."""

import json

from tests.engine.formats.log_examples import LOG_EXAMPLES
from tests.samples import annotation, outputs, query, verdict, vote

TEXT = 'Two lines,\nwith "quotes"; and 日本語 🙂'
SHOWN = "\n\n".join(
    [
        f"<|User Prompt|>\n{TEXT}",
        *(
            f"<|The Start of Assistant {x}'s Answer|>\n{x}\n<|The End of Assistant {x}'s Answer|>"
            for x in "AB"
        ),
    ]
)


def _three(row):
    return [row(number) for number in range(1, 4)]


EXAMPLES = {
    "pair table": _three(lambda n: verdict(n, "tie", output_a=TEXT, cost=n / 2)),
    "votes": _three(
        lambda n: vote(n, note=TEXT, reasons=["too long"], voted_at="2026-01-31T09:30:00Z")
    ),
    "plain answers": _three(lambda n: {"prompt": f"Q{n}", "response": TEXT, "generator": "m"}),
    "grades": _three(
        lambda n: {
            "instruction": f"Q{n}",
            "model": "m",
            "output": TEXT,
            "judge": "j",
            "grade": n + 0.5,
        }
    ),
    "labels": _three(
        lambda n: {"instruction": f"Q{n}", "output": TEXT, "reviewer": "r", "grade": "pass"}
    ),
    "single": _three(
        lambda n: {
            "question_id": n,
            "model": "m",
            "judge": ["j", "single"],
            "judgment": TEXT,
            "score": n,
        }
    ),
    "annotations": _three(lambda n: annotation(n, 1.5, output_1=TEXT)),
    "outputs": outputs("m", TEXT, 3),
    "questions": _three(
        lambda n: {"question_id": n, "category": "c", "turns": [TEXT, f"And {n}?"]}
    ),
    "answers": _three(
        lambda n: {"question_id": n, "model_id": "m", "choices": [{"turns": [TEXT, "b"]}]}
    ),
    "pairwise": _three(
        lambda n: {
            "question_id": n,
            "model_1": "a",
            "model_2": "b",
            "g1_winner": "tie",
            "g2_winner": "model_1",
            "judge": ["j", "pair"],
            "g1_judgment": TEXT,
        }
    ),
    "arena answers": _three(
        lambda n: {
            "uid": f"u{n}",
            "model": "m",
            "messages": [
                {"role": "user", "content": f"Q{n}"},
                {"role": "assistant", "content": {"answer": TEXT}},
            ],
        }
    ),
    "arena judgments": _three(
        lambda n: {
            "uid": f"u{n}",
            "model": f"m{n}",
            "judge": "j",
            "games": [{"user_prompt": SHOWN, "score": "A>>B"}],
        }
    ),
    "opencompass": _three(
        lambda n: {
            "key": n,
            "origin_prompt": SHOWN,
            "prediction": "[[A>B]]",
            "gold": {"answer1": "a", "answer2": f"b{n}"},
        }
    ),
    "summary": _three(
        lambda n: {
            "dataset": f"d{n}",
            "version": "v",
            "metric": "acc",
            "mode": "gen",
            "ant": n + 0.5,
        }
    ),
    "leaderboard": _three(lambda n: {"name": f"m{n}", "win_rate": n + 0.5, "n_total": 805}),
    "harness": [
        {
            "results": {"task": {"acc,none": 0.5}},
            "versions": {"task": 1},
            "model_name": "m",
            "group_subtasks": {"task": []},
        }
    ],
    "long results": _three(lambda n: {"model": "m", "benchmark": f"b{n}", "score": n + 0.5}),
    "wide results": _three(lambda n: {"model": f"m{n}", "Elo": 1000 + n, "MMLU": n + 0.5}),
    "vicuna questions": _three(lambda n: {"question_id": n, "text": f"{TEXT} {n}"}),
    "vicuna answers": _three(
        lambda n: {"question_id": n, "answer_id": f"a{n}", "model_id": "m", "text": f"{TEXT} {n}"}
    ),
    "prompts": _three(lambda n: {"instruction": f"{TEXT} {n}", "category": "c"}),
    "prompts by uid": _three(lambda n: {"uid": f"u{n}", "prompt": f"{TEXT} {n}"}),
    **LOG_EXAMPLES,
}

_FACTS = (
    "SELECT text FROM texts",
    "SELECT id FROM answers",
    "SELECT prompt_id, question_id, category FROM questions",
    "SELECT item_id, fingerprint, cost FROM verdicts",
    "SELECT id FROM votes",
    "SELECT kind, note FROM marks",
    "SELECT model, benchmark, value FROM results",
)


def facts(path):
    return [sorted(query(path, sql), key=str) for sql in _FACTS]


def read_json_lines(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def added(report):
    return {kind: count for kind, count in report.added.items() if count}
