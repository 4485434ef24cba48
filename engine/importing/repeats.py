"""Several answers by one model to one prompt, in one import: samples, or one run after another."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from rejudge.db.errors import Option, RejudgeError
from rejudge.db.records import Answer
from rejudge.db.traces import Step
from rejudge.engine.formats.kit.options import RepeatKind
from rejudge.engine.formats.kit.row import quoted


class Placed(NamedTuple):
    """An answer as it is to be stored, with its columns of `run_answers`."""

    answer: Answer
    round: int
    is_repeat: bool


class Repeats:
    """Goes through an import's answers in order. It holds hashes, so that no text is kept."""

    def __init__(self, kind: RepeatKind | None, stored_models: Iterable[str]) -> None:
        self.given_models = set(stored_models)
        """The models whose answers are in the store, or in a file of answers."""
        self._quoted: set[int] = set()
        self._kind = kind
        self._rounds: Counter[str] = Counter()
        self._first_contents: defaultdict[str, dict[int, int]] = defaultdict(dict)
        """By model and prompt, the first answer in the model's present round."""
        self._copies: Counter[int] = Counter()
        self._unexplained: tuple[str, Answer] | None = None

    def place(self, answer: Answer, origin: str, has_samples: bool) -> Placed:
        """Take the next answer. `has_samples` is whether its format says that repeats are those."""
        kind = self._kind or ("samples" if has_samples else None)
        model, prompt = answer.model, answer.prompt
        words = prompt.turns or (prompt.dataset, prompt.question_id, prompt.turn)
        key = hash((words, prompt.case_id, prompt.trace))
        content = hash((model, key, answer.replies, answer.trace))
        firsts = self._first_contents[model]
        is_repeat = key in firsts

        if kind == "runs" and is_repeat:
            self._rounds[model] += 1
            firsts.clear()
        elif kind == "samples":
            self._copies[content] += 1
            answer = _as_copy(answer, self._copies[content])
        elif is_repeat and firsts[key] != content:
            self._unexplained = self._unexplained or (origin, answer)
        firsts.setdefault(key, content)
        return Placed(answer, self._rounds[model], is_repeat)

    def is_new_sample(self, answer: Answer) -> bool:
        """Say whether a graded answer is a sample of which only its table of grades tells."""
        if self._kind != "samples" or answer.model in self.given_models:
            return False
        key = hash(answer._replace(tags=()))
        is_new = key not in self._quoted
        self._quoted.add(key)
        return is_new

    def refuse_unexplained(self) -> None:
        """Refuse different answers to one prompt, if nothing says what they are."""
        if self._unexplained is None:
            return
        origin, answer = self._unexplained
        prompt = answer.prompt
        name = quoted(prompt.turns[-1]) if prompt.turns else f"question {prompt.question_id}"
        as_cases = [
            " If they are different cases, name the column that tells them apart with ",
            Option("columns", {"COLUMN": "question_id"}),
            ".",
        ]
        raise RejudgeError(
            f"{origin}: {answer.model} has another answer to {name}. Nothing was imported. Add ",
            Option("repeats", "samples"),
            " if they are samples of one run, which all count, or ",
            Option("repeats", "runs"),
            " if one run follows another, so that the last counts.",
            *(as_cases if prompt.case_id is None and prompt.question_id is None else ()),
        )


def _as_copy(answer: Answer, number: int) -> Answer:
    """Keep a sample apart from an equal one, so that it has its weight. No judge sees the mark."""
    if number == 1:
        return answer
    return answer._replace(trace=(*answer.steps(), Step("metadata", f"Equal sample {number}")))
