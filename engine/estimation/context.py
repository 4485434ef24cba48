"""What a leaderboard and a comparison both start from: the pairs, and their calibration."""

from dataclasses import dataclass, replace

from rejudge.db.connection.store import Store
from rejudge.db.derived.as_of import latest_change
from rejudge.db.errors import Message, Option, RejudgeError
from rejudge.db.queries import benchmarks, criteria, summary
from rejudge.db.records import Filters
from rejudge.engine.data.judging_gaps import verdict_notes
from rejudge.engine.data.pair_data import PairData, load_pair_data
from rejudge.engine.estimation.calibration import Calibration, CalibrationMethod
from rejudge.engine.estimation.length_control import STYLE_MEASURES, LengthMethod
from rejudge.engine.sampling.audit_sample import read_audit_sample
from rejudge.engine.selection.names import choose_judge_or_panel, exclusion_notes


@dataclass(frozen=True, slots=True)
class AnalysisOptions:
    """What a user has asked of a leaderboard or a comparison."""

    judge: str | None
    """The judge's name or the start of it. None means the default judge."""
    filters: Filters
    """Which prompts to use. `filters.models` changes no estimate: the fits use every model."""
    baseline: str | None
    """A model's name, `NO_BASELINE`, or None to work it out from the verdicts."""
    length_control: LengthMethod
    calibration: CalibrationMethod
    style: bool = False
    """Whether length control also holds markdown equal."""
    by: str | None = None
    """The column to break the result down by."""


@dataclass(frozen=True, slots=True)
class AnalysisContext:
    """The data that some options select."""

    data: PairData
    calibration: Calibration
    as_of: str | None
    """When the store last changed."""
    notes: list[str]
    """What a reader should know about the choice of judge, baseline and prompts."""


def load_context(store: Store, options: AnalysisOptions) -> AnalysisContext:
    """Read the pairs of every model and calibrate them. Having no pairs is an error."""
    context = find_context(store, options)
    if context is None:
        judge, _ = choose_judge_or_panel(store, options.judge, options.filters.criterion)
        raise RejudgeError(_no_pairs_message(store, judge, replace(options.filters, models=())))
    return context


def find_context(store: Store, options: AnalysisOptions) -> AnalysisContext | None:
    """Do as `load_context` does, or return None if no pair fits."""
    judge, judge_notes = choose_judge_or_panel(store, options.judge, options.filters.criterion)
    filters = replace(options.filters, models=())
    measures = STYLE_MEASURES if options.style else ()
    data = load_pair_data(store, judge, filters, baseline=options.baseline, measures=measures)
    if not data.models:
        return None
    data.check_model_count()

    sample = read_audit_sample(store, data, filters)
    return AnalysisContext(
        data=data,
        calibration=Calibration(data, sample, options.calibration),
        as_of=latest_change(store),
        notes=[
            *judge_notes,
            *verdict_notes(store, judge, filters.criterion),
            *data.notes,
            *exclusion_notes(store),
        ],
    )


def _no_pairs_message(store: Store, judge: str | None, filters: Filters) -> str:
    if judge and not any(summary.judges(store, filters.criterion).values()):
        return (
            f"Every verdict of {judge} is on an answer that a later run has replaced. "
            "Run your `rejudge judge` command again."
        )
    if judge and str(filters.of_pairs()):
        return f"No pair that {judge} judged fits {filters.of_pairs()}."
    if filters.criterion:
        return Message(
            f"There are no verdicts or votes on {filters.criterion} yet. Give ",
            Option("criterion"),
            " to `rejudge judge` or `rejudge review`.",
        )
    if criteria.in_use(store, arity=2):
        names = ", ".join(criteria.in_use(store, arity=2))
        return Message(
            "There are no overall verdicts or votes. Name one of these with ",
            Option("criterion"),
            f": {names}.",
        )
    if summary.graders(store):
        return "The store's grades make no pairs to rank by. See `rejudge grades`."
    if benchmarks.benchmarked_models(store):
        return (
            "Imported results stand beside a judge's verdicts, and there are none yet. "
            "See `rejudge correlate`."
        )
    return (
        "The store has no verdicts or votes between two models. "
        "`rejudge status` names the next step."
    )
