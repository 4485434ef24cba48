"""Finds the items on which reviewers overrode a judge, and quotes them for the writer."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rejudge.db.connection.store import Store
from rejudge.db.queries.answers import References
from rejudge.db.queries.reader import RecordReader
from rejudge.db.queries.reviews import VotedPair
from rejudge.db.records import (
    Answer,
    Item,
    Pair,
    Side,
    Verdict,
    Vote,
    answers_in,
    share_of,
    to_outcome,
)
from rejudge.engine.judging import traces
from rejudge.engine.judging.definition import Judge
from rejudge.engine.judging.judge_requests import join_turns

MAX_TEXT = 1500
"""The most characters of one text that the writer is shown."""

_OUTCOMES = {1.0: "A is better", 0.5: "a tie", 0.0: "B is better"}


class Override(NamedTuple):
    """An item on which the reviewers' outcome is not the judge's. Its sides are as stored."""

    prompt_id: int
    item: Item
    votes: list[Vote]
    """The votes for the reviewers' outcome."""
    score: float | None
    """The judge's score. None only in a dry run, for an item that it has yet to judge."""
    verdicts: list[Verdict]
    reference: tuple[str, ...]

    @property
    def outcome(self) -> float:
        return self.votes[0].value

    @property
    def is_explained(self) -> bool:
        return any(vote.note or vote.reasons for vote in self.votes)

    @property
    def slightness(self) -> float:
        """How little it tells: a tie less than a win, and a near miss less than a far one."""
        if isinstance(self.item, Pair):
            return self.outcome == 0.5
        return -abs((self.score or 0) - self.outcome)


def find_overrides(
    store: Store, judge: Judge, voted: Sequence[VotedPair], *, with_unjudged: bool
) -> list[Override]:
    """List the overrides among these items, the most telling first.

    Those with a note or a reason come first, and slight ones last. Each prompt has a turn before
    any has a second.
    """
    reader = RecordReader(store)
    name = judge.name
    references = References(store) if judge.scale.arity == 1 else None
    overrides = []
    for row in voted:
        item = reader.known_item(row.pair_id)
        votes = _deciding_votes(reader, row.pair_id, item, judge.criterion)
        if not votes or (isinstance(item, Pair) and item.is_identical):
            continue
        score = reader.score(row.pair_id, judge.criterion, name)
        if with_unjudged if score is None else not judge.scale.agrees(score, votes[0].value):
            verdicts = reader.verdicts_on(row.pair_id, item, judge.criterion, name)
            reference = references.replies(item.prompt) if references else ()
            overrides.append(Override(row.prompt_id, item, votes, score, verdicts, reference))

    overrides.sort(key=lambda override: (not override.is_explained, override.slightness))
    seen: Counter[int] = Counter()
    ranks = []
    for override in overrides:
        seen[override.prompt_id] += 1
        ranks.append(seen[override.prompt_id])
    return [overrides[index] for index in sorted(range(len(ranks)), key=ranks.__getitem__)]


def _deciding_votes(reader: RecordReader, item_id: int, item: Item, criterion: str) -> list[Vote]:
    """Return the votes that match an item's adjudication, or else its majority if it has one."""
    votes = reader.votes_on(item_id, item, criterion, "current_votes")
    adjudications = reader.votes_on(item_id, item, criterion, "adjudications")
    outcomes = [vote.value for vote in adjudications or votes]
    [(outcome, count)] = Counter(outcomes).most_common(1)
    if 2 * count <= len(outcomes):
        return []
    return [vote for vote in (*adjudications, *votes) if vote.value == outcome]


def untrusted_texts(override: Override) -> Iterator[str]:
    """Yield the texts of a case that neither a reviewer nor the judge wrote."""
    yield from (*override.item.prompt.turns, *override.reference)
    for answer in answers_in(override.item):
        yield from answer.replies
        yield from (step.text for step in answer.visible_steps())


def quote_case(override: Override, number: int, fence: str) -> str:
    """Write an override as quoted text, with no model's or reviewer's name.

    The answers are in the order that the judge saw, so that its reasoning names them rightly.
    """
    verdict = _wrong_verdict(override)
    first: Side = verdict.shown_first if verdict and verdict.shown_first else "a"
    item = override.item

    def label(value: float) -> str:
        if isinstance(item, Answer):
            return override.votes[0].scale.label(value)
        return _OUTCOMES[to_outcome(share_of(first, value))]

    sections = [("request", join_turns(item.prompt.turns))]
    if override.reference:
        sections.append(("reference answer", join_turns(override.reference)))
    shown = answers_in(item)
    sections += _answer_sections(shown if first == "a" else shown[::-1], fence)
    if override.score is not None:
        sections.append(("the judge's verdict", label(override.score)))
    if verdict and verdict.reasoning:
        sections.append(("the judge's reasoning", verdict.reasoning))
    sections.append(("the people's verdict", label(override.outcome)))
    for vote in override.votes:
        if vote.reasons:
            sections.append(("a person's reasons", ", ".join(vote.reasons)))
        if vote.note:
            sections.append((_note_heading(vote, first), vote.note))
    return "\n".join(
        f"=== case {number}: {heading} {fence} ===\n{_shortened(text)}"
        for heading, text in sections
    )


def _answer_sections(shown: Sequence[Answer], fence: str) -> Iterator[tuple[str, str]]:
    """Yield the traces and then the answers, each with its heading."""
    names = ["answer A", "answer B"] if len(shown) == 2 else ["answer"]
    if any(map(traces.has_trace, shown)):
        values = traces.trace_values(shown, fence, share=True)
        if len(shown) == 2:
            yield "steps that both traces have", values[traces.SHARED]
            yield from [("trace of A", values["trace_1"]), ("trace of B", values["trace_2"])]
        else:
            yield "trace", values["trace_1"]
    for name, answer in zip(names, shown, strict=True):
        yield name, join_turns(answer.replies)


def _wrong_verdict(override: Override) -> Verdict | None:
    """Return the verdict, of one for each order, that is furthest from the votes."""
    return max(
        override.verdicts,
        key=lambda verdict: abs((verdict.value or 0) - override.outcome),
        default=None,
    )


def _note_heading(vote: Vote, first: Side) -> str:
    if vote.shown_first is None:
        return "a person's note"
    return f"a note by a person who saw answer {'A' if vote.shown_first == first else 'B'} first"


def _shortened(text: str) -> str:
    if len(text) <= MAX_TEXT:
        return text
    half = MAX_TEXT // 2
    return f"{text[:half]}\n[{len(text) - MAX_TEXT:,} characters are left out]\n{text[-half:]}"
