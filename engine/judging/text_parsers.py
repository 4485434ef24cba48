"""Parsers that read a verdict or a grade from the text of a reply.

A verdict is 1 for the answer shown first, 2 for the second, and 1.5 for a tie. A grade is a word or
a number, as it was written. The parsers whose names end in `_parser` behave as AlpacaEval's do, so
that its judges run unchanged. A config names a parser and its arguments, so those may not change.
"""

import ast
import json
import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple, TypeVar

from rejudge.db.scales import TEN_POINTS, Scale
from rejudge.engine.formats.benchmarks.arena_hard import level
from rejudge.engine.llm.requests import RequestFailed

T = TypeVar("T")

_FIRST = 1
_SECOND = 2
_TIE = 1.5

_SIDES = "(?:answer )?(?:a|b|tie)"
_GRADES = r"(?:pass|fail|yes|no|-?\d+(?:\.\d+)?)"
_RESULT_LINE = r"(?im)^[ \t*_#]*(?:(?:my|the|final|overall) )*{word}[ \t*_]*[:\uff1a](.*)$"
_RESULT_IN_PROSE = r"(?im)\b{word}(?: is:?|[:\uff1a])[ *_]*({labels})[ *_.]*$"
_REMARK = re.compile(r"[(\uff08,;\u2013\u2014]|[.:] | - ")
"""What may stand between a label and a remark on it."""
_HEDGE = r"(?i)\W*(?:(?:or|and|out of)\b|{labels}\W*(?:$|or\b))"
"""A remark that offers another label or scale, as in `A (or B)` and `A, B or tie`."""
_BLOCK_QUOTE = re.compile(r"^[ \t]*>.*$", re.MULTILINE)
_CODE_BLOCK = re.compile(
    r"^[ \t]*(```|~~~)[^\n`]*\n(.*?)(?:^[ \t]*\1|\Z)", re.MULTILINE | re.DOTALL
)
_DECORATION = " \t\r*_`[]."
"""The white space, Markdown and punctuation that a model may put around a label."""


class Weighted(NamedTuple):
    """A verdict that may count for more than one, as Arena-Hard's `A>>B` does."""

    value: float
    weight: float


def verdict_line(text: str) -> float | Weighted:
    """Read a line `Verdict:` with `A`, `B` or `tie`, or with one of Arena-Hard's levels."""
    return _read_line(text, "verdict", _SIDES, _read_label)


def verdict_brackets(text: str) -> float | Weighted:
    """Read FastChat's `[[A]]`, `[[B]]` or `[[C]]` for a tie, or Arena-Hard's `[[A>>B]]`."""
    label = _in_double_brackets("[ABC]|[AB][<>=]{1,2}[AB]", text)
    return _arena_hard_level(label) or {"A": _FIRST, "B": _SECOND, "C": _TIE}[label]


def grade_line(text: str, scale: Scale = TEN_POINTS, word: str = "grade", /) -> str:
    """Read a line such as `Grade: 7`, `Grade: 7/10` or `Grade: pass`."""
    return _read_line(text, word, _GRADES, partial(_read_grade, scale=scale))


def grade_brackets(text: str) -> str:
    """Read FastChat's `[[7]]`, or `[[pass]]`."""
    return _in_double_brackets(f"(?i:{_GRADES})", text)


def check_not_echo(text: str, word: str, judged: str) -> None:
    """Refuse a line of a reply that may be the judged text's own, quoted without marks.

    If that text has such a line, the judge's must end the reply, and follow no colon.
    """
    pattern = re.compile(_RESULT_LINE.format(word=word))
    before, _, last = _own_words(text).rstrip().rpartition("\n")
    is_own = pattern.match(last) and not before.rstrip(_DECORATION + "\n").endswith(":")
    if not is_own and pattern.search(judged):
        raise RequestFailed(f"the reply may only be quoting the answer's line `{word.title()}:`")


def regex_parser(text: str, outputs_to_match: Mapping[Any, str]) -> Any:
    """Return the verdict whose pattern the text matches, if it has exactly one match in all."""
    text = _BLOCK_QUOTE.sub("", text)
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
    entries = ast.literal_eval(_code_in(ranking)) if isinstance(ranking, str) else ranking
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
    value = _unwrap(json.loads(code_block[1] if code_block else _code_in(text)))
    return value if annotation_key is None else value[annotation_key]


def eval_parser(text: str) -> Any:
    """Read a Python literal."""
    return _unwrap(ast.literal_eval(_code_in(text)))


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


def _read_line(text: str, word: str, labels: str, read: Callable[[str], T | None]) -> T:
    """Return the one result on the judge's own lines that start with `word` and a colon."""
    text = _own_words(text)
    lines = list(re.finditer(_RESULT_LINE.format(word=word), text))
    found = [line[1] for line in lines]
    if lines:
        # If the judge goes on to conclude otherwise, that line was a quotation without marks.
        in_prose = re.compile(_RESULT_IN_PROSE.format(word=word, labels=labels))
        found += in_prose.findall(text, lines[-1].end())
    results = {read(_without_remark(line, labels)) for line in found}
    result = results.pop() if len(results) == 1 else None
    if result is None:
        raise RequestFailed(
            f"the reply does not have one line `{word.title()}:` with only one of its labels"
        )
    return result


def _without_remark(line: str, labels: str) -> str:
    """Return the label of a line such as `b (it is correct)`, or nothing if the remark hedges."""
    label, *remarks = _REMARK.split(line.lstrip(_DECORATION + "("), maxsplit=1)
    is_hedged = any(re.match(_HEDGE.format(labels=labels), remark) for remark in remarks)
    return "" if is_hedged else label


def _read_grade(label: str, scale: Scale) -> str | None:
    """Read a grade such as `**Pass**.` or `4/5`."""
    grade = label.strip(_DECORATION + ")!").lower()
    if scale.kind == "score":
        grade = re.sub(rf"(/|out of)\s*{scale.high:g}$", "", grade)
    return grade.rstrip(_DECORATION) or None


def _read_label(label: str) -> float | Weighted | None:
    """Read a side such as `**Answer A**.`."""
    words = re.sub(r"[^\w<>=]+|_", " ", label).strip().upper().removeprefix("ANSWER ")
    return _arena_hard_level(words) or {"A": _FIRST, "B": _SECOND, "TIE": _TIE}.get(words)


def _own_words(text: str) -> str:
    """Remove what a judge quotes: block quotes, and code blocks other than the whole reply."""
    text = text.strip()
    blocks = list(_CODE_BLOCK.finditer(text))
    if blocks and blocks[0][0] == text:
        text = blocks[0][2]
    return _BLOCK_QUOTE.sub("", _CODE_BLOCK.sub("", text))


def _code_in(text: str) -> str:
    """Return what is in a text's code block if it has just one, and otherwise the text."""
    blocks = _CODE_BLOCK.findall(text)
    code: str = blocks[0][1] if len(blocks) == 1 else text
    return code.strip()


def _in_double_brackets(pattern: str, text: str) -> str:
    labels: set[str] = set(re.findall(rf"\[\[({pattern})\]\]", _own_words(text)))
    if len(labels) != 1:
        raise RequestFailed(f"the reply names {len(labels)} results in [[ ]], not one")
    return labels.pop()


def _unwrap(value: Any) -> Any:
    """Take the item out of a list, which must have exactly one. Leave any other value as it is."""
    if not isinstance(value, list):
        return value
    [item] = value
    return item
