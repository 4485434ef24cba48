"""Split a conversation's steps into the user's turns, the replies, and the trace of an answer."""

from itertools import zip_longest
from typing import NamedTuple

from rejudge.db.records import Answer, Prompt
from rejudge.db.traces import Step, Trace
from rejudge.engine.formats.chat.message_writer import to_messages
from rejudge.engine.formats.chat.messages import REFUSAL, UNKNOWN_TEXT, as_step_text, read_steps
from rejudge.engine.formats.kit import limits
from rejudge.engine.formats.kit.base import FileContext
from rejudge.engine.formats.kit.row import BadRow, Row

_ACTIONS = ("assistant", "reasoning", "tool_call", "tool_result")
"""The kinds of step that come of what the model does."""


class Conversation(NamedTuple):
    """What the user wrote and what one model replied. Either is empty if it is not known."""

    turns: tuple[str, ...]
    replies: tuple[str, ...]
    """The last text of each turn, which is blank if the turn has none."""
    steps: Trace = ()
    """All but the last reply."""
    remarks: tuple[str, ...] = ()
    """What the user should be told about how it was read."""

    def answer(self, prompt: Prompt, model: str) -> Answer:
        """Return it as an answer, which has a trace only if the prompt and replies omit something.

        The prompt may have fewer turns than the conversation. The rest are then in the trace.
        """
        replies = self.replies
        if prompt.turns and len(prompt.turns) != len(replies):
            replies = replies[-1:]
        answer = Answer(prompt, model, replies)
        has_texts = prompt.turns and replies
        if self.steps == answer.steps() or (not has_texts and is_dialogue(self.steps)):
            return answer

        length = sum(len(step.text) for step in self.steps)
        if length > limits.MAX_TEXT_LENGTH:
            raise BadRow(
                f"the trace has {length:,} characters, and the limit is {limits.MAX_TEXT_LENGTH:,}"
            )
        return answer._replace(trace=self.steps)


def read_conversation(row: Row, column: str) -> Conversation | None:
    """Return the conversation in a cell, up to the row's turn."""
    messages = row.json_list(column)
    if messages is None:
        return None
    steps = read_steps(messages, column)
    last_turn = row.turn()
    if last_turn is None:
        return split_conversation(steps)

    starts = [index for index, step in enumerate(steps) if step.kind == "user"]
    if len(starts) > last_turn:
        steps = steps[: starts[last_turn]]
    conversation = split_conversation(steps)
    for texts in (conversation.turns, conversation.replies):
        if texts and len(texts) != last_turn:
            raise BadRow(f"{column} does not have a user's message and a reply for every turn")
    return conversation


def split_conversation(steps: Trace) -> Conversation:
    """Find the last reply in a conversation's steps, and the turns that lead up to it."""
    before, reply, remarks = _take_last_reply(steps)
    unshown = [step for step in before if step.kind == "attachment" and not step.image]
    remarks += dict.fromkeys(map(_remark_on, unshown))

    turns = [step for step in before if step.kind == "user"]
    replies = [] if reply is None else [*_earlier_replies(before), reply]
    return Conversation(_if_all_known(turns), _if_all_known(replies), before, tuple(remarks))


def _remark_on(attachment: Step) -> str:
    if attachment.is_image:
        return (
            "an image is only an address or an id, or is no whole PNG, JPEG, WebP or GIF. "
            "Nothing is fetched, so no judge will give a verdict on it"
        )
    return f"a part that cannot be shown ({attachment.name}) is kept in the trace, and marked"


def continued(opening: Trace, steps: Trace) -> Conversation:
    """Return the conversation of a prompt and an answer, which may be whole by itself."""
    is_whole = bool(steps) and steps[0].kind in ("system", "user")
    if not is_whole:
        return split_conversation(opening + steps)
    system = tuple(step for step in opening if step.kind == "system" and step not in steps)
    return split_conversation(system + steps)


def shared_turns(
    side_a: Conversation, side_b: Conversation, context: FileContext, label: str
) -> tuple[str, ...]:
    """Return the turns of a pair's prompt, and report the remarks on both sides.

    If the users' later turns differ, the prompt is the first. `label` names the two columns.
    """
    if side_a.turns[:1] != side_b.turns[:1]:
        raise BadRow(f"the user's turns differ between {label}")
    for remark in dict.fromkeys(side_a.remarks + side_b.remarks):
        context.remark(remark)
    if side_a.turns == side_b.turns:
        return side_a.turns
    context.remark(f"the user's later turns differ between {label}, so the first is the prompt")
    return side_a.turns[:1]


def is_dialogue(steps: Trace) -> bool:
    """Say whether the steps are only the user's and the assistant's words."""
    return all(step.kind in ("user", "assistant") for step in steps)


def opening_length(steps: Trace) -> int:
    """Return how many steps come before the model first acts."""
    for index, step in enumerate(steps):
        if step.kind in _ACTIONS:
            return index
    return len(steps)


def _take_last_reply(steps: Trace) -> tuple[Trace, Step | None, list[str]]:
    """Return the trace, the last reply if the model did anything, and remarks on how it ends."""
    actions = [index for index, step in enumerate(steps) if step.kind in _ACTIONS]
    first_turn = next((index for index, step in enumerate(steps) if step.kind == "user"), 0)
    # A greeting before the user's first message is no reply to it.
    if not actions or actions[-1] < first_turn:
        return steps, None, []
    end = actions[-1]
    last = steps[end]
    if last.kind != "assistant":
        ending = "reasoning" if last.kind == "reasoning" else f"a {last.kind.replace('_', ' ')}"
        remark = f"the conversation ends in {ending}, so the answer is blank, with its whole trace"
        return steps, Step("assistant", ""), [remark]

    remarks = []
    if last.name == REFUSAL:
        remarks.append("the reply is a refusal, which is kept as the answer")
    if end and steps[end - 1].kind == "assistant" and first_turn < end - 1:
        remarks.append("the assistant wrote twice in a row, and only the second is the answer")
    after = steps[end + 1 :]
    if any(step.kind == "user" for step in after):
        remarks.append("messages after the last reply are kept as metadata, which no judge sees")
        after = (Step("metadata", as_step_text(to_messages(after)), "after the reply"),)
    return steps[:end] + after, last, remarks


def _earlier_replies(steps: Trace) -> list[Step]:
    """Return the last reply to each of the user's messages but the last."""
    if not any(step.kind == "user" for step in steps):
        return [step for step in steps if step.kind == "assistant"]
    replies = []
    for step in steps:
        if step.kind == "user":
            replies.append(Step("assistant", ""))
        elif step.kind == "assistant" and replies:
            replies[-1] = step
    return replies[:-1]


def _if_all_known(steps: list[Step]) -> tuple[str, ...]:
    """Return the texts, or none of them if any is null."""
    if any(step.name == UNKNOWN_TEXT for step in steps):
        return ()
    return tuple(step.text for step in steps)


def messages_of(answer: Answer) -> list[dict[str, str | None]]:
    """Return an answer's turns and replies as chat messages. A text that is not known is null."""
    messages: list[dict[str, str | None]] = []
    for turn, reply in zip_longest(answer.prompt.turns, answer.replies):
        messages.append({"role": "user", "content": turn})
        messages.append({"role": "assistant", "content": reply})
    return messages
