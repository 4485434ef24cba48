"""Naming the two panes in text, as ‹1› and ‹2›.

A judge writes of "Assistant A" or "model m", meaning the answer that it was shown first. Reviewers
see the answers shuffled, so each such label is followed by the tag of the pane that it means.
"""

import re

from rejudge.db.records import Side, other_side

PANE_TAG = re.compile(r"‹[12]›")

_LABEL_PATTERN = r"""
    \b (?: [Aa]ssistant | [Aa]nswer | [Rr]esponse | [Mm]odel | [Oo]utput ) [ _]
    (?: [AB12mM] \b (?![.\-]\d)  # Assistant A, but not answer 1.5
      | \( [abAB] \)             # Output (a)
      | ['"] [mM] ['"]           # model "m"
    )
    | \[\[ [AB] \]\]
"""
_BARE_M_PATTERN = r"""
    (?<![\w'’.\-/]) (?<!\d\ ) [mM] (?![\w\-/]|\.\w)  # m or M alone, but not I'm or 5 m
"""
_LABEL = re.compile(_LABEL_PATTERN, re.VERBOSE)
_LABEL_OR_BARE_M = re.compile(f"{_LABEL_PATTERN} | {_BARE_M_PATTERN}", re.VERBOSE)
_MODEL_M = re.compile(r"\b[Mm]odel ['\"]?[mM]\b")
_LETTERS_FOR_FIRST = "Aa1m"

_MAX_TAGGED_CHARACTERS = 100_000
_NOT_TAGGED = "\n(From here on, the judge's labels are not matched to the panes.)\n"


def pane_tag(pane: Side) -> str:
    """Return the tag of a pane. Side `a` is pane 1."""
    return "‹1›" if pane == "a" else "‹2›"


def name_panes(reasoning: str, pane_shown_first: Side | None) -> str:
    """Add a pane's tag after each of the judge's labels, if it is known which it saw first."""
    if pane_shown_first is None:
        return reasoning

    def add_tag(match: re.Match[str]) -> str:
        label = match.group()
        letter = label.rstrip("])'\"")[-1]
        if letter in _LETTERS_FOR_FIRST:
            return label + pane_tag(pane_shown_first)
        return label + pane_tag(other_side(pane_shown_first))

    start = reasoning[:_MAX_TAGGED_CHARACTERS]
    rest = reasoning[_MAX_TAGGED_CHARACTERS:]
    # A letter on its own is taken for a label only if the judge also writes "model m".
    pattern = _LABEL_OR_BARE_M if _MODEL_M.search(start) else _LABEL
    tagged = pattern.sub(add_tag, start)
    return tagged + _NOT_TAGGED + rest if rest else tagged
