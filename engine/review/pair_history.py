"""Everything that is on record about a pair, in words, as far as one reviewer may see it."""

from collections.abc import Iterator
from typing import NamedTuple

from rejudge.db.connection.store import Store
from rejudge.db.queries import draws, exclusions, reviews, summary
from rejudge.db.queries.reader import RecordReader
from rejudge.db.records import (
    COMPARE,
    DISPUTED,
    Side,
    Verdict,
    Vote,
    share_of,
    side_from,
    to_outcome,
)
from rejudge.engine.review.item import ReviewItem
from rejudge.engine.review.judge_summary import describe_grade, grades_by_pane
from rejudge.engine.review.pane_tags import name_panes, pane_tag
from rejudge.engine.support.text import pluralize

_OUTCOME_WORDS = {1.0: "prefers ‹1›", 0.5: "tie", 0.0: "prefers ‹2›"}
_MAX_SHOWN_PROBABILITY = 0.999
"""A probability short of certainty is never rounded up to 100%."""


class Section(NamedTuple):
    """One verdict in full, under the name of its judge."""

    title: str
    text: str


class _Event(NamedTuple):
    timestamp: str
    text: str


def describe_vote(item: ReviewItem, vote: Vote) -> str:
    """Describe a vote, given in the pair's stored order, with its tags and note."""
    subject = f"{vote.reviewer} adjudicates" if vote.queue == DISPUTED else vote.reviewer
    text = f"{subject}: {_describe_preference(item, vote.value)}"
    if vote.reasons:
        text += f" [{', '.join(vote.reasons)}]"
    if vote.note:
        text += f" “{vote.note}”"
    return text


def _describe_preference(item: ReviewItem, preference: float | None) -> str:
    """Say which pane a preference in the stored order favours, and how surely."""
    if preference is None:
        return "failed"
    if item.scale.arity == 1:
        return item.scale.label(preference)
    share = share_of(item.first, preference)
    outcome = to_outcome(share)
    if share == outcome:
        return _OUTCOME_WORDS[outcome]
    probability = min(max(share, 1 - share), _MAX_SHOWN_PROBABILITY)
    return f"{_OUTCOME_WORDS[outcome]} ({probability:.1%})"


def verdict_sections(store: Store, item: ReviewItem) -> Iterator[Section]:
    """Describe each current verdict on a pair, by any judge, with its raw reply."""
    reader = RecordReader(store)
    for judge in summary.judges(store, item.criterion):
        for verdict in reader.verdicts_on(item.pair_id, item.stored, item.criterion, judge):
            grades = grades_by_pane(reader, item.shown, item.criterion, judge)
            yield Section(title=judge, text=_describe_verdict(item, verdict, grades))


def _describe_verdict(item: ReviewItem, verdict: Verdict, grades: dict[Side, Verdict]) -> str:
    paragraphs = [_verdict_headline(item, verdict)]
    if verdict.reasoning and verdict.reasoning != verdict.reply:
        pane_shown_first = side_from(item.first, verdict.shown_first)
        paragraphs.append(name_panes(verdict.reasoning, pane_shown_first))

    if grades:
        for pane, grade in grades.items():
            reply = grade.reply or grade.reasoning or grade.failure or "none"
            paragraphs.append(f"{describe_grade(pane, grade)} Raw reply:\n{reply}")
    elif verdict.reply:
        paragraphs.append(f"Raw reply:\n{verdict.reply}")
    else:
        paragraphs.append("No raw reply is stored.")
    return "\n\n".join(paragraphs) + "\n"


def _verdict_headline(item: ReviewItem, verdict: Verdict) -> str:
    """Put a verdict's preference on one line with what is known of the request behind it."""
    details = [_describe_preference(item, verdict.value)]
    if verdict.weight != 1:
        details.append(f"counts {verdict.weight:g} times")
    pane_shown_first = side_from(item.first, verdict.shown_first)
    if pane_shown_first:
        details.append(f"saw {pane_tag(pane_shown_first)} first")
    if verdict.served_model:
        details.append(verdict.served_model)
    if verdict.tokens:
        details.append(pluralize(verdict.tokens, "token"))
    if verdict.cost:
        details.append(f"${verdict.cost:.4f}")
    if verdict.seconds:
        details.append(f"{verdict.seconds:.1f} s")
    if verdict.failure:
        details.append(verdict.failure)
    return " · ".join(details)


