"""The head-to-head queue: one model's answers beside another's, blind and in a random order."""

from rejudge.db.errors import RejudgeError
from rejudge.db.records import COMPARE
from rejudge.engine.review.queues.base import DecisionProgress, Scope
from rejudge.engine.review.queues.sampled import SampledQueue
from rejudge.engine.sampling.head_to_head import (
    DirectVotes,
    check_margin,
    check_models,
    counted_noun,
    describe_decision,
)
from rejudge.engine.sampling.paired_singles import shared_answers
from rejudge.engine.sampling.populations import Population
from rejudge.engine.support.text import pluralize


class HeadToHeadQueue(SampledQueue):
    """Serves a walk through the pairs that two models' latest answers make. It needs no judge."""

    name = COMPARE
    hides_identities = True

    def __init__(self, scope: Scope, models: tuple[str, str], margin: float | None = None) -> None:
        super().__init__(scope)
        check_models(scope.store, *models)
        self.models = models
        self.margin = check_margin(margin, scope.scale)
        with scope.store.reading():
            self._walk()
        pairs = self._shared.pairs.values()
        if not any(pair.answers or not scope.need_texts for pair in pairs):
            among = f" among {scope.filters}" if str(scope.filters) else ""
            with_texts = " with texts" if pairs else ""
            raise RejudgeError(
                f"{' and '.join(models)} have no answers{with_texts} to the same prompt{among}."
            )
        if not self._shared.different_cases:
            raise RejudgeError(
                f"{' and '.join(models)} gave identical answers to every prompt that they share, "
                "so there is nothing to vote on."
            )

    def votes(self) -> DirectVotes:
        """Read the votes on the answers that there are now."""
        with self.scope.store.reading():
            self._walk()
            return DirectVotes(self._shared)

    def decision_progress(self) -> DecisionProgress:
        """Say how near the decision is, or what it was."""
        votes = self.votes()
        decision = votes.decide(self.margin)
        result = votes.result() if decision != "open" else None
        if result:
            finding = describe_decision(
                self.models, decision, result, self.margin, self.scope.scale
            )
            return DecisionProgress(1.0, is_decided=True, text=f"{finding}.")

        voted = pluralize(votes.voted_cases, counted_noun(self.scope.scale))
        text = f"{voted}, {pluralize(votes.cases_left, 'prompt')} left"
        if not votes.cases_left:
            text = f"The prompts have run out after {voted}, with no decision."
        return DecisionProgress(votes.progress(self.margin), is_decided=False, text=text)

    def _make_population(self) -> Population:
        scope = self.scope
        self._shared = shared_answers(scope.store, *self.models, scope.filters, scope.judge)
        return self._shared

    def _is_held_up_by_skips(self) -> bool:
        return self.votes().is_held_up_by_skips(self.margin)
