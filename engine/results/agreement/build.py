"""Putting an agreement together, from the votes on a judge's scored pairs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from rejudge.db.connection.store import Store
from rejudge.db.derived.as_of import latest_change
from rejudge.db.errors import Option, RejudgeError
from rejudge.db.queries.provenance import display_names
from rejudge.db.queries.rules import CONFIDENCE_BANDS
from rejudge.db.records import CATEGORY_COLUMN, Filters
from rejudge.engine.data.judging_gaps import verdict_notes
from rejudge.engine.data.learnt import learnt_votes_note
from rejudge.engine.data.pair_data import PairData, load_pair_data
from rejudge.engine.data.scores import OUTCOMES, confidence_band, outcomes_of, swap_sides
from rejudge.engine.reports.table import HasPairs
from rejudge.engine.results.agreement.biases import judge_biases, length_curve, reviewer_biases
from rejudge.engine.results.agreement.headline import Headline, choose_headline, in_view_note
from rejudge.engine.results.agreement.judge_comparison import compare_judges
from rejudge.engine.results.agreement.matches import MatchFields, count_matches
from rejudge.engine.results.agreement.raters import (
    inter_rater_agreement,
    judge_rows,
    override_reasons,
    review_times,
)
from rejudge.engine.results.agreement.reliability import gives_probabilities, reliability_curve
from rejudge.engine.results.agreement.result import Agreement, Group
from rejudge.engine.sampling.audit_sample import AuditSample, read_audit_sample
from rejudge.engine.sampling.sample import unused_draw_notes
from rejudge.engine.selection.criteria import question_of
from rejudge.engine.selection.names import choose_judge_or_panel, exclusion_notes
from rejudge.engine.selection.slices import Slicer
from rejudge.engine.stats.agreement import confusion, kappa
from rejudge.engine.stats.arrays import Floats, Ints, Mask
from rejudge.engine.stats.intervals import Estimate, allowing_for_skips
from rejudge.engine.stats.rates import mean_rate
from rejudge.engine.support.text import pluralize
from rejudge.engine.version import __version__

_OUR_GROUPINGS = ("model", "reviewer", "confidence", "sample", "view")


@dataclass(frozen=True, slots=True)
class _Cases:
    """Votes on scored pairs, each beside its pair's verdict. Every array has shape (cases,)."""

    rows: Ints
    """The index of the pair."""
    verdicts: Floats
    """The judge's outcome for side `a`."""
    votes: Floats
    """The reviewer's outcome for side `a`."""
    prompts: Ints
    """The number of the pair's prompt, by which intervals are clustered."""
    weights: Floats
    """How many pairs the pair stands for."""

    def matches(self, data: PairData, members: Mask | slice = slice(None)) -> MatchFields:
        """Compare the verdicts with the votes, in all cases or in some."""
        return count_matches(
            self.verdicts[members],
            self.votes[members],
            prompts=self.prompts[members],
            pair_ids=data.pair_ids[self.rows[members]],
            sampling_weights=self.weights[members],
        )


@dataclass(frozen=True, slots=True)
class _ConfusionMatrix:
    """The cases by the judge's outcome (down) and the reviewer's (across)."""

    labels: list[str]
    counts: list[list[int]]
    pairs: list[list[HasPairs]]


