"""Everything that is on record about a pair, in words, as far as one reviewer may see it."""

import json
from collections.abc import Iterator
from typing import NamedTuple

from rejudge.db import auditing, contents, exclusions, reviewing
from rejudge.db.reading import Reader
from rejudge.db.records import DISPUTED, Verdict, Vote, cut, share_of, side_from
from rejudge.db.store import Store
from rejudge.engine.review.card import Card, grade_words, name_panes
from rejudge.engine.text import counted


class Section(NamedTuple):
    title: str
    text: str


def choice_words(share: float | None) -> str:
    """For a share won by pane 1."""
    if share is None:
        return "failed"
    words = {1.0: "prefers ‹1›", 0.5: "tie", 0.0: "prefers ‹2›"}[cut(share)]
    return words if share == cut(share) else f"{words} ({min(max(share, 1 - share), 0.999):.1%})"


def vote_words(card: Card, vote: Vote) -> str:
    """For a vote in the pair's stored order."""
    does = " settles it" if vote.queue == DISPUTED else ""
    why = f" [{', '.join(vote.reasons)}]" if vote.reasons else ""
    note = f" “{vote.note}”" if vote.note else ""
    return f"{vote.reviewer}{does}: {choice_words(share_of(card.first, vote.preference))}{why}{note}"


def _verdict_words(card: Card, verdict: Verdict) -> str:
    return choice_words(None if verdict.preference is None else share_of(card.first, verdict.preference))


def verdict_sections(store: Store, card: Card) -> Iterator[Section]:
    reader = Reader(store)
    for judge in contents.judges(store):
        for verdict in reader.verdicts_on(card.pair_id, card.stored_pair, judge):
            shown = side_from(card.first, verdict.shown_first)
            facts = [
                verdict.weight != 1 and f"counts {verdict.weight:g} times",
                shown and f"saw ‹{1 if shown == 'a' else 2}› first",
                verdict.served_model,
                verdict.tokens and counted(verdict.tokens, "token"),
                verdict.cost and f"${verdict.cost:.4f}",
                verdict.seconds and f"{verdict.seconds:.1f} s",
                verdict.failure,
            ]
            parts = [_verdict_words(card, verdict) + "".join(f" · {fact}" for fact in facts if fact)]
            if verdict.reasoning and verdict.reasoning != verdict.reply:
                parts.append(name_panes(verdict.reasoning, shown))
            graded = reader.grades_on(card.pair_id, judge)[:: 1 if card.first == "a" else -1]
            parts += [
                f"‹{pane}› {grade_words(grade, None)} Raw reply:\n{reply or why or 'none'}"
                for pane, (grade, why, reply) in enumerate(graded, 1)
            ]
            if not graded:
                parts.append(f"Raw reply:\n{verdict.reply}" if verdict.reply else "No raw reply is stored.")
            yield Section(judge, "\n\n".join(parts) + "\n")


def _verdict_events(store: Store, card: Card, in_view: bool) -> Iterator[tuple[str, str]]:
    reader = Reader(store)
    for judge in contents.judges(store):
        for superseded in (False, True):
            for verdict in reader.verdicts_on(card.pair_id, card.stored_pair, judge, superseded=superseded):
                said = _verdict_words(card, verdict) if in_view else "hidden until you vote"
                yield verdict.recorded_at or "", f"Judge {judge}: {said}" + " (since superseded)" * superseded


def _review_events(store: Store, card: Card, reviewer: str) -> Iterator[tuple[str, str]]:
    for vote in Reader(store).votes_on(card.pair_id, card.stored_pair, "live_votes"):
        words = f"{vote.reviewer} voted (hidden until you vote)"
        if card.shows_colleagues or vote.reviewer == reviewer:
            how = [vote.queue, vote.blind and "blind", vote.seconds and f"{vote.seconds:.0f} s"]
            words = vote_words(card, vote._replace(reasons=())) + "".join(f" · {fact}" for fact in how if fact)
        yield vote.voted_at or "", words
        if vote.undone_at:
            yield vote.undone_at, f"{vote.reviewer} undid a vote"
    for when, who, kind, note in reviewing.marks_on(store, card.pair_id):
        if card.shows_colleagues or who == reviewer:
            if kind == "reasons":
                yield when, f"{who} gave as reasons: {', '.join(json.loads(note or '[]')) or 'none'}"
            elif kind == "note":
                yield when, f"{who} noted “{note}”" if note else f"{who} removed a note"
            elif kind in ("skip", "unskip"):
                yield when, f"{who} {'skipped it' if kind == 'skip' else 'undid a skip'}"
    for when, who, reason in exclusions.changes_for(store, card.pair_id):
        yield when, f"{who or 'An import'} " + (f"excluded the prompt: {reason}" if reason else "put the prompt back")
    if draw := auditing.draw_of(store, card.pair_id):
        yield draw.drawn_at or "", "Drawn at random for the audit"


def history(store: Store, card: Card, reviewer: str, *, verdict_in_view: bool) -> str:
    events = [*_verdict_events(store, card, verdict_in_view), *_review_events(store, card, reviewer)]
    lines = (f"• {when[:16].replace('T', ' ')}  {words}" for when, words in sorted(events, key=lambda one: one[0]))
    return "\n".join(lines) or "Nothing has happened to this pair yet."
