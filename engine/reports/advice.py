"""Leaving advice out of a result's words, for a reader who could not follow it."""

import re

from rejudge.db.errors import Message

_MARK = "\0"
"""Stands for a command or an option while a text is taken apart."""
_FLAG = r"`(?:rejudge [^`]* )?--[^`]*`|(?<![^\s(])--[a-z][a-z-]*"
_COMMAND = rf"`rejudge [^`]*`|{_FLAG}"
_ASIDE = re.compile(rf" \([^()]*{_MARK}[^()]*\)")
_CLOSING_COMMAND = re.compile(rf"^(?!To |For |Next)([^{_MARK}]*): {_MARK}\.?$")
_BETWEEN_SENTENCES = re.compile(r"(?<=[.?])\s+")


def without_commands(text: str) -> str:
    """Return a text for a page, whose reader does not have rejudge."""
    return _without(_COMMAND, text)


def without_flags(text: str) -> str:
    """Return a text for the app, which takes no flags."""
    return _without(_FLAG, text)


def _without(pattern: str, text: str) -> str:
    """Drop each sentence that has a match or an option, unless it stands up without that."""
    if isinstance(text, Message):
        text = text.spelt(lambda _: _MARK)
    marked = _ASIDE.sub("", re.sub(pattern, _MARK, text))
    sentences = [_CLOSING_COMMAND.sub(r"\1.", each) for each in _BETWEEN_SENTENCES.split(marked)]
    return " ".join(sentence for sentence in sentences if _MARK not in sentence)
