"""Parsers that read a verdict or a grade from the text of a reply.

A verdict is 1 for the answer shown first, 2 for the second, and 1.5 for a tie. The parsers whose
names end in `_parser` behave as AlpacaEval's do, so that its judges run unchanged. A config names
a parser and its arguments, so none of those names may change.
"""

import ast
import json
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from rejudge.engine.formats.arena_hard import level
from rejudge.engine.llm.requests import RequestFailed

_FIRST = 1
_SECOND = 2
_TIE = 1.5

_VERDICT_LINE = re.compile(r"^[\s*_#>]*(?i:(?:final )?verdict)[\s*_]*:(.*)$", re.MULTILINE)
_GRADE_LINE = re.compile(r"^[\s*_#>]*(?i:(?:final )?grade)[\s*_]*:(.*)$", re.MULTILINE)
_OUT_OF_TEN = re.compile(r"\s*(/|out of)\s*10$")
_DECORATION = " \t\r*_`[]."
"""The white space, Markdown and punctuation that a model may put around a label."""


class Weighted(NamedTuple):
    """A verdict that may count for more than one, as Arena-Hard's `A>>B` does."""

    value: float
    weight: float


def verdict_line(text: str) -> float | Weighted:
    """Read a line `Verdict:` with `A`, `B` or `tie`, or with one of Arena-Hard's levels."""
    lines = _VERDICT_LINE.findall(text)
    levels = {_arena_hard_level(line.strip(_DECORATION)) for line in lines}
    if len(levels) == 1:
        verdict = levels.pop()
        if verdict is not None:
            return verdict

    labels = {_plain_label(line) for line in lines}
    if labels == {"A"}:
        return _FIRST
    if labels == {"B"}:
        return _SECOND
    if len(labels) == 1 and labels.pop().lower() == "tie":
        return _TIE
    raise RequestFailed("the reply does not have one line `Verdict:` with only one of its labels")


def verdict_brackets(text: str) -> float | Weighted:
    """Read FastChat's `[[A]]`, `[[B]]` or `[[C]]` for a tie, or Arena-Hard's `[[A>>B]]`."""
    label = _in_double_brackets("[ABC]|[AB][<>=]{1,2}[AB]", text)
    return _arena_hard_level(label) or {"A": _FIRST, "B": _SECOND, "C": _TIE}[label]


def grade_line(text: str) -> float:
    """Read a line such as `Grade: 7` or `Grade: 7/10`."""
    grades = {_OUT_OF_TEN.sub("", line.strip(_DECORATION)) for line in _GRADE_LINE.findall(text)}
    if len(grades) != 1:
        raise RequestFailed("the reply does not have one line `Grade:` with only a number")
    return float(grades.pop().strip("*_`]"))


def grade_brackets(text: str) -> float:
    """Read FastChat's `[[7]]`."""
    return float(_in_double_brackets(r"\d+(?:\.\d+)?", text))


def regex_parser(text: str, outputs_to_match: Mapping[Any, str]) -> Any:
    """Return the verdict whose pattern the text matches, if it has exactly one match in all."""
    verdicts = []
    while True:
        matches = {}
        for verdict, pattern in outputs_to_match.items():
            match = re.search(pattern, text)
            if match and match[0]:
                matches[verdict] = match
        if not matches:
            break
        earliest = min(matches, key=lambda verdict: matches[verdict].start())
        verdicts.append(earliest)
        text = text[matches[earliest].end() :]

    if len(verdicts) != 1:
        raise RequestFailed(f"the reply names {len(verdicts)} verdicts, not one")
    return verdicts[0]


def ranking_parser(ranking: Any, model_1_name: str = "model_1") -> Any:
    """Read the first answer's rank from a list such as `[{"model": "model_1", "rank": 2}]`."""
    entries = ast.literal_eval(ranking.strip()) if isinstance(ranking, str) else ranking
    rank = next(entry["rank"] for entry in entries if entry["model"] == model_1_name)
    if rank not in (_FIRST, _SECOND):
        raise RequestFailed(f"the reply gives the rank {rank}")
    return rank


def lmsys_parser(text: str) -> float:
    """Compare the two scores on the first line."""
    first_line, _, _ = text.partition("\n")
    first, second = (float(score) for score in first_line.replace(",", " ").split())
    if first > second:
        return _FIRST
    if first < second:
        return _SECOND
    return _TIE


def json_parser(text: str, annotation_key: str | None = None) -> Any:
    """Read JSON, which may be in a code block, and return it or the value under one key."""
    code_block = re.search(r"```json(.*?)```", text, re.DOTALL)
    value = _unwrap(json.loads(code_block[1] if code_block else text))
    return value if annotation_key is None else value[annotation_key]


def eval_parser(text: str) -> Any:
    """Read a Python literal."""
    return _unwrap(ast.literal_eval(text.strip()))


def replace_parser(text: Any, replacer: Mapping[Any, Any], default_replacer: Any = "auto") -> Any:
    """Look the text up in `replacer`. By default, text that is not there stays as it is."""
    default = text if default_replacer == "auto" else default_replacer
    return replacer.get(text, default)


def _arena_hard_level(label: str) -> Weighted | None:
    share_and_weight = level(label)
    if share_and_weight is None:
        return None
    share, weight = share_and_weight
    return Weighted(_SECOND - share, weight)


def _plain_label(line: str) -> str:
    """Reduce a line such as `**Answer A**.` to its label."""
    words = re.sub(r"[^\w<>=]+|_", " ", line).strip()
    return words.removeprefix("Answer ")


def _in_double_brackets(pattern: str, text: str) -> str:
    labels: set[str] = set(re.findall(rf"\[\[({pattern})\]\]", text))
    if len(labels) != 1:
        raise RequestFailed(f"the reply names {len(labels)} results in [[ ]], not one")
    return labels.pop()


def _unwrap(value: Any) -> Any:
    """Take the item out of a list, which must have exactly one. Leave any other value as it is."""
    if not isinstance(value, list):
        return value
    [item] = value
    return item
