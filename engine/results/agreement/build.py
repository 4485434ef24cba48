"""Putting an agreement together, from the votes on a judge's scored pairs."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from rejudge.db.connection.store import Store
from rejudge.db.derived.as_of import latest_change
from rejudge.db.errors import Option, RejudgeError
from rejudge.db.queries.pair_list import pair_line
from rejudge.db.queries.provenance import display_names
from rejudge.db.queries.rules import CONFIDENCE_BANDS
from rejudge.db.records import CATEGORY_COLUMN, Filters
from rejudge.engine.data.judging_gaps import verdict_notes
from rejudge.engine.data.learnt import learnt_votes_note
from rejudge.engine.data.pair_data import PairData, load_pair_data
from rejudge.engine.data.scores import (
    LOSS,
    TIE,
    WIN,
    confidence_band,
    disagree,
    outcomes_of,
    swap_sides,
)
from rejudge.engine.reports.result import suggested_command
from rejudge.engine.reports.table import HasPairs, Table, sourced_table, with_source
from rejudge.engine.results.agreement.biases import judge_biases, length_curve, reviewer_biases
from rejudge.engine.results.agreement.findings import alarms, worst_habit
from rejudge.engine.results.agreement.headline import Cases, Headline, choose_headline, in_view_note
from rejudge.engine.results.agreement.judge_comparison import compare_judges
from rejudge.engine.results.agreement.raters import (
    inter_rater_agreement,
    judge_rows,
    override_reasons,
    review_times,
)
from rejudge.engine.results.agreement.reliability import gives_probabilities, reliability_curve
from rejudge.engine.results.agreement.result import MAX_ROWS, Agreement, Group
from rejudge.engine.sampling.audit_sample import AuditSample, read_audit_sample
from rejudge.engine.sampling.sample import unused_draw_notes
from rejudge.engine.selection.criteria import question_of
from rejudge.engine.selection.names import choose_judge_or_panel, exclusion_notes
from rejudge.engine.selection.slices import Slicer
from rejudge.engine.stats.arrays import Ints, Mask, mean_by
from rejudge.engine.stats.flags import FLAGGED, PASSED, UNGRADED
from rejudge.engine.stats.grades import Labelled, judge_rates
from rejudge.engine.stats.intervals import Estimate, allowing_for_skips
from rejudge.engine.support.text import pluralize, shorten
from rejudge.engine.version import __version__

_OUR_GROUPINGS = ("model", "reviewer", "confidence", "sample", "view")
_PROMPT_WIDTH = 40
_NAME_WIDTH = 17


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
        cases = Cases(data, headline.compared, sample if are_checks else None)
        pace = review_times(store, data, filters.reviewers or votes.reviewer_names)
        is_unseen = ~data.is_learnt[votes.rows]
        reasons = override_reasons(store, data, votes.current & is_unseen)
        judges = judge_rows(store, filters, headline.only, cases)
        disagreements = _disagreements(store, cases)

    audit = Cases(data, sample.is_audit_vote, sample).matches()
    outcomes, confused = _confusion_matrix(cases)
    true_positives, true_negatives = _true_rates(cases, sample if are_checks else None)
    judge_bias = judge_biases(data)

    notes += _unused_vote_notes(data, headline)
    if are_checks:
        review = suggested_command("review", filters=Filters(criterion=filters.criterion))
        drawn = replace(sample.drawn, in_view=0)
        notes += unused_draw_notes(drawn, int(sample.skipped.sum()), review, data.scale.noun)
    queue = ["--queue", "disagreements"] if disagreements.rows else []
    named = [f"--judge={row.name}" for row in judges if row.name == judge and judges[1:]]

    result = Agreement(
        **cases.matches(),
        judge=judge,
        filters=str(filters),
        basis=headline.basis,
        kappa=cases.kappa(),
        true_positive_rate=true_positives,
        true_negative_rate=true_negatives,
        n_audit=audit["n"],
        audit_agreement=audit["agreement"],
        human_human=inter_rater_agreement(data, headline.independent),
        outcomes=outcomes,
        confusion=[[len(cell._pairs) for cell in row] for row in confused],
        by={
            **_agreement_by_group(cases, headline.compared, slicers),
            **_agreement_by_origin(
                data, votes.current & data.scored[votes.rows] & is_unseen, sample
            ),
        },
        judge_bias=judge_bias,
        reviewer_bias=reviewer_biases(data, headline.unswayed),
        reliability=reliability_curve(data, headline.compared),
        length_curve=length_curve(data, headline.unswayed),
        pace=pace,
        override_reasons=reasons,
        judges=judges,
        against=comparison,
        as_of=as_of,
        version=__version__,
        notes=list(notes),
        _scale=data.scale,
        _alarms=list(alarms(cases, dict(_split_by_model(cases)))),
        _habit=worst_habit(judge_bias, reviewer_biases(data, headline.compared)),
        _warnings=notes,
        _column=_grouping_name(slicers[-1]) if by else None,
        _disagreements=disagreements,
        _command=suggested_command("review", *queue, *named, filters=filters),
        _confused=confused,
        _question=question_of(store, filters.criterion),
        _display_names=display_names(store),
        _picked=0 if are_checks else int((headline.compared & ~votes.is_unpicked).sum()),
        _in_view=int((headline.compared & votes.verdict_in_view).sum()),
    )
    result.notes.extend(_reasons_for_gaps(result, data))
    return result


def _true_rates(cases: Cases, sample: AuditSample | None) -> list[Estimate | None]:
    """Return the judge's agreement with people's passes, and with their fails."""
    data = cases.data
    if data.scale.kind != "pass-fail" or not len(cases.rows):
        return [None, None]
    # A judge that was tried on only the labelled answers cannot say how many of all it would flag.
    if sample is None or round(sample.weights[sample.audited].sum()) > len(data.scores):
        return [cases.matches(cases.votes == label)["agreement"] for label in (WIN, LOSS)]
    grades = data.testable_scores
    groups = np.select([np.isnan(grades), grades > TIE], [UNGRADED, PASSED], FLAGGED)
    labelled = Labelled(groups, data.design.prompts, sample.scores, sample.weights * sample.audited)
    return [allowing_for_skips(cases.skipped_share, rate) for rate in judge_rates(labelled)]


def _confusion_matrix(cases: Cases) -> tuple[list[str], list[list[HasPairs]]]:
    """Return the outcomes, and the cases by the judge's (down) and the reviewer's (across)."""
    data = cases.data
    outcomes = np.stack([cases.verdicts, cases.votes])
    values = {"model": WIN, "tie": TIE, "baseline": LOSS}
    if data.scale.arity == 1:
        values = {choice.label: choice.value for choice in data.scale.choices}
    elif not data.baselines:
        # The sides have no meaning of their own, so the matrix goes by which answer came first.
        values = {"first": WIN, "tie": TIE, "second": LOSS}
        outcomes = swap_sides(outcomes, data.position[cases.rows] < 0)

    down, across = np.abs(outcomes[..., None] - list(values.values())).argmin(axis=2)
    pair_ids = data.pair_ids[cases.rows]
    places = range(len(values))
    return list(values), [
        [HasPairs(_pairs=pair_ids[(down == row) & (across == column)]) for column in places]
        for row in places
    ]


def _disagreements(store: Store, cases: Cases) -> Table:
    """Return the pairs on which the judge is furthest from the votes that count."""
    data = cases.data
    voted = mean_by(cases.rows, cases.votes, len(data.scores))
    rows = np.flatnonzero(disagree(voted, data.scores, data.scale))
    rows = rows[np.argsort(-np.abs(voted - data.scores)[rows], kind="stable")]

    lines = []
    for place, row in enumerate(rows[:MAX_ROWS]):
        line = pair_line(store, int(data.pair_ids[row]), data.criterion, "", data.judge)
        # Names of models often differ only in their last letters.
        sides = data.design.a[row], data.design.b[row]
        a, b = (shorten(data.models[model], _NAME_WIDTH, tail=8) for model in sides)
        values = np.array([data.scores[row], voted[row]])
        if data.scale.arity == 2:
            cells = [{WIN: a, TIE: "tie", LOSS: b}[outcome] for outcome in outcomes_of(values)]
        else:
            cells = [a, *map(data.scale.label, values.tolist())]
        prompt = shorten(line.instruction or line.question_id or "", _PROMPT_WIDTH)
        source = HasPairs(_pairs=np.roll(data.pair_ids[rows], -place))
        lines.append(with_source(source, [prompt, *cells]))
    header = ["Prompt", *(["Model"] if data.scale.arity == 1 else []), "Judge", "Reviewers"]
    title = f"Disagreements to read: {pluralize(len(rows), data.scale.noun)}"
    return sourced_table(title, header, lines)


def _grouping_name(slicer: Slicer) -> str:
    return f"column {slicer.column}" if slicer.column in _OUR_GROUPINGS else slicer.column


def _agreement_by_group(
    cases: Cases, compared: Mask, slicers: list[Slicer]
) -> dict[str, list[Group]]:
    """Split the votes behind the headline, which `compared` selects and `cases` holds."""
    data = cases.data
    prompt_ids = data.prompt_ids[cases.rows]
    splits = {"model": _split_by_model(cases)}
    for slicer in slicers:
        parts = slicer.split(prompt_ids.tolist(), Filters())
        masks = [(part.label, np.isin(prompt_ids, list(part.prompts))) for part in parts]
        splits[_grouping_name(slicer)] = iter(masks)
    splits["reviewer"] = _split_by_code(data.votes.reviewers[compared], data.votes.reviewer_names)
    if gives_probabilities(data):
        bands = confidence_band(data.scores[cases.rows])
        splits["confidence"] = _split_by_code(bands, CONFIDENCE_BANDS)
    return {name: _groups(cases, split) for name, split in splits.items()}


def _agreement_by_origin(
    data: PairData, selected_votes: Mask, sample: AuditSample
) -> dict[str, list[Group]]:
    """Split votes by how their pairs were chosen, and by what was in view."""
    cases = Cases(data, selected_votes)
    return {
        "sample": _groups(cases, _split_by_sample(data, selected_votes, sample)),
        "view": _groups(cases, _split_by_view(data, selected_votes)),
    }


def _groups(cases: Cases, split: Iterator[tuple[str, Mask]]) -> list[Group]:
    return [Group(**cases.matches(members), name=name) for name, members in split if members.any()]


# Each of the splits yields a group's name and a mask of its members, of shape (cases,).


def _split_by_code(codes: Ints, names: Sequence[str]) -> Iterator[tuple[str, Mask]]:
    """Split the cases by `codes`, which holds each one's index in `names`."""
    for code in np.unique(codes):
        yield names[code], codes == code


