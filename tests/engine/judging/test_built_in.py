"""The built-in judges' names and requests, which find the replies that users have paid for.

`built_in_0.2.0.json` was recorded with that release. Add a new judge to it, and change no entry.
"""

import hashlib
import json
from itertools import product
from pathlib import Path

import pytest

from rejudge.db.records import Answer, Prompt
from rejudge.db.traces import Step
from rejudge.engine import RejudgeError
from rejudge.engine.judging import load_judge
from rejudge.engine.judging.align.judge_file import judge_text, with_guidelines
from rejudge.engine.judging.built_in import BUILT_IN
from rejudge.engine.judging.configs import asking, judge_from_definition
from rejudge.engine.judging.judge_requests import judge_request

RECORDED = json.loads(Path(__file__).with_name("built_in_0.2.0.json").read_text())
QUESTIONS = {"overall": None, "criterion": "Is it kind?"}


class References:
    def replies(self, prompt):
        return tuple(f"Surely {turn}" for turn in prompt.turns)


def digest(text):
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def answers(category, turns, is_traced):
    prompt = Prompt(("Où est 2 + 2?", "And {twice} that?")[:turns], category=category, turn=turns)
    for model in ("one", "two"):
        trace = (Step("system", "Be brief."), Step("context", f"Notes of {model}", name="faq"))
        replies = tuple(f"Reply {number} of {model}" for number in range(turns))
        yield Answer(prompt, model, replies, trace=trace if is_traced else ())


def hashes_of(judge):
    """Hash a judge's definition, and its request for each kind of item."""
    hashes = {"name": judge.name, "definition": digest(judge.definition)}
    # A prompt in math is shown with its reference, by a judge that has any use for one.
    for category, turns, is_traced in product(("writing", "math"), (1, 2), (False, True)):
        shown = list(answers(category, turns, is_traced))[: judge.scale.arity]
        request = judge_request(judge, shown, References())
        case = f"{category}, turn {turns}{', traces' if is_traced else ''}"
        hashes[case] = f"{request.id} {digest(json.dumps(request.body))}"
    return hashes


def record_of(name, question):
    """Hash a judge as it is loaded, as a store gives it back, and as `align` writes it."""
    try:
        judge = load_judge(name, model="big=served")
        judge = asking(judge, "kind", question) if question else judge
    except RejudgeError:
        return "refused"
    aligned = with_guidelines(judge, "mine", ("Prefer short answers.",))
    return {
        "loaded": hashes_of(judge),
        "stored": hashes_of(judge_from_definition(judge.name, judge.definition)),
        "aligned": hashes_of(aligned),
        "file": digest(judge_text(aligned, Path("mine.yaml"))),
    }


@pytest.mark.parametrize("asked", QUESTIONS)
@pytest.mark.parametrize("name", RECORDED)
def test_a_built_in_judge_keeps_its_name_and_its_requests(name, asked):
    assert record_of(name, QUESTIONS[asked]) == RECORDED[name][asked]


def test_every_built_in_judge_is_recorded():
    assert list(BUILT_IN) == list(RECORDED)


def test_a_model_with_no_name_is_refused():
    with pytest.raises(RejudgeError, match="'=' names no model"):
        load_judge("reasons", model="=")
