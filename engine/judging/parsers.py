"""The table of parsers, and how a judge's reply is read with one.

On a pair, a parser returns 1 for the answer shown first, 2 for the second, or a number between. On
one answer it returns a grade, and one whose name starts with `grade_` reads nothing else. To add a
parser, write a function and list it here.
"""

import inspect
import json
import re
import reprlib
from collections.abc import Callable, Mapping
from functools import partial
from typing import Annotated, Any, NamedTuple, TypeVar

import msgspec

from rejudge.db.errors import Message, Option, RejudgeError
from rejudge.db.scales import Scale
from rejudge.engine.judging import text_parsers, token_parsers
from rejudge.engine.judging.text_parsers import Weighted
from rejudge.engine.llm.adapter import SMALL_TOKEN_LIMIT
from rejudge.engine.llm.config_files import Switch, parse_settings
from rejudge.engine.llm.requests import Reply, RequestFailed, token_limit
from rejudge.engine.support.text import without_thinking

T = TypeVar("T")

_THINKING = re.compile(r"<think>.*?(</think>|$)", re.DOTALL)
_MAX_QUOTED_REFUSAL = 200
_PARSE_ERRORS = (
    ValueError,
    TypeError,
    LookupError,
    AttributeError,
    SyntaxError,
    StopIteration,
    RecursionError,
    MemoryError,
    OverflowError,
)
"""What a parser may raise on a reply that has the wrong shape."""


def pipeline_meta_parser(
    value: Any, parsers_to_kwargs: Mapping[str, Any], is_squeeze: bool = True
) -> Any:
    """Pass a reply through several parsers. `is_squeeze` is only there for AlpacaEval's configs."""
    for name, arguments in parsers_to_kwargs.items():
        value = PARSERS[name](value, **(arguments or {}))
    return value


_TOKEN_PARSERS = (token_parsers.label_probability, token_parsers.logprob_parser)
_TEXT_PARSERS = (
    text_parsers.verdict_line,
    text_parsers.verdict_brackets,
    text_parsers.grade_line,
    text_parsers.grade_brackets,
    text_parsers.regex_parser,
    text_parsers.ranking_parser,
    text_parsers.lmsys_parser,
    text_parsers.json_parser,
    text_parsers.eval_parser,
    text_parsers.replace_parser,
    pipeline_meta_parser,
)
PARSERS: dict[str, Callable[..., Any]] = {
    parser.__name__: parser for parser in (*_TOKEN_PARSERS, *_TEXT_PARSERS)
}

_TWO_ITEMS = msgspec.Meta(min_length=2, max_length=2)


class _Arguments(msgspec.Struct, frozen=True):
    """The types of the parsers' arguments. Those that are not listed can be anything."""

    labels: Annotated[list[Any], _TWO_ITEMS] | Annotated[str, _TWO_ITEMS] = "AB"
    denominator_tokens: list[Any] | str | None = None
    is_binarize: Switch = True
    log_prob_index: int | Annotated[str, msgspec.Meta(pattern=r"^(batch|-?\d+)$")] | None = None
    outputs_to_match: dict[Any, str] = {}
    replacer: dict[Any, Any] | None = None
    parsers_to_kwargs: dict[str, Any] | None = None


class ParsedVerdict(NamedTuple):
    share: float
    """The share won by the answer that was shown first."""
    weight: float


def reads_tokens(name: str) -> bool:
    return PARSERS[name] in _TOKEN_PARSERS


def reads_grades(name: str) -> bool:
    return name.startswith("grade_")


def can_grade(name: str, arguments: Mapping[str, Any], scale: Scale) -> bool:
    """Tell whether a parser can read a single answer's grade on a scale."""
    if name == "label_probability":
        return None not in map(scale.parse, arguments["labels"])
    return name not in ("logprob_parser", "ranking_parser", "lmsys_parser")


def checked_arguments(name: str, arguments: dict[str, Any]) -> dict[str, Any]:
    """Check a parser's name and arguments, so that a mistake shows before any money is spent.

    The arguments are part of a judge's definition, so they are returned as they were written,
    unless the parser would misread them.
    """
    if name not in PARSERS:
        raise RejudgeError(f"the parser {name} is not supported. These are: {', '.join(PARSERS)}")
    try:
        inspect.signature(PARSERS[name]).bind("", **arguments)
        typed = parse_settings(arguments, _Arguments)
        for pattern in typed.outputs_to_match.values():
            re.compile(pattern)
        json.dumps(arguments)
    except (TypeError, ValueError, re.error, RejudgeError) as error:
        raise RejudgeError(f"the arguments of {name} are wrong: {error}") from None

    for step, step_arguments in (typed.parsers_to_kwargs or {}).items():
        checked_arguments(step, step_arguments or {})
    # The text "false" would count as true.
    if arguments.get("is_binarize") and not typed.is_binarize:
        return arguments | {"is_binarize": False}
    return arguments


