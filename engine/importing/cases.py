"""Working out which prompt a record is about, where its words alone do not say.

A prompt is known by its words, so that files with different ids for it still meet. But where one
file gives the same words two ids, they are two questions, and each takes its id as a case id. And
where logs give one case different words, one wording stands for the case.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import cast

from rejudge.db.connection.store import Store
from rejudge.db.errors import Message, Option, RejudgeError
from rejudge.db.ids import question_key
from rejudge.db.ingest import overlaps
from rejudge.db.locate import prompt_id
from rejudge.db.records import Answer, Pair, Prompt, Record, Result, Verdict, Vote
from rejudge.engine.formats.kit.base import Run
from rejudge.engine.formats.kit.options import ImportOptions
from rejudge.engine.formats.kit.row import quoted
from rejudge.engine.importing.summary import SourceSummary
from rejudge.engine.support.text import join_truncated, pluralize

_Words = dict[str, str]
"""The first user message of each case, by the case's id."""


class QuestionIds:
    """Finds the questions of one file that have the same words and different ids."""

    def __init__(self) -> None:
        self._first_ids: dict[int, str] = {}
        self.same_words: defaultdict[int, set[str]] = defaultdict(set)
        """The question ids that share their words, by the id that the words alone give."""

    @property
    def has_ids(self) -> bool:
        """Whether any question so far came with both its words and an id."""
        return bool(self._first_ids)

    def add(self, record: Record) -> None:
        """Note the question that a record is about."""
        prompt = prompt_of(record)
        if prompt and prompt.question_id and prompt.turns and prompt.case_id is None:
            words = hash((prompt.turns, prompt.dataset, prompt.trace))
            first_id = self._first_ids.setdefault(words, prompt.question_id)
            if first_id != prompt.question_id:
                self.same_words[prompt_id(prompt)].update([first_id, prompt.question_id])


