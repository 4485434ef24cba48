"""Ids made from content, so that they are the same on every machine."""

import re
from hashlib import sha256

_PAIR_NAME = re.compile(r"p([0-7][0-9a-f]{15})", re.IGNORECASE)


def bytes_id(data: bytes) -> int:
    """The first 63 bits of its SHA-256: a positive SQLite integer."""
    return int.from_bytes(sha256(data).digest()[:8]) >> 1


def text_id(text: str) -> int:
    return bytes_id(text.encode())


def content_id(*parts: object) -> int:
    return text_id("\x1f".join(map(str, parts)))


def answer_id(prompt: int, model: str, text: int | None, earlier: str | None) -> int:
    return text_id(f"answer {prompt} {text} {earlier} {model}")


def pair_id(answer_a: int, answer_b: int) -> int:
    return text_id(f"pair {answer_a} {answer_b}")


def pair_name(pair: int) -> str:
    """A pair's id as files and screens show it. The letter stops a spreadsheet from reading a number."""
    return f"p{pair:016x}"


def parse_pair_name(name: str) -> int | None:
    match = _PAIR_NAME.fullmatch(name)
    return int(match[1], 16) if match else None
