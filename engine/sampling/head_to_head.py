"""Two models' answers side by side: their population, and the evidence in a sample of it.

Its unit is the case. Further reviewers of a pair, further turns, and copies of a case under other
ids refine a unit's score and add none. The review screen and `compare` both read it here, so they
reach a decision at the same vote.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from functools import cached_property, partial
from math import isnan, nan
from statistics import fmean

import numpy as np

from rejudge.db import ids
from rejudge.db.connection.store import Store
from rejudge.db.errors import RejudgeError
from rejudge.db.queries import head_to_head, summary
from rejudge.db.queries.answers import (
    RunName,
    chosen_runs,
    current_answers,
    find_run,
    name_apart,
    prompts_that_fit,
)
from rejudge.db.queries.draws import CastVote, Extent, votes_on
from rejudge.db.queries.head_to_head import SharedPair
from rejudge.db.records import AUDIT, COMPARE, IN_VIEW, Filters, Item, Matchup, Pair
from rejudge.db.scales import PREFERENCE, Scale
from rejudge.engine.sampling.populations import Population, Stratum, Units
from rejudge.engine.sampling.sample import TIE, Entry, read_sample, set_aside_values
from rejudge.engine.selection.names import panel_members
from rejudge.engine.stats import sequential
from rejudge.engine.stats.intervals import Estimate
from rejudge.engine.stats.sequential import Decision, Evidence
from rejudge.engine.support.arguments import to_builtin
from rejudge.engine.support.text import pluralize, unknown_name_message
from rejudge.engine.support.validation import validate

DEFAULT_MARGIN = 5.0
"""Two models are equivalent if the one's win rate over the other is within this of 50."""


