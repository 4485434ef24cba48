"""How an import was asked for, so that advice can be given in the same terms."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, get_args

from rejudge.engine.formats.base import ImportOptions
from rejudge.engine.formats.option_checks import ImportKind

_VALUE_FLAGS = {
    "--as": "kind",
    "--judge": "judge",
    "--reviewer": "reviewer",
    "--model": "model",
    "--baseline": "baseline",
    "--dataset": "dataset",
    "--sample": "sample",
    "--turn": "turn",
    "--sheet": "sheet",
    "--encoding": "encoding",
    "--rows": "rows",
}
_MAPPING_FLAGS = {
    "--rename": "renames",
    "--map": "columns",
    "--set": "constants",
    "--winner": "winners",
}
_SWITCHES = {"--skip-bad-rows": "skip_bad_rows", "--dry-run": "dry_run"}
_KEYWORDS = {**_VALUE_FLAGS, **_MAPPING_FLAGS, **_SWITCHES, "--category": "category"}

_FLAG_IN_A_SENTENCE = re.compile(
    rf"(?<![\w'\"-])(?P<flag>{'|'.join(_KEYWORDS)})(?![\w-])"
    rf"(?: (?P<key>\w+)=(?P<value>\w+)| (?P<word>NAME|random|{'|'.join(get_args(ImportKind))})\b)?"
)


@dataclass(frozen=True, slots=True)
class Invocation:
    """What an import was given to read."""

    paths: tuple[str, ...]
    """As the user wrote them. Empty for records in memory."""
    file_count: int = 1
    """How many files are behind the paths."""

    def repeat_with(self, options: ImportOptions, flags: Sequence[str]) -> str:
        """Return the command, or the Python call, that imports the same again with more flags."""
        if self.paths:
            return shlex.join(["rejudge", "import", *self.paths, *_flags_of(options), *flags])
        keywords = [f"{name}={value!r}" for name, value in _keywords_of(options, flags).items()]
        return f"project.import_records({', '.join(['records', *keywords])})"


def in_python_terms(message: str) -> str:
    """Return a message with the keyword of `import_records` in place of each flag."""
    return _FLAG_IN_A_SENTENCE.sub(_as_keyword, message)


def _as_keyword(match: re.Match[str]) -> str:
    keyword = _KEYWORDS[match["flag"]]
    if match["key"]:
        mapping = {match["key"]: match["value"]}
        return f"{keyword}={mapping!r}"
    if match["word"]:
        return f"{keyword}={match['word']!r}"
    return f"{keyword}=True" if match["flag"] in _SWITCHES else f"`{keyword}`"


def _flags_of(options: ImportOptions) -> list[str]:
    """Return the flags that stand for the options, so that an offered command keeps them."""
    flags = []
    for flag, name in _VALUE_FLAGS.items():
        if getattr(options, name):
            flags += [flag, str(getattr(options, name))]
    for category in options.category:
        flags += ["--category", category]
    for flag, name in _MAPPING_FLAGS.items():
        for theirs, ours in getattr(options, name).items():
            flags += [flag, f"{theirs}={ours}"]
    if options.skip_bad_rows:
        flags.append("--skip-bad-rows")
    return flags


def _keywords_of(options: ImportOptions, flags: Sequence[str]) -> dict[str, Any]:
    """Return the options that were given, with those that `flags` and their values add."""
    given = {option.name: getattr(options, option.name) for option in fields(options)}
    keywords = {name: value for name, value in given.items() if value and name != "dry_run"}
    for flag, value in zip(flags[::2], flags[1::2], strict=True):
        name = _KEYWORDS[flag]
        if flag in _MAPPING_FLAGS:
            theirs, _, ours = value.rpartition("=")
            keywords[name] = {**keywords.get(name, {}), theirs: ours}
        else:
            keywords[name] = value
    return keywords
