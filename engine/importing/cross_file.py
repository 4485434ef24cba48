"""What an import can decide only once all of its files have been read, each of them once.

Most records are staged as they come. From the first that may still change, the rest wait in a
`Spool`, until a `CrossCheck` of the files' summaries corrects them. The names of judges' runs are
corrected after that, in the staged rows, since no other row's id is made from them.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import PurePath

from rejudge.db.connection.store import Store
from rejudge.db.errors import Message, Option, RejudgeError
from rejudge.db.ingest import overlaps
from rejudge.db.ingest.staging import Stage
from rejudge.db.locate import locate
from rejudge.db.queries import benchmarks, summary
from rejudge.db.records import REFERENCE, Answer, Record, Result, Verdict, Vote, share_of
from rejudge.engine.formats.kit.options import ImportOptions
from rejudge.engine.importing.cases import Cases
from rejudge.engine.importing.read import Part
from rejudge.engine.importing.spool import Spool
from rejudge.engine.importing.summary import FileSummary, Remark, SourceSummary
from rejudge.engine.support.text import join_truncated

_COPY_MARKS = re.compile(r"^copy of |(\s*\(\d+\)|[ _-]+copy( \d+)?)+$", re.IGNORECASE)
"""What browsers and file managers add to the name of a second copy."""
_MIN_VOTES_TO_SUSPECT = 2
_STANDARD_BOARD_NAME = "leaderboard"


class CrossCheck:
    """Compares an import's files with each other and with the store, and corrects their records.

    It keeps the summary true, and adds to it a note on each correction.
    """

    def __init__(
        self, store: Store, options: ImportOptions, contents: FileSummary, backlog: Spool[Part]
    ) -> None:
        self._store = store
        self._contents = contents
        self._sources = {source.path: source for source in contents.sources}
        self.cases = Cases(store, options, contents.sources)
        self._unused_references: set[PurePath] = set()
        self._copied_votes: dict[PurePath, str] = {}
        """From the path of a copy of some unsigned votes, to their reviewer."""
        contents.advice += self.cases.notes
        contents.advice += self._choose_references()
        contents.advice += self._find_copied_votes(backlog)
        for source in contents.sources:
            self._correct_summary(source)

    def corrected(self, part: Part) -> Part:
        """Return a part that has waited, as it is to be staged."""
        source = self._sources.get(part.path)
        if source is None:
            return part
        has_unused_references = part.path in self._unused_references
        records = []
        for origin, record in part.records:
            if has_unused_references and isinstance(record, Answer) and record.variant == REFERENCE:
                self._contents.records["answer"] -= 1
            else:
                records.append((origin, self._correct(record, source)))
        return replace(part, records=records)

    def _correct(self, record: Record, source: SourceSummary) -> Record:
        record = self.cases.apply(record, source)
        if self._copied_votes and isinstance(record, Vote):
            return record._replace(reviewer=self._reviewer(record.reviewer, source))
        return record

    def _reviewer(self, name: str, source: SourceSummary) -> str:
        """Return a reviewer's name. A copy's `votes (1)#2` is the original's `votes#2`."""
        original = self._copied_votes.get(source.path)
        default = source.default_reviewer
        if original and (name == default or name.startswith(f"{default}#")):
            return original + name.removeprefix(default)
        return name

    def _correct_summary(self, source: SourceSummary) -> None:
        if source.first_record:
            source.first_record = self._correct(source.first_record, source)
        if not source.unsigned_votes:
            return
        reviewers: Counter[str] = Counter()
        for name, count in source.reading.reviewers.items():
            reviewers[self._reviewer(name, source)] += count
        source.reading.reviewers = reviewers
        name = self._reviewer(source.default_reviewer, source)
        text = Message(
            f"no reviewer is named, so the votes are filed under {name} (",
            Option("reviewer"),
            " names one)",
        )
        self._contents.remarks.append(Remark(source.name, source.unsigned_votes, text))

    def _choose_references(self) -> Iterator[str]:
        """Of files with different references for one prompt, keep the fullest, or the first."""
        with_references = [source for source in self._contents.sources if source.references]
        chosen: list[SourceSummary] = []
        for source in sorted(with_references, key=lambda source: -len(source.references)):
            rival = next((other for other in chosen if _references_differ(source, other)), None)
            if rival is None:
                chosen.append(source)
                continue
            self._unused_references.add(source.path)
            yield (
                f"The references come from {rival.name}. {source.name} has others for the same "
                "prompts, which are left out. To use those instead, import it by itself."
            )

    def _find_copied_votes(self, backlog: Spool[Part]) -> Iterator[str]:
        """Find unsigned votes that repeat a reviewer's. They are a copy if the names say so too."""
        unsigned = [source for source in self._contents.sources if source.unsigned_votes]
        if not unsigned:
            return
        _refuse_shared_names(unsigned)
        earlier = list(summary.reviewers(self._store, criterion=""))
        if not earlier and len(unsigned) == 1:
            return
        votes = self._votes_by_reviewer(backlog)
        for source in sorted(unsigned, key=lambda source: len(source.default_reviewer)):
            if source.default_reviewer not in earlier:
                yield from self._compare_votes(source, votes, earlier)
            if source.path not in self._copied_votes:
                earlier.append(source.default_reviewer)

    def _votes_by_reviewer(self, backlog: Spool[Part]) -> dict[str, overlaps.Votes]:
        """Return the votes that wait, with those of all who have voted on the same pairs."""
        waiting: defaultdict[str, overlaps.Votes] = defaultdict(dict)
        for part in backlog:
            source = self._sources.get(part.path)
            for _origin, record in part.records:
                if source and isinstance(record, Vote):
                    vote = self.cases.apply(record, source)
                    assert isinstance(vote, Vote)
                    location = locate(vote.item)
                    value = share_of(location.listed_first, vote.value)
                    waiting[vote.reviewer][location.item_id, vote.criterion] = value
        items = {item for votes in waiting.values() for item, _criterion in votes}
        by_reviewer = overlaps.votes_by_reviewer(self._store, items)
        for reviewer, votes in waiting.items():
            by_reviewer.setdefault(reviewer, {}).update(votes)
        return by_reviewer

    def _compare_votes(
        self, source: SourceSummary, votes: dict[str, overlaps.Votes], others: list[str]
    ) -> Iterator[str]:
        reviewer = source.default_reviewer
        own = votes.get(reviewer, {}).items()
        alike = [other for other in others if other in votes] if own else []
        for other in alike:
            theirs = votes[other].items()
            is_named_as_copy = _COPY_MARKS.sub("", reviewer) == _COPY_MARKS.sub("", other)
            if is_named_as_copy and (own <= theirs or theirs <= own):
                self._copied_votes[source.path] = other
                yield Message(
                    f"{source.name} repeats the votes filed under {other}, so it is taken for a "
                    "copy. If it is another person's, import it with ",
                    Option("reviewer", "NAME"),
                    ".",
                )
                votes[other].update(own)
                own = votes[other].items()
                alike.remove(other)
                break
        for other in alike:
            if len(own) >= _MIN_VOTES_TO_SUSPECT and own == votes[other].items():
                yield (
                    f"{source.name} has exactly the votes of {other}, and they count as two people "
                    f"who always agree. If it is a copy, take this import back and leave it out."
                )
                break


