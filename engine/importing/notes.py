"""The notes that tell a user what an import of files did besides adding rows."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from rejudge.db.connection.store import Store
from rejudge.db.errors import Message, Option
from rejudge.db.ids import question_key
from rejudge.db.ingest import preview
from rejudge.db.ingest.effects import Effects
from rejudge.db.ingest.overlaps import RunChange
from rejudge.db.queries import summary
from rejudge.db.queries.reader import RecordReader
from rejudge.engine.importing.account import Reading
from rejudge.engine.support.text import join_truncated, pluralize

_RESPELL = "take this import back, and import again with one spelling or with "
_RENAME = Option("renames", {"OLD": "NEW"})


def staging_notes(
    new: Counter[str], superseded: Counter[str], *, added_records: bool
) -> Iterator[str]:
    """Describe new rows that the summary does not count, and known ones that stay superseded."""
    if new["draws"]:
        yield f"Recorded {pluralize(new['draws'], 'pair')} as drawn at random, for calibration."
    if new["drawn_answers"]:
        answers = pluralize(new["drawn_answers"], "answer")
        yield f"Recorded {answers} as drawn at random, for calibration."
    if new["tags"]:
        yield f"Recorded {pluralize(new['tags'], 'tag')}."
    if new["retractions"]:
        yield f"The files mark {pluralize(new['retractions'], 'vote')} as undone."
    if new["questions"] and not added_records:
        prompts = pluralize(new["questions"], "prompt")
        yield f"Recorded new categories or question ids for {prompts}."
    if new["column_values"] and not added_records:
        yield f"Recorded {pluralize(new['column_values'], 'new value')} of your own columns."
    for kind, count in superseded.items():
        yield (
            f"Later ones still stand in place of {pluralize(count, kind)} that the store already "
            "had. To restore those, take the later import back: see `rejudge imports`."
        )


def run_notes(changes: list[RunChange]) -> Iterator[str]:
    """Say which runs an import starts, and which answers it replaces in the others."""
    for change in changes:
        model = change.model
        if change.starts_run:
            note = Message(
                f"This is run {change.number} of {model}, with answers to "
                f"{pluralize(change.prompts, 'prompt')}. Results now use only these, and the run "
                f"before is {model}@{change.number - 1}."
            )
            if change.dropped:
                note = Message(
                    note,
                    f" That one answered {change.dropped:,} more. To keep those, take this import "
                    "back and import again with ",
                    Option("update", True),
                    ".",
                )
            yield note
        elif change.is_overruled:
            yield Message(
                f"A later import replaced some of these answers of {model}, and its own still "
                "count. To go back to these, add ",
                Option("update", True),
                ".",
            )
        elif change.replaced:
            yield (
                f"These answers replace {pluralize(change.replaced, 'earlier answer')} of {model}. "
                "Verdicts and votes on those do not count for the new ones."
            )


def superseding_notes(effects: Effects, number: int) -> Iterator[str]:
    """Describe what import `number` replaced, or was replaced by, and how to keep both."""
    keep_both = f"To keep both, run `rejudge take-back {number}` and import again"
    if effects.new_texts:
        yield Message(
            f"Superseded {pluralize(effects.new_texts, 'older pair')}: this import has other "
            "texts for the same judge, prompts and models. Their votes are kept, but do not carry "
            f"over. {keep_both} under another name, with ",
            Option("model", "NAME"),
            " or ",
            _RENAME,
            ".",
        )
    if effects.new_verdicts:
        yield Message(
            f"Superseded the verdicts on {pluralize(effects.new_verdicts, 'pair')}: this import "
            f"has other verdicts from the same judge on the same texts. {keep_both} with ",
            Option("judge", "NAME"),
            ".",
        )
    if effects.outdated:
        yield (
            f"The verdicts on {pluralize(effects.outdated, 'pair')} are dated before others, "
            "which supersede them."
        )
    if effects.of_earlier_runs:
        yield (
            f"The verdicts on {pluralize(effects.of_earlier_runs, 'pair')} are on answers that "
            "have been replaced. They count only for the earlier run, as NAME@N."
        )
    if effects.changed_votes:
        yield Message(
            f"In {pluralize(effects.changed_votes, 'row')}, a vote replaces a different one by "
            f"the same reviewer. If these are two people, run `rejudge take-back {number}` and "
            "import again with ",
            Option("reviewer", "NAME"),
            ".",
        )


def odd_pair_notes(effects: Effects) -> Iterator[str]:
    """Describe imported pairs that may not be what the user expects."""
    if effects.side_by_side:
        yield Message(
            f"{pluralize(effects.side_by_side, 'pair')} share their judge, prompt and models with "
            "another pair of this import. All of them count; if they are different runs, import "
            "each under its own ",
            Option("model"),
            ".",
        )
    if effects.without_texts:
        yield (
            f"No texts yet for {pluralize(effects.without_texts, 'pair')}. They count in the "
            "figures, and can be reviewed once their questions and answers are imported."
        )
    if effects.self_pairs:
        yield (
            f"A model meets itself in {pluralize(effects.self_pairs, 'pair')}: stored, but left "
            "out of all figures."
        )


def reference_notes(replaced: int, kept: int) -> Iterator[str]:
    """Point out that references now come from two imports, where one replaced part of another."""
    if replaced and kept:
        yield (
            f"These references replace older ones on {pluralize(replaced, 'prompt')}, and the "
            f"older stay on {kept:,}. To use only these, take the older import back: see "
            "`rejudge imports`."
        )


def respelled_id_notes(respelled: list[tuple[str, str]]) -> Iterator[str]:
    """Name the question ids that were joined to ids that are written a little differently."""
    if respelled:
        joins = [f"{given} to {known}" for given, known in respelled]
        yield (
            "Joined question ids that differ only in case or leading zeros: "
            f"{join_truncated(joins)}."
        )


def result_notes(differing: list[tuple[str, str]]) -> Iterator[str]:
    """Point out the benchmark results for which the files give several values."""
    if differing:
        names = [f"{model} on {benchmark}" for model, benchmark in differing]
        yield Message(
            f"The files give different results for {join_truncated(names, 3)}, and the last "
            "counts. To keep both, import each under its own ",
            Option("dataset"),
            ".",
        )


def name_notes(store: Store, readings: list[Reading]) -> Iterator[str]:
    """Point out names in a staged import that look like another, there or in the store."""
    judges = [name for reading in readings for name in reading.judges]
    reviewers = [name for reading in readings for name in reading.reviewers]
    models = preview.staged_models(store)
    categories = preview.staged_categories(store)
    if models:
        stored_models = summary.models(store)
        if not set(stored_models).issuperset(models):
            stored_models += summary.answer_counts(store)
        yield from _look_alike_notes(models, stored_models, "models", "import with ", _RENAME)
    if judges:
        yield from _look_alike_notes(
            judges, summary.all_judges(store), "judges", _RESPELL, Option("judge", "NAME")
        )
    if reviewers:
        yield from _look_alike_notes(
            reviewers, RecordReader(store).voters(), "people", _RESPELL, Option("reviewer", "NAME")
        )
    if categories:
        yield from _look_alike_notes(
            categories, summary.categories(store), "categories", "spell them alike in the files"
        )


def _look_alike_notes(
    new_names: list[str], stored_names: Iterable[str], noun: str, *remedy: str | Option
) -> Iterator[str]:
    spellings = defaultdict(set)
    for name in [*new_names, *stored_names]:
        spellings[_name_key(name)].add(name)
    for key in dict.fromkeys(map(_name_key, new_names)):
        if len(spellings[key]) > 1:
            names = " and ".join(sorted(spellings[key]))
            yield Message(f"{names} count as different {noun}. If they are one, ", *remedy, ".")


def _name_key(name: str) -> str:
    """Return a name without its case, Unicode form, leading zeros and separators.

    A separator between two digits stays, since `v1.1` is not `v11`.
    """
    key = question_key(unicodedata.normalize("NFKC", name))
    return re.sub(r"(?<!\d)[\s._-]+|[\s._-]+(?!\d)", "", key)
