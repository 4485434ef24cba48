"""Judging pairs, and grading single answers."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

from rejudge.db.connection.store import Store
from rejudge.db.errors import RejudgeError
from rejudge.db.ids import content_id
from rejudge.db.ingest.runs import Run
from rejudge.db.queries import replies
from rejudge.db.queries.answers import LatestAnswers
from rejudge.db.queries.grades import current_grades
from rejudge.db.queries.reader import RecordReader
from rejudge.db.records import (
    REFERENCE,
    Answer,
    Grade,
    Pair,
    Side,
    Verdict,
    other_side,
    share_of,
    side_from,
)
from rejudge.db.rows import answer_id, place
from rejudge.engine.formats.alpaca_eval import reasoning_in
from rejudge.engine.formats.alpaca_order import is_swapped
from rejudge.engine.formats.pair_rows import SIDES
from rejudge.engine.formats.row import quoted
from rejudge.engine.judging.definition import Judge
from rejudge.engine.judging.parsers import parse, parse_grade
from rejudge.engine.llm.requests import Reply, Request, without_thinking
from rejudge.engine.llm.runner import Job, RunStats
from rejudge.engine.llm.tasks import RunOptions, Step, Task, perform


def _turns(texts: tuple[str, ...]) -> str:
    return (
        texts[0]
        if len(texts) == 1
        else "\n\n".join(f"[Turn {turn}]\n{text}" for turn, text in enumerate(texts, 1))
    )


_FREE_TO_REPARSE = (
    "The replies are stored, so a judge with a corrected parser reads them again for free."
)


def _request(judge: Judge, shown: Sequence[Answer], answers: LatestAnswers | None) -> Request:
    prompt = shown[0].prompt
    texts = {"instruction": prompt.turns} | {
        f"output_{n}": answer.replies for n, answer in enumerate(shown, 1)
    }
    if judge.needs_reference(prompt):
        if (reference := answers.latest(prompt, None, REFERENCE) if answers else None) is None:
            raise RejudgeError(
                "This judge needs reference answers. Import them, and use `rejudge judge`."
            )
        texts["reference"] = reference.replies
    values = {name: _turns(turns) for name, turns in texts.items()}
    # No text can hold its own hash, so none can forge the end of its slot.
    return judge.caller_for(prompt).request(
        values | {"fence": f"{content_id(*values.values()) % 16**10:010x}"}
    )


def _details(reply: Reply | None) -> dict[str, Any]:
    """The fields that a verdict and a grade take from a reply."""
    if reply is None:
        return {}
    spent = {name: getattr(reply, name) for name in ("served_model", "tokens", "cost", "seconds")}
    return {
        "reasoning": reasoning_in(without_thinking(reply.text).strip()),
        "reply": reply.raw,
        **spent,
    }


def _verdict_job(
    request: Request,
    blank: Verdict,
    read: Callable[[Reply], tuple[float, float]],
    *,
    is_retry: bool,
) -> Job:
    def succeed(reply: Reply) -> Verdict:
        share, weight = read(reply)
        return blank._replace(
            preference=share_of(blank.shown_first or "a", share), weight=weight, **_details(reply)
        )

    return Job(
        request,
        succeed,
        lambda cause, reply: blank._replace(failure=cause, **_details(reply)),
        is_retry,
        _FREE_TO_REPARSE,
    )


def _perform(
    run: Run,
    judge: Judge,
    steps: Callable[[], Iterator[Step]],
    options: RunOptions,
    tally: RunStats,
) -> None:
    if not options.dry_run:
        replies.add_judge(run.store, judge.name, judge.definition)
    tally.notes += judge.notes
    perform(run, Task(judge.name, judge.caller, steps, is_judge=True), options, tally)


def grade_answers(
    run: Run,
    judge: Judge,
    chosen: Callable[[], Iterable[Answer]],
    answers: LatestAnswers,
    options: RunOptions,
    tally: RunStats,
) -> None:
    name = judge.name

    def step(standing: dict[int, float | None], answer: Answer) -> Step:
        if standing.get(key := answer_id(answer)) is not None:
            return None
        return Job(
            _request(judge, [answer], answers),
            lambda reply: Grade(
                answer,
                name,
                parse_grade(reply, judge.parser, judge.parser_arguments),
                **_details(reply),
            ),
            lambda cause, reply: Grade(answer, name, None, cause, **_details(reply)),
            key in standing,
            _FREE_TO_REPARSE,
        )

    _perform(
        run,
        judge,
        lambda: map(partial(step, current_grades(run.store, name)), chosen()),
        options,
        tally,
    )


def standing_verdicts(store: Store, judge: str, pair: Pair) -> list[Verdict]:
    """A judge's verdicts on a pair, with sides as in `pair`."""
    pair_id, _, first = place(pair)
    stored = RecordReader(store).verdicts_on(pair_id, pair, judge)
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
    tally: RunStats,
    *,
    has_baseline: bool,
    both_orders: bool = False,
    seed: int = 0,
    answers: LatestAnswers | None = None,
) -> None:
    """With a baseline, it is side `a` of every pair. One order is picked by AlpacaEval's seeded rule."""
    if judge.gives_grades:
        raise RejudgeError("This judge grades single answers. Run it with `rejudge judge`.")
    name, both_orders = judge.name, both_orders or judge.both_orders
    baseline: Side | None = "a" if has_baseline else None

    off_topic: set[str] = set()

    def read(reply: Reply) -> tuple[float, float]:
        share = parse(reply, judge.parser, judge.parser_arguments)
        said = without_thinking(reply.text).strip().rstrip(".")
        if (
            said not in map(str, judge.parser_arguments.get("labels", [said]))
            and len(off_topic) < 3
        ):
            off_topic.add(quoted(said))
        return share

    def steps() -> Iterator[Step]:
        for pair in pairs():
            earlier = standing_verdicts(run.store, name, pair)
            if pair.a.replies == pair.b.replies:
                tie = Verdict(
                    pair, name, 0.5, baseline=baseline, reasoning="The answers are identical."
                )
                # In the weighted win rate, a pair counts by its verdicts.
                ties = (
                    [tie._replace(shown_first=first) for first in SIDES]
                    if judge.both_orders
                    else [tie]
                )
                yield from (
                    None if number < len(earlier) else one for number, one in enumerate(ties)
                )
                continue
            failed = {one.shown_first: one.preference is None for one in earlier}
            swapped = judge.shuffles and is_swapped(_turns(pair.prompt.turns), seed)
            orders: list[Side] = ["b", "a"] if swapped else ["a", "b"]
            for first in (
                orders if both_orders else [one for one in orders if one in failed] or orders[:1]
            ):
                if failed.get(first) is False:
                    yield None
                else:
                    request = _request(
                        judge, (pair.answer(first), pair.answer(other_side(first))), answers
                    )
                    blank = Verdict(pair, name, None, None, first, baseline, judge.must_agree)
                    yield _verdict_job(request, blank, read, is_retry=first in failed)

    _perform(run, judge, steps, options, tally)
    if off_topic:
        tally.notes.append(
            f"The judge sometimes replied with neither label ({', '.join(sorted(off_topic))}), so those verdicts "
            "rest on unlikely tokens. This model may be no use as a judge."
        )
