"""A comparison in words: what was decided and by whom, and then the command to run next."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from rejudge.db.records import ALL_VOTES, Filters
from rejudge.db.scales import Scale
from rejudge.engine.reports.result import suggested_command
from rejudge.engine.results.comparison.indirect import IndirectEstimate
from rejudge.engine.results.comparison.judge import JudgeLead, JudgingGap, as_win_rate
from rejudge.engine.results.comparison.people import PeopleAssessment
from rejudge.engine.sampling.head_to_head import (
    check_margin,
    counted_noun,
    describe_decision,
    describe_gap,
    describe_points,
    describe_share,
    describe_votes,
)
from rejudge.engine.stats.intervals import Estimate
from rejudge.engine.stats.sequential import Decision
from rejudge.engine.support.text import pluralize


@dataclass(frozen=True, slots=True, kw_only=True)
class Summary:
    """What the summary of a comparison is written from."""

    a: str
    b: str
    margin: float
    filters: Filters
    scale: Scale
    people: PeopleAssessment
    judge_lead: JudgeLead | None
    indirect: IndirectEstimate | None
    audit_lean: Estimate | None
    """On single answers, the lead by each model's own audit."""
    judge_decision: Decision
    is_contradicted: bool
    """Whether people's votes speak against the judge's decision, which then does not stand."""
    gap: JudgingGap
    are_identical: bool
    """Whether the two gave the same answer to every prompt that they share."""

    def __str__(self) -> str:
        steps = self.next_steps()
        return ". ".join([self.finding(), *self._forecast(), *steps]) + ("" if steps else ".")

    def finding(self) -> str:
        """Return what was decided and by whom, with no advice."""
        scope = str(replace(self.filters, criterion="", all_votes=False))
        scope = ", ".join(part for part in (self.filters.criterion, scope) if part)
        opening = f"On {scope}: " if scope else ""
        if self.filters.all_votes:
            opening = f"Counting {ALL_VOTES}. {opening}"
        if self.people.decision != "open":
            finding = f"Settled. {self._people_decision()}"
        else:
            finding = self._finding_so_far()
        sentences = [opening + finding, *self._unanswered()]
        if self.are_identical:
            which = "shared answers" if self.gap.missing or self.gap.only_in_a else "answers"
            sentences.append(f"All the {which} of {self.a} and {self.b} are identical")
        return ". ".join(sentences)

    def next_steps(self) -> list[str]:
        """Return what would bring a decision by people nearer, if anything would."""
        return [] if self.people.decision != "open" or self.are_identical else [self._next_step()]

    def _forecast(self) -> Iterator[str]:
        people = self.people
        if not (people.forecast and people.head_to_head and people.prompts_left):
            return
        outlook = people.forecast.outlook(people.head_to_head.n, people.prompts_left)
        if outlook == "near":
            votes = pluralize(people.forecast.high, f"more {counted_noun(self.scale)}")
            yield f"People are likely to decide within {votes}"
        elif outlook == "out of reach":
            yield f"A decision is unlikely with the {pluralize(people.prompts_left, 'prompt')} left"

    def _unanswered(self) -> Iterator[str]:
        """Count the prompts that only one of the two has answered."""
        gap = self.gap
        if gap.missing and self.people.shared_prompts:
            losses = "counts as a loss" if gap.missing == 1 else "count as losses"
            yield (
                f"{self.a} has no answer to {gap.missing:,} of the "
                f"{pluralize(gap.prompts, 'prompt')}, which {losses}"
            )
        if gap.only_in_a and self.people.shared_prompts:
            yield f"{gap.describe_lack(self.a, self.b)}, which this leaves out"

    def _people_decision(self) -> str:
        people = self.people
        if people.audit_lead is None:
            assert people.head_to_head is not None
            return describe_decision(
                (self.a, self.b), people.decision, people.head_to_head, self.margin, self.scale
            )
        gap = self._describe_gap(people.audit_lead)
        if people.decision == "equivalent":
            return (
                f"People's audit votes find the two equivalent within {self.margin:g} points: {gap}"
            )
        return f"By people's audit votes, {gap}"

    def _finding_so_far(self) -> str:
        people = self._people_so_far()
        if self.judge_lead is None:
            if people:
                return f"Not settled: {people}"
            if self.indirect:
                return f"Not settled. {self._describe_indirect(self.indirect)}"
            if self.people.shared_prompts:
                return f"Nobody has compared {self.a} with {self.b} yet"
            return f"{self.a} and {self.b} have no prompt in common, so they cannot be compared"

        judge = self._describe_judge(self.judge_lead)
        margin = describe_points(self.margin, self.scale)
        if self.judge_decision == "open":
            is_diluted = self.gap.is_large and self.gap.identical
            reason = "the judging is unfinished" if is_diluted else f"by the judge, {judge}"
            finding = f"Not settled: {reason}"
            return f"{finding}. Among people, {people}" if people else finding
        if self.is_contradicted:
            finding = f"Not settled: people contradict the judge. By the judge, {judge}"
            return f"{finding}. Among people, {people}" if people else finding
        if self.judge_decision == "equivalent":
            finding = f"The judge finds the two equivalent within {margin}: {judge}"
        else:
            winner = self.a if self.judge_decision == "a" else self.b
            finding = f"The judge finds {winner} better: {judge}"
        return f"{finding}. People have not decided: {people}" if people else finding

    def _people_so_far(self) -> str:
        people = self.people
        if people.audit_lead:
            return f"by the audit, {self._describe_gap(people.audit_lead)}"
        if people.head_to_head and people.head_to_head.lead:
            gap = self._describe_gap(people.head_to_head.lead)
            return f"{gap} on {describe_votes(people.head_to_head)}"
        if people.head_to_head:
            share = describe_share(people.head_to_head.win_rate_where_different)
            return f"{self.a} has won {share} of {describe_votes(people.head_to_head)}"
        if self.audit_lean:
            return f"by each model's own audit, {self._describe_gap(self.audit_lean)}"
        return ""

    def _describe_indirect(self, indirect: IndirectEstimate) -> str:
        rate = indirect.win_rate
        if indirect.basis == "ratings":
            return (
                f"An indirect estimate, from votes against other models: {self.a} is rated to win "
                f"{describe_share(rate)} against {self.b}"
            )
        finding = f"{self.a} won {describe_share(rate)} against {self.b}"
        if self.scale.arity == 1:
            finding = self._describe_gap(rate.plus(-50).times(2 * self.scale.point))
        prompts = pluralize(indirect.n, "prompt")
        return f"An indirect estimate, from votes on {prompts} not drawn at random: {finding}"

    def _describe_judge(self, lead: JudgeLead) -> str:
        is_mirrored = lead.raw.value < 0
        if lead.basis in ("baseline", "grades"):
            text = self._describe_gap(lead.raw)
        else:
            leader, other = (self.b, self.a) if is_mirrored else (self.a, self.b)
            if self.judge_decision in ("a", "b") and not self.is_contradicted:
                leader = "it"
            verb = "wins" if lead.basis == "direct" else "is rated to win"
            share = describe_share(as_win_rate(lead.raw), is_mirrored=is_mirrored)
            text = f"{leader} {verb} {share} against {other}"

        # Length control is mentioned only where it tells another story.
        controlled = lead.length_controlled
        if controlled is None or _side(controlled) == _side(lead.raw):
            return text
        if lead.basis == "baseline":
            return f"{text}, but at equal length {self._describe_gap(controlled)}"
        share = describe_share(as_win_rate(controlled), is_mirrored=is_mirrored)
        return f"{text}, but {share} at equal length"

    def _describe_gap(self, gap: Estimate) -> str:
        return describe_gap((self.a, self.b), gap, self.scale)

    def _next_step(self) -> str:
        people = self.people
        if self.gap.is_large:
            prompts = pluralize(self.gap.unjudged, "prompt")
            command = suggested_command("judge", filters=Filters(criterion=self.filters.criterion))
            return (
                f"Finish the {prompts} with no verdict on the latest answers: "
                f"add any missing answer, and run your `{command}` command again"
            )
        if not people.shared_prompts:
            return (
                "A decision needs both models' answers to the same prompts: `rejudge import FILE`"
            )
        if not people.prompts_left:
            return (
                "Every shared prompt has a vote, so more votes will not help. "
                "Add answers to more prompts: `rejudge import FILE`"
            )

        advice = "For a decision by people"
        if people.prompts_left <= people.voted_in_view:
            command = self._command("review", "--compare", self.a, self.b, "--reviewer", "NAME")
            return f"{advice} who have not seen the verdicts: {command}"
        if people.has_texts:
            return f"{advice}: {self._command('review', '--compare', self.a, self.b)}"
        return "Voting needs the prompts' and answers' texts: `rejudge import FILE`"

    def _command(self, *words: str) -> str:
        """Return a command with this comparison's filters and margin, in backticks."""
        command = suggested_command(*words, filters=self.filters)
        margin = (
            "" if self.margin == check_margin(None, self.scale) else f" --margin {self.margin:g}"
        )
        return f"`{command}{margin}`"


def _side(lead: Estimate) -> int:
    """Return 1 if a lead is clearly positive, -1 if it is clearly negative, and else 0."""
    return int(lead.low > 0) - int(lead.high < 0)
