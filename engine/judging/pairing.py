"""Chooses what a judge is shown: which answers, against which, and with which reference.

Answers and pairs are returned as functions that read them anew on each call. A run goes through
them several times, and never holds them all in memory.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, combinations
from typing import NamedTuple

from rejudge.db.errors import Message, Option, RejudgeError
from rejudge.db.queries.answers import LatestAnswers, References, name_apart, pair_samples
from rejudge.db.records import Answer, Filters, Item, Pair, Side
from rejudge.engine.formats.kit.row import quoted
from rejudge.engine.judging.definition import Judge
from rejudge.engine.selection.names import Names, match_names
from rejudge.engine.support.text import join_truncated, pluralize, unknown_name_message
from rejudge.engine.support.word_ranges import RANGES, SUFFIX, baseline_name, range_of

_MAX_PROMPTS_IN_NOTE = 10


class Items(NamedTuple):
    """What a run is to judge."""

    read: Callable[[], Iterable[Item]]
    baseline_of: Callable[[Item], Side | None] = lambda item: None
    """Gives "a" for a pair that has a baseline, which is then listed first."""


def stored_answers(
    answers: LatestAnswers, models: Names, filters: Filters
) -> Callable[[], Iterator[Answer]]:
    """Select the latest answers of some models, or of all."""
    contestants = _contestants(answers, models)
    if not contestants:
        raise RejudgeError(
            "There are no answers to grade. Add some with `rejudge generate` or `rejudge import`."
        )

    def read_answers() -> Iterator[Answer]:
        for by_model in answers.by_prompt(contestants, filters):
            yield from chain.from_iterable(by_model.values())

    return read_answers


def stored_pairs(
    answers: LatestAnswers,
    models: Names,
    filters: Filters,
    *,
    baseline: str | None,
    notes: list[str],
    name_all_unmatched: bool,
) -> Callable[[], Iterator[Pair]]:
    """Pair each model's latest answers with the baseline's, or with no baseline, all with all."""
    if baseline and _is_baseline_by_length(answers, baseline):
        baseline = baseline_name(baseline)
        contestant_answers = stored_answers(answers, models, filters)
        pairs = _pairs_by_length(answers, contestant_answers, baseline)
        notes += _no_reference_notes(
            answers, contestant_answers(), baseline, name_all=name_all_unmatched
        )
    else:
        matchups = _matchups(answers, models, baseline)
        pairs = _pairs_of_matchups(answers, matchups, filters)
        if baseline:
            notes += _no_baseline_answer_notes(answers, matchups)

    if next(pairs(), None) is None:
        message = "These models have no prompt in common. Prompts must match exactly."
        raise RejudgeError(Message(message, " ", notes[0]) if notes else message)
    return pairs


def check_references(references: References, judge: Judge, items: Items, notes: list[str]) -> None:
    """Refuse to run a judge that needs reference answers which the store lacks.

    Judging only the other prompts would give a score without the hardest categories, so the user
    has to ask for that.
    """
    authors = references.authors
    if len(authors) > 1:
        notes.append(
            f"There are references from {join_truncated(authors)}. "
            "For each prompt, the latest to arrive is used."
        )

    prompts = filter(judge.needs_reference, (item.prompt for item in items.read()))
    lacking = {prompt for prompt in prompts if not references.replies(prompt)}
    if lacking:
        categories = sorted({prompt.category or "no category" for prompt in lacking})
        raise RejudgeError(
            f"This judge needs a reference answer for {pluralize(len(lacking), 'prompt')} "
            f"({join_truncated(categories)}). Import MT-Bench's reference_answer folder, get some "
            "with `rejudge generate --references`, or choose others with ",
            Option("category"),
            ".",
        )


def _contestants(answers: LatestAnswers, models: Names = ()) -> list[str]:
    """List the models with ordinary answers: those that match `models`, or else all."""
    known = [name for name in answers.models() if not name.endswith(SUFFIX)]
    if not models:
        return sorted(known)
    return sorted(match_names("model with answers named", models, known))


def _matchups(answers: LatestAnswers, models: Names, baseline: str | None) -> list[tuple[str, str]]:
    """List the models to compare, two by two. A baseline is the first of the two."""
    known = _contestants(answers)
    if baseline is not None and baseline not in known:
        baselines = known + answers.models(*RANGES)
        raise RejudgeError(unknown_name_message("model with answers named", baseline, baselines))

    contestants = _contestants(answers, models)
    if baseline:
        matchups = [(baseline, model) for model in contestants]
    else:
        matchups = list(combinations(contestants, 2))
    matchups = [(a, b) for a, b in matchups if not answers.run(a).is_same(answers.run(b))]
    if not matchups:
        raise RejudgeError(
            "Judging needs answers from two models. "
            "Add some with `rejudge generate` or `rejudge import`."
        )
    return matchups


def _pairs_of_matchups(
    answers: LatestAnswers, matchups: list[tuple[str, str]], filters: Filters
) -> Callable[[], Iterator[Pair]]:
    models = sorted(set().union(*matchups))
    runs = [name_apart(answers.run(a), answers.run(b)) for a, b in matchups]

    def read_pairs() -> Iterator[Pair]:
        for by_model in answers.by_prompt(models, filters):
            for run_a, run_b in runs:
                samples = (by_model.get(run.label, ()) for run in (run_a, run_b))
                for a, b in pair_samples(*samples):
                    yield Pair(a._replace(model=run_a.in_pairs), b._replace(model=run_b.in_pairs))

    return read_pairs


def _no_baseline_answer_notes(answers: LatestAnswers, matchups: list[tuple[str, str]]) -> list[str]:
    notes = []
    for baseline, model in matchups:
        count = answers.unmatched(model, baseline)
        if count:
            notes.append(
                f"{baseline} has no answer to {pluralize(count, 'prompt')} of {model}; "
                "those are not judged."
            )
    return notes


def _is_baseline_by_length(answers: LatestAnswers, name: str) -> bool:
    """Tell whether a name means AdapAlpaca's references, which come in ranges of words.

    The name's suffix may be left out, unless the model also has ordinary answers.
    """
    if not name.endswith(SUFFIX) and name in answers.models():
        return False
    return baseline_name(name) in answers.models(*RANGES)


def _reference_of_same_length(
    answers: LatestAnswers, answer: Answer, baseline: str
) -> Answer | None:
    word_range = range_of(answer.replies[-1])
    if word_range is None:
        return None
    return answers.latest(answer.prompt, baseline, word_range)


def _pairs_by_length(
    answers: LatestAnswers, contestant_answers: Callable[[], Iterator[Answer]], baseline: str
) -> Callable[[], Iterator[Pair]]:
    def read_pairs() -> Iterator[Pair]:
        for answer in contestant_answers():
            reference = _reference_of_same_length(answers, answer, baseline)
            if reference:
                yield Pair(reference, answer)

    return read_pairs


def _no_reference_notes(
    answers: LatestAnswers, contestant_answers: Iterable[Answer], baseline: str, *, name_all: bool
) -> list[str]:
    """Name, for each model, the answers that have no reference of their length."""
    unmatched = defaultdict(list)
    for answer in contestant_answers:
        if _reference_of_same_length(answers, answer, baseline) is None:
            words = len(answer.replies[-1].split())
            unmatched[answer.model].append(f"{quoted(answer.prompt.turns[-1])} ({words:,} words)")

    notes: list[str] = []
    for model, prompts in sorted(unmatched.items()):
        shown = len(prompts) if name_all else _MAX_PROMPTS_IN_NOTE
        listing = join_truncated(prompts, shown)
        if len(prompts) > shown:
            listing = Message(listing, " (", Option("dry_run", True), " names them all)")
        notes.append(
            Message(
                "Not judged, for want of a reference in their range of words: "
                f"{pluralize(len(prompts), 'answer')} of {model}, to ",
                listing,
                ".",
            )
        )
    return notes
