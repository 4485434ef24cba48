"""The tags on two runs' answers to the prompts that they share."""

from collections.abc import Sequence

import numpy as np

from rejudge.db.queries.answers import with_model
from rejudge.db.queries.tags import Tagged, all_tags
from rejudge.engine.results.tags import TagCount, by_tag, count_tags, describe_count, tag_rate
from rejudge.engine.sampling.head_to_head import DirectVotes, find_runs
from rejudge.engine.stats.arrays import numbered
from rejudge.engine.stats.grades import Labelled
from rejudge.engine.stats.intervals import Estimate

_MAX_NAMED = 3


def compare_tags(direct: DirectVotes, a: str, b: str) -> list[TagCount]:
    """Count each run's tags. The rates are from the head to head."""
    shared = direct.shared
    tagged = all_tags(shared.store, shared.filters)
    if not tagged:
        return []
    runs = {
        run.in_pairs: (name, run.model)
        for name, run in zip((a, b), find_runs(shared.store, a, b), strict=True)
    }
    places: dict[int, tuple[int, str]] = {}
    for pair_id, pair in shared.pairs.items():
        for row in pair.answers or ():
            name, model = runs[row.model]
            # An earlier run's answer has one id in a pair, and another by itself.
            places[row.id] = places[with_model(row, model).id] = (pair_id, name)

    # Nobody is asked about identical answers, so their tags are as unknown as a skipped pair's.
    drawn = {entry.pair_id: entry for entry in direct.entries}
    entries = [drawn.get(pair_id) for pair_id in shared.pairs]
    is_read = [each and each.first is not None and not each.is_identical for each in entries]
    sample = Labelled(
        groups=np.zeros(len(entries), np.int64),
        cases=numbered(np.array([hash(shared.cases[pair_id]) for pair_id in shared.pairs])),
        values=np.array([0 if each else np.nan for each in is_read]),
        weights=np.array([each is not None for each in entries], float),
    )

    def rate_of(model: str, pair_ids: set[int]) -> Estimate | None:
        return tag_rate(sample, np.fromiter(shared.pairs, np.int64), pair_ids)

    on_shared = [
        Tagged(*places[each.item_id], each.tag) for each in tagged if each.item_id in places
    ]
    return count_tags(on_shared, rate_of)


def where_it_loses(counts: Sequence[TagCount], a: str, b: str) -> list[str]:
    """Name the tags that `a` has more often than `b`, by the size of the gap."""
    gaps = []
    for name, group in by_tag(counts).items():
        of_a, of_b = ([count for count in group if count.model == model] for model in (a, b))
        gap = sum(count.n for count in of_a) - sum(count.n for count in of_b)
        if gap > 0:
            gaps.append((-gap, f"{name}, {describe_count(of_a)} against {describe_count(of_b)}"))
    worst = "; ".join(words for _, words in sorted(gaps)[:_MAX_NAMED])
    return [f"Tagged more often in {a} than in {b}: {worst}."] if gaps else []