def _split_by_model(cases: Cases) -> Iterator[tuple[str, Mask]]:
    """Put each case in the groups of both of its models. A baseline has no group."""
    data = cases.data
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


def _unused_vote_notes(data: PairData, headline: Headline) -> Iterator[str]:
    """Say which votes were left out."""
    votes = data.votes
    item, vote = data.scale.noun, data.scale.vote_noun
    is_learnt = votes.current & data.is_learnt[votes.rows]
    if is_learnt.any():
        yield learnt_votes_note(int(is_learnt.sum()), vote)
    is_unseen = votes.current & ~is_learnt
    on_failed_pairs = int((is_unseen & ~data.scored[votes.rows]).sum())
    if data.judge and on_failed_pairs:
        yield f"Left out: {pluralize(on_failed_pairs, vote)} on {item}s whose verdict failed."

    keys = votes.pair_reviewer_keys
    is_unused = is_unseen & data.scored[votes.rows] & ~np.isin(keys, keys[headline.compared])
    in_view = int((is_unused & votes.verdict_in_view).sum())
    if in_view:
        yield in_view_note(in_view, vote)
    undrawn = int(is_unused.sum()) - in_view
    if undrawn:
        are_checks = headline.basis == "checks"
        where = "from outside the random checks" if are_checks else f"on picked {item}s"
        yield f"Not counted: {pluralize(undrawn, vote)} {where}. --votes all counts them."


def _reasons_for_gaps(result: Agreement, data: PairData) -> Iterator[str]:
    """Say why estimates are missing."""
    item, vote = data.scale.noun, data.scale.vote_noun
    if data.judge is None:
        yield "The store has no verdicts, so there is only agreement between reviewers."
    elif result.kappa is None:
        yield f"No kappa: it needs {vote}s on two prompts, and more than one outcome."
    if data.votes.current.any() and not result.human_human.n:
        yield f"No agreement between reviewers: no {item} has {vote}s that count from two of them."
    if len({row.n for row in result.judges if row.n}) > 1:
        yield f"To set two judges against the same {vote}s: `rejudge agreement --against JUDGE`."
