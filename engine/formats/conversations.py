"""Convert between a cell that holds chat messages and the turns and replies of a record."""

from itertools import zip_longest
from typing import Any, NamedTuple

from rejudge.db.records import Answer
from rejudge.engine.formats.row import BadRow, Row, content_text


class Conversation(NamedTuple):
    """What the user wrote and what one model replied. Either is empty if it is not known."""

    turns: tuple[str, ...]
    replies: tuple[str, ...]


def read_conversation(row: Row, column: str) -> Conversation | None:
    """Return the conversation in a cell, up to the row's turn."""
    messages = row.json_list(column)
    if messages is None:
        return None
    if not all(isinstance(message, dict) and "role" in message for message in messages):
        raise BadRow(f"{column} must be a list of messages, each with a role and a content")

    user_texts = _texts_in_role(messages, "user")
    last_turn = row.turn()
    assistant_texts = _texts_in_role(messages, "assistant")
    turns = _if_all_known(user_texts[:last_turn])
    replies = _if_all_known(assistant_texts[:last_turn])

    expected_length = last_turn or len(turns or replies)
    for texts in (turns, replies):
        if texts and len(texts) != expected_length:
            raise BadRow(f"{column} does not have a user's message and a reply for every turn")
    return Conversation(turns, replies)


def _texts_in_role(messages: list[dict[str, Any]], role: str) -> list[str | None]:
    return [content_text(message.get("content")) for message in messages if message["role"] == role]


def _if_all_known(texts: list[str | None]) -> tuple[str, ...]:
    """Return the texts, or none of them if any is null."""
    if None in texts:
        return ()
    return tuple(text or "" for text in texts)


def messages_of(answer: Answer) -> list[dict[str, str | None]]:
    """Return an answer and its prompt as chat messages. A text that is not known is null."""
    messages: list[dict[str, str | None]] = []
    for turn, reply in zip_longest(answer.prompt.turns, answer.replies):
        messages.append({"role": "user", "content": turn})
        messages.append({"role": "assistant", "content": reply})
    return messages
