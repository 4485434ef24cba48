"""Choosing what a judge is shown: which answers, against which, and with which reference."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import combinations

from rejudge.db.errors import RejudgeError
from rejudge.db.queries.answers import LatestAnswers
from rejudge.db.records import REFERENCE, Answer, Filters, Pair, Prompt
from rejudge.engine.formats.row import quoted
from rejudge.engine.formats.word_ranges import RANGES, SUFFIX, baseline_name, range_of
from rejudge.engine.judging.definition import Judge
from rejudge.engine.selection import Names, match_names
from rejudge.engine.support.text import join_truncated, pluralize, unknown_name_message

_NAMED = 10


def _contestants(answers: LatestAnswers, models: Names, baseline: str | None) -> list[str]:
    known = [name for name in answers.models() if not name.endswith(SUFFIX)]
    return sorted(
        set(match_names("model with answers named", models, known) if models else known)
        - {baseline}
    )


def stored_answers(
    answers: LatestAnswers, models: Names, filters: Filters
) -> Callable[[], Iterator[Answer]]:
    if not (chosen := _contestants(answers, models, None)):
        raise RejudgeError(
            "There are no answers to grade. Add some with `rejudge generate` or `rejudge import`."
        )
    return lambda: (
        answer for by_model in answers.by_prompt(chosen, filters) for answer in by_model.values()
    )


def _by_length(
    answers: LatestAnswers,
    models: Names,
    baseline: str,
    filters: Filters,
    notes: list[str],
    most_named: int | None,
) -> Callable[[], Iterator[Pair]]:
    def matched() -> Iterator[tuple[Answer | None, Answer]]:
        for answer in stored_answers(answers, models, filters)():
            words = range_of(answer.replies[-1])
            yield answers.latest(answer.prompt, baseline, words) if words else None, answer

    alone = defaultdict(list)
    for reference, answer in matched():
        if reference is None:
            alone[answer.model].append(
                f"{quoted(answer.prompt.turns[-1])} ({len(answer.replies[-1].split()):,} words)"
            )
    for model, prompts in sorted(alone.items()):
        names = join_truncated(
            prompts, most_named or len(prompts)
        ) + " (--dry-run names them all)" * (len(prompts) > (most_named or len(prompts)))
        notes.append(
            f"Not judged, for want of a reference in their range of words: {pluralize(len(prompts), 'answer')} "
            f"of {model}, to {names}."
        )
    return lambda: (Pair(reference, answer) for reference, answer in matched() if reference)


def _plain(
    answers: LatestAnswers, models: Names, baseline: str | None, filters: Filters, notes: list[str]
) -> Callable[[], Iterator[Pair]]:
    if baseline is not None and baseline not in _contestants(answers, (), None):
        raise RejudgeError(
            unknown_name_message(
                "model with answers named",
                baseline,
                _contestants(answers, (), None) + answers.models(*RANGES),
            )
        )
    chosen = _contestants(answers, models, baseline)
    matchups = (
        [(baseline, model) for model in chosen] if baseline else list(combinations(chosen, 2))
    )
    if not matchups:
        raise RejudgeError(
            "Judging needs answers from two models. Add some with `rejudge generate` or `rejudge import`."
        )
    for model in chosen if baseline else ():
        if baseline and (alone := answers.unmatched(model, baseline)):
            notes.append(
                f"{baseline} has no answer to {pluralize(alone, 'prompt')} of {model}; those are not judged."
            )

    def pairs() -> Iterator[Pair]:
        for by_model in answers.by_prompt([*chosen, *filter(None, [baseline])], filters):
            yield from (
                Pair(by_model[a], by_model[b])
                for a, b in matchups
                if a in by_model and b in by_model
            )

    return pairs


def stored_pairs(
    answers: LatestAnswers,
    models: Names,
    baseline: str | None,
    filters: Filters,
    notes: list[str],
    *,
    name_all: bool,
) -> Callable[[], Iterator[Pair]]:
    """Each model's latest answers against the baseline's, or all against all."""
    is_by_length = baseline and (baseline.endswith(SUFFIX) or baseline not in answers.models())
    if baseline and is_by_length and baseline_name(baseline) in answers.models(*RANGES):
        pairs = _by_length(
            answers, models, baseline_name(baseline), filters, notes, None if name_all else _NAMED
        )
    else:
        pairs = _plain(answers, models, baseline, filters, notes)
    if next(pairs(), None) is None:
        raise RejudgeError(
            " ".join(
                ["These models have no prompt in common. Prompts must match exactly.", *notes[:1]]
            )
        )
    return pairs


def check_references(
    answers: LatestAnswers, judge: Judge, prompts: Iterable[Prompt], notes: list[str]
) -> None:
    """Judging the rest alone would give a score without the hardest categories, so that has to be asked for."""
    if not judge.uses_references:
        return
    if len(writers := answers.models(REFERENCE)) > 1:
        notes.append(
            f"There are references from {join_truncated(writers)}. For each prompt, the latest to arrive is used."
        )
    lacking = {
        one
        for one in prompts
        if judge.needs_reference(one) and not answers.latest(one, None, REFERENCE)
    }
    if lacking:
        categories = join_truncated(sorted({one.category or "no category" for one in lacking}))
        raise RejudgeError(
            f"This judge needs a reference answer for {pluralize(len(lacking), 'prompt')} ({categories}). "
            "Import MT-Bench's reference_answer folder, get some with `rejudge generate --references`, or choose "
            "others with --category."
        )
