"""Everything that is on record about a pair, in words, as far as one reviewer may see it."""

import json
from collections.abc import Iterator
from typing import NamedTuple

from rejudge.db.connection.store import Store
from rejudge.db.queries import audit, exclusions, reviews, summary
from rejudge.db.queries.reader import RecordReader
from rejudge.db.records import DISPUTED, Verdict, Vote, share_of, side_from, to_outcome
from rejudge.engine.review.item import ReviewItem, grade_words, name_panes
from rejudge.engine.support.text import pluralize


class Section(NamedTuple):
    title: str
    text: str


def choice_words(share: float | None) -> str:
    """For a share won by pane 1."""
    if share is None:
        return "failed"
    words = {1.0: "prefers ‹1›", 0.5: "tie", 0.0: "prefers ‹2›"}[to_outcome(share)]
    return (
        words
        if share == to_outcome(share)
        else f"{words} ({min(max(share, 1 - share), 0.999):.1%})"
    )


def vote_words(item: ReviewItem, vote: Vote) -> str:
    """For a vote in the pair's stored order."""
    does = " settles it" if vote.queue == DISPUTED else ""
    why = f" [{', '.join(vote.reasons)}]" if vote.reasons else ""
    note = f" “{vote.note}”" if vote.note else ""
    return (
        f"{vote.reviewer}{does}: {choice_words(share_of(item.first, vote.preference))}{why}{note}"
    )


def _verdict_words(item: ReviewItem, verdict: Verdict) -> str:
    return choice_words(
        None if verdict.preference is None else share_of(item.first, verdict.preference)
    )


def verdict_sections(store: Store, item: ReviewItem) -> Iterator[Section]:
    reader = RecordReader(store)
    for judge in summary.judges(store):
        for verdict in reader.verdicts_on(item.pair_id, item.stored_pair, judge):
            shown = side_from(item.first, verdict.shown_first)
            facts = [
                verdict.weight != 1 and f"counts {verdict.weight:g} times",
                shown and f"saw ‹{1 if shown == 'a' else 2}› first",
                verdict.served_model,
                verdict.tokens and pluralize(verdict.tokens, "token"),
                verdict.cost and f"${verdict.cost:.4f}",
                verdict.seconds and f"{verdict.seconds:.1f} s",
                verdict.failure,
            ]
            parts = [
                _verdict_words(item, verdict) + "".join(f" · {fact}" for fact in facts if fact)
            ]
            if verdict.reasoning and verdict.reasoning != verdict.reply:
                parts.append(name_panes(verdict.reasoning, shown))
            graded = reader.grades_on(item.pair_id, judge)[:: 1 if item.first == "a" else -1]
            parts += [
                f"‹{pane}› {grade_words(grade, None)} Raw reply:\n{reply or why or 'none'}"
                for pane, (grade, why, reply) in enumerate(graded, 1)
            ]
            if not graded:
                parts.append(
                    f"Raw reply:\n{verdict.reply}" if verdict.reply else "No raw reply is stored."
                )
            yield Section(judge, "\n\n".join(parts) + "\n")


def _verdict_events(store: Store, item: ReviewItem, in_view: bool) -> Iterator[tuple[str, str]]:
    reader = RecordReader(store)
    for judge in summary.judges(store):
        for superseded in (False, True):
            for verdict in reader.verdicts_on(
                item.pair_id, item.stored_pair, judge, superseded=superseded
            ):
                said = _verdict_words(item, verdict) if in_view else "hidden until you vote"
                yield (
                    verdict.recorded_at or "",
                    f"Judge {judge}: {said}" + " (since superseded)" * superseded,
                )


def _review_events(store: Store, item: ReviewItem, reviewer: str) -> Iterator[tuple[str, str]]:
    for vote in RecordReader(store).votes_on(item.pair_id, item.stored_pair, "live_votes"):
        words = f"{vote.reviewer} voted (hidden until you vote)"
        if item.shows_colleagues or vote.reviewer == reviewer:
            how = [vote.queue, vote.blind and "blind", vote.seconds and f"{vote.seconds:.0f} s"]
            words = vote_words(item, vote._replace(reasons=())) + "".join(
                f" · {fact}" for fact in how if fact
            )
        yield vote.voted_at or "", words
        if vote.undone_at:
            yield vote.undone_at, f"{vote.reviewer} undid a vote"
    for when, who, kind, note in reviews.marks_on(store, item.pair_id):
        if item.shows_colleagues or who == reviewer:
            if kind == "reasons":
                yield (
                    when,
                    f"{who} gave as reasons: {', '.join(json.loads(note or '[]')) or 'none'}",
                )
            elif kind == "note":
                yield when, f"{who} noted “{note}”" if note else f"{who} removed a note"
            elif kind in ("skip", "unskip"):
                yield when, f"{who} {'skipped it' if kind == 'skip' else 'undid a skip'}"
    for when, who, reason in exclusions.changes_for(store, item.pair_id):
        yield (
            when,
            f"{who or 'An import'} "
            + (f"excluded the prompt: {reason}" if reason else "put the prompt back"),
        )
    if draw := audit.draw_of(store, item.pair_id):
        yield draw.drawn_at or "", "Drawn at random for the audit"


def pair_history(store: Store, item: ReviewItem, reviewer: str, *, verdict_in_view: bool) -> str:
    events = [
        *_verdict_events(store, item, verdict_in_view),
        *_review_events(store, item, reviewer),
    ]
    lines = (
        f"• {when[:16].replace('T', ' ')}  {words}"
        for when, words in sorted(events, key=lambda one: one[0])
    )
    return "\n".join(lines) or "Nothing has happened to this pair yet."
