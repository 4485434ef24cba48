"""The full-text index of pairs. It is filled on demand, because that takes as long as importing does."""

import re
import time
import unicodedata

from rejudge.db.connection.store import Store
from rejudge.db.queries.reader import RecordReader

_UNSPACED = re.compile(
    "([\u0e00-\u0eff\u3005-\u3007\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003ffff])"
)
"""Scripts that do not put spaces between words. Each character is indexed as a word, and a search is a phrase."""

_TERM = re.compile(r'"([^"]*)"?|([^\s"]+)')
_SHORTEST_STEM = 4
_PAIRS_AT_ONCE = 300


def _spaced(text: str) -> str:
    return text if text.isascii() else _UNSPACED.sub(r" \1 ", unicodedata.normalize("NFKC", text))


def search_terms(search: str) -> list[str]:
    """The words and quoted phrases of a search."""
    return [term for quoted, word in _TERM.findall(search) if (term := (quoted or word).strip())]


def match_expression(search: str) -> str:
    """Every term must occur, and none is read as an operator. A longer word also finds those that start with it."""
    return " ".join(
        f'"{_spaced(quoted or word)}"' + "*" * (len(word) >= _SHORTEST_STEM)
        for quoted, word in _TERM.findall(search.replace("\0", " "))
    )


def extend_index(store: Store, after: int, seconds: float) -> int | None:
    """Index pairs with ids above `after` for about so long. Returns the id to go on from, or None when all are done."""
    reader, deadline = RecordReader(store), time.monotonic() + seconds
    while pair_ids := store.column(
        """SELECT id FROM pairs WHERE id > ? AND has_texts AND id NOT IN (SELECT pair_id FROM indexed_pairs)
           ORDER BY id LIMIT ?""",
        [after, _PAIRS_AT_ONCE],
    ):
        pairs = map(reader.known_pair, pair_ids)
        words = [
            "\n".join(map(_spaced, (*a.prompt.turns, *a.replies, *b.replies))) for a, b in pairs
        ]
        with store.writing():
            for pair_id, text in zip(pair_ids, words, strict=True):
                added = store.run("INSERT OR IGNORE INTO indexed_pairs VALUES (NULL, ?)", [pair_id])
                if added.rowcount:
                    store.run(
                        "INSERT INTO pair_words (rowid, words) VALUES (?, ?)",
                        [added.lastrowid, text],
                    )
        after = pair_ids[-1]
        if time.monotonic() > deadline:
            return int(after)
    return None
