"""Gets a judge's verdicts: on pairs, in one order or in both, or on single answers."""

from collections.abc import Container, Iterator, Sequence
from functools import partial

from rejudge.db.connection.store import Store
from rejudge.db.ingest.runs import Run
from rejudge.db.locate import locate
from rejudge.db.queries import replies
from rejudge.db.queries.answers import References, is_replaced
from rejudge.db.queries.reader import RecordReader
from rejudge.db.records import (
    Answer,
    Item,
    Pair,
    Side,
    Verdict,
    answers_in,
    optional_share_of,
    share_of,
    side_from,
)
from rejudge.engine.formats.benchmarks.alpaca_eval import extract_reasoning
from rejudge.engine.formats.benchmarks.alpaca_order import is_swapped
from rejudge.engine.formats.native.pair_rows import SIDES
from rejudge.engine.judging.definition import ANY_REFERENCE, Judge
from rejudge.engine.judging.judge_requests import (
    join_turns,
    judge_request,
    warn_of_unseen_traces,
)
from rejudge.engine.judging.lineage import inherit_lineage, warn_of_other_criterion
from rejudge.engine.judging.pairing import Items, check_references
from rejudge.engine.judging.parsers import parse_grade, parse_verdict, reads_tokens
from rejudge.engine.judging.token_parsers import is_all_or_nothing
from rejudge.engine.llm.jobs import Job, RunStats
from rejudge.engine.llm.requests import Reply
from rejudge.engine.llm.tasks import RunOptions, Step, Task, run_task
from rejudge.engine.support.text import without_thinking

_REPARSE_HINT = (
    "The replies are stored, so a judge with a corrected parser reads them again for free."
)


def judge_items(
    run: Run,
    judge: Judge,
    items: Items,
    options: RunOptions,
    stats: RunStats,
    *,
    both_orders: bool = False,
    seed: int = 0,
) -> None:
    """Store a judge's definition and lineage, and get its verdict on each item that lacks one."""
    references = References(run.store) if judge.uses_references else None
    if references:
        check_references(references, judge, items, stats.notes)
    planner = _Planner(run.store, judge, items, references, both_orders=both_orders, seed=seed)
    warn_of_other_criterion(run.store, judge, options)
    if not options.dry_run:
        inherit_lineage(run.store, judge)
        replies.add_judge(run.store, judge.name, judge.definition)
    stats.notes += judge.notes

    def steps() -> Iterator[Step]:
        for item in items.read():
            warn_of_unseen_traces(judge, answers_in(item), options)
            yield from planner.steps_for(item)

    task = Task(
        name=judge.name,
        model_config=judge.model_config,
        steps=steps,
        is_judge=True,
        owner=judge.name,
        model_option="judge_model",
    )
    run_task(run, task, options, stats)
    stats.notes += planner.notes()


def current_verdicts(store: Store, judge_name: str, item: Item, criterion: str) -> list[Verdict]:
    """Return a judge's verdicts on an item, with sides as in `item` and not as they are stored.

    On an earlier run's answers none is current, so then these are all that it has given.
    """
    item_id, _, first = locate(item)
    stored = RecordReader(store).verdicts_on(
        item_id, item, criterion, judge_name, superseded=is_replaced(store, item_id)
    )
    return [
        verdict._replace(
            value=optional_share_of(first, verdict.value),
            shown_first=side_from(first, verdict.shown_first),
        )
        for verdict in stored
    ]


