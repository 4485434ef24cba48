"""Chooses just the items that have votes, which is all that it takes to test a judge."""

from collections.abc import Iterator, Sequence

from rejudge.db.connection.store import Store
from rejudge.db.errors import RejudgeError
from rejudge.db.locate import locate
from rejudge.db.queries import criteria
from rejudge.db.queries.reader import RecordReader
from rejudge.db.queries.reviews import VotedPair, voted_pairs
from rejudge.db.records import Filters, Item, Pair
from rejudge.engine.judging.pairing import Items
from rejudge.engine.support.text import pluralize, unknown_name_message


def read_voted(
    store: Store, filters: Filters, *, baseline: str | None = None, notes: list[str]
) -> list[VotedPair]:
    """List the voted items that a judge can read. With a baseline, those that have it in them."""
    noun = "pair" if criteria.scale_of(store, filters.criterion).arity == 2 else "answer"
    voted = voted_pairs(store, filters)
    if not voted:
        which = f" that fits {filters}" if str(filters) else ""
        raise RejudgeError(f"No {noun}{which} has a vote yet. Cast some with `rejudge review`.")
    if baseline:
        models = sorted({model for row in voted for model in (row.model_a, row.model_b)})
        if baseline not in models:
            raise RejudgeError(unknown_name_message("model with votes named", baseline, models))
        voted = [
            row._replace(baseline=baseline)
            for row in voted
            if baseline in (row.model_a, row.model_b)
        ]

    with_texts = [row for row in voted if row.has_texts]
    if not with_texts:
        raise RejudgeError(f"No voted {noun} has its texts. Import the prompts and the answers.")
    if len(with_texts) < len(voted):
        lacking = pluralize(len(voted) - len(with_texts), f"voted {noun}")
        notes.append(f"Not judged, for want of texts: {lacking}.")
    return with_texts


def voted_items(store: Store, voted: Sequence[VotedPair]) -> Items:
    """List these items as a run on all would, so that such a run need not pay for them."""
    reader = RecordReader(store)
    with_baseline = {row.pair_id for row in voted if row.baseline}

    def read() -> Iterator[Item]:
        for row in voted:
            item = reader.known_item(row.pair_id)
            yield item.swapped() if isinstance(item, Pair) and row.baseline == row.model_b else item

    return Items(
        read, baseline_of=lambda item: "a" if locate(item).item_id in with_baseline else None
    )
