"""Which votes a judge may learn from, and keeping track of those that it has.

A hash splits all prompts into a learning half and a test half, the same in every run and store.
An aligned judge is taken to have learnt from every prompt in the learning half that had a vote,
not only from the overrides. The others were passed over because its parent got them right, so
they would flatter it.
"""

from collections.abc import Iterable

from rejudge.db.connection.store import Store
from rejudge.db.ids import content_id
from rejudge.db.queries import lineage
from rejudge.db.queries.reader import RecordReader
from rejudge.db.records import Prompt
from rejudge.db.tables import LineageRow
from rejudge.db.traces import encode_trace
from rejudge.engine.judging.definition import Judge


def is_for_learning(prompt: Prompt) -> bool:
    """Tell whether a prompt is in the learning half. A change here would let test prompts leak.

    A later turn shows the earlier ones, so a conversation goes by its first.
    """
    case = prompt.case_id or (encode_trace(prompt.trace) if prompt.trace else "")
    return content_id("align", prompt.turns[0], case) % 2 == 0


def learning_half(store: Store, prompt_ids: Iterable[int]) -> set[int]:
    """Return those of these prompts that are in the learning half. They must have texts."""
    reader = RecordReader(store)
    return {key for key in set(prompt_ids) if is_for_learning(reader.prompt(key))}


def inherit_lineage(store: Store, judge: Judge) -> None:
    """Give a judge that was edited after `align` wrote it the lineage of the original."""
    original = judge.aligned_as
    if original is None:
        return
    is_known = lineage.has_judge(store, original)
    if is_known and original == judge.name:
        return
    # If it was written from another store, any vote in the learning half may have been there too.
    is_foreign = not is_known and not lineage.has_judge(store, judge.name)
    prompt_ids = learning_half(store, lineage.voted_prompts(store)) if is_foreign else ()
    lineage.add(store, LineageRow(judge.name, original, store.criterion), prompt_ids)
