"""Two models on a criterion for single answers: both answers to a random prompt get a label.

A prompt's score for A is (1 + A's label - B's label) / 2, which goes to the head-to-head test.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence, Set
from functools import cached_property

from rejudge.db import ids
from rejudge.db.connection.store import Store
from rejudge.db.derived.answer_runs import histories
from rejudge.db.queries import criteria, draws, head_to_head, singles
from rejudge.db.queries.answers import with_model
from rejudge.db.queries.draws import DrawnPair
from rejudge.db.queries.head_to_head import SharedPair
from rejudge.db.queries.singles import Singles
from rejudge.db.records import AUDIT, COMPARE, Filters, Item, Matchup
from rejudge.db.tables import AnswerRow
from rejudge.engine.sampling.head_to_head import SharedAnswers
from rejudge.engine.sampling.populations import Stratum
from rejudge.engine.sampling.sample import Entry


def shared_answers(
    store: Store, a: str, b: str, filters: Filters, judge: str | None
) -> SharedAnswers:
    """Return the population that compares two runs on the filters' criterion."""
    is_on_pairs = criteria.scale_of(store, filters.criterion).arity == 2
    return (SharedAnswers if is_on_pairs else PairedSingles)(store, a, b, filters, judge)


class PairedSingles(SharedAnswers):
    """The pairs that two runs' answers make. Its draws and labels are on the single answers."""

    queues = (COMPARE, AUDIT)

    def __init__(self, store: Store, a: str, b: str, filters: Filters, judge: str | None) -> None:
        self._sides: dict[int, tuple[int, int]] = {}
        self._rows: dict[int, AnswerRow] = {}
        self._unworded: set[int] = set()
        super().__init__(store, a, b, filters, judge)
        self.judge = judge
        self.spread = 2 * self.scale.point
        self.matchups = [(run.model, "") for run in self._runs]
        self._current = {self.own_id(each.row) for each in self._all_answers} | self._unworded
        self._pairs_of = defaultdict(list)
        for pair_id, sides in self._sides.items():
            for item_id in set(sides):
                self._pairs_of[item_id].append(pair_id)

    @cached_property
    def grades(self) -> dict[int, float | None]:
        return singles.grades(self.store, self.judge, self.filters.criterion)

    def answers_of(self, pair_id: int) -> tuple[int, int]:
        """Return the ids of A's answer and of B's."""
        first, second = self._sides[pair_id]
        return (first, second) if self.a == self.matchup[0] else (second, first)

    def singles(self) -> Iterator[tuple[str, Singles]]:
        """Yield A's model with all of its run's answers, and then B's."""
        for run in self._runs:
            if run.number:
                [history] = histories(self.store, [run.model])
                yield run.model, Singles.of_run(history.runs[run.number - 1])
            else:
                latest = singles.latest_singles(self.store, self.filters.criterion, [run.model])
                yield run.model, latest.get(run.model, Singles())

    def own_id(self, row: AnswerRow) -> int:
        """Return the id that an answer has by itself. In a pair, an earlier run is renamed."""
        model = next(run.model for run in self._runs if run.in_pairs == row.model)
        return with_model(row, model).id

    @cached_property
    def judge_leads(self) -> dict[object, float]:
        leads = dict.fromkeys(self.cases.values(), 0.0)
        for pair_id in self.pairs:
            of_a, of_b = map(self.grades.get, self.answers_of(pair_id))
            if of_a is not None and of_b is not None:
                leads[self.cases[pair_id]] += (of_a - of_b) / 2
        return leads

    def stratum_of(self, matchup: Matchup) -> Stratum:
        return self.matchup

    def asked_of(self, member: int) -> Sequence[int]:
        return self._sides[member]

    def excluded(self, stratum: Stratum) -> Set[int]:
        return {side for pair_id in super().excluded(stratum) for side in self._sides[pair_id]}

    def retired(self, stratum: Stratum) -> int:
        a, b = (run.model for run in self._runs)
        return ids.digest(set(head_to_head.answer_ids(self.store, (a, b))) - self._current)

    def item(self, item_id: int) -> Item | None:
        row = self._rows.get(item_id)
        return self.reader.answer_of(row) if row else self.reader.item(item_id)

    def is_identical(self, item_id: int, item: Item) -> bool:
        pair_ids = self._pairs_of.get(item_id)
        return bool(pair_ids and self.identical.issuperset(pair_ids))

    def save(self, pair_id: int) -> Matchup:
        if pair_id in self._rows:
            singles.add_singles(self.store, [pair_id], [self._rows[pair_id]])
        return draws.matchup_of(self.store, pair_id)

    def drawn_from_it(self, drawn: Sequence[DrawnPair]) -> list[DrawnPair]:
        """Take in declared samples too, but no audit: that favours what the judge flagged."""
        own = [step for step in drawn if step.draw.queue == COMPARE or step.draw.digest is None]
        return super().drawn_from_it(own)

    def meant_for_it(self, drawn: list[DrawnPair]) -> list[DrawnPair]:
        """Leave out audits, and each model's head to heads with others."""
        models = defaultdict(set)
        for step in drawn:
            if step.draw.queue == COMPARE:
                models[step.draw.digest].add(step.matchup)
        return [
            step
            for step in drawn
            if step.draw.digest is None or models[step.draw.digest] == set(self.matchups or ())
        ]

    def by_pair(self, entries: Iterable[Entry]) -> list[Entry]:
        return list(self._complete_pairs(entries))

    def _complete_pairs(self, entries: Iterable[Entry]) -> Iterator[Entry]:
        """Yield an entry for each pair, once both of its answers have one."""
        seen: dict[int, Entry] = {}
        for entry in entries:
            if entry.pair_id is None:
                yield entry
                continue
            seen[entry.pair_id] = entry
            for pair_id in self._pairs_of.get(entry.pair_id, ()):
                first, second = map(seen.get, self._sides[pair_id])
                if first and second:
                    yield self._difference(pair_id, first, second)

    def _difference(self, pair_id: int, first: Entry, second: Entry) -> Entry:
        if pair_id in self.identical:
            return Entry(pair_id, self.matchup, 0.5, 0.5, is_identical=True)

        def share(a: float | None, b: float | None) -> float | None:
            return None if a is None or b is None else (1 + a - b) / 2

        votes = [
            later._replace(value=(1 + earlier.value - later.value) / 2)
            for earlier, later in zip(first.votes, second.votes, strict=False)
        ]
        values = (share(first.first, second.first), share(first.latest, second.latest))
        return Entry(pair_id, self.matchup, *values, votes, first.changed + second.changed)

    def _find_pairs(self, everything: Filters) -> list[SharedPair]:
        pairs = [pair for pair in super()._find_pairs(everything) if pair.answers]
        models = {run.in_pairs: run.model for run in self._runs}
        for pair in pairs:
            first, second = (with_model(row, models[row.model]) for row in pair.answers or ())
            self._sides[pair.pair_id] = (first.id, second.id)
            self._rows |= {first.id: first, second.id: second}

        paired = {pair.prompt_id for pair in pairs}
        runs = singles.latest_singles(self.store, everything.criterion, self.matchup)
        unworded = [
            {run.prompts[item_id]: item_id for item_id in run.without_texts}
            for run in runs.values()
        ]
        self._unworded.update(*(run.without_texts for run in runs.values()))
        if len(unworded) == 2:
            of_first, of_second = unworded
            for prompt_id in sorted(of_first.keys() & of_second.keys() - paired):
                sides = (of_first[prompt_id], of_second[prompt_id])
                pairs.append(SharedPair(ids.item_id(*sides), prompt_id))
                self._sides[pairs[-1].pair_id] = sides
        return pairs

    def _was_replaced(self, pair_id: int) -> bool:
        return pair_id not in self._current
