"""Replacing what some patterns match, in the records of an import, with placeholders.

A placeholder is a keyed hash of the value. The key is never in the store, so nobody who has only
the store or a ballot can find a phone number by trying them all.
"""

import hmac
import os
import re
import secrets
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any, NamedTuple, TypeVar
from urllib.parse import unquote

from rejudge.db.connection.store import Store
from rejudge.db.errors import Message, Option, OptionError, RejudgeError
from rejudge.db.ingest.batches import list_batches
from rejudge.db.queries.settings import PROJECT, read_setting, save_setting
from rejudge.engine.llm.environment import read_environment
from rejudge.engine.privacy.json_texts import change_words
from rejudge.engine.support.text import pluralize

T = TypeVar("T")

_KEY_VARIABLE = "REJUDGE_REDACT_KEY"
_MIN_KEY_LENGTH = 16
_KEY_SETTING = "redaction key's hash"
_PATTERNS_SETTING = "redaction patterns"
_BUILT_IN = ("email", "phone")
_CACHE_SIZE = 4096

_LETTER = "0-9A-Za-z\u00c0-\u052f"
"""Only scripts that have spaces, since in others an address runs into the words around it."""
_EMAIL = rf"""(?x)
    (?: (?<=\\[nrt]) | (?<![{_LETTER}_%+])(?!(?<=\\)[nrt]) )
    [{_LETTER}_] [{_LETTER}_.%+'-]{{0,63}}
    (?:@|%40) (?:[{_LETTER}-]{{1,63}}\.){{1,8}} (?!\d)[{_LETTER}]{{2,24}}
"""
_PHONE = r"""(?x)
    (?: (?<=\\[nrt]) | (?<![0-9A-Za-z])(?<!\d[.-]) )
    (?! \d\d[./-]\d\d[./-]\d{4}\b )                                          # a date
    (?: \(?(?:\+|00)[1-9] (?:[\s.()-]{0,2}\d){7,14}                           # +44 20 7946 0958
      | \(?0\d (?:[ .()/-]{0,2}\d){7,11}                                     # 020 7946 0958
      | (?:1[\s.-]?)? (?:\(\d{3}\)|[2-9]\d\d) [\s.-]? \d{3} [\s.-]? \d{4}    # (415) 555-0123
      | 1[3-9]\d [ -]? \d{4} [ -]? \d{4}                                     # 138 0013 8000
      | [6-9]\d{4} [ -] \d{5}                                                # 98765 43210
      | [2-9]\d\d - \d{4}                                                    # 555-0123
    )
    (?![0-9A-Za-z]|[.:-]\d)
"""
_PLACEHOLDER = re.compile(r"\[(?:email|phone|redacted)-[a-p]{12}\]")
_DIGITS_AS_LETTERS = str.maketrans("0123456789", "ghijklmnop")
_CUT_OFF_END = re.compile(r"(?:[^\s'\"]{1,80}|[\d\s().+-]{1,30})…")

_KEPT_FIELDS = frozenset(
    """
    model served_model judge seen_judge benchmark criterion scale variant dataset kind queue draw
    shown_first baseline recorded_at voted_at undone_at
    """.split()
)
"""The fields of records that are never a customer's, and that a placeholder would break."""


class _Pattern(NamedTuple):
    label: str
    regex: re.Pattern[str]
    spell: Callable[[str], str]
    """Gives one spelling to the ways of writing a value."""


def _plain_address(address: str) -> str:
    """Return an address as it is outside a URL, in one letter case."""
    return unquote(address).casefold()


def _phone_digits(number: str) -> str:
    """Return a number's last ten digits, which are the same with or without a country code."""
    return re.sub(r"\D", "", number)[-10:]


def _compile(pattern: str) -> _Pattern:
    if pattern == "email":
        return _Pattern("email", re.compile(_EMAIL), _plain_address)
    if pattern == "phone":
        return _Pattern("phone", re.compile(_PHONE), _phone_digits)
    try:
        regex = re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise OptionError(
            "redact", f"'{pattern}' is not email, phone or a regular expression: {error}."
        ) from None
    if regex.search(""):
        raise OptionError("redact", f"'{pattern}' matches an empty text. Make it need a character.")
    return _Pattern("redacted", regex, str)


