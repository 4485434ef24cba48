"""Reading a verdict out of a reply. A parser gives 1 for the answer shown first, 2 for the second, or between.

Those named `..._parser` behave as AlpacaEval's do, so that its judges run unchanged.
"""

import ast
import inspect
import json
import math
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from rejudge.db.errors import RejudgeError
from rejudge.db.records import MAX_GRADE
from rejudge.engine.formats.arena_hard import level
from rejudge.engine.llm.requests import Reply, RequestFailed, without_thinking

_VERDICT_LINE = re.compile(r"^[\s*_#>]*(?i:(?:final )?verdict)[\s*_]*:(.*)$", re.MULTILINE)
_GRADE_LINE = re.compile(r"^[\s*_#>]*(?i:(?:final )?grade)[\s*_]*:(.*)$", re.MULTILINE)
_THOUGHT = re.compile(r"<think>.*?(</think>|$)", re.DOTALL)
_LEAST_MASS = 0.05
"""If the labels together are less likely than this, the model was not answering the question."""


def _bare(token: str) -> str:
    return token.strip().lstrip("Ġ▁")


def _alternatives(choice: Mapping[str, Any], index: int) -> list[tuple[str, float]]:
    """The likely tokens at one place in the reply, counting from after any thinking and blank tokens."""
    logprobs = choice.get("logprobs") or {}
    if "top_logprobs" in logprobs and "content" not in logprobs:  # The shape of /completions.
        places = [
            (token, list(tops.items()))
            for token, tops in zip(logprobs["tokens"], logprobs["top_logprobs"], strict=True)
        ]
    else:
        places = [
            (
                place["token"],
                [(top["token"], top["logprob"]) for top in place.get("top_logprobs") or [place]],
            )
            for place in logprobs.get("content") or ()
        ]
    if not places:
        if choice.get("finish_reason") == "content_filter":
            raise RequestFailed("a content filter withheld the reply")
        raise RequestFailed(
            "the reply has no logprobs. This server or model gives none: use `--judge reasons`",
            fatal=True,
        )
    whole = "".join(token for token, _ in places)
    end = whole.rfind("</think>") + len("</think>") if "</think>" in whole else 0
    position, kept = 0, []
    for token, tops in places:
        if position >= end and _bare(token):
            kept.append(tops)
        position += len(token)
    if "<think>" in whole[end:] or not kept:
        raise RequestFailed(
            "the reply ended before a verdict. For a model that thinks first, use `--judge reasons`"
        )
    return [
        (token, math.exp(min(logprob, 0))) for token, logprob in kept[index] if logprob is not None
    ]


def _masses(
    tops: list[tuple[str, float]], labels: Sequence[str], spelling: Callable[[str], str]
) -> list[float]:
    return [sum(chance for token, chance in tops if spelling(token) == label) for label in labels]


def label_probability(choice: Mapping[str, Any], labels: Sequence[str]) -> float:
    first, second = _masses(_alternatives(choice, 0), [str(label) for label in labels], _bare)
    if first + second < _LEAST_MASS:
        raise RequestFailed(f"the reply is neither {labels[0]} nor {labels[1]}")
    return 1 + second / (first + second)


def logprob_parser(
    choice: Mapping[str, Any],
    numerator_token: str,
    denominator_tokens: Sequence[str],
    is_binarize: bool = True,
    log_prob_index: int | str = "batch",
) -> float:
    tops = _alternatives(choice, 0 if log_prob_index == "batch" else int(log_prob_index))
    labels = [
        str(numerator_token),
        *(str(token) for token in denominator_tokens if token != numerator_token),
    ]
    masses = _masses(tops, labels, str)
    first, *others = masses if sum(masses) else _masses(tops, labels, _bare)
    if not first + sum(others):
        raise RequestFailed(f"none of {', '.join(labels)} is among the likely tokens")
    return (1 if first > max(others) else 2) if is_binarize else 2 - first / (first + sum(others))


class Weighted(NamedTuple):
    value: float
    weight: float


def _level(label: str) -> Weighted | None:
    found = level(label)
    return found and Weighted(2 - found[0], found[1])


def grade_line(text: str) -> float:
    said = {
        re.sub(r"\s*(/|out of)\s*10$", "", line.strip(" \t\r*_`[]."))
        for line in _GRADE_LINE.findall(text)
    }
    if len(said) != 1:
        raise RequestFailed("the reply does not have one line `Grade:` with only a number")
    return float(said.pop().strip("*_`]"))


def _bracketed(label: str, text: str) -> str:
    if len(said := set(re.findall(rf"\[\[({label})\]\]", text))) != 1:
        raise RequestFailed(f"the reply names {len(said)} results in [[ ]], not one")
    return str(said.pop())


def verdict_brackets(text: str) -> float | Weighted:
    """For FastChat's and Arena-Hard's own prompts: `[[A]]`, `[[B]]` or `[[C]]` for a tie, or `[[A>>B]]`."""
    return (
        _level(label := _bracketed("[ABC]|[AB][<>=]{1,2}[AB]", text))
        or {"A": 1, "B": 2, "C": 1.5}[label]
    )


def grade_brackets(text: str) -> float:
    return float(_bracketed(r"\d+(?:\.\d+)?", text))


