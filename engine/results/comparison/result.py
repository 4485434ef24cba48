"""The result of comparing two models: its gate for a build, and its report."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal, Self, get_args

from rejudge.db.errors import Option, OptionError, RejudgeError
from rejudge.engine.reports.chart import Panels
from rejudge.engine.reports.result import (
    Result,
    caption_for,
    estimate_columns,
    named_columns,
    page_title,
    paper_caption,
    paper_tables,
)
from rejudge.engine.reports.table import Report
from rejudge.engine.results.comparison.fields import (
    DIFFERENCES,
    ComparisonFields,
)
from rejudge.engine.results.comparison.judge import JudgeLead
from rejudge.engine.results.comparison.people import contradicts
from rejudge.engine.results.comparison.tables import comparison_panels, comparison_tables
from rejudge.engine.results.comparison.tags import where_it_loses
from rejudge.engine.results.metrics import CALIBRATION_METHODS, length_method
from rejudge.engine.results.tags import tag_key
from rejudge.engine.support.text import join_truncated, pluralize

FailIf = Literal["worse", "not-better"]

_NOT_IN_CSV = (
    "notes",
    "head_to_head",
    "judge_lead",
    "indirect",
    "votes_needed_range",
    "by_category",
    "by",
    "slices",
    "costs",
    "tags",
    "lost",
    "criteria",
    "people_tally",
    "judge_tally",
    "between_reviewers",
)
_SLICE_CAVEAT = "Of many slices, one may stand out by chance."
_TIES = "A tie counts as half a win."


@dataclass(frozen=True, slots=True)
class Comparison(ComparisonFields, Result):
    """Two models compared. Each difference is `a`'s rate less `b`'s, in percentage points."""

    def fails(self, fail_if: FailIf) -> bool:
        """Say whether a build should fail, with `a` as the new version and `b` as the old.

        People decide where they have. Otherwise the judge does, and then `a` is worse if either
        its raw or its length-controlled lead is clearly negative, or people's votes so far are.

        Args:
            fail_if: "worse" fails if `a` is clearly worse, and "not-better" unless it is clearly
                better.

        Raises:
            RejudgeError: If `b` lacks over a tenth of the prompts of `a`, or if it is up to the
                judge and over a tenth of the judging is missing or people dispute the loss.
        """
        if fail_if not in get_args(FailIf):
            raise OptionError(
                "fail_if", f"There is no gate '{fail_if}'. Choose worse or not-better."
            )
        if self._gap.lacks_b:
            raise RejudgeError(
                f"The gate cannot tell: {self._gap.describe_lack(self.a, self.b)}. "
                f"Import all of the answers of {self.b} together."
            )
        if self.settled:
            return self.decision == "b" if fail_if == "worse" else self.decision != "a"

        lead = self.judge_lead
        if lead is None:
            raise RejudgeError(
                f"The gate cannot tell: no judge has compared {self.a} with {self.b} in these "
                "runs, and people have not decided. Run `rejudge judge`, with any ",
                Option("criterion"),
                " that you gave here.",
            )
        if self._gap.is_large:
            raise RejudgeError(
                f"The gate cannot tell: on {self.n_unjudged:,} of "
                f"{pluralize(self._gap.prompts, 'prompt')} an answer or a verdict is "
                "missing, or the verdict failed. Finish generating and judging first."
            )
        return self._is_worse(lead) if fail_if == "worse" else self.decision != "a"

    def _is_worse(self, lead: JudgeLead) -> bool:
        """Say whether `a` is clearly behind, while people have not decided."""
        if any(lean.high < 0 for lean in self._leans):
            return True
        if self._half_audit and self._half_audit.high < 0 <= lead.raw.high:
            raise RejudgeError(
                f"The gate cannot tell: people's labels put {self.a} behind {self.b}, but only one "
                "of the two has been audited. Audit the other, or label both with "
                "`rejudge review --compare`."
            )
        losses = [estimate.value for estimate in lead.estimates if estimate.high < 0]
        for loss in losses:
            if not any(
                contradicts(lean, "b", loss, self.margin, self._scale.point) for lean in self._leans
            ):
                return True
        if losses:
            raise RejudgeError(
                f"The gate cannot tell: the judge finds {self.a} worse than {self.b}, and people's "
                "votes so far contradict it. Vote until people have decided."
            )
        return False

    def report(self, *, brief: bool = False) -> Report:
        """Return the finding in a sentence, and the tables that have anything to show."""
        length_control = length_method(self.length_control, style=self.style)
        methods = {"Baseline": self.baseline, "Length control (LC)": length_control}
        if self.calibrated_win_rate:
            methods["Calibration"] = CALIBRATION_METHODS[self.calibration]
        key = [_TIES] if self.head_to_head and self._scale.arity == 2 else []
        if self.between_reviewers.rate:
            key.append(f"{self.between_reviewers.between_reviewers()}.")
        if any(row.people_lead or row.audit_lead for row in self.slices):
            key.append(_SLICE_CAVEAT)
        return Report(
            tables=comparison_tables(self),
            caption=caption_for(self, {"Baseline": self.baseline} if brief else methods),
            notes=self.notes,
            summary=self.summary,
            details=where_it_loses(self.tags, self.a, self.b),
            key=key + tag_key(self.tags),
        )

    def to_records(self) -> list[dict[str, Any]]:
        """Return a row for each metric, with the other fields repeated in all of them."""
        records: list[dict[str, Any]] = []
        left_out = (*DIFFERENCES, *_NOT_IN_CSV)
        shared_columns = {
            name: value for name, value in self.to_dict().items() if name not in left_out
        }
        direct = self.head_to_head
        shared_columns["head_to_head_n"] = direct.n if direct else None
        direct_rate = estimate_columns(direct.win_rate if direct else None)
        shared_columns |= named_columns("head_to_head_win_rate", direct_rate)
        judge_lead = estimate_columns(self.judge_lead.raw if self.judge_lead else None)
        shared_columns |= named_columns("judge_lead", judge_lead)
        for rater, tally in {"people": self.people_tally, "judge": self.judge_tally}.items():
            for count in ("wins", "ties", "losses"):
                shared_columns[f"{rater}_{count}"] = getattr(tally, count, None)
        for metric in DIFFERENCES:
            records.append(
                {"figure": metric, **estimate_columns(getattr(self, metric)), **shared_columns}
            )
        return records

    def without_words(self) -> Self:
        """Return a copy that names the lost prompts only by their ids, to be posted."""
        lost = tuple(replace(each, instruction=None, _images=()) for each in self.lost)
        return replace(self, lost=lost)

    def _page(self) -> tuple[str, Report]:
        named = self._with_display_names()
        report = replace(named.report(), summary=self.summary.replace(*self._findings))
        # Beside its prompt, a pair's id tells a reader nothing.
        noun = self._scale.noun.capitalize()
        tables = [table.without(noun) if table.images else table for table in report.tables]
        report = replace(report, tables=tables)
        return page_title(f"{named.a} against {named.b}", self._provenance.question), report

    def _latex(self) -> str:
        # The lost prompts are for reading at one's desk, and their ids mean nothing in a paper.
        named = replace(self._with_display_names(), lost=())
        caption = paper_caption(named, _paper_sentences(named))
        return paper_tables(named.report(), caption, f"comparison {self.a} {self.b} {self.filters}")

    def _panels(self) -> Panels:
        return comparison_panels(self._with_display_names())

    def _with_display_names(self) -> Self:
        """Return a copy with the models under their display names, except in the summary."""
        facts = self._provenance
        tags = tuple(
            replace(each, model=facts.display_name(each.model or "")) for each in self.tags
        )
        return replace(
            self,
            tags=tags,
            a=facts.display_name(self.a),
            b=facts.display_name(self.b),
            baseline=facts.baseline_name(self.baseline),
        )


def without_advice(result: Comparison) -> Comparison:
    """Return a copy whose summary is only the finding, for a gate."""
    return replace(result, summary=f"{result._findings[0]}.")


def explain_gate(result: Comparison, fail_if: FailIf) -> Iterator[str]:
    """Say why the gate fails, or which losses it passes because it does not test them."""
    if result.fails(fail_if):
        finding = "clearly worse" if fail_if == "worse" else "not clearly better"
        yield f"The gate fails: {result.a} is {finding} than {result.b}{_grounds(result, fail_if)}."
        if result.n_missing:
            yield f"It has no answer to {pluralize(result.n_missing, 'prompt')}: each is a loss."
        if fail_if == "not-better" and result.decision == "open":
            yield from result._next_steps
        return
    lost = [each.criterion for each in result.criteria if each.decision == "b"]
    if lost:
        yield (
            f"The gate passes on the overall preference, but {result.a} is worse on "
            f"{join_truncated(lost)}. To gate on a criterion, run it with --criterion NAME."
        )


def _grounds(result: Comparison, fail_if: FailIf) -> str:
    """Name the one estimate that shows a loss, where the judge's two do not agree on it."""
    if fail_if != "worse" or result.decision == "b" or result.judge_lead is None:
        return ""
    if all(estimate.high >= 0 for estimate in result.judge_lead.estimates):
        return " by people's votes so far, whatever the judge says"
    if result.judge_lead.raw.high < 0:
        return " by the judge's raw verdicts, if not at equal length"
    return " by the judge, at equal length"


def _paper_sentences(result: Comparison) -> list[str]:
    judge = result._provenance.judge_name(result.judge)
    sentences = [f"The judge is {judge}."] if judge else []
    method = "with a tie as half a win" if result._scale.arity == 2 else "prompt by prompt"
    sentences.append(f"{result.a} is compared with {result.b}, {method}.")
    if result.baseline:
        sentences.append(f"The baseline is {result.baseline}.")
    if result.n_missing:
        answers = pluralize(result.n_missing, "missing answer")
        sentences.append(f"{result.a} has {answers}, each counted as a loss.")
    return sentences