class Redactor:
    """Redacts the texts of one import. With no patterns, it changes nothing."""

    def __init__(self, patterns: Sequence[str]) -> None:
        self._patterns = {pattern: _compile(pattern) for pattern in patterns}
        self._key = _read_key() if patterns else b""
        self._found: dict[str, set[str]] = {pattern: set() for pattern in patterns}
        # A prompt comes again with each of its answers and verdicts.
        self._text = lru_cache(_CACHE_SIZE)(lambda text: change_words(text, self._replace))

    def redacted(self, value: T) -> T:
        """Return a text, a record or a collection of them, with every match replaced."""
        redacted: T = self._redact(value) if self._patterns else value
        return redacted

    def message(self, message: str) -> str:
        """Return a message that quotes no match, nor the start of one that it cut short."""
        if not self._patterns:
            return message
        if not isinstance(message, Message):
            return _CUT_OFF_END.sub("…", self._replace(message))
        # Another kind of message offers a command, in the user's own words.
        if type(message) is not Message:
            return message
        return Message(*(self.message(p) if isinstance(p, str) else p for p in message.parts))

    def notes(self) -> Iterator[str]:
        """Say what each pattern found, so that one which found nothing is noticed."""
        counts: list[str | Option] = []
        for pattern, found in self._found.items():
            counts += [", ", f"{pluralize(len(found), 'value')} for ", Option("redact", pattern)]
        if counts:
            yield Message(
                "Replaced ",
                *counts[1:],
                ". Patterns cannot find names, street addresses, details that are spelt out, or "
                "anything in an image.",
            )

    def check_key(self, store: Store) -> None:
        """Refuse another key than the store's imports had, since their answers would not pair."""
        if self._patterns and read_setting(store, PROJECT, _KEY_SETTING) not in (
            None,
            _hash(self._key, ""),
        ):
            raise OptionError(
                "redact",
                "The store's imports were redacted with another key, so placeholders would differ. "
                f"Set {_KEY_VARIABLE} to that key, which is in {_key_file()} where they were "
                "made, or take those imports back. Nothing was imported.",
            )

    def record(self, store: Store, number: int) -> None:
        """Record an import's key, by its hash, and its built-in patterns if all before had some.

        A user's own pattern may itself be a customer's name, so it is never stored.
        """
        if not self._patterns:
            return
        save_setting(store, PROJECT, _KEY_SETTING, _hash(self._key, ""), batch=number)
        is_first = [batch.number for batch in list_batches(store) if not batch.taken_back_at] == [
            number
        ]
        if is_first or read_setting(store, PROJECT, _PATTERNS_SETTING) is not None:
            built_in = [pattern for pattern in _BUILT_IN if pattern in self._patterns]
            save_setting(store, PROJECT, _PATTERNS_SETTING, built_in, batch=number)

    def _redact(self, value: Any) -> Any:
        if isinstance(value, str):
            return self._text(value)
        if isinstance(value, dict):
            return type(value)(dict(map(self._redact, value.items())))
        if hasattr(value, "_fields"):
            return value._make(
                field if name in _KEPT_FIELDS else self._redact(field)
                for name, field in zip(value._fields, value, strict=True)
            )
        if isinstance(value, tuple | list | set):
            return type(value)(map(self._redact, value))
        return value

    def _replace(self, text: str) -> str:
        """Replace each match. Where several overlap, the first stands for them all."""
        spans = [(*match.span(), "") for match in _PLACEHOLDER.finditer(text)]
        for pattern, (_label, regex, _spell) in self._patterns.items():
            spans += [(*match.span(), pattern) for match in regex.finditer(text) if match[0]]
        pieces = []
        done = 0
        for start, end, pattern in sorted(spans, key=lambda span: (span[0], -span[1], span[2])):
            if start >= done:
                value = text[start:end]
                pieces += [
                    text[done:start],
                    self._placeholder(pattern, value) if pattern else value,
                ]
            done = max(done, end)
        return "".join(pieces) + text[done:]

    def _placeholder(self, pattern: str, value: str) -> str:
        label, _regex, spell = self._patterns[pattern]
        placeholder = f"[{label}-{_hash(self._key, spell(value))}]"
        self._found[pattern].add(placeholder)
        return placeholder


def _hash(key: bytes, value: str) -> str:
    """Return a keyed hash in letters, which no pattern for a number can match."""
    digest = hmac.digest(key, value.encode(errors="replace"), "sha256")
    return digest[:6].hex().translate(_DIGITS_AS_LETTERS)


def hashes_in_placeholders(store: Store, values: Sequence[str]) -> list[str] | None:
    """Return what stands for these values in redacted imports. None if that key is not at hand."""
    key_hash = read_setting(store, PROJECT, _KEY_SETTING)
    if not (values and key_hash):
        return []
    key = _read_key()
    if _hash(key, "") != key_hash:
        return None
    spellings = list(values)
    for _label, regex, spell in map(_compile, _BUILT_IN):
        spellings += map(spell, filter(regex.fullmatch, values))
    return [_hash(key, spelling) for spelling in spellings]


def choose_patterns(store: Store, given: Sequence[str]) -> tuple[str, ...]:
    """Return the patterns that were given, and the built-in ones that the store has always had."""
    patterns: list[str] = []
    for pattern in given:
        names = [name.lower().removesuffix("s") for name in re.split(r"[\s,;]+", pattern.strip())]
        patterns += names if set(names) <= set(_BUILT_IN) else [pattern]
    usual = read_setting(store, PROJECT, _PATTERNS_SETTING)
    if usual and read_setting(store, PROJECT, _KEY_SETTING) == _hash(_read_key(), ""):
        patterns += usual
    return tuple(dict.fromkeys(patterns))


def redact_typed(store: Store, typed: T) -> T:
    """Redact what a reviewer has typed, with the built-in patterns of the store's imports."""
    return Redactor(read_setting(store, PROJECT, _PATTERNS_SETTING) or ()).redacted(typed)


def unredacted_notes(store: Store) -> Iterator[str]:
    """Say of an import with no patterns that the store's others had some."""
    if read_setting(store, PROJECT, _KEY_SETTING):
        yield Message(
            "Earlier imports had ",
            Option("redact"),
            ", and this one has not. `rejudge forget` erases a case that should not be here.",
        )


def _key_file() -> Path:
    config_home = os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config"
    return Path(config_home, "rejudge", "redact.key")


def _read_key() -> bytes:
    """Return the key in the environment, or else the user's own, which is made on first use."""
    key = read_environment().get(_KEY_VARIABLE)
    path = _key_file()
    try:
        if key is None and not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            # Only its owner can read such a file, and it appears whole.
            with NamedTemporaryFile("w", dir=path.parent, delete=False) as draft:
                draft.write(secrets.token_hex())
            Path(draft.name).replace(path)
        key = (key or path.read_text(errors="replace")).strip()
    except OSError as error:
        raise RejudgeError(
            f"Cannot keep a key in {path}: {error.strerror}. Set {_KEY_VARIABLE} to a secret."
        ) from None
    if len(key) < _MIN_KEY_LENGTH:
        raise RejudgeError(
            f"The key in {_KEY_VARIABLE} or {path} needs {_MIN_KEY_LENGTH} characters or more."
        )
    return key.encode()