def parse_verdict(reply: Reply, name: str, arguments: Mapping[str, Any]) -> ParsedVerdict:
    """Read a verdict with the parser of that name, or raise `RequestFailed`."""

    def read(content: Any) -> Weighted:
        value = PARSERS[name](content, **arguments)
        return value if isinstance(value, Weighted) else Weighted(float(value), weight=1.0)

    value, weight = _run_parser(reply, name, read)
    # AlpacaEval's judges may also write a tie as 0.
    if value == 0:
        return ParsedVerdict(0.5, weight)
    if not 1 <= value <= 2:
        raise RequestFailed(f"{name} read {value:g}, which is no verdict")
    return ParsedVerdict(2 - value, weight)


def parse_grade(
    reply: Reply, name: str, arguments: Mapping[str, Any], scale: Scale, judged: str = ""
) -> float:
    """Read the value of a grade on a scale, or raise `RequestFailed`.

    `judged` is the text that was graded, which may try to grade itself.
    """
    return _run_parser(reply, name, partial(_read_grade, name, arguments, scale, judged))


def _read_grade(
    name: str, arguments: Mapping[str, Any], scale: Scale, judged: str, content: Any
) -> float:
    word, _, form = name.partition("_")
    if form == "line":
        grade = text_parsers.grade_line(content, scale, word)
        text_parsers.check_not_echo(content, word, judged)
    elif form == "brackets":
        grade = text_parsers.grade_brackets(content)
    elif reads_tokens(name):
        first, second = (value_on(scale, label, name) for label in arguments["labels"])
        chance_of_second: float = PARSERS[name](content, **arguments) - 1
        return first + chance_of_second * (second - first)
    else:
        grade = PARSERS[name](content, **arguments)
    return value_on(scale, grade, name)


def value_on(scale: Scale, grade: object, giver: str) -> float:
    """Return the value of a grade, or raise `RequestFailed` if it is off the scale."""
    value = scale.parse(grade) if isinstance(grade, str | int | float) else None
    if value is None:
        raise RequestFailed(f"{giver} gave {reprlib.repr(grade)}, which is not {scale}")
    return value


def _run_parser(reply: Reply, name: str, read: Callable[[Any], T]) -> T:
    """Give `read` a reply's text or its tokens, and name the true cause if it fails."""
    text = _THINKING.sub("", without_thinking(reply.text))
    _check_has_result(reply, text, name)
    try:
        if reads_tokens(name):
            _check_has_logprobs(reply, text)
        return read(reply.choice if reads_tokens(name) else text)
    except _PARSE_ERRORS:
        failure = RequestFailed(f"{name} cannot read the reply")
    except RequestFailed as error:
        failure = error

    if reply.finish_reason != "length" or failure.fatal:
        raise failure
    if reads_tokens(name):
        advice = Message("If the model thinks first, raise ", Option("max_tokens"))
        raise RequestFailed(str(failure), advice=failure.advice or advice)
    raise reply.out_of_tokens()


def _check_has_result(reply: Reply, text: str, name: str) -> None:
    """Name the true cause if a reply holds nothing that a parser may be trusted with."""
    reply.check_whole()
    if reply.message.get("refusal") or reply.finish_reason == "refusal":
        raise RequestFailed(f"the judge refused: {text[:_MAX_QUOTED_REFUSAL]}".rstrip(".: "))
    if reply.finish_reason == "length" and not _may_be_cut_off(reply, text, name):
        raise reply.out_of_tokens()
    if not text.strip() and (reply.thinking or not reply.choice.get("logprobs")):
        raise RequestFailed(
            "the reply has only thinking" if reply.thinking else "the reply is empty"
        )


def _may_be_cut_off(reply: Reply, text: str, name: str) -> bool:
    """Tell whether a judge puts its result first, so that reaching the limit takes nothing away."""
    if not text.strip():
        return False
    if reads_tokens(name):
        return True
    if name == "lmsys_parser":
        return "\n" in text
    # AlpacaEval's judges that ask for a label alone allow only a few tokens.
    limit = token_limit(reply.sent)
    return name.endswith("_parser") and limit is not None and limit <= SMALL_TOKEN_LIMIT


def _check_has_logprobs(reply: Reply, text: str) -> None:
    if token_parsers.has_logprobs(reply.choice):
        return
    # A sentence in place of a label may be one pair's refusal, which says nothing of the others.
    raise RequestFailed(
        "the reply has no logprobs",
        advice=Message("This server or model gives none: use ", Option("judge", "reasons")),
        fatal=len(text.split()) == 1,
    )
