"""Forgetting cases: choosing them, erasing them, and saying where they still are."""

import json
import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from urllib.parse import unquote

from rejudge.db import connection
from rejudge.db.connection.open import is_database
from rejudge.db.connection.store import Store
from rejudge.db.errors import Option, OptionError, RejudgeError, StoreError
from rejudge.db.ingest import forget
from rejudge.db.ingest.batches import only_import
from rejudge.db.queries import replies
from rejudge.db.queries.forgotten import count_forgotten, read_tombstones, tombstones_for
from rejudge.db.records import FORGOTTEN
from rejudge.db.tables import TombstoneRow
from rejudge.engine.llm.requests import Reply
from rejudge.engine.privacy.json_texts import change_words
from rejudge.engine.privacy.redact import hashes_in_placeholders
from rejudge.engine.selection.names import Names
from rejudge.engine.support.files import is_part_of_store
from rejudge.engine.support.text import pluralize, without_thinking

_MIN_MATCH_LENGTH = 3
_OTHER_KEY = (
    "The store was redacted with another key, so the text's placeholder was not looked for. "
    "Set REJUDGE_REDACT_KEY to that key."
)
_ESCAPE = re.compile(r"\\++(?:u([0-9a-fA-F]{4})|([nrt]))?")
_FRAME_OF_STEP = re.compile(r'\{"kind":"\w+"|,"(?:text|name|call_id)":|,"image":\{"id":\d[^}]*')


@dataclass(frozen=True, slots=True)
class Forgetting:
    """What was forgotten, or in a dry run what would be."""

    cases: list[forget.Case]
    """Each has its `name` and `prompt`, and counts `prompts`, `answers`, `verdicts` and `votes`."""
    copies: list[Path]
    """The stores in the same folder, such as backups, that hold a forgotten case or may."""
    mentions: list[str]
    """The tables and columns in which the text still is, such as in a model's name."""
    notes: list[str]


def forget_cases(store: Store, case: Names, matching: Names, *, dry_run: bool) -> Forgetting:
    """Forget the cases that have one of these ids, or one of these texts anywhere."""
    names, texts = ([each] if isinstance(each, str) else list(each) for each in (case, matching))
    if not (names or texts):
        raise RejudgeError(
            "Say what to forget, with ",
            Option("case", "ID"),
            " or ",
            Option("matching", "TEXT"),
            ".",
        )
    hashes = hashes_in_placeholders(store, texts)
    matches = _matcher([*texts, *(hashes or ())])
    store.check_writable()
    store.verify(with_texts=True)
    _refuse_while_models_run(store)
    with only_import(store):
        prompt_ids = set(forget.prompts_matching(store, matches) if texts else ())
        for name in names:
            named = forget.prompts_named(store, name)
            if not named:
                raise OptionError("case", f"No case has the id '{name}'. Nothing was forgotten.")
            prompt_ids.update(named)
        tombstones = tombstones_for(store, prompt_ids)
        cases = forget.describe_cases(store, tombstones)
        mentions = forget.columns_matching(store, matches) if texts and not cases else []
        if not dry_run:
            # With no case, there may still be a note that was written since, or a stray reply.
            if prompt_ids or mentions:
                _erase(store, tombstones, texts)
                mentions = forget.columns_matching(store, matches) if texts else []
            _purge(store)
    copies = _copies(store, [*tombstones, *read_tombstones(store)])
    return Forgetting(cases, copies, mentions, notes=[_OTHER_KEY] if hashes is None else [])


@contextmanager
def exchanging_tombstones(store: Store, copy: Path, name: str, notes: list[str]) -> Iterator[None]:
    """Have a store and the private copy that the block merges forget what the other has."""
    with closing(Store(copy)) as other:
        ours, theirs = _lacking(other, store), _lacking(store, other)
        if theirs:
            _refuse_while_models_run(store)
        left_out = _take_tombstones(other, ours)
    count_before = count_forgotten(store)
    yield
    if theirs:
        with only_import(store):
            _take_tombstones(store, theirs)
            _purge(store)
    if count_forgotten(store):
        with closing(Store(copy)) as other:
            forget.refill_texts(store, other)

    if left_out:
        notes.append(
            f"Left out: {pluralize(left_out, 'case')} that this store has forgotten, and that "
            f"{name} still holds. To forget there too, merge this store into it."
        )
    if count := count_forgotten(store) - count_before:
        notes.append(f"Forgot {pluralize(count, 'case')} that {name} has forgotten.")
        notes += [f"{path} still holds some." for path in _copies(store, theirs)]