class Cases:
    """The cases of an import whose files have all been read, and of its store."""

    def __init__(
        self, store: Store, options: ImportOptions, sources: Sequence[SourceSummary]
    ) -> None:
        self._store = store
        self._case_ids = overlaps.stored_case_ids(store)
        """By the id that a question's words alone give, and by the `question_key` of its own."""
        self._case_words: dict[str, str] = {}
        """For each case whose logs open with different words, the words that stand for it."""
        _refuse_moved_ids(store, sources)
        self.notes = [
            *self._separate_questions(sources),
            *self._join_cases(sources, options.dataset),
        ]
        if not options.repeats:
            self._check_runs(sources)

    def apply(self, record: Record, source: SourceSummary) -> Record:
        """Return a record of `source`, with the prompt that it is about."""
        prompt = prompt_of(record)
        if prompt is None or not prompt.turns:
            return record
        if prompt.case_id is not None:
            words = self._words_of(prompt.case_id, prompt.turns[0], source)
            return record if words == prompt.turns[0] else _with_words(record, words)
        if not (prompt.question_id and self._case_ids):
            return record
        case_id = self._case_ids.get((prompt_id(prompt), question_key(prompt.question_id)))
        if case_id is None:
            return record
        return with_prompt(record, prompt._replace(case_id=case_id))

    def missing_id_notes(self) -> Iterator[str]:
        """Point out staged prompts that have the words of some cases, and no id to say which."""
        shared_words = {plain_id for plain_id, _key in self._case_ids}
        count = overlaps.count_without_ids(self._store, shared_words)
        if count:
            yield (
                f"For {pluralize(count, 'prompt')}, the rows have no question_id, and questions "
                "with those words are told apart by their ids. So the rows join none of them."
            )

    def other_image_notes(self) -> Iterator[str]:
        """Point out the cases that an image divides into several prompts."""
        cases = overlaps.cases_with_other_images(self._store)
        if cases:
            yield (
                f"The user's images differ between logs in {pluralize(len(cases), 'case')}: "
                f"{join_truncated(cases)}. Each is a new prompt, which pairs only with answers "
                "to the same images. Log each image as the user sent it."
            )

    def _words_of(self, case_id: str | None, words: str, source: SourceSummary) -> str:
        """Return the words that stand for a case, given those that a source has for it."""
        if case_id is None or case_id not in source.case_words:
            return words
        return self._case_words.get(case_id, words)

    def _separate_questions(self, sources: Sequence[SourceSummary]) -> Iterator[str]:
        """Give case ids to questions that one file lists with equal words and different ids."""
        separated = []
        for source in sources:
            for plain_id, question_ids in source.same_words.items():
                by_key = {question_key(name): name for name in sorted(question_ids)}
                if len(by_key) < 2:
                    continue
                # One question that the store has by these words alone keeps its place.
                stored = overlaps.stored_question_keys(self._store, plain_id, among=by_key)
                for key, name in by_key.items():
                    if stored != {key}:
                        self._case_ids.setdefault((plain_id, key), name)
                    separated.append(name)
        if separated:
            names = list(dict.fromkeys(separated))
            yield (
                f"{pluralize(len(names), 'question')} have the same words as another but a "
                f"different id, and are kept apart: {join_truncated(names)}."
            )

    def _join_cases(self, sources: Sequence[SourceSummary], dataset: str) -> Iterator[str]:
        """Give one prompt to the runs of a case whose first user messages differ."""
        if not any(source.case_words for source in sources):
            return
        stored = overlaps.stored_case_words(self._store, dataset)
        logged = defaultdict(list)
        for source in sources:
            for case_id, words in source.case_words.items():
                logged[case_id].append(words)

        answered = overlaps.answered_cases(self._store, dataset) if stored else set()
        runs = [run for source in sources for run in source.runs]
        run_again = {run.case_id for run in runs if (run.model, run.case_id) in answered}
        edited = []
        for case_id, wordings in logged.items():
            known = stored.get(case_id, [])
            all_agree = len(set(wordings)) == 1
            if all_agree and (not known or wordings[0] in known):
                continue
            # One model would not put one question in two unrelated ways: the id is used again.
            is_reused = case_id in run_again and not any(
                _overlap(wordings[0], words) for words in known
            )
            if all_agree and (len(wordings) > 1 or is_reused):
                edited.append(case_id)
            else:
                self._case_words[case_id] = known[-1] if known else wordings[0]

        if edited:
            yield (
                f"There is a new first message in {pluralize(len(edited), 'case')}: "
                f"{join_truncated(edited)}. Each is a new prompt, which pairs only with answers "
                "to those words."
            )
        joined = list(self._case_words)
        if joined:
            yield Message(
                f"In {pluralize(len(joined), 'case')} the user's first message differs between "
                f"logs: {join_truncated(joined)}. They are paired by their ids, and each answer "
                "keeps its own words. If the logs are of different tests, import each test with "
                "its own ",
                Option("dataset"),
                ".",
            )

    def _check_runs(self, sources: Sequence[SourceSummary]) -> None:
        """Refuse two files that have one model's run of one case: they are likely two versions."""
        first_sources: dict[Run, SourceSummary] = {}
        for source in sources:
            runs = {
                run._replace(words=self._words_of(run.case_id, run.words, source))
                for run in source.runs
            }
            for run in sorted(runs, key=str):
                first = first_sources.setdefault(run, source)
                if first.path != source.path:
                    raise _pooled_runs(run, first, source)