def build_agreement(
    store: Store,
    judge: str | None,
    filters: Filters,
    *,
    against: str | None = None,
    margin: float | None = None,
    by: str | None = None,
) -> Agreement:
    """Compare a judge with the votes of the reviewers in the filters, or of everyone."""
    if by and against:
        raise RejudgeError(
            Option("by"), " does not go with ", Option("against"), ". Use ", Option("where"), "."
        )
    if margin is not None and against is None:
        raise RejudgeError(Option("margin"), " goes with ", Option("against"), ".")
    with store.reading():
        comparison = None
        if against is not None:
            comparison = compare_judges(store, judge, against, filters, margin=margin)
        judge, notes = choose_judge_or_panel(store, judge, filters.criterion)
        notes.extend(verdict_notes(store, judge, filters.criterion))
        notes += exclusion_notes(store)
        data = load_pair_data(store, judge, filters, measures=("has_list",))
        slicers = [Slicer(store, column) for column in (CATEGORY_COLUMN, by) if column]
        sample = read_audit_sample(store, data, filters)
        as_of = latest_change(store)

        # The masks in this function have shape (votes,).
        votes = data.votes
        headline = choose_headline(data, sample, all_votes=filters.all_votes)
        are_checks = headline.basis == "checks"
        pace = review_times(store, data, filters.reviewers or votes.reviewer_names)
        is_unseen = ~data.is_learnt[votes.rows]
        reasons = override_reasons(store, data, votes.current & is_unseen)
        judges = judge_rows(store, filters, headline.only)

    is_testable = data.scored[votes.rows] & is_unseen
    cases = _select_cases(data, headline.compared, sample if are_checks else None)
    audit_cases = _select_cases(data, sample.is_audit_vote & is_testable, sample)
    matrix = _confusion_matrix(data, cases)

    skipped_share = _skipped_share(data, sample)
    matches = cases.matches(data)
    if are_checks:
        matches["agreement"] = allowing_for_skips(skipped_share, matches["agreement"])
        matches["agreement_no_ties"] = allowing_for_skips(
            skipped_share, matches["agreement_no_ties"]
        )

    result = Agreement(
        **matches,
        judge=judge,
        filters=str(filters),
        basis=headline.basis,
        kappa=kappa(cases.verdicts, cases.votes, cases.prompts, sides_differ=bool(data.baselines)),
        n_audit=len(audit_cases.rows),
        audit_agreement=allowing_for_skips(skipped_share, _audit_agreement(audit_cases)),
        human_human=inter_rater_agreement(data, headline.independent),
        outcomes=matrix.labels,
        confusion=matrix.counts,
        by={
            **_agreement_by_group(data, cases, headline.compared, slicers),
            **_agreement_by_origin(data, votes.current & is_testable, sample),
        },
        judge_bias=judge_biases(data),
        reviewer_bias=reviewer_biases(data, headline.unswayed),
        reliability=reliability_curve(data, headline.compared),
        length_curve=length_curve(data, headline.unswayed),
        pace=pace,
        override_reasons=reasons,
        judges=judges,
        against=comparison,
        as_of=as_of,
        version=__version__,
        notes=notes,
        _confused=matrix.pairs,
        _question=question_of(store, filters.criterion),
        _display_names=display_names(store),
        _audited=HasPairs(_pairs=data.pair_ids[audit_cases.rows]),
        _picked=0 if are_checks else int((headline.compared & ~votes.is_unpicked).sum()),
        _in_view=int((headline.compared & votes.verdict_in_view).sum()),
    )
    result.notes.extend(_notes(result, data, headline))
    if are_checks:
        drawn = replace(sample.drawn, in_view=0)
        result.notes.extend(unused_draw_notes(drawn, int(sample.skipped.sum()), "rejudge review"))
    return result


def _select_cases(data: PairData, selected_votes: Mask, sample: AuditSample | None) -> _Cases:
    """Return some votes as cases, weighted by the sample that they are from, if any."""
    rows = data.votes.rows[selected_votes]
    return _Cases(
        rows=rows,
        verdicts=outcomes_of(data.scores[rows]),
        votes=data.votes.scores[selected_votes],
        prompts=data.design.prompts[rows],
        weights=sample.weights[rows] if sample else np.ones(len(rows)),
    )


def _audit_agreement(cases: _Cases) -> Estimate | None:
    """Estimate the agreement on all pairs. The votes on one pair share that pair's weight."""
    votes_on_same_pair = np.bincount(cases.rows)[cases.rows]
    is_match = cases.votes == cases.verdicts
    return mean_rate(is_match.astype(float), cases.prompts, cases.weights / votes_on_same_pair)


def _skipped_share(data: PairData, sample: AuditSample) -> float:
    """Return the share of the drawn pairs that could test the judge, and have no vote."""
    is_testable = data.scored & ~data.is_learnt
    skipped = int((sample.skipped & is_testable).sum())
    return skipped / max(skipped + int((sample.audited & is_testable).sum()), 1)


def _confusion_matrix(data: PairData, cases: _Cases) -> _ConfusionMatrix:
    if data.baselines:
        labels = ["model", "tie", "baseline"]
        verdicts = cases.verdicts
        votes = cases.votes
    else:
        # The sides have no meaning of their own, so the matrix goes by which answer came first.
        labels = ["first", "tie", "second"]
        b_came_first = data.position[cases.rows] < 0
        verdicts = swap_sides(cases.verdicts, b_came_first)
        votes = swap_sides(cases.votes, b_came_first)

    pair_ids = data.pair_ids[cases.rows]
    pairs = []
    for verdict in OUTCOMES:
        cells = [(verdicts == verdict) & (votes == vote) for vote in OUTCOMES]
        pairs.append([HasPairs(_pairs=pair_ids[in_cell]) for in_cell in cells])
    return _ConfusionMatrix(labels=labels, counts=confusion(verdicts, votes).tolist(), pairs=pairs)