def _lacking(store: Store, other: Store) -> list[TombstoneRow]:
    """Return the other store's tombstones that a store lacks."""
    own = {tombstone.prompt_id for tombstone in read_tombstones(store)}
    return [tombstone for tombstone in read_tombstones(other) if tombstone.prompt_id not in own]


def _take_tombstones(store: Store, tombstones: list[TombstoneRow]) -> int:
    """Forget the cases that another store's tombstones mark, and count them."""
    if not tombstones:
        return 0
    count_before = count_forgotten(store)
    _erase(store, [*tombstones, *tombstones_for(store, (), tombstones)], texts=())
    return count_forgotten(store) - count_before


def _refuse_while_models_run(store: Store) -> None:
    if connection.is_any_lock_held(store.path):
        raise StoreError(
            "A model run or an import is using the store, and could write a case into it again. "
            "Nothing was forgotten. Try again when it ends."
        )
    if replies.has_open_submissions(store):
        raise RejudgeError(
            "Requests are still with the Batch API, and their replies could quote a case. Nothing "
            "was forgotten. First run that command again to collect them, or with ",
            Option("abandon_batches", True),
            ".",
        )


def _erase(store: Store, tombstones: list[TombstoneRow], texts: Sequence[str]) -> None:
    forget.erase(store, tombstones, scrub=partial(_scrub, texts), read_reply=_read_reply)


def _scrub(texts: Sequence[str], erased: set[str], column: str, value: str) -> str:
    """Blank the texts in a value that is no case's, and an erased value that it names."""
    for text in texts:
        pattern = re.compile(r"\s+".join(map(re.escape, text.split())), re.IGNORECASE)
        value = change_words(value, partial(pattern.sub, FORGOTTEN))
    if column == "judges.definition":
        return value
    for name in erased:
        if len(name) < _MIN_MATCH_LENGTH:
            continue
        if column == "batches.source" and name in value:
            value = re.sub(rf"(?<![^\W_]){re.escape(name)}(?![^\W_])", FORGOTTEN, value)
        # Only a whole string of a filter goes, since a guideline may use the word.
        for spelt in (json.dumps(name), json.dumps(name, ensure_ascii=False)):
            value = value.replace(spelt, json.dumps(FORGOTTEN))
    return value


def _purge(store: Store) -> None:
    try:
        store.purge()
    except StoreError as error:
        raise StoreError(
            "The cases are out of every result, but their words are still on the disk. ",
            error.message,
            " Then run `rejudge check --repair`.",
        ) from None


def _read_reply(raw: str) -> tuple[str, str]:
    reply = Reply(choice=json.loads(raw), sent={})
    return without_thinking(reply.text), reply.thinking


def _matcher(texts: Sequence[str]) -> Callable[[str], bool]:
    """Return a test for any of some texts, in any case, spacing, URL or depth of JSON."""
    wanted = [_folded(text) for text in texts]
    if any(len(text) < _MIN_MATCH_LENGTH for text in wanted):
        raise OptionError("matching", f"Give at least {_MIN_MATCH_LENGTH} characters.")

    def matches(text: str) -> bool:
        text = _FRAME_OF_STEP.sub("", text)
        unescaped = _unescaped(text) if "\\" in text else text
        readings = map(_folded, {text, unescaped, unquote(unescaped)})
        return any(each in reading for reading in readings for each in wanted)

    return matches


def _folded(text: str) -> str:
    """Return a text in one case and spacing, and without backslashes, which JSON doubles."""
    return " ".join(unicodedata.normalize("NFKC", text).replace("\\", "").casefold().split())


def _unescaped(text: str) -> str:
    """Undo JSON's escapes, however often they were applied."""
    text = _ESCAPE.sub(lambda m: chr(int(m[1], 16)) if m[1] else " " if m[2] else "", text)
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _copies(store: Store, tombstones: Sequence[TombstoneRow]) -> list[Path]:
    """Return the other stores in the store's folder that hold any of these cases."""
    prompt_ids = [tombstone.prompt_id for tombstone in tombstones]
    copies = []
    for path in sorted(store.path.parent.iterdir()) if prompt_ids else ():
        # To open and close the store's own files would drop SQLite's locks.
        if is_part_of_store(path, store.path) or not is_database(path):
            continue
        try:
            is_copy = forget.holds_any(path, prompt_ids)
        except StoreError:
            # It is another program's, or else a backup that cannot be read.
            is_copy = path.name.startswith(store.path.stem)
        if is_copy:
            copies.append(path)
    return copies