def pair_history(store: Store, item: ReviewItem, reviewer: str, *, verdict_in_view: bool) -> str:
    """List what has happened to a pair, oldest first, with one line for each event."""
    events = [
        *_verdict_events(store, item, verdict_in_view=verdict_in_view),
        *_vote_events(store, item, reviewer),
        *_mark_events(store, item, reviewer),
        *_exclusion_events(store, item),
    ]
    draw = draws.draw_of(store, item.pair_id, item.criterion)
    if draw:
        purpose = "a head to head" if draw.queue == COMPARE else "the audit"
        events.append(_Event(draw.drawn_at or "", f"Drawn at random for {purpose}"))
    if not events:
        return f"Nothing has happened to this {item.scale.noun} yet."

    lines = []
    for event in sorted(events, key=lambda event: event.timestamp):
        minute = event.timestamp[: len("YYYY-MM-DDTHH:MM")].replace("T", " ")
        lines.append(f"• {minute}  {event.text}")
    return "\n".join(lines)


def _verdict_events(store: Store, item: ReviewItem, *, verdict_in_view: bool) -> Iterator[_Event]:
    reader = RecordReader(store)
    for judge in summary.judges(store, item.criterion):
        for superseded in (False, True):
            verdicts = reader.verdicts_on(
                item.pair_id, item.stored, item.criterion, judge, superseded=superseded
            )
            for verdict in verdicts:
                if verdict_in_view:
                    text = f"Judge {judge}: {_describe_preference(item, verdict.value)}"
                else:
                    text = f"Judge {judge}: hidden until you vote"
                if superseded:
                    text += " (since superseded)"
                yield _Event(verdict.recorded_at or "", text)


def _vote_events(store: Store, item: ReviewItem, reviewer: str) -> Iterator[_Event]:
    reader = RecordReader(store)
    for vote in reader.votes_on(item.pair_id, item.stored, item.criterion, "active_votes"):
        if item.shows_colleagues or vote.reviewer == reviewer:
            text = _describe_past_vote(item, vote)
        else:
            text = f"{vote.reviewer} voted (hidden until you vote)"
        yield _Event(vote.voted_at or "", text)
        if vote.undone_at:
            yield _Event(vote.undone_at, f"{vote.reviewer} undid a vote")


def _describe_past_vote(item: ReviewItem, vote: Vote) -> str:
    details = [describe_vote(item, vote)]
    if vote.queue:
        details.append(vote.queue)
    if vote.blind:
        details.append("blind")
    if vote.seconds:
        details.append(f"{vote.seconds:.0f} s")
    return " · ".join(details)


def _mark_events(store: Store, item: ReviewItem, reviewer: str) -> Iterator[_Event]:
    for marked_at, author, kind, note in reviews.marks_on(store, item.pair_id, item.criterion):
        if author != reviewer and not item.shows_colleagues:
            continue
        action = _describe_mark(kind, note)
        if action:
            yield _Event(marked_at, f"{author} {action}")


def _describe_mark(kind: str, note: str | None) -> str | None:
    """Say what a reviewer did, or return None for a mark that only records what they saw."""
    if kind == "note":
        return f"noted “{note}”" if note else "removed a note"
    if kind == "skip":
        return "skipped it"
    if kind == "unskip":
        return "undid a skip"
    return None


def _exclusion_events(store: Store, item: ReviewItem) -> Iterator[_Event]:
    for changed_at, author, reason in exclusions.changes_for(store, item.pair_id):
        action = f"excluded the prompt: {reason}" if reason else "put the prompt back"
        yield _Event(changed_at, f"{author or 'An import'} {action}")