def _refuse_shared_names(unsigned: Sequence[SourceSummary]) -> None:
    """Refuse two files of unsigned votes that have one name, and so would have one reviewer."""
    first_paths: dict[str, PurePath] = {}
    for source in unsigned:
        first_path = first_paths.setdefault(source.default_reviewer, source.path)
        if first_path != source.path:
            raise RejudgeError(
                f"The default reviewer, {source.default_reviewer}, would give one name to both "
                f"{first_path} and {source.path}, and pool them. "
                "Import them one at a time, each under a name of its own."
            )


def separate_runs(
    stage: Stage, sources: Sequence[SourceSummary], *, are_pooled: bool
) -> Iterator[str]:
    """Name a judge after its files' places, where they decide the same pairs differently."""
    files_per_subject = Counter(subject for source in sources for subject in source.judged)
    judges = {subject[0] for subject, files in files_per_subject.items() if files > 1}
    for judge in sorted(judges):
        problem = f"Several files have different decisions by {judge} on the same answers"
        if are_pooled:
            if _places_of_runs(stage, judge):
                remedy = " pools them; leave it out to keep them apart."
                yield Message(f"{problem}. ", Option("judge"), remedy)
            continue
        runs = _name_runs(stage, judge, sources)
        if runs:
            yield Message(
                f"{problem}, so each run is a judge of its own: {join_truncated(runs)}. "
                "To pool them, import with ",
                Option("judge", judge),
                ".",
            )