class SharedAnswers(Population):
    """The pairs that two runs' answers make. The store need not have them yet.

    An audit of just these pairs is a sample of them too.

    Attributes:
        a: The name that the first run's answers have in pairs, as `b` is the second's.
        answers: Those of both runs that fit the filters.
        pairs: Those that fit the filters, by id.
        under: Returns the same two runs under other filters.
        cases: The unit of each pair that fits them, or would if its prompt were not excluded.
    """

    queues: tuple[str, ...] = (COMPARE, AUDIT, IN_VIEW)
    spread = 1.0
    """How much lead there is in a point of win rate. A lead is in points, or else in scores."""

    def __init__(self, store: Store, a: str, b: str, filters: Filters, judge: str | None) -> None:
        runs = find_runs(store, a, b)
        self.a, self.b = (run.in_pairs for run in runs)
        self.matchup = (min(self.a, self.b), max(self.a, self.b))
        self.matchups = [self.matchup]
        super().__init__(store, replace(filters, models=()), self.matchup)
        self.under = partial(type(self), store, a, b, judge=judge)
        self._runs = runs
        # The app has no verdicts on an earlier run at hand, and must decide as `compare` does.
        self._judge = None if chosen_runs(runs) else judge

        everything = Filters(with_excluded=True, criterion=filters.criterion)
        self._all_answers = current_answers(store, runs, everything)
        answered = [each.row.prompt_id for each in self._all_answers]
        fitting = prompts_that_fit(store, self.filters, answered)
        self.answers = [each for each in self._all_answers if each.row.prompt_id in fitting]
        self._all = {pair.pair_id: pair for pair in self._find_pairs(everything)}
        self.pairs = self._that_fit(self.filters)
        self.cases = self._find_cases(self._that_fit(replace(self.filters, with_excluded=True)))

    @cached_property
    def missing_from_a(self) -> set[int]:
        """The prompts that only B has answered. Each is a loss for A.

        A model that only verdicts or votes quote, as in an arena, meets few prompts by design.
        """
        is_given = any(each.is_given for each in self.answers if each.row.model == self.a)
        return self._unanswered(self.a) if is_given else set()

    @cached_property
    def missing_from_b(self) -> set[int]:
        """The prompts that only A has answered, of which no comparison can speak."""
        return self._unanswered(self.b) if any(each.is_given for each in self.answers) else set()

    @cached_property
    def missing_cases(self) -> float:
        """A's missing answers, counted in cases as large as those that the two share."""
        prompts = {pair.prompt_id for pair in self.pairs.values()}
        return len(self.missing_from_a) * self.case_count / len(prompts) if prompts else 0.0

    @cached_property
    def identical(self) -> set[int]:
        """The pairs whose two answers are identical."""
        same_replies = [
            pair_id
            for pair_id, pair in self.pairs.items()
            if pair.answers and pair.answers[0].text_id == pair.answers[1].text_id
        ]
        return {pair_id for pair_id in same_replies if self._pair(pair_id).is_identical}

    @cached_property
    def case_count(self) -> int:
        """The number of cases that the two models share."""
        return len({self.cases[pair_id] for pair_id in self.pairs})

    @cached_property
    def different_cases(self) -> set[object]:
        """The cases in which the two models' answers are not identical."""
        return {self.cases[pair_id] for pair_id in self.pairs.keys() - self.identical}

    @cached_property
    def judge_leads(self) -> dict[object, float]:
        """The judge's total lead for A in each case."""
        leads = dict.fromkeys(self.cases.values(), 0.0)
        if self._judge:
            prompt_ids = [pair.prompt_id for pair in self.pairs.values()]
            criterion = self.filters.criterion
            by_prompt = _judge_leads(self.store, self._judge, criterion, self.a, self.b, prompt_ids)
            for pair_id, pair in self.pairs.items():
                leads[self.cases[pair_id]] += by_prompt.get(pair.prompt_id, 0.0)
        return leads

    def units(self, stratum: Stratum) -> Units:
        by_case = defaultdict(list)
        for pair_id in _drawable({pair_id: self._all[pair_id] for pair_id in self.cases}):
            by_case[self.cases[pair_id]].append(pair_id)
        return list(by_case.values())

    def excluded(self, stratum: Stratum) -> Set[int]:
        return self.cases.keys() - self.pairs.keys()

    def retired(self, stratum: Stratum) -> int:
        current = {each.row.id for each in self._all_answers}
        return ids.digest(set(head_to_head.answer_ids(self.store, stratum)) - current)

    def item(self, item_id: int) -> Item | None:
        is_paired = item_id in self._all and self._all[item_id].answers
        return self._pair(item_id) if is_paired else super().item(item_id)

    def answers_of(self, pair_id: int) -> Sequence[int]:
        """Return the item that has A's answer, and then any other that has B's."""
        return (pair_id,)

    def by_pair(self, entries: Iterable[Entry]) -> list[Entry]:
        """Return a sample's entries as those of pairs."""
        return list(entries)

    def lead_of(self, rate: Estimate) -> Estimate:
        """Return the lead that a win rate stands for."""
        return rate.plus(-50).times(self.spread)

    def _pair(self, pair_id: int) -> Pair:
        return Pair(*map(self.reader.answer_of, self._all[pair_id].answers or ()))

    def _find_pairs(self, everything: Filters) -> list[SharedPair]:
        return head_to_head.shared_pairs(self.store, self.matchup, self._all_answers, everything)

    def save(self, pair_id: int) -> Matchup:
        head_to_head.add_pair(self.store, self._all[pair_id])
        return self.matchup

    def _read_extents(self, frame: Filters) -> Mapping[Stratum, Extent]:
        pairs = self._that_fit(frame)
        return {self.matchup: Extent(len(_drawable(pairs)), ids.digest(pairs))} if pairs else {}

    def _came_together(self, stratum: Stratum, frame: Filters, after: str, by: str) -> bool:
        times = [pair.arrived_at for pair in self._that_fit(frame).values() if pair.answers]
        return not times or min(times) > after or max(times) <= by

    def _was_replaced(self, pair_id: int) -> bool:
        return pair_id not in self._all

    def _unanswered(self, model: str) -> set[int]:
        """Return the prompts that only the other model has answered."""
        own = {each.row.prompt_id for each in self.answers if each.row.model == model}
        own.update(pair.prompt_id for pair in self.pairs.values())
        lacking = {each.row.prompt_id for each in self.answers} - own
        if not lacking:
            return lacking
        # A log has only the last turn of a conversation, which takes in those before it.
        conversations = head_to_head.conversations(self.store, [*own, *lacking])
        last_turns = dict(sorted(conversations[prompt_id] for prompt_id in own))
        return {
            prompt_id
            for prompt_id in lacking
            if conversations[prompt_id].turn >= last_turns.get(conversations[prompt_id].case, 0)
        }

    def _that_fit(self, filters: Filters) -> dict[int, SharedPair]:
        among = [pair.prompt_id for pair in self._all.values()]
        prompts = prompts_that_fit(self.store, filters, among)
        return {pair_id: pair for pair_id, pair in self._all.items() if pair.prompt_id in prompts}

    def _find_cases(self, pairs: dict[int, SharedPair]) -> dict[int, object]:
        prompts = {pair_id: pair.prompt_id for pair_id, pair in pairs.items()}
        answers = {pair_id: pair.answers for pair_id, pair in pairs.items() if pair.answers}
        return head_to_head.find_cases(self.store, prompts, answers)


