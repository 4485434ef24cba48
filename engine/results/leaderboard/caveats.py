"""What the reader of a leaderboard must be told about the pairs behind it.

Each function yields the notes that apply, which is often none.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from rejudge.db.connection.store import Store
from rejudge.db.queries import summary
from rejudge.db.records import Filters
from rejudge.engine.data.pair_data import PairData
from rejudge.engine.stats.design import ModelEstimates
from rejudge.engine.stats.ratings import linked_groups
from rejudge.engine.support.text import join_truncated, pluralize

UNDRAWN_VOTES_NOTE = (
    "Only votes on pairs that were drawn at random can narrow the ranges. `rejudge review "
    "--compare A B` draws them. If these were drawn elsewhere, import them with --sample random."
)

_SEPARATE_GROUPS = "The models fall into"
_ABOUT_OTHER_COLUMNS = ("Published # is", "No place on the", "No imported result", "No length")
_MAX_BRIEF_NOTES = 2


def brief_notes(notes: Iterable[str]) -> list[str]:
    """Return the first of the notes that bear on the main columns, and count the rest."""
    main = [note for note in notes if not note.startswith(_ABOUT_OTHER_COLUMNS)]
    if len(main) <= _MAX_BRIEF_NOTES + 1:
        return main
    rest = len(main) - _MAX_BRIEF_NOTES
    return [*main[:_MAX_BRIEF_NOTES], f"`rejudge leaderboard --wide` has {rest} more notes."]


def has_separate_groups(notes: Iterable[str]) -> bool:
    """Return whether a leaderboard's notes say that some of its models cannot be compared."""
    return any(note.startswith(_SEPARATE_GROUPS) for note in notes)


def coverage_notes(data: PairData, raw: ModelEstimates) -> Iterator[str]:
    """Say where the raw win rates lack prompts, verdicts or whole models."""
    scored_design = data.rate_design(data.counted & data.scored)
    prompt_count = scored_design.prompts.max(initial=-1) + 1
    lacks_some_prompts = (raw.prompts > 0) & (raw.prompts < prompt_count)
    if data.baselines and lacks_some_prompts.any():
        fewest_first = sorted(np.flatnonzero(lacks_some_prompts), key=raw.prompts.__getitem__)
        counts = [f"{data.models[model]} has {raw.prompts[model]:,}" for model in fewest_first]
        yield (
            f"The models were not all judged on the same {pluralize(prompt_count, 'prompt')}: "
            f"{join_truncated(counts, 4)}. The ranges compare two models on those that they share."
        )

    failed_pairs = int((data.counted & ~data.scored).sum())
    if failed_pairs:
        yield f"The verdict failed on {pluralize(failed_pairs, 'pair')}: counted but not scored."

    unscored = [name for name in data.model_names(raw.prompts == 0) if name not in data.baselines]
    if unscored:
        against = " against the baseline" if data.baselines else ""
        yield f"No win rate without a scored verdict{against}: {join_truncated(unscored)}."


def separate_group_notes(data: PairData) -> Iterator[str]:
    """Say which models never met."""
    group_of_model = linked_groups(data.design.only(~np.isnan(data.scores_or_votes())))
    groups = np.flatnonzero(np.bincount(group_of_model) > 1)
    if len(groups) > 1:
        descriptions = []
        for group in groups:
            names = data.model_names(group_of_model == group)
            descriptions.append(join_truncated(names, 3))
        yield (
            f"{_SEPARATE_GROUPS} {len(groups)} groups that never met, "
            f"whose results cannot be compared: {'; '.join(descriptions)}."
        )


def unused_vote_notes(data: PairData, filters: Filters) -> Iterator[str]:
    """Say how many pairs with votes are left out, unless a filter on prompts would explain it."""
    filters_prompts = filters.where or filters.turn or filters.prompts
    if data.votes.other_voted_pairs and not filters_prompts:
        yield (
            f"Votes on {pluralize(data.votes.other_voted_pairs, 'pair')} are left out: "
            "those are superseded, excluded or not judged by this judge."
        )


def unvoted_model_notes(store: Store, data: PairData, filters: Filters) -> Iterator[str]:
    """Name the models that have no row because nobody has voted on them, if there is no judge."""
    if data.judge is not None or str(filters.of_pairs()):
        return
    missing = sorted(summary.answer_counts(store).keys() - set(data.models))
    if missing:
        yield (
            f"No row for {join_truncated(missing)}, on whose answers nobody has voted. "
            "`rejudge review --compare A B` serves them."
        )


def word_range_notes(store: Store, data: PairData, filters: Filters) -> Iterator[str]:
    """Count the answers that a baseline with a reference for each range of lengths leaves out."""
    # Answers are counted over the whole store, so they cannot be set against filtered pairs.
    if str(filters.of_pairs()):
        return

    answer_counts = summary.answer_counts(store)
    judged_counts = np.bincount(data.design.a[data.counted], minlength=len(data.models))
    left_out = []
    for model, judged in zip(data.models, judged_counts, strict=True):
        answered = answer_counts.get(model, 0)
        if 0 < judged < answered:
            left_out.append(f"{model} has {answered - judged:,}")
    if left_out:
        yield (
            "Answers with no reference in their range, or not judged yet, are left out: "
            f"{', '.join(left_out)}."
        )
