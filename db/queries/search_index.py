"""The full-text index of pairs.

It is filled on demand, because that takes as long as importing does.
"""

import re
import time
import unicodedata

from rejudge.db.connection.store import Store
from rejudge.db.queries.reader import RecordReader
from rejudge.db.queries.step_text import readable_text
from rejudge.db.records import Item, answers_in

_UNSPACED_CHARACTER = re.compile(
    "([\u0e00-\u0eff\u3005-\u3007\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff"
    "\U00020000-\U0003ffff])"
)
"""A character of a script that does not put spaces between words.

Each is indexed as a word, and a search for several is a phrase.
"""

_PHRASE_OR_WORD = re.compile(r'"([^"]*)"?|([^\s"]+)')
_MIN_PREFIX_LENGTH = 4
_INDEX_BATCH_SIZE = 300


def search_terms(search: str) -> list[str]:
    """Return the words and quoted phrases of a search."""
    terms = [(phrase or word).strip() for phrase, word in _PHRASE_OR_WORD.findall(search)]
    return [term for term in terms if term]


def match_expression(search: str) -> str:
    """Return the FTS5 query for a search.

    Every term must occur, and none is read as an operator. A longer word also finds those that
    start with it.
    """
    terms = []
    for phrase, word in _PHRASE_OR_WORD.findall(search.replace("\0", " ")):
        term = f'"{_separate_words(phrase or word)}"'
        if len(word) >= _MIN_PREFIX_LENGTH:
            term += "*"
        terms.append(term)
    return " ".join(terms)


def extend_index(store: Store, after: int, seconds: float) -> int | None:
    """Index the pairs with ids above `after`, for about so many seconds.

    Returns the id to go on from, or None when all are done.
    """
    reader = RecordReader(store)
    deadline = time.monotonic() + seconds
    while True:
        pair_ids = _unindexed_pairs(store, after)
        if not pair_ids:
            return None
        # The texts are read first, so that the lock is held only for the writes.
        texts = {pair_id: _searchable_text(reader.known_item(pair_id)) for pair_id in pair_ids}
        with store.writing():
            for pair_id, text in texts.items():
                _index_pair(store, pair_id, text)
        after = pair_ids[-1]
        if time.monotonic() > deadline:
            return after


def clear_index(store: Store) -> None:
    """Empty the index, which the next search fills again. One item cannot be taken out of it."""
    store.run("DELETE FROM indexed_items")
    store.run("INSERT INTO item_words (item_words) VALUES ('delete-all')")


def _separate_words(text: str) -> str:
    if text.isascii():
        return text
    return _UNSPACED_CHARACTER.sub(r" \1 ", unicodedata.normalize("NFKC", text))


def _searchable_text(item: Item) -> str:
    """Return an item's texts, case id and steps, but not metadata, which may name the model."""
    texts = list(item.prompt.turns)
    steps = list(item.prompt.trace)
    for answer in answers_in(item):
        texts += answer.replies
        steps += answer.trace
    if item.prompt.case_id:
        texts.append(item.prompt.case_id)
    for step in dict.fromkeys(steps):
        if step.kind != "metadata":
            texts += [step.name, readable_text(step)]
    return "\n".join(map(_separate_words, texts))


def _unindexed_pairs(store: Store, after: int) -> list[int]:
    return store.column(
        """
        SELECT id
        FROM items
        WHERE id > ? AND has_texts AND id NOT IN (SELECT item_id FROM indexed_items)
        ORDER BY id
        LIMIT ?
        """,
        [after, _INDEX_BATCH_SIZE],
    )


def _index_pair(store: Store, pair_id: int, text: str) -> None:
    """Add a pair to the index, unless another process has just done so."""
    cursor = store.run("INSERT OR IGNORE INTO indexed_items (item_id) VALUES (?)", [pair_id])
    if cursor.rowcount:
        store.run("INSERT INTO item_words (rowid, words) VALUES (?, ?)", [cursor.lastrowid, text])
