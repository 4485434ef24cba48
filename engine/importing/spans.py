"""Gathering the spans of an import, since a trace may be spread over lines and files."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePath

from rejudge.db.errors import Message, Option, RejudgeError
from rejudge.engine.formats.kit.base import Format
from rejudge.engine.formats.kit.row import BadRow, Row
from rejudge.engine.formats.traces.assemble import Case, assemble
from rejudge.engine.formats.traces.reader import case_row, cases_format, question_of
from rejudge.engine.formats.traces.spans import Event, Score, Span
from rejudge.engine.formats.traces.timeline import step_key
from rejudge.engine.formats.traces.tools import SpanFormat
from rejudge.engine.importing.spool import Spool
from rejudge.engine.support.text import join_truncated, pluralize


class Gathering:
    """The spans and scores of all the files so far. Many spans go to a temporary file."""

    def __init__(self) -> None:
        self.files: list[str] = []
        self._tools: dict[str, None] = {}
        self._span_paths: set[PurePath] = set()
        self._spool: Spool[Span] = Spool()
        self._places: defaultdict[str, list[int]] = defaultdict(list)
        """Where each trace's spans are in the spool."""
        self._starts: dict[str, float] = {}
        self._scores: defaultdict[str, dict[Score, None]] = defaultdict(dict)
        """By their subject, those that no case has taken yet."""
        self._all_scores: list[Score] = []
        self._repeated = 0

    def close(self) -> None:
        self._spool.close()

    def add(self, row: Row, span_format: SpanFormat, path: PurePath) -> None:
        """Keep what is in a row, or raise `BadRow`."""
        if row.problem:
            raise BadRow(row.problem)
        self._tools[span_format.tool] = None
        for piece in list(span_format.read(row)):
            if isinstance(piece, Score):
                self._scores[piece.subject][piece] = None
                self._all_scores.append(piece)
                continue
            piece.drop_cut_json()
            self._places[piece.trace_id].append(self._spool.add(piece))
            if not isinstance(piece, Event):
                self._starts.setdefault(piece.trace_id, piece.start or 0)
                self._span_paths.add(path)

    def path(self, given: Sequence[str]) -> PurePath | None:
        """Return the file or folder that holds all the spans, which names the application."""
        paths = [PurePath(os.path.abspath(path)) for path in self._span_paths]
        around = {folder for path in paths for folder in (path, *path.parents)}
        named = around.intersection(PurePath(os.path.abspath(path)) for path in given)
        return PurePath(os.path.commonpath(named or paths)) if paths else None

    def format(self) -> Format:
        """Return the format of the rows."""
        return cases_format(" and ".join(self._tools), self._all_scores)

    def rows(self) -> Iterator[Row]:
        """Yield a row for each case, from the earliest.

        Where an application has no span of its own, each model call is a trace. One that ends in
        tool calls then waits for the call that goes on from there.
        """
        waiting: defaultdict[int, list[Case]] = defaultdict(list)
        for trace_id in sorted(self._starts, key=self._starts.__getitem__):
            spans = _merged([self._spool.get(place) for place in self._places.pop(trace_id)])
            try:
                case = assemble(spans)
                is_lone_call = len(spans) == 1 and spans[0].kind == "model"
                if is_lone_call and (earlier := waiting.get(_key_to_last_call(case))):
                    case = assemble([*earlier.pop(0).spans, *spans])
            except BadRow as problem:
                yield Row(f"trace {trace_id}", {}, problem=problem.message)
                continue
            if is_lone_call and case.steps and case.steps[-1].kind == "tool_call":
                waiting[_key_to_last_call(case, is_whole=True)].append(case)
            else:
                yield self._row(case)
        for cases in waiting.values():
            yield from map(self._row, cases)

    def counted(self, rows: Iterable[Row]) -> Iterator[Row]:
        """Yield rows, and refuse several runs of one test. Real users repeat fewer questions."""
        questions: Counter[int] = Counter()
        for row in rows:
            if (question := question_of(row)) is not None:
                questions[question] += 1
            yield row
        self._repeated = sum(count > 1 for count in questions.values())
        if 2 * self._repeated > len(questions):
            raise RejudgeError(
                "Most questions are in several traces. Nothing was imported. One "
                "import is one application, so import each version by itself, or name the metadata "
                "that tells them apart with ",
                Option("columns", {"KEY": "model"}),
                ". Otherwise add ",
                Option("repeats", "samples"),
                " if all of the traces count, or ",
                Option("repeats", "runs"),
                " if one run follows another, so that the last counts.",
            )

    def notes(self) -> Iterator[str]:
        """Point out questions that were asked again, and what no row has taken."""
        if self._repeated:
            yield Message(
                f"For {pluralize(self._repeated, 'question')} there are several traces, which are "
                "samples of one case. ",
                Option("columns", {"KEY": "case_id"}),
                " names metadata that tells cases apart.",
            )
        names = [score.name for scores in self._scores.values() for score in scores]
        if names:
            yield (
                f"Left out {pluralize(len(names), 'score')} on inner steps, or on traces that are "
                f"not in these files: {join_truncated(list(dict.fromkeys(names)))}. Import scores "
                "in the same command as their traces."
            )
        if self._places:
            yield (
                f"Left out the logged messages of {pluralize(len(self._places), 'trace')}. "
                "Import logs in the same command as their spans."
            )

    def _row(self, case: Case) -> Row:
        case.scores = [each for key in sorted(case.subjects) for each in self._scores.pop(key, ())]
        return case_row(case)


def _key_to_last_call(case: Case, *, is_whole: bool = False) -> int:
    """Return a hash of the user's messages and the tool calls that have a result, or of all."""
    steps = [step for step in case.steps if step.kind in ("user", "tool_call", "tool_result")]
    while steps and steps[-1].kind == "tool_call" and not is_whole:
        steps.pop()
    return hash(tuple(step_key(step) for step in steps if step.kind != "tool_result"))


def _merged(pieces: Sequence[Span]) -> list[Span]:
    """Return each span once, with its events' messages. Exports that overlap repeat both."""
    spans = {piece.id: piece for piece in pieces if not isinstance(piece, Event)}
    events: defaultdict[str, list[Span]] = defaultdict(list)
    for piece in sorted(pieces, key=lambda piece: piece.start or 0):
        if isinstance(piece, Event) and piece not in events[piece.id]:
            events[piece.id].append(piece)
    for span_id in events.keys() & spans.keys():
        given = [message for event in events[span_id] for message in event.input or ()]
        replied = [message for event in events[span_id] for message in event.output or ()]
        span = spans[span_id]
        span.input = span.input or given or None
        span.output = span.output or replied or None
    return list(spans.values())