def _drawable(pairs: dict[int, SharedPair]) -> list[int]:
    """Return the pairs that have texts, or all of them if none has."""
    return [pair_id for pair_id, pair in pairs.items() if pair.answers] or list(pairs)


@dataclass(frozen=True, slots=True)
class HeadToHead:
    """People's votes on randomly drawn pairs of one model's answer and the other's."""

    n: int
    """The number of prompts with a vote. A conversation's turns and a case's copies count once."""
    win_rate: Estimate
    """The percentage that `a` won, with a tie as a half. The interval holds at every look."""
    n_identical: int
    """The number of shared prompts whose two answers are identical. They are ties with no vote."""
    win_rate_where_different: Estimate
    """The percentage that `a` won of the other prompts, which is what names a winner."""
    n_skipped: int
    """The number of drawn pairs with no vote that counts. Each counts against any decision."""
    n_changed: int
    """The number of votes that were changed later. A decision must hold before and after."""
    n_missing: int = 0
    """The number of prompts that only `b` has answered. Both win rates count them as lost."""
    lead: Estimate | None = None
    """On a criterion for single answers, the mean label of `a` less that of `b`.

    It is in points of pass rate, or in scores. A lead of the whole scale is a win rate of 100.
    """
    n_votes: int = 0
    """The votes on those `n` prompts. Second reviewers and further turns make it the larger."""


