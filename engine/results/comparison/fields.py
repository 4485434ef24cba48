"""What a comparison of two models holds."""

from dataclasses import dataclass, field
from typing import Literal

from rejudge.db.records import CATEGORY_COLUMN
from rejudge.db.scales import PREFERENCE, Scale
from rejudge.db.traces import Image
from rejudge.engine.results.comparison.costs import Cost
from rejudge.engine.results.comparison.indirect import IndirectEstimate
from rejudge.engine.results.comparison.judge import JudgeLead, JudgingGap
from rejudge.engine.results.comparison.slices import SliceLead
from rejudge.engine.results.provenance import MatchRate, Provenance
from rejudge.engine.results.tags import TagCount
from rejudge.engine.sampling.head_to_head import HeadToHead
from rejudge.engine.stats.intervals import Estimate
from rejudge.engine.stats.sequential import Decision

DIFFERENCES = ("win_rate", "lc_win_rate", "calibrated_win_rate", "calibrated_lc_win_rate")


@dataclass(frozen=True, slots=True)
class CategoryLead:
    """The lead of `a` over `b` on one category of prompts."""

    category: str
    """The category's name."""
    n: int
    """The number of its prompts that count."""
    lead: Estimate
    """The raw lead: by the judge, as in `judge_lead`, or by the votes if it has none."""


@dataclass(frozen=True, slots=True)
class LostPrompt:
    """A prompt on which `a` did worse than `b`."""

    pair_id: str
    """The pair that has the answer of `a`."""
    instruction: str | None
    """The prompt's last turn, if its text is known."""
    category: str | None
    """The prompt's category."""
    lead: float
    """The lead of `a` here, in points or scores, which is negative. Votes override the verdict."""
    case_id: str | None = None
    """The prompt's case id or question id, if it has one."""
    _images: tuple[Image, ...] = field(default=(), repr=False, compare=False)


@dataclass(frozen=True, slots=True)
class Tally:
    """How `a` did, prompt by prompt. What counts as one prompt in `n` goes by its mean score."""

    wins: int
    """The prompts on which it won more than half or, of single answers, was graded better."""
    ties: int
    """Those on which the two came out the same."""
    losses: int
    """Those on which it did worse."""


@dataclass(frozen=True, slots=True)
class CriterionDecision:
    """The comparison on one criterion, in brief. `--criterion` gives the rest."""

    criterion: str
    """The criterion's name."""
    decision: Decision
    """As for the whole comparison."""
    decided_by: Literal["people", "judge"] | None
    """Who reached the decision. None while it is open."""
    head_to_head: HeadToHead | None
    """People's votes on it, if there are any."""
    judge_lead: JudgeLead | None
    """The lead by its default judge, if it has one."""
    _scale: Scale = field(default=PREFERENCE, repr=False, compare=False)


@dataclass(frozen=True, slots=True)
class ComparisonFields:
    """The data of a `Comparison`, from which its tables and its plot are made."""

    a: str
    """The first model. A positive difference is in its favour."""
    b: str
    """The second model."""
    n: int
    """The number of prompts on which the judge scored both. The four differences are over these."""
    win_rate: Estimate | None
    """The difference in the judge's win rates. None if it has scored no prompt for both.

    With no baseline, each model's win rate is against its own opponents.
    """
    lc_win_rate: Estimate | None
    """The difference in length-controlled win rates. None if too few pairs have texts."""
    calibrated_win_rate: Estimate | None
    """The difference in calibrated win rates. None until the audit is large enough."""
    calibrated_lc_win_rate: Estimate | None
    """The difference in calibrated win rates if answers were equally long."""
    settled: bool
    """Whether people have decided. It is safe to stop as soon as they have."""
    votes_needed: int | None
    """The median forecast of the further head-to-head votes that a decision takes.

    It is 0 if people have decided, and None if no prompt is left to vote on.
    """
    summary: str
    """The conclusion, who reached it, and the command to run next."""
    judge: str | None
    """The judge whose verdicts were used. None if the store has none."""
    baseline: str | None
    """The model that win rates are against, if any. Several are joined by commas."""
    length_control: str | None
    """The method behind `lc_win_rate`: `alpaca`, `pooled`, or None if there are too few pairs."""
    style: bool
    """Whether the length-controlled differences also hold markdown equal."""
    calibration: str
    """The method behind the calibrated differences: `pooled` or `ppi`."""
    filters: str
    """The filters that were applied, in words. Empty if there were none."""
    as_of: str | None
    """When the data last changed. Give it to `--as-of` for the same result again."""
    version: str
    """The version of rejudge that made this result."""
    notes: list[str]
    """What a reader should know: caveats, and the reasons for missing estimates."""
    decision: Decision = "open"
    """`a` or `b` for the better model, `equivalent` if they are within `margin`, or `open`."""
    decided_by: Literal["people", "judge"] | None = None
    """Who reached the decision. None while it is open."""
    margin: float = 5.0
    """The largest lead, in points or scores, at which the two still count as equivalent."""
    head_to_head: HeadToHead | None = None
    """People's votes on `a` beside `b`, from random draws. None if there are none."""
    judge_lead: JudgeLead | None = None
    """What the judge's decision rests on. None if its verdicts do not connect the two."""
    indirect: IndirectEstimate | None = None
    """What other votes suggest, if there is neither of those two. It decides nothing."""
    votes_needed_range: tuple[int, int] | None = None
    """The range that holds the further votes four times out of five. It may pass those left."""
    n_unjudged: int = 0
    """The number of prompts that `b` has answered with no usable verdict on the latest answers."""
    n_missing: int = 0
    """The number of prompts that only `b` has answered. Each is a loss for `a`.

    They count in the decision, `judge_lead` and `head_to_head`, and not in the four differences.
    """
    by_category: tuple[CategoryLead, ...] = ()
    """The lead in each category, the worst for `a` first. Empty if there are fewer than two."""
    lost: tuple[LostPrompt, ...] = ()
    """The prompts that `a` lost most clearly, up to ten."""
    criteria: tuple[CriterionDecision, ...] = ()
    """With the overall preference, each criterion that has verdicts or votes."""
    by: str = CATEGORY_COLUMN
    """The column that `slices` goes by."""
    slices: tuple[SliceLead, ...] = ()
    """The lead for each of its values, the worst for `a` first."""
    costs: tuple[Cost, ...] = ()
    """Each column of latency, duration, tokens or cost that both models' answers have."""
    people_tally: Tally | None = None
    """Wins, ties and losses on the `n` prompts of `head_to_head`."""
    judge_tally: Tally | None = None
    """The same on those of `judge_lead`. None if that is through a baseline or ratings."""
    between_reviewers: MatchRate = field(default_factory=MatchRate)
    """How often two reviewers agreed, where `head_to_head` has a second vote."""
    tags: tuple[TagCount, ...] = ()
    """Each tag on either model's answers to the shared prompts, the commonest first."""
    _findings: tuple[str, str] = field(default=("", ""), repr=False, compare=False)
    """The summary without its advice, and the same with the models' display names."""
    _provenance: Provenance = field(default_factory=Provenance, repr=False, compare=False)
    _next_steps: tuple[str, ...] = field(default=(), repr=False, compare=False)
    _gap: JudgingGap = field(default_factory=JudgingGap, repr=False, compare=False)
    _scale: Scale = field(default=PREFERENCE, repr=False, compare=False)
    _half_audit: Estimate | None = field(default=None, repr=False, compare=False)
    _leans: tuple[Estimate, ...] = field(default=(), repr=False, compare=False)