def _refuse_moved_ids(store: Store, sources: Sequence[SourceSummary]) -> None:
    """Refuse logs that number the same questions differently, as a shuffled data set does."""
    logs: defaultdict[str, list[tuple[str, _Words]]] = defaultdict(list)
    for source in sources:
        words = {run.case_id: run.words for run in source.runs if run.case_id is not None}
        prompt = source.first_record and prompt_of(source.first_record)
        if words and prompt:
            logs[prompt.dataset].append((source.name, words))

    for dataset, ((name, words), *others) in logs.items():
        rivals = [(other, {key: [text] for key, text in own.items()}) for other, own in others]
        for other, wordings in rivals or [
            ("the store", overlaps.stored_case_words(store, dataset))
        ]:
            moved = _moved_ids(words, wordings)
            if moved:
                case_id, other_id = moved[0]
                raise RejudgeError(
                    f"In {pluralize(len(moved), 'case')}, the words match and the ids differ: "
                    f"{quoted(words[case_id])} is {case_id} in {name}, and {other_id} in {other}. "
                    "Nothing was imported. To pair them by their words, import every version's "
                    "log with ",
                    Option("columns", {"id": "note"}),
                    ", which sets the ids aside. If they are different tests, give each its own ",
                    Option("dataset"),
                    ".",
                )


def _moved_ids(words: _Words, wordings: dict[str, list[str]]) -> list[tuple[str, str]]:
    """Return the cases whose words are another case's elsewhere, if most that differ are such.

    Words that several cases open with, such as a greeting, say nothing.
    """
    ids_by_words = defaultdict(list)
    for case_id, texts in wordings.items():
        for text in texts:
            ids_by_words[text].append(case_id)
    uses = Counter(words.values())
    differing = [key for key, text in words.items() if text not in wordings.get(key, [text])]
    moved = [
        (key, ids_by_words[words[key]][0])
        for key in sorted(differing)
        if uses[words[key]] == len(ids_by_words[words[key]]) == 1
    ]
    return moved if 2 * len(moved) > len(differing) else []


def _overlap(first: str, second: str) -> bool:
    """Say whether two messages may be one question, with other material around it."""
    if first in second or second in first:
        return True
    lines = [text.strip().splitlines() or [""] for text in (first, second)]
    return lines[0][-1] == lines[1][-1] or lines[0][0] == lines[1][0]


def _pooled_runs(run: Run, first: SourceSummary, second: SourceSummary) -> RejudgeError:
    case = quoted(run.words)
    if run.case_id is not None:
        case = f"{quoted(run.case_id)} ({case})"
    return RejudgeError(
        f"Two files have a run of {case} by {run.model}. Without a ",
        Option("model"),
        f" for each, that would give one name to both {first.path} and {second.path}, and pool "
        "them. Import them one at a time, each under a name of its own. If they are of one model, "
        "say what they are with ",
        Option("repeats"),
        ".",
    )


def prompt_of(record: Record) -> Prompt | None:
    """Return the prompt that a record is about."""
    if type(record) is Verdict or type(record) is Vote:
        return record.item.prompt
    if isinstance(record, Pair | Answer):
        return record.prompt
    return record if isinstance(record, Prompt) else None


def _with_words(record: Record, words: str) -> Record:
    """Return a log's prompt or answer under other words. An answer keeps its own in its trace."""
    if isinstance(record, Prompt):
        return record._replace(turns=(words,))
    if isinstance(record, Verdict | Vote):
        return record._replace(item=cast(Answer, _with_words(record.item, words)))
    assert isinstance(record, Answer)
    answer = record._replace(prompt=record.prompt._replace(turns=(words,)), trace=())
    steps = record.steps()
    return answer if answer.steps() == steps else answer._replace(trace=steps)


def with_prompt(record: Record, prompt: Prompt) -> Record:
    """Return a record that is about another prompt."""
    match record:
        case Prompt():
            return prompt
        case Answer():
            return record._replace(prompt=prompt)
        case Pair():
            return _pair_with_prompt(record, prompt)
        case Verdict(item=Answer() as answer) | Vote(item=Answer() as answer):
            return record._replace(item=answer._replace(prompt=prompt))
        case Verdict() | Vote():
            assert isinstance(record.item, Pair)
            return record._replace(item=_pair_with_prompt(record.item, prompt))
        case Result():
            return record


def _pair_with_prompt(pair: Pair, prompt: Prompt) -> Pair:
    return Pair(pair.a._replace(prompt=prompt), pair.b._replace(prompt=prompt))