class DirectVotes:
    """The votes between two models as they are now, and what they show.

    A decision must hold both as first voted and as things stand, with changed votes and without
    excluded prompts. Otherwise one could go back over the losses until the model had won.

    Attributes:
        entries: The sample's pairs that fit the filters, or would if they were not excluded.
        as_they_stand: The evidence of the pairs that are not excluded, by their latest votes.
    """

    def __init__(self, shared: SharedAnswers) -> None:
        self.shared = shared
        self.sample = read_sample(shared)
        self.entries = [
            entry
            for entry in shared.by_pair(self.sample.entries)
            if entry.pair_id is None or entry.pair_id in shared.cases
        ]
        self._kept = [
            entry
            for entry in self.entries
            if entry.pair_id is None or entry.pair_id in shared.pairs
        ]
        self._as_first_voted = self._evidence((entry, entry.earliest) for entry in self.entries)
        self.as_they_stand = self._evidence((entry, entry.latest) for entry in self._kept)

    @property
    def scores(self) -> dict[int, float]:
        """The share that A has won of each pair with a vote, as things stand."""
        return {
            entry.pair_id: self.share_of_a(entry.latest)
            for entry in self._kept
            if entry.pair_id and entry.latest is not None and not entry.is_identical
        }

    @property
    def cast(self) -> list[CastVote]:
        """The votes in the sample, as they were first cast."""
        return [
            vote._replace(pair_id=entry.pair_id)
            for entry in self._kept
            for vote in entry.votes
            if entry.pair_id
        ]

    @property
    def voted_cases(self) -> int:
        return len({self.shared.cases[pair_id] for pair_id in self.scores})

    @property
    def cases_left(self) -> int:
        """The number of cases that have no vote yet, and answers that differ."""
        return len(self.shared.different_cases) - self.voted_cases

    @property
    def skipped(self) -> list[int]:
        """The drawn pairs that have no vote that counts."""
        return [entry.pair_id for entry in self._kept if entry.pair_id and entry.latest is None]

    @property
    def excluded(self) -> int:
        """The number of pairs whose prompts were excluded after they were drawn."""
        return len(self.entries) - len(self._kept)

    def cases_voted_in_view(self) -> set[object]:
        """Return the cases that are left, but that someone has voted on with a verdict in view."""
        shared = self.shared
        left = shared.pairs.keys() - self.scores.keys() - shared.identical
        pair_of = {item_id: pair_id for pair_id in left for item_id in shared.asked_of(pair_id)}
        votes = votes_on(shared.store, pair_of, shared.filters.criterion)
        return {shared.cases[pair_of[vote.pair_id]] for vote in votes if vote.blind == 0}

    def share_of_a(self, value: float) -> float:
        """Turn the share won by a pair's stored side a into that of the model A."""
        return value if self.shared.a == self.shared.matchup[0] else 1 - value

    def decide(self, margin: float) -> Decision:
        """Return what the votes have shown. `margin` is a lead."""
        margin /= self.shared.spread
        first = sequential.decide(self._as_first_voted, margin / 100)
        latest = sequential.decide(self.as_they_stand, margin / 100)
        decision = first if first == latest else "open"
        result = self.result() if self.shared.missing_cases and decision != "b" else None
        if result is None:
            return decision
        # The intervals hold at every look, and the share of answers that are missing is known.
        if result.win_rate_where_different.high < 50:
            return "b"
        if decision == "a":
            return "a" if result.win_rate_where_different.low > 50 else "open"
        is_within = 50 - margin < result.win_rate.low and result.win_rate.high < 50 + margin
        return "equivalent" if is_within else "open"

    def is_held_up_by_skips(self, margin: float) -> bool:
        """Say whether the votes would decide, if the skipped pairs were like the others."""
        if not self.skipped or self.decide(margin) != "open":
            return False
        share = margin / self.shared.spread / 100
        return sequential.decide(self.as_they_stand.without_skips(), share) != "open"

    def progress(self, margin: float) -> float:
        both = (self._as_first_voted, self.as_they_stand)
        share = margin / self.shared.spread / 100
        return min(sequential.progress(evidence, share) for evidence in both)

    def result(self) -> HeadToHead | None:
        """Sum the votes up, or return None if there are none."""
        if not self.voted_cases:
            return None
        rate = self._with_missing(_win_rate(self._as_first_voted, self.as_they_stand))
        overall = self._with_identical(rate)
        scores = self.scores
        return HeadToHead(
            n=self.voted_cases,
            win_rate=overall,
            n_identical=self.shared.case_count - len(self.shared.different_cases),
            win_rate_where_different=rate,
            n_skipped=sum(entry.latest is None for entry in self._kept),
            n_changed=sum(entry.changed for entry in self.entries),
            n_missing=len(self.shared.missing_from_a),
            lead=self.shared.lead_of(overall) if self.shared.scale.arity == 1 else None,
            n_votes=sum(vote.pair_id in scores for vote in self.cast),
        )

    def within(self, prompts: set[int], filters: Filters) -> tuple[int, Estimate | None]:
        """Return the voted cases among the prompts that narrower filters choose, and A's win rate.

        It is made as the whole's is. The part of a random sample in a slice is a sample of that.
        """
        shared = self.shared
        if self.sample.outdated or self.excluded:
            # Votes that were drawn from this slice alone count in it, and not in the whole.
            result = DirectVotes(shared.under(filters)).result()
            return (result.n, result.win_rate) if result else (0, None)
        inside = {pair_id for pair_id, pair in shared.pairs.items() if pair.prompt_id in prompts}
        voted = {shared.cases[pair_id] for pair_id in inside.intersection(self.scores)}
        if not voted:
            return 0, None
        entries = [each for each in self.entries if each.pair_id is None or each.pair_id in inside]
        first = self._evidence((each, each.earliest) for each in entries)
        rate = _win_rate(first, self._evidence((each, each.latest) for each in entries))

        cases = {shared.cases[pair_id] for pair_id in inside}
        different = len({shared.cases[pair_id] for pair_id in inside - shared.identical})
        missing = len(shared.missing_from_a & prompts) * len(cases) / len(inside)
        ties = 50 * (len(cases) - different)
        total = len(cases) + missing
        return len(voted), rate.times(different / total).plus(ties / total)

    def leans(self) -> list[Estimate]:
        """Return A's lead over all cases, for one look and without the skips.

        There is one by the sample, if it has votes, and one more if any votes are set aside.
        """
        sampled = [(entry, entry.latest) for entry in self._kept]
        others = self.shared.by_pair(
            Entry(item_id, self.shared.matchup, value, value)
            for item_id, value in set_aside_values(self.shared, self.sample).items()
        )
        set_aside = [(each, each.latest) for each in others if each.pair_id in self.shared.pairs]
        evidences = [self.as_they_stand]
        if set_aside:
            evidences.append(self._evidence([*sampled, *set_aside]))

        leans = []
        for evidence in evidences:
            scores = evidence.where_different().without_skips().scores
            if len(scores):
                rate = self._with_identical(sequential.ordinary_interval(scores))
                leans.append(self.shared.lead_of(rate))
        return leans

    def _with_missing(self, rate: Estimate) -> Estimate:
        """Take A's missing answers, as losses, into a win rate where the answers differ."""
        different = len(self.shared.different_cases)
        if not self.shared.missing_cases:
            return rate
        return rate.times(different / (different + self.shared.missing_cases))

    def _with_identical(self, rate: Estimate) -> Estimate:
        """Turn a win rate where the answers differ into one over all cases."""
        missing = self.shared.missing_cases
        share = (len(self.shared.different_cases) + missing) / (self.shared.case_count + missing)
        return rate if share == 1 else rate.plus(-50).times(share).plus(50)

    def _evidence(self, values: Iterable[tuple[Entry, float | None]]) -> Evidence:
        """Return a score for each case, and the side that the judge favours."""
        by_case: dict[object, list[float]] = {}
        for entry, value in values:
            # A step that the store lacks is a case of its own.
            case = object() if entry.pair_id is None else self.shared.cases[entry.pair_id]
            shares = by_case.setdefault(case, [])
            if not entry.is_identical:
                shares.append(nan if value is None else self.share_of_a(value))

        leads = self.shared.judge_leads
        cases = [shares or [TIE] for shares in by_case.values()]
        return Evidence(
            scores=np.array(
                [fmean([0 if isnan(each) else each for each in case]) for case in cases]
            ),
            shares_on_a=sequential.shares_on_a(
                voted_leads=np.array([leads.get(case, 0.0) for case in by_case]),
                other_leads=np.array([leads[case] for case in leads if case not in by_case]),
            ),
            skipped=np.array([fmean(list(map(isnan, case))) for case in cases]),
            is_identical=np.array([not shares for shares in by_case.values()], dtype=bool),
        )