class _Planner:
    """Works out what is left to do for each item, and turns the replies into verdicts."""

    def __init__(
        self,
        store: Store,
        judge: Judge,
        items: Items,
        references: References | None,
        *,
        both_orders: bool,
        seed: int,
    ) -> None:
        self.judge = judge
        self._store = store
        self._judge_name = judge.name
        self._references = references
        self._baseline_of = items.baseline_of
        self._takes_any_reference = ANY_REFERENCE in judge.placeholders
        self._both_orders = both_orders or judge.both_orders
        self._seed = seed
        self._has_hard_verdicts = False
        self._has_soft_verdicts = False

    def notes(self) -> list[str]:
        if self._has_soft_verdicts or not self._has_hard_verdicts:
            return []
        return [
            "The server's logprobs are all or nothing, so these are hard verdicts and not "
            "probabilities. They do not show where the judge is in doubt."
        ]

    def steps_for(self, item: Item) -> Iterator[Step]:
        undecided = self._undecided(item)
        earlier = current_verdicts(self._store, self._judge_name, item, undecided.criterion)
        if isinstance(item, Pair) and item.is_identical:
            for index, tie in enumerate(self._ties(undecided)):
                yield None if index < len(earlier) else tie
            return

        by_order = {verdict.shown_first: verdict for verdict in earlier}
        for shown_first in self._orders(item, tried=by_order.keys()):
            verdict = by_order.get(shown_first)
            if verdict and verdict.value is not None and not self._missed_reference(verdict):
                yield None
            else:
                in_order = undecided._replace(shown_first=shown_first)
                yield self._job(in_order, is_retry=verdict is not None and verdict.value is None)

    def _missed_reference(self, verdict: Verdict) -> bool:
        """Tell whether a verdict was given before the store had its prompt's reference answer."""
        references = self._references if self._takes_any_reference else None
        if not (references and references.replies(verdict.item.prompt)):
            return False

        def is_reply_with(shown: References | None) -> bool:
            request = judge_request(self.judge, _as_shown(verdict), shown)
            stored = replies.replies_to(self._store, request.id)
            return any(each.reply == verdict.reply for each in stored)

        return not is_reply_with(references) and is_reply_with(None)

    def _undecided(self, item: Item) -> Verdict:
        """Return a verdict with all that is known of it before the judge is asked."""
        return Verdict(
            item,
            self._judge_name,
            value=None,
            criterion=self.judge.criterion,
            scale=self.judge.scale,
            baseline=self._baseline_of(item),
            must_agree=self.judge.must_agree and isinstance(item, Pair),
        )

    def _ties(self, undecided: Verdict) -> list[Verdict]:
        """Return the verdicts for a pair of identical answers, which need no request."""
        tie = undecided._replace(
            value=0.5, must_agree=False, reasoning="The answers are identical."
        )
        # In the weighted win rate a pair counts by its verdicts, so it needs as many as the others.
        if self.judge.both_orders:
            return [tie._replace(shown_first=side) for side in SIDES]
        return [tie]

    def _orders(self, item: Item, tried: Container[Side | None]) -> Sequence[Side | None]:
        """List the orders in which to show an item, each as the side that goes first, if any.

        A single order is the one that was tried before, or else that of AlpacaEval's seeded rule.
        """
        if isinstance(item, Answer):
            return [None]
        orders: list[Side] = ["a", "b"]
        # Many prompts may have the same words, and differ only in their images.
        images = "".join(str(step.image.id) for step in item.prompt.trace if step.image)
        if self.judge.shuffles and is_swapped(join_turns(item.prompt.turns) + images, self._seed):
            orders.reverse()
        if self._both_orders:
            return orders
        return [side for side in orders if side in tried] or orders[:1]

    def _job(self, undecided: Verdict, *, is_retry: bool) -> Job:
        return Job(
            request=judge_request(self.judge, _as_shown(undecided), self._references),
            on_reply=partial(self._verdict_from, undecided),
            on_failure=partial(_failed_verdict, undecided),
            is_retry=is_retry,
            hint=_REPARSE_HINT,
        )

    def _verdict_from(self, undecided: Verdict, reply: Reply) -> Verdict:
        parser = self.judge.parser
        if undecided.shown_first is None:
            [answer] = answers_in(undecided.item)
            judged = "\n".join([*answer.replies, *(step.text for step in answer.steps())])
            value = parse_grade(reply, parser, self.judge.parser_arguments, undecided.scale, judged)
            return _with_reply(undecided, reply)._replace(value=value)

        parsed = parse_verdict(reply, parser, self.judge.parser_arguments)
        if reads_tokens(parser):
            is_hard = parsed.share in (0, 1) and is_all_or_nothing(reply.choice)
            self._has_hard_verdicts |= is_hard
            self._has_soft_verdicts |= not is_hard
        preference = share_of(undecided.shown_first, parsed.share)
        return _with_reply(undecided, reply)._replace(value=preference, weight=parsed.weight)


def _as_shown(verdict: Verdict) -> Sequence[Answer]:
    answers = answers_in(verdict.item)
    return answers[::-1] if verdict.shown_first == "b" else answers


def _failed_verdict(undecided: Verdict, cause: str, reply: Reply | None) -> Verdict:
    failed = undecided._replace(failure=cause)
    return _with_reply(failed, reply) if reply else failed


def _with_reply(verdict: Verdict, reply: Reply) -> Verdict:
    return verdict._replace(
        reasoning=extract_reasoning(without_thinking(reply.text).strip()),
        reply=reply.raw,
        served_model=reply.served_model,
        tokens=reply.tokens,
        cost=reply.cost,
        seconds=reply.seconds,
    )