def _name_runs(stage: Stage, judge: str, sources: Sequence[SourceSummary]) -> list[str]:
    """Rename a judge in every file that is in the place of one of its runs. Return the names."""
    unnamed = {
        source.path: source
        for source in sources
        if any(subject[0] == judge for subject in source.judged)
    }
    judged_files = len(unnamed)
    runs: defaultdict[str, list[SourceSummary]] = defaultdict(list)
    while True:
        # A run that only repeats an earlier one shows once that one has its own name.
        places = _places_of_runs(stage, judge)
        paths = [path for path in unnamed if not places.isdisjoint(_path_parts(path))]
        if not paths:
            break
        for path in paths:
            place = [part for part in _path_parts(path) if part in places][-1]
            run = place if judge in place else f"{judge}-{place}"
            stage.rename_judge(path, judge, run)
            _rename_in_summary(unnamed[path], judge, run)
            runs[run].append(unnamed.pop(path))

    names = []
    for run, files in runs.items():
        # Files in different folders may have one name, and still be different runs.
        inner_runs = _name_runs(stage, run, files) if 1 < len(files) < judged_files else []
        names += inner_runs or [run]
    return sorted(names)


def _places_of_runs(stage: Stage, judge: str) -> set[str]:
    """Return the names of the files or folders in which a judge decides one thing differently."""
    places: set[str] = set()
    for rowids in overlaps.differing_verdicts(stage.store, judge):
        places |= _differing_parts({stage.file_of(rowid) for rowid in rowids})
    return places


def _rename_in_summary(source: SourceSummary, judge: str, run: str) -> None:
    source.judged = {(run if name == judge else name, *models) for name, *models in source.judged}
    count = source.reading.judges.pop(judge)
    source.reading.judges[run] += count
    if isinstance(source.first_record, Verdict) and source.first_record.judge == judge:
        source.first_record = source.first_record._replace(judge=run)


def _references_differ(first: SourceSummary, second: SourceSummary) -> bool:
    return any(second.references.get(key, text) != text for key, text in first.references.items())


def _path_parts(path: PurePath) -> tuple[str, ...]:
    return (*path.parent.parts, path.stem)


def _differing_parts(paths: set[PurePath]) -> set[str]:
    """Return what tells each path from the others: its name, or the nearest folder that does."""
    parts = set()
    for path in paths:
        for other in paths:
            pairs = zip(reversed(_path_parts(path)), reversed(_path_parts(other)), strict=False)
            differing = [own for own, theirs in pairs if own != theirs]
            parts.update(differing[:1])
    return parts


def published_results(store: Store, sources: Sequence[SourceSummary]) -> Iterator[Result]:
    """Yield the files' published win rates, each named after its judge if that matters.

    AlpacaEval's leaderboard does not name its judge. It is written beside that judge's annotations,
    or is named `JUDGE_leaderboard.csv`.
    """
    boards = [source for source in sources if source.published]
    if not boards:
        return
    known_judges = set(summary.judges(store, criterion=""))
    judges_by_folder: defaultdict[PurePath, set[str]] = defaultdict(set)
    for source in sources:
        judges = {subject[0] for subject in source.judged}
        judges_by_folder[source.path.parent] |= judges
        known_judges |= judges
    values = defaultdict(set)
    for board in boards:
        for result in board.published:
            values[result.model, result.benchmark].add(result.value)

    for board in boards:
        rows = board.published
        stored = [benchmarks.stored_values(store, row.model, row.benchmark) for row in rows]
        label = _label(board)
        judges_beside = judges_by_folder[board.path.parent]
        is_contested = any(len(values[row.model, row.benchmark]) > 1 for row in rows)
        is_stored = all(old == {row.value} for row, old in zip(rows, stored, strict=True))
        has_standard_name = board.path.stem == _STANDARD_BOARD_NAME
        is_named_for_judge = label in known_judges and (has_standard_name or any(stored))

        judge = None
        if has_standard_name and len(judges_beside) == 1:
            [judge] = judges_beside
        elif is_named_for_judge or is_contested:
            judge = label
        for row in rows:
            if judge is None or is_stored:
                yield row
            else:
                yield row._replace(benchmark=benchmarks.published_name(row.benchmark, judge))


def _label(board: SourceSummary) -> str:
    """Return the part of a leaderboard's path that would name its judge."""
    if board.path.stem == _STANDARD_BOARD_NAME:
        return board.path.parent.name
    return board.path.stem.removesuffix(f"_{_STANDARD_BOARD_NAME}")