def _win_rate(first: Evidence, latest: Evidence) -> Estimate:
    """Return the win rate as things stand, with an interval that also holds as first voted."""
    return sequential.win_rate(latest).covering(sequential.win_rate(first))


def describe_decision(
    models: tuple[str, str], decision: Decision, result: HeadToHead, margin: float, scale: Scale
) -> str:
    """Say what the votes have shown, as a sentence without its full stop."""
    a, b = models
    if scale.arity == 1:
        assert result.lead is not None
        finding = {"a": f"{a} better", "b": f"{b} better"}.get(decision)
        finding = finding or f"the two equivalent within {describe_points(margin, scale)}"
        gap = describe_gap(models, result.lead, scale)
        return f"People find {finding}: {gap} on {describe_votes(result)}"
    if decision == "equivalent":
        return (
            f"People find {a} and {b} equivalent within {margin:g} points: "
            f"{a} won {result.win_rate_where_different.value:.1f}% of {describe_votes(result)}"
        )
    winner, loser = (b, a) if decision == "b" else (a, b)
    share = describe_share(result.win_rate_where_different, is_mirrored=decision == "b")
    return f"People prefer {winner} to {loser}: it won {share} of {describe_votes(result)}"


def counted_noun(scale: Scale) -> str:
    return "vote" if scale.arity == 2 else "labelled prompt"


def describe_points(points: float, scale: Scale) -> str:
    return f"{points:g}" + " points" * (scale.kind != "score")


