"""Tombstones, and which prompts they stand for.

A tombstone has *marks*: hashes of a prompt's ids and of its opening words. A prompt that is known
by one of them is of the same case, in any file or store.
"""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Set
from typing import NamedTuple

from rejudge.db import ids
from rejudge.db.connection.store import Store
from rejudge.db.errors import RejudgeError
from rejudge.db.locate import optional_trace_id
from rejudge.db.records import FORGOTTEN, Prompt, timestamp
from rejudge.db.tables import TombstoneRow


class _Marks(NamedTuple):
    known_by: set[int]
    all: set[int]
    """With those of its question ids, by which only a prompt without words is known."""


def read_tombstones(store: Store) -> list[TombstoneRow]:
    return store.select(TombstoneRow, "FROM tombstones")


def count_forgotten(store: Store) -> int:
    """Count the cases that this store had, and has forgotten."""
    sql = "SELECT count(DISTINCT case_key) FROM tombstones JOIN prompts ON id = prompt_id"
    return int(store.value(sql))


def is_item_forgotten(store: Store, item_id: int) -> bool:
    sql = "SELECT 1 FROM items JOIN tombstones USING (prompt_id) WHERE id = ?"
    return bool(store.value(sql, [item_id]))


def refuse_forgotten(store: Store, item_id: int) -> None:
    """Refuse words about a forgotten case, which an app that was open may still show."""
    if is_item_forgotten(store, item_id):
        raise RejudgeError("That case was forgotten, which is for good.")


def forgotten_marks(store: Store) -> set[int]:
    return set(store.column("SELECT value FROM tombstones, json_each(marks)"))


def is_forgotten(prompt: Prompt, marks: Set[int]) -> bool:
    """Say whether a file's prompt is of a forgotten case."""
    if prompt.excluded == FORGOTTEN:
        return True
    if not prompt.turns:
        return _question_mark(prompt.dataset, prompt.question_id or "") in marks
    if prompt.case_id and _case_mark(prompt.dataset, prompt.case_id) in marks:
        return True
    # An import may yet make a case id of the question id.
    trace_id = optional_trace_id(prompt.trace, ids.text_id)
    case_ids = (prompt.case_id, prompt.question_id)
    return any(_words_mark(prompt.turns[0], trace_id, case_id) in marks for case_id in case_ids)


def tombstones_for(
    store: Store, prompt_ids: Collection[int], others: Iterable[TombstoneRow] = ()
) -> list[TombstoneRow]:
    """Make tombstones for the whole cases of these prompts, and for those that `others` mark."""
    marks = dict(_read_marks(store))
    known_by, marked_by = defaultdict(list), defaultdict(list)
    for prompt_id, own in marks.items():
        for mark in own.known_by:
            known_by[mark].append(prompt_id)
        for mark in own.all:
            marked_by[mark].append(prompt_id)

    waiting = [(prompt_id, prompt_id) for prompt_id in sorted(prompt_ids)]
    for other in others:
        for mark in json.loads(other.marks):
            waiting += [(prompt_id, other.case_key) for prompt_id in known_by.pop(mark, ())]
    now = timestamp()
    tombstones = []
    while waiting:
        prompt_id, case_key = waiting.pop()
        if prompt_id not in marks:
            continue
        own = marks.pop(prompt_id)
        tombstones.append(TombstoneRow(prompt_id, case_key, json.dumps(sorted(own.all)), now))
        for mark in own.all:
            waiting += [(related, case_key) for related in known_by.pop(mark, ())]
        for mark in own.known_by:
            waiting += [(related, case_key) for related in marked_by.pop(mark, ())]
    return tombstones


def _read_marks(store: Store) -> Iterator[tuple[int, _Marks]]:
    """Yield the marks of each prompt that is not forgotten, even if it was taken back."""
    cursor = store.run(
        """
        SELECT prompts.id, text, trace_id, case_id, dataset, question_id, (
            SELECT json_group_array(DISTINCT json_array(dataset, question_id))
            FROM questions
            WHERE prompt_id = prompts.id
        )
        FROM prompts
        LEFT JOIN texts ON texts.id = coalesce(json_extract(earlier, '$[0]'), text_id)
        WHERE prompts.id NOT IN (SELECT prompt_id FROM tombstones)
        """
    )
    for prompt_id, words, trace_id, case_id, dataset, question_id, questions in cursor:
        if words is None:
            own = {_question_mark(dataset, question_id or "")}
            yield prompt_id, _Marks(own, own)
            continue
        own = {_words_mark(words, trace_id, case_id)}
        others = set()
        for dataset, question_id in json.loads(questions) or [("", "")]:
            if case_id:
                own.add(_case_mark(dataset, case_id))
            if question_id:
                # A row that names no data set may mean any.
                others |= {_question_mark(dataset, question_id), _question_mark("", question_id)}
        yield prompt_id, _Marks(own, own | others)


def _words_mark(words: str, trace_id: int | None, case_id: str | None) -> int:
    return ids.content_id("words", trace_id, repr(case_id), *words.strip().splitlines())


def _case_mark(dataset: str, case_id: str) -> int:
    return ids.content_id("case", dataset, case_id)


def _question_mark(dataset: str, question_id: str) -> int:
    return ids.content_id("question", dataset, ids.question_key(question_id))
