"""The facts that a paper's captions and methods need besides a result's estimates.

They are read together with the result, so that both describe the store at one moment.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import combinations

import numpy as np

from rejudge.db.connection.store import Store
from rejudge.db.queries import draws, provenance
from rejudge.db.queries.draws import CastVote
from rejudge.db.records import FUNCTION_SUFFIX, Filters
from rejudge.db.scales import Scale
from rejudge.engine.data.indexing import is_named
from rejudge.engine.data.learnt import learnt_prompts
from rejudge.engine.data.pair_data import PairData
from rejudge.engine.data.scores import swap_sides
from rejudge.engine.estimation.context import AnalysisContext
from rejudge.engine.reports.table import percent
from rejudge.engine.results.agreement.headline import Cases, choose_headline
from rejudge.engine.sampling.audit_sample import AuditSample
from rejudge.engine.sampling.grade_sample import ModelGrades
from rejudge.engine.sampling.head_to_head import DirectVotes
from rejudge.engine.sampling.paired_singles import PairedSingles
from rejudge.engine.selection.criteria import question_of
from rejudge.engine.stats.agreement import count_co_votes
from rejudge.engine.stats.arrays import Floats, Ints, Mask, distinct, numbered
from rejudge.engine.stats.intervals import Estimate
from rejudge.engine.stats.rates import mean_rate
from rejudge.engine.support.text import pluralize


@dataclass(frozen=True, slots=True)
class MatchRate:
    """The percentage of `n` comparisons in which two raters gave the same outcome."""

    n: int = 0
    """The number of comparisons."""
    rate: Estimate | None = None
    """The percentage that match. None if there are no comparisons."""

    def between_reviewers(self) -> str:
        """Say it of reviewers, in a sentence without its full stop."""
        assert self.rate is not None
        comparisons = pluralize(self.n, "comparison")
        return f"Reviewers agreed with each other in {percent(self.rate)} of {comparisons}"


@dataclass(frozen=True, slots=True)
class VoteCounts:
    """Who cast some votes, and how. A vote may be recorded as neither blind nor in view."""

    reviewers: int = 0
    votes: int = 0
    pairs: int = 0
    blind: int = 0
    in_view: int = 0
    saw_models: int = 0
    """Those whose reviewer had a handout that named the models."""
    shuffled: int = 0
    """Those that a queue asked for, which shows a pair's sides in a random order."""
    with_judge: MatchRate = MatchRate()
    between_reviewers: MatchRate = MatchRate()


@dataclass(frozen=True, slots=True)
class Provenance:
    """Where a result comes from."""

    question: str | None = None
    """What the criterion asks. None for the overall preference."""
    display_names: dict[str, str] = field(default_factory=dict)
    judge_models: list[str] = field(default_factory=list)
    """The models behind the judge. Empty if imported verdicts did not name any."""
    training_prompts: int = 0
    """The number of prompts whose votes the judge was written from, if it is an aligned one."""
    in_both_orders: bool = False
    """Whether the judge saw every scored pair in both orders."""
    prompts: int = 0
    prompts_by_model: list[int] = field(default_factory=list)
    """The number of prompts behind each win rate that a leaderboard shows."""
    unjudged_answers: int = 0
    """The current answers of a leaderboard's models that have no verdict."""
    datasets: list[str] = field(default_factory=list)
    categories: list[str] = field(default_factory=list)
    votes: VoteCounts = VoteCounts()
    """A leaderboard's current votes, from any queue."""
    audit: VoteCounts = VoteCounts()
    """The votes that calibrate the judge."""
    head_to_head: VoteCounts = VoteCounts()
    """The direct votes that a comparison counts."""
    audit_lead: Estimate | None = None
    """A comparison's lead by the audit, if people's decision is up to that."""
    excluded_after_draw: int = 0
    taken_back_votes: int = 0
    outdated_votes: int = 0
    """The pairs that were drawn and voted on before the answers changed, and no longer count."""

    def display_name(self, model: str) -> str:
        """Return the name that a model goes by in a paper."""
        return self.display_names.get(model, model)

    def baseline_name(self, label: str | None) -> str | None:
        """Return the display name of a baseline, or of several that are joined by commas."""
        if label is None:
            return None
        return self.display_names.get(label) or ", ".join(map(self.display_name, label.split(", ")))

    def judge_name(self, judge: str | None) -> str | None:
        """Return the models behind the judge if they are known, and else the judge's own name."""
        if judge and judge.endswith(FUNCTION_SUFFIX):
            return f"the Python function {judge.removesuffix(FUNCTION_SUFFIX)}"
        return " and ".join(self.judge_models) or judge

    def describe_prompts(self) -> str:
        """Say how many prompts are behind a result, as a range if its models differ in that."""
        fewest = min(self.prompts_by_model, default=self.prompts)
        most = max(self.prompts_by_model, default=self.prompts)
        if fewest == self.prompts:
            return pluralize(self.prompts, "prompt")
        start = f"{fewest:,} to " if fewest < most else ""
        total = f" ({self.prompts:,} in all)" if most < self.prompts else ""
        return f"{start}{pluralize(most, 'prompt')} per model{total}"


