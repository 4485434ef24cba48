"""Has a judge compare pairs of answers, in one order or in both."""

from collections.abc import Callable, Container, Iterable, Iterator
from functools import partial

from rejudge.db.connection.store import Store
from rejudge.db.errors import RejudgeError
from rejudge.db.ingest.runs import Run
from rejudge.db.queries.answers import LatestAnswers
from rejudge.db.queries.reader import RecordReader
from rejudge.db.records import Pair, Side, Verdict, other_side, share_of, side_from
from rejudge.db.rows import locate_pair
from rejudge.engine.formats.alpaca_order import is_swapped
from rejudge.engine.formats.pair_rows import SIDES
from rejudge.engine.formats.row import quoted
from rejudge.engine.judging.definition import Judge
from rejudge.engine.judging.judge_calls import (
    REPARSE_HINT,
    join_turns,
    judge_request,
    reply_fields,
    run_judge_task,
)
from rejudge.engine.judging.parsers import parse_verdict
from rejudge.engine.llm.jobs import Job, RunStats
from rejudge.engine.llm.requests import Reply, without_thinking
from rejudge.engine.llm.tasks import RunOptions, Step

_MAX_OFF_LABEL_EXAMPLES = 3


def judge_pairs(
    run: Run,
    judge: Judge,
    pairs: Callable[[], Iterable[Pair]],
    *,
    options: RunOptions,
    stats: RunStats,
    has_baseline: bool,
    both_orders: bool = False,
    seed: int = 0,
    references: LatestAnswers | None = None,
) -> None:
    """Get a judge's verdict on each pair that lacks one. A baseline is side `a` of every pair."""
    if judge.gives_grades:
        raise RejudgeError("This judge grades single answers. Run it with `rejudge judge`.")
    planner = _PairPlanner(
        run.store,
        judge,
        baseline="a" if has_baseline else None,
        both_orders=both_orders or judge.both_orders,
        seed=seed,
        references=references,
    )

    def steps() -> Iterator[Step]:
        for pair in pairs():
            yield from planner.steps_for(pair)

    run_judge_task(run, judge, steps, options=options, stats=stats)
    if planner.off_label_replies:
        examples = ", ".join(sorted(planner.off_label_replies))
        stats.notes.append(
            f"The judge sometimes replied with neither label ({examples}), so those verdicts "
            "rest on unlikely tokens. This model may be no use as a judge."
        )


def current_verdicts(store: Store, judge_name: str, pair: Pair) -> list[Verdict]:
    """Return a judge's verdicts on a pair, with sides as in `pair` and not as they are stored."""
    location = locate_pair(pair)
    verdicts = []
    for verdict in RecordReader(store).verdicts_on(location.pair_id, pair, judge_name):
        preference = verdict.preference
        if preference is not None:
            preference = share_of(location.listed_first, preference)
        shown_first = side_from(location.listed_first, verdict.shown_first)
        verdicts.append(verdict._replace(preference=preference, shown_first=shown_first))
    return verdicts


class _PairPlanner:
    """Works out what is left to do for each pair, and turns the replies into verdicts."""

    def __init__(
        self,
        store: Store,
        judge: Judge,
        *,
        baseline: Side | None,
        both_orders: bool,
        seed: int,
        references: LatestAnswers | None,
    ) -> None:
        self._store = store
        self._judge = judge
        self._judge_name = judge.name
        self._baseline = baseline
        self._both_orders = both_orders
        self._seed = seed
        self._references = references
        self.off_label_replies: set[str] = set()
        """A few replies that gave a verdict, although their text was neither label."""

    def steps_for(self, pair: Pair) -> Iterator[Step]:
        earlier = current_verdicts(self._store, self._judge_name, pair)
        if pair.a.replies == pair.b.replies:
            for index, tie in enumerate(self._ties(pair)):
                yield None if index < len(earlier) else tie
            return

        by_order = {verdict.shown_first: verdict for verdict in earlier}
        for shown_first in self._orders(pair, tried=by_order.keys()):
            verdict = by_order.get(shown_first)
            if verdict and verdict.preference is not None:
                yield None
            else:
                yield self._job(pair, shown_first, is_retry=verdict is not None)

    def _ties(self, pair: Pair) -> list[Verdict]:
        """Return the verdicts for a pair of identical answers, which need no request."""
        tie = Verdict(
            pair,
            self._judge_name,
            preference=0.5,
            baseline=self._baseline,
            reasoning="The answers are identical.",
        )
        # In the weighted win rate a pair counts by its verdicts, so it needs as many as the others.
        if self._judge.both_orders:
            return [tie._replace(shown_first=side) for side in SIDES]
        return [tie]

    def _orders(self, pair: Pair, tried: Container[Side | None]) -> list[Side]:
        """List the orders in which to show a pair, each as the side that goes first.

        A single order is the one that was tried before, or else that of AlpacaEval's seeded rule.
        """
        orders: list[Side] = ["a", "b"]
        if self._judge.shuffles and is_swapped(join_turns(pair.prompt.turns), self._seed):
            orders.reverse()
        if self._both_orders:
            return orders
        return [side for side in orders if side in tried] or orders[:1]

    def _job(self, pair: Pair, shown_first: Side, *, is_retry: bool) -> Job:
        shown = [pair.answer(shown_first), pair.answer(other_side(shown_first))]
        undecided = Verdict(
            pair,
            self._judge_name,
            preference=None,
            shown_first=shown_first,
            baseline=self._baseline,
            must_agree=self._judge.must_agree,
        )
        return Job(
            request=judge_request(self._judge, shown, self._references),
            on_reply=partial(self._verdict_from, undecided, shown_first),
            on_failure=partial(_failed_verdict, undecided),
            is_retry=is_retry,
            hint=REPARSE_HINT,
        )

    def _verdict_from(self, undecided: Verdict, shown_first: Side, reply: Reply) -> Verdict:
        parsed = parse_verdict(reply, self._judge.parser, self._judge.parser_arguments)
        self._note_if_off_label(reply)
        preference = share_of(shown_first, parsed.share)
        return undecided._replace(
            preference=preference, weight=parsed.weight, **reply_fields(reply)
        )

    def _note_if_off_label(self, reply: Reply) -> None:
        labels = self._judge.parser_arguments.get("labels")
        if labels is None or len(self.off_label_replies) >= _MAX_OFF_LABEL_EXAMPLES:
            return
        text = without_thinking(reply.text).strip().rstrip(".")
        if text not in [str(label) for label in labels]:
            self.off_label_replies.add(quoted(text))


def _failed_verdict(undecided: Verdict, cause: str, reply: Reply | None) -> Verdict:
    return undecided._replace(failure=cause, **reply_fields(reply))
