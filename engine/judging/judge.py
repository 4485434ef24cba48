"""Judging pairs."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import combinations

from rejudge.db import replies
from rejudge.db.answers import Answers
from rejudge.db.errors import RejudgeError
from rejudge.db.ids import content_id
from rejudge.db.reading import Reader
from rejudge.db.records import Filters, Pair, Side, Verdict, other, share_of, side_from
from rejudge.db.rows import place
from rejudge.db.runs import Run
from rejudge.db.store import Store
from rejudge.engine.formats.alpaca_eval import reasoning_in
from rejudge.engine.formats.alpaca_order import is_swapped
from rejudge.engine.formats.row import quoted
from rejudge.engine.judging.configs import Judge
from rejudge.engine.judging.parsers import parse
from rejudge.engine.judging.requests import Reply, without_thinking
from rejudge.engine.judging.runner import Job, Tally
from rejudge.engine.judging.tasks import RunOptions, Step, Task, perform
from rejudge.engine.selection import Names, matches
from rejudge.engine.text import counted, no_such


def _turns(texts: tuple[str, ...]) -> str:
    return texts[0] if len(texts) == 1 else "\n\n".join(f"[Turn {turn}]\n{text}" for turn, text in enumerate(texts, 1))


def _job(
    judge: Judge,
    name: str,
    read: Callable[[Reply], float],
    pair: Pair,
    first: Side,
    baseline: Side | None,
    *,
    is_retry: bool,
) -> Job:
    texts = (pair.prompt.turns, pair.answer(first).replies, pair.answer(other(first)).replies)
    values = dict(zip(("instruction", "output_1", "output_2"), map(_turns, texts), strict=True))
    # No text can hold its own hash, so none can forge the end of its slot.
    values["fence"] = f"{content_id(*values.values()) % 16**10:010x}"

    def verdict(preference: float | None, failure: str | None, reply: Reply | None) -> Verdict:
        record = Verdict(pair, name, preference, failure, first, baseline)
        if reply is None:
            return record
        said = without_thinking(reply.text).strip()
        return record._replace(
            reasoning=reasoning_in(said),
            reply=reply.raw,
            served_model=reply.served_model,
            tokens=reply.tokens,
            cost=reply.cost,
            seconds=reply.seconds,
        )

    return Job(
        judge.caller.request(values),
        lambda reply: verdict(share_of(first, read(reply)), None, reply),
        lambda cause, reply: verdict(None, cause, reply),
        is_retry,
        "The replies are stored, so a judge with a corrected parser reads them again for free.",
    )


def standing_verdicts(store: Store, judge: str, pair: Pair) -> list[Verdict]:
    """A judge's verdicts on a pair, with sides as in `pair`."""
    pair_id, _, first = place(pair)
    stored = Reader(store).verdicts_on(pair_id, pair, judge)
    return [
        one._replace(
            preference=None if one.preference is None else share_of(first, one.preference),
            shown_first=side_from(first, one.shown_first),
        )
        for one in stored
    ]


def judge_pairs(
    run: Run,
    judge: Judge,
    pairs: Callable[[], Iterable[Pair]],
    options: RunOptions,
    tally: Tally,
    *,
    has_baseline: bool,
    both_orders: bool = False,
    seed: int = 0,
) -> None:
    """With a baseline, it is side `a` of every pair. One order is picked by AlpacaEval's seeded rule."""
    name = judge.name
    baseline: Side | None = "a" if has_baseline else None

    off_topic: set[str] = set()

    def read(reply: Reply) -> float:
        share = parse(reply, judge.parser, judge.parser_arguments)
        said = without_thinking(reply.text).strip().rstrip(".")
        if said not in map(str, judge.parser_arguments.get("labels", [said])) and len(off_topic) < 3:
            off_topic.add(quoted(said))
        return share

    def steps() -> Iterator[Step]:
        for pair in pairs():
            earlier = standing_verdicts(run.store, name, pair)
            if pair.a.replies == pair.b.replies:
                yield (
                    None
                    if earlier
                    else Verdict(pair, name, 0.5, baseline=baseline, reasoning="The answers are identical.")
                )
                continue
            failed = {one.shown_first: one.preference is None for one in earlier}
            swapped = judge.shuffles and is_swapped(_turns(pair.prompt.turns), seed)
            orders: list[Side] = ["b", "a"] if swapped else ["a", "b"]
            for first in orders if both_orders else [one for one in orders if one in failed] or orders[:1]:
                yield (
                    None
                    if failed.get(first) is False
                    else _job(judge, name, read, pair, first, baseline, is_retry=first in failed)
                )

    if not options.dry_run:
        replies.add_judge(run.store, name, judge.definition)
    tally.notes += judge.notes
    perform(run, Task(name, judge.caller, steps, is_judge=True), options, tally)
    if off_topic:
        tally.notes.append(
            f"The judge sometimes replied with neither label ({', '.join(sorted(off_topic))}), so those verdicts "
            "rest on unlikely tokens. This model may be no use as a judge."
        )


def stored_pairs(
    store: Store, models: Names, baseline: str | None, filters: Filters, notes: list[str]
) -> Callable[[], Iterator[Pair]]:
    """Each model's latest answers against the baseline's, or all against all."""
    answers = Answers(store)
    if baseline is not None and baseline not in answers.models:
        raise RejudgeError(no_such("model with answers named", baseline, answers.models))
    chosen: Sequence[str] = matches("model with answers named", models, answers.models) if models else answers.models
    chosen = sorted(set(chosen) - {baseline})
    matchups = [(baseline, model) for model in chosen] if baseline else list(combinations(chosen, 2))
    if not matchups:
        raise RejudgeError(
            "Judging needs answers from two models. Add some with `rejudge generate` or `rejudge import`."
        )
    if baseline:
        for model in chosen:
            if alone := answers.unmatched(model, baseline):
                notes.append(
                    f"{baseline} has no answer to {counted(alone, 'prompt')} of {model}; those are not judged."
                )

    def pairs() -> Iterator[Pair]:
        for _, by_model in answers.by_prompt([*chosen, *filter(None, [baseline])], filters):
            yield from (Pair(by_model[a], by_model[b]) for a, b in matchups if a in by_model and b in by_model)

    if next(pairs(), None) is None:
        raise RejudgeError("These models have no prompt in common. Prompts must match exactly.")
    return pairs