def leaderboard_provenance(
    store: Store, context: AnalysisContext, filters: Filters, unjudged: dict[str, int]
) -> Provenance:
    """Describe the pairs and votes behind a leaderboard. `unjudged` is from `count_unjudged`."""
    data = context.data
    has_score = data.counted & ~np.isnan(data.scores_or_votes())
    prompt_counts = data.rate_design(has_score).prompt_counts
    is_shown = is_named(data.models, filters.models or data.models) & (prompt_counts > 0)
    return replace(
        _describe_pairs(store, data, data.prompt_ids[has_score]),
        prompts_by_model=prompt_counts[is_shown].tolist(),
        unjudged_answers=sum(unjudged.get(model, 0) for model in filters.models or unjudged),
        votes=_count_current_votes(context, all_votes=filters.all_votes),
        audit=_count_checks(context),
    )


def comparison_provenance(
    store: Store,
    context: AnalysisContext | None,
    direct: DirectVotes,
    audit_lead: Estimate | None,
) -> Provenance:
    """Describe the prompts that two models share, their direct votes, and the audit."""
    data = context.data if context else None
    shared = direct.shared
    prompt_ids = np.array([pair.prompt_id for pair in shared.pairs.values()], dtype=np.int64)
    if context:
        facts = _describe_pairs(store, context.data, prompt_ids)
        facts = replace(facts, audit=_count_checks(context))
    else:
        judge = shared.judge if isinstance(shared, PairedSingles) else None
        facts = _describe(store, judge, shared.filters.criterion, prompt_ids)
    return replace(
        facts,
        head_to_head=_count_direct_votes(direct, data),
        audit_lead=audit_lead,
        excluded_after_draw=direct.excluded,
        taken_back_votes=draws.taken_back_votes(store, shared.matchup, shared.filters.criterion),
        outdated_votes=direct.sample.outdated,
    )


def grades_provenance(
    store: Store, judge: str | None, criterion: str, models: list[ModelGrades]
) -> Provenance:
    """Describe some models' answers, and the random labels on them."""
    prompt_ids = np.concatenate([each.prompt_ids for each in models])
    labels = [vote for each in models for entry in each.entries for vote in entry.votes]
    return replace(
        _describe(store, judge, criterion, prompt_ids),
        prompts_by_model=[len(distinct(each.prompt_ids)) for each in models],
        audit=_count_cast(labels),
    )


def _describe(store: Store, judge: str | None, criterion: str, prompt_ids: Ints) -> Provenance:
    distinct_ids = distinct(prompt_ids).tolist()
    sources = provenance.prompt_sources(store, distinct_ids)
    return Provenance(
        question=question_of(store, criterion),
        display_names=provenance.display_names(store),
        judge_models=provenance.judge_models(store, judge, criterion) if judge else [],
        training_prompts=len(learnt_prompts(store, [judge])) if judge else 0,
        prompts=len(distinct_ids),
        datasets=sources.datasets,
        categories=sources.categories,
    )


def _describe_pairs(store: Store, data: PairData, prompt_ids: Ints) -> Provenance:
    has_both_orders = ~np.isnan(data.a_first + data.b_first)[data.scored]
    return replace(
        _describe(store, data.judge, data.criterion, prompt_ids),
        in_both_orders=bool(data.scored.any() and has_both_orders.all()),
    )


def _count_votes(data: PairData, selected: Mask, sample: AuditSample | None = None) -> VoteCounts:
    """Count the votes that a mask of shape (votes,) selects, which may be a sample's checks."""
    votes = data.votes
    rows = votes.rows[selected]
    prompts = data.design.prompts
    independent = selected & votes.independent
    matches = Cases(data, selected, sample).matches()
    return VoteCounts(
        reviewers=len(distinct(votes.reviewers[selected])),
        votes=len(rows),
        pairs=len(distinct(rows)),
        blind=int((votes.blind[selected] == 1).sum()),
        in_view=int(votes.verdict_in_view[selected].sum()),
        saw_models=int(votes.saw_models[selected].sum()),
        shuffled=int(votes.was_served[selected].sum()),
        with_judge=MatchRate(n=matches["n"], rate=matches["agreement"]),
        between_reviewers=_match_reviewers(
            votes.rows[independent], votes.scores[independent], prompts[votes.rows[independent]]
        ),
    )