def _agreement_by_group(
    data: PairData, cases: _Cases, compared: Mask, slicers: list[Slicer]
) -> dict[str, list[Group]]:
    """Split the votes behind the headline, which `compared` selects and `cases` holds."""
    prompt_ids = data.prompt_ids[cases.rows]
    splits = {"model": _split_by_model(data, cases)}
    for slicer in slicers:
        name = slicer.column
        parts = slicer.split(prompt_ids.tolist(), Filters())
        masks = [(part.label, np.isin(prompt_ids, list(part.prompts))) for part in parts]
        splits[f"column {name}" if name in _OUR_GROUPINGS else name] = iter(masks)
    splits["reviewer"] = _split_by_code(data.votes.reviewers[compared], data.votes.reviewer_names)
    if gives_probabilities(data):
        bands = confidence_band(data.scores[cases.rows])
        splits["confidence"] = _split_by_code(bands, CONFIDENCE_BANDS)
    return {name: _groups(data, cases, split) for name, split in splits.items()}


def _agreement_by_origin(
    data: PairData, selected_votes: Mask, sample: AuditSample
) -> dict[str, list[Group]]:
    """Split votes by how their pairs were chosen, and by what was in view."""
    cases = _select_cases(data, selected_votes, None)
    return {
        "sample": _groups(data, cases, _split_by_sample(data, selected_votes, sample)),
        "view": _groups(data, cases, _split_by_view(data, selected_votes)),
    }


def _groups(data: PairData, cases: _Cases, split: Iterator[tuple[str, Mask]]) -> list[Group]:
    return [
        Group(**cases.matches(data, members), name=name) for name, members in split if members.any()
    ]


# Each of the splits yields a group's name and a mask of its members, of shape (cases,).


def _split_by_code(codes: Ints, names: Sequence[str]) -> Iterator[tuple[str, Mask]]:
    """Split the cases by `codes`, which holds each one's index in `names`."""
    for code in np.unique(codes):
        yield names[code], codes == code


def _split_by_model(data: PairData, cases: _Cases) -> Iterator[tuple[str, Mask]]:
    """Put each case in the groups of both of its models. A baseline has no group."""
    models_a = data.design.a[cases.rows]
    models_b = data.design.b[cases.rows]
    for model, name in enumerate(data.models):
        if name not in data.baselines:
            yield name, (models_a == model) | (models_b == model)


def _split_by_sample(
    data: PairData, compared: Mask, sample: AuditSample
) -> Iterator[tuple[str, Mask]]:
    """Set apart the audit votes, together with their reviewers' later votes on the same pairs."""
    keys = data.votes.pair_reviewer_keys
    in_audit = np.isin(keys[compared], keys[sample.is_audit_vote])
    yield "audit", in_audit
    yield "hand-picked", ~in_audit


def _split_by_view(data: PairData, compared: Mask) -> Iterator[tuple[str, Mask]]:
    blind = data.votes.blind[compared]
    yield "verdict in view", blind == 0
    yield "blind", blind == 1
    yield "not recorded", np.isnan(blind)


def _notes(result: Agreement, data: PairData, headline: Headline) -> Iterator[str]:
    """Yield the reasons for missing estimates, and say which votes were left out."""
    votes = data.votes
    if data.judge is None:
        yield "The store has no verdicts, so there is only agreement between reviewers."
    elif not result.n:
        yield "No scored verdict has a vote that counts yet. Cast some with `rejudge review`."
    elif result.kappa is None:
        yield "No kappa: it needs votes on two prompts, and more than one outcome."

    is_learnt = votes.current & data.is_learnt[votes.rows]
    if is_learnt.any():
        yield learnt_votes_note(int(is_learnt.sum()))
    is_unseen = votes.current & ~is_learnt
    on_failed_pairs = int((is_unseen & ~data.scored[votes.rows]).sum())
    if data.judge and on_failed_pairs:
        yield f"Left out: {pluralize(on_failed_pairs, 'vote')} on pairs whose verdict failed."

    keys = votes.pair_reviewer_keys
    is_unused = is_unseen & data.scored[votes.rows] & ~np.isin(keys, keys[headline.compared])
    in_view = int((is_unused & votes.verdict_in_view).sum())
    if in_view:
        yield in_view_note(in_view)
    undrawn = int(is_unused.sum()) - in_view
    if undrawn:
        where = (
            "from outside the random checks" if headline.basis == "checks" else "on picked pairs"
        )
        yield f"Not counted: {pluralize(undrawn, 'vote')} {where}. --votes all counts them."

    if votes.current.any() and not result.human_human.n:
        yield "No agreement between reviewers: no pair has votes that count from two of them."
    if len({row.n for row in result.judges if row.n}) > 1:
        yield "To set two judges against the same votes: `rejudge agreement --against JUDGE`."
    if data.judge and not result.judge_bias.prefers_first.n:
        yield "Position bias is unknown: the verdicts do not say which answer the judge saw first."
