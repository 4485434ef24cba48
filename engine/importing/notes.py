"""The notes that tell a user what an import of files did besides adding rows."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator

from rejudge.db.ingest.effects import Effects
from rejudge.engine.support.text import pluralize


def staging_notes(
    new: Counter[str], superseded: Counter[str], *, added_records: bool
) -> Iterator[str]:
    """Describe new rows that the summary does not count, and known ones that stay superseded."""
    if new["draws"]:
        yield f"Recorded {pluralize(new['draws'], 'pair')} as drawn at random, for calibration."
    if new["retractions"]:
        yield f"The files mark {pluralize(new['retractions'], 'vote')} as undone."
    if new["questions"] and not added_records:
        prompts = pluralize(new["questions"], "prompt")
        yield f"Recorded new categories or question ids for {prompts}."
    for kind, count in superseded.items():
        yield (
            f"Later ones still stand in place of {pluralize(count, kind)} that the store already "
            "had. To restore those, take the later import back: see `rejudge imports`."
        )


def superseding_notes(effects: Effects, number: int) -> Iterator[str]:
    """Describe what import `number` replaced, or was replaced by, and how to keep both."""
    keep_both = f"To keep both, run `rejudge take-back {number}` and import again"
    if effects.new_texts:
        yield (
            f"Superseded {pluralize(effects.new_texts, 'older pair')}: this import has other "
            "texts for the same judge, prompts and models. Their votes are kept, but do not carry "
            f"over. {keep_both} under another name, with --model NAME or --rename OLD=NEW."
        )
    if effects.new_verdicts:
        yield (
            f"Superseded the verdicts on {pluralize(effects.new_verdicts, 'pair')}: this import "
            f"has other verdicts from the same judge on the same texts. {keep_both} with "
            "--judge NAME."
        )
    if effects.outdated:
        yield (
            f"The verdicts on {pluralize(effects.outdated, 'pair')} are dated before others, "
            "which supersede them."
        )
    if effects.changed_votes:
        yield (
            f"On {pluralize(effects.changed_votes, 'pair')}, a vote replaces a different one by "
            f"the same reviewer. If these are two people, run `rejudge take-back {number}` and "
            "import again with --reviewer NAME."
        )


def odd_pair_notes(effects: Effects) -> Iterator[str]:
    """Describe imported pairs that may not be what the user expects."""
    if effects.side_by_side:
        yield (
            f"{pluralize(effects.side_by_side, 'pair')} share their judge, prompt and models with "
            "another pair of this import. All of them count; if they are different runs, import "
            "each under its own --model."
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


def look_alike_notes(models: list[str]) -> Iterator[str]:
    """Point out names that differ only in case, Unicode form or a final full stop."""
    spellings = defaultdict(list)
    for model in models:
        key = unicodedata.normalize("NFKC", model).casefold().rstrip(".")
        spellings[key].append(model)
    for names in spellings.values():
        if len(names) > 1:
            yield (
                f"{' and '.join(names)} count as different models. If they are one, import with "
                "--rename OLD=NEW."
            )