def _count_checks(context: AnalysisContext) -> VoteCounts:
    sample = context.calibration.sample
    return _count_votes(context.data, sample.is_audit_vote, sample)


def _count_current_votes(context: AnalysisContext, *, all_votes: bool) -> VoteCounts:
    """Count every current vote, and take the rates of agreement from those that can measure it."""
    data = context.data
    headline = choose_headline(data, context.calibration.sample, all_votes=all_votes)
    sample = context.calibration.sample if headline.basis == "checks" else None
    return replace(
        _count_votes(data, data.votes.current),
        with_judge=_count_votes(data, headline.compared, sample).with_judge,
        between_reviewers=_count_votes(data, headline.independent).between_reviewers,
    )


def _count_direct_votes(direct: DirectVotes, data: PairData | None) -> VoteCounts:
    """Count the votes on pairs or, of single answers, the labels on each of the two."""
    shared = direct.shared
    cases = {
        item_id: hash(shared.cases[pair_id])
        for pair_id in direct.scores
        for item_id in shared.asked_of(pair_id)
    }
    votes = [
        vote._replace(pair_id=entry.pair_id)
        for entry in direct.sample.entries
        for vote in entry.votes
        if entry.pair_id and entry.pair_id in cases
    ]
    verdicts: Mapping[int, float | None] = {}
    if isinstance(shared, PairedSingles):
        # A judge's grades on the prompts that it learnt from would flatter it.
        learnt = set(learnt_prompts(shared.store, [shared.judge]))
        unseen = (key for key in direct.scores if shared.pairs[key].prompt_id not in learnt)
        verdicts = {
            side: shared.grades.get(side) for key in unseen for side in shared.asked_of(key)
        }
    elif data:
        # These votes are for the pair's stored sides, so the verdicts are swapped back to those.
        scores = swap_sides(data.testable_scores, data.swapped)
        is_used = np.isin(data.pair_ids, list(cases)) & ~np.isnan(scores)
        verdicts = dict(zip(data.pair_ids[is_used], scores[is_used], strict=True))

    by_item = defaultdict(list)
    with_judge = []
    for vote in votes:
        by_item[vote.pair_id].append(vote.value)
        if (verdict := verdicts.get(vote.pair_id)) is not None:
            with_judge.append((cases[vote.pair_id], verdict, vote.value))
    between = [
        (cases[item_id], *two) for item_id, own in by_item.items() for two in combinations(own, 2)
    ]
    return replace(
        _count_cast(votes),
        with_judge=_match_on_scale(shared.scale, with_judge),
        between_reviewers=_match_on_scale(shared.scale, between),
    )


def _match_on_scale(scale: Scale, compared: list[tuple[int, float, float]]) -> MatchRate:
    """Return how often two values agree. Each two come after the number of their case."""
    is_match = np.array([scale.agrees(first, second) for _, first, second in compared], dtype=bool)
    return _match_rate(is_match, numbered(np.array([case for case, _, _ in compared])))


def _count_cast(votes: list[CastVote]) -> VoteCounts:
    return VoteCounts(
        reviewers=len({vote.reviewer for vote in votes}),
        votes=len(votes),
        pairs=len({vote.pair_id for vote in votes}),
        blind=sum(vote.blind == 1 for vote in votes),
        in_view=sum(vote.blind == 0 for vote in votes),
        saw_models=sum(vote.saw_models for vote in votes),
        shuffled=sum(vote.was_served for vote in votes),
    )


def _match_reviewers(pairs: Ints, votes: Floats, prompts: Ints) -> MatchRate:
    compared = count_co_votes(votes, pairs)
    is_match = compared.first == compared.second
    return _match_rate(is_match, prompts[compared.vote], compared.counts)


def _match_rate(is_match: Mask, prompts: Ints, counts: Ints | None = None) -> MatchRate:
    """Return the rate of matches, where each entry stands for `counts` comparisons, or one."""
    weights = np.ones(len(is_match)) if counts is None else counts.astype(float)
    return MatchRate(n=int(weights.sum()), rate=mean_rate(is_match.astype(float), prompts, weights))