def describe_gap(models: tuple[str, str], gap: Estimate, scale: Scale) -> str:
    """Say which model leads by how much. A lead in scores is given on their scale."""
    a, b = models
    unit, decimals = " points" * (scale.kind != "score"), scale.decimals
    is_level = round(gap.value, decimals) == 0
    if gap.value < 0 and not is_level:
        a, b, gap = b, a, gap.times(-1)
    interval = f"{gap.low:z.{decimals}f} to {gap.high:z.{decimals}f}"
    if is_level:
        return f"{a} and {b} are level ({interval}{unit})"
    return f"{a} leads {b} by {gap.value:.{decimals}f}{unit} ({interval})"


def describe_votes(result: HeadToHead) -> str:
    """Say how many votes there are, and how many prompts needed none."""
    votes = pluralize(result.n, "labelled prompt" if result.lead else "vote")
    if result.n_votes > result.n and not result.lead:
        votes = f"{pluralize(result.n, 'prompt')} ({result.n_votes:,} votes)"
    if result.n_missing:
        votes += f" and {pluralize(result.n_missing, 'missing answer')}"
    if not result.n_identical:
        return votes
    return f"{votes} where the answers differ (they are identical on {result.n_identical:,})"


def describe_share(rate: Estimate, *, is_mirrored: bool = False) -> str:
    """Return a win rate, or the opponent's, as "62.0% (51.5 to 72.0)"."""
    if is_mirrored:
        rate = rate.times(-1).plus(100)
    return f"{rate.value:.1f}% ({rate.low:.1f} to {rate.high:.1f})"


def find_runs(store: Store, a: str, b: str) -> tuple[RunName, RunName]:
    """Return the runs that two names mean, as they are paired."""
    return name_apart(find_run(store, a), find_run(store, b))


def check_models(store: Store, a: str, b: str) -> tuple[RunName, RunName]:
    """Return the runs that two names mean. Raise an error unless they are two in the store."""
    known = summary.contestants(store)
    runs = find_runs(store, a, b)
    for run in runs:
        if run.model not in known:
            raise RejudgeError(unknown_name_message("model", str(run.label), known))
    if a == b:
        raise RejudgeError("Name two different models.")
    if runs[0].is_same(runs[1]):
        raise RejudgeError(f"{a} and {b} are the same run.")
    return runs


def check_margin(margin: object, scale: Scale = PREFERENCE) -> float:
    """Return a margin of equivalence as a lead, or raise an error. None means the default."""
    if margin is None:
        return round(DEFAULT_MARGIN * scale.point, 10)
    limit = 50 * scale.point
    problem = RejudgeError(
        f"The margin must be from 0 to under {describe_points(limit, scale)}, but is {margin}."
    )
    try:
        points = validate(to_builtin(margin), float)
    except RejudgeError:
        raise problem from None
    if not 0 <= points < limit:
        raise problem
    return points


def _judge_leads(
    store: Store, judge: str, criterion: str, a: str, b: str, prompt_ids: list[int]
) -> dict[int, float]:
    """Return the judge's lead for A on each prompt: direct, or else against common opponents."""
    scores_of_b = _opponent_scores(store, judge, criterion, b, prompt_ids)
    direct = {}
    indirect = defaultdict(list)
    for (prompt_id, opponent), score in _opponent_scores(
        store, judge, criterion, a, prompt_ids
    ).items():
        if opponent == b:
            direct[prompt_id] = score - 0.5
        elif (prompt_id, opponent) in scores_of_b:
            indirect[prompt_id].append((score - scores_of_b[prompt_id, opponent]) / 2)
    return {prompt_id: fmean(leads) for prompt_id, leads in indirect.items()} | direct


def _opponent_scores(
    store: Store, judge: str, criterion: str, model: str, prompt_ids: list[int]
) -> dict[tuple[int, str], float]:
    """Return a model's scores from a judge or a panel, by prompt and opponent."""
    by_member = []
    for member in panel_members(store, judge):
        rows = head_to_head.opponent_scores(store, member, criterion, model, prompt_ids)
        by_member.append({(row.prompt_id, row.opponent): row.score for row in rows})
    return {
        key: fmean(scores[key] for scores in by_member)
        for key in by_member[0]
        if all(key in scores for scores in by_member)
    }