def verdict_line(text: str) -> float | Weighted:
    levels = {_level(line.strip(" \t\r*_`[].")) for line in _VERDICT_LINE.findall(text)}
    if len(levels) == 1 and (found := levels.pop()):
        return found
    said = {
        re.sub(r"[^\w<>=]+|_", " ", line).strip().removeprefix("Answer ")
        for line in _VERDICT_LINE.findall(text)
    }
    if len(said) != 1 or ((label := said.pop()) not in ("A", "B") and label.lower() != "tie"):
        raise RequestFailed(
            "the reply does not have one line `Verdict:` with only one of its labels"
        )
    return {"A": 1, "B": 2}.get(label, 1.5)


def regex_parser(text: str, outputs_to_match: Mapping[Any, str]) -> Any:
    found = []
    while matches := [
        (m.start(), m.end(), value)
        for value, rule in outputs_to_match.items()
        if (m := re.search(rule, text)) and m[0]
    ]:
        _, end, value = min(matches, key=lambda match: match[0])
        found.append(value)
        text = text[end:]
    if len(found) != 1:
        raise RequestFailed(f"the reply names {len(found)} verdicts, not one")
    return found[0]


def ranking_parser(ranking: Any, model_1_name: str = "model_1") -> Any:
    entries = ast.literal_eval(ranking.strip()) if isinstance(ranking, str) else ranking
    rank = next(entry["rank"] for entry in entries if entry["model"] == model_1_name)
    if rank not in (1, 2):
        raise RequestFailed(f"the reply gives the rank {rank}")
    return rank


def lmsys_parser(text: str) -> float:
    first, second = map(float, text.split("\n")[0].replace(",", " ").split())
    return 1 if first > second else 2 if first < second else 1.5


def _only(value: Any) -> Any:
    [one] = value if isinstance(value, list) else [value]
    return one


def json_parser(text: str, annotation_key: str | None = None) -> Any:
    fenced = re.search(r"```json(.*?)```", text, re.DOTALL)
    value = _only(json.loads(fenced[1] if fenced else text))
    return value if annotation_key is None else value[annotation_key]


def eval_parser(text: str) -> Any:
    return _only(ast.literal_eval(text.strip()))


def replace_parser(text: Any, replacer: Mapping[Any, Any], default_replacer: Any = "auto") -> Any:
    return replacer.get(text, text if default_replacer == "auto" else default_replacer)


def pipeline_meta_parser(
    value: Any, parsers_to_kwargs: Mapping[str, Any], is_squeeze: bool = True
) -> Any:
    for name, arguments in parsers_to_kwargs.items():
        value = PARSERS[name](value, **(arguments or {}))
    return value


_OF_TOKENS = (label_probability, logprob_parser)
_OF_TEXT = (
    verdict_line,
    verdict_brackets,
    grade_line,
    grade_brackets,
    regex_parser,
    ranking_parser,
    lmsys_parser,
    json_parser,
    eval_parser,
    replace_parser,
)
PARSERS: dict[str, Callable[..., Any]] = {
    one.__name__: one for one in (*_OF_TOKENS, *_OF_TEXT, pipeline_meta_parser)
}


def reads_tokens(name: str) -> bool:
    return PARSERS[name] in _OF_TOKENS


def check_parser(name: str, arguments: Mapping[str, Any]) -> None:
    """So that a mistake in a judge's file shows before any money is spent."""
    if name not in PARSERS:
        raise RejudgeError(f"the parser {name} is not supported. These are: {', '.join(PARSERS)}")
    try:
        inspect.signature(PARSERS[name]).bind("", **arguments)
        for rule in arguments.get("outputs_to_match", {}).values():
            re.compile(rule)
        for inner, its_arguments in arguments.get("parsers_to_kwargs", {}).items():
            check_parser(inner, its_arguments or {})
    except (TypeError, AttributeError, re.error) as error:
        raise RejudgeError(f"the arguments of {name} are wrong: {error}") from None


def _read(reply: Reply, name: str, arguments: Mapping[str, Any]) -> Weighted:
    try:
        text = _THOUGHT.sub("", without_thinking(reply.text))
        value = PARSERS[name](reply.choice if reads_tokens(name) else text, **arguments)
        return value if isinstance(value, Weighted) else Weighted(float(value), 1.0)
    except (
        ValueError,
        TypeError,
        LookupError,
        AttributeError,
        SyntaxError,
        StopIteration,
        RecursionError,
        MemoryError,
        OverflowError,
    ):
        cut_off = (
            " (it was cut off at the token limit)"
            if reply.choice.get("finish_reason") == "length"
            else ""
        )
        raise RequestFailed(f"{name} cannot read the reply{cut_off}") from None


def parse(reply: Reply, name: str, arguments: Mapping[str, Any]) -> tuple[float, float]:
    """The share won by the answer that was shown first, and the verdict's weight."""
    value, weight = _read(reply, name, arguments)
    if value != 0 and not 1 <= value <= 2:
        raise RequestFailed(f"{name} read {value:g}, which is no verdict")
    return 0.5 if value == 0 else 2 - value, weight


def parse_grade(reply: Reply, name: str, arguments: Mapping[str, Any]) -> float:
    if not 0 <= (grade := _read(reply, name, arguments).value) <= MAX_GRADE:
        raise RequestFailed(f"{name} read {grade:g}, which is no grade from 0 to {MAX_GRADE}")
    return grade
