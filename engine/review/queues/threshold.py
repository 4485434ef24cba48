"""The audit of single answers, aimed at showing whether each model reaches a threshold."""

from rejudge.engine.review.queues.audit import AuditQueue
from rejudge.engine.review.queues.base import DecisionProgress, Scope
from rejudge.engine.sampling.grade_sample import GradeSample, ModelGrades, describe_threshold
from rejudge.engine.sampling.model_answers import ModelAnswers
from rejudge.engine.support.text import join_truncated, one_line, pluralize


class ThresholdQueue(AuditQueue):
    """Serves only blind checks, and most of them for the models that are still open."""

    is_always_blind = True

    def __init__(self, scope: Scope, threshold: float) -> None:
        """`threshold` is a value from 0 to 1."""
        super().__init__(scope)
        self._threshold = threshold

    def decision_progress(self) -> DecisionProgress:
        models = self._read_models()
        tests = {model: grades.decide(self._threshold) for model, grades in models.items()}
        still_open = [model for model, test in tests.items() if test.side == "open"]
        self.focus_on(dict.fromkeys(still_open, 1.0))
        labels = pluralize(sum(grades.n_labelled for grades in models.values()), "label")
        threshold = describe_threshold(self._threshold, self.scope.scale)
        if tests and not still_open:
            findings = []
            for side in ("under", "at least"):
                if names := [model for model, test in tests.items() if test.side == side]:
                    verb = "is" if len(names) == 1 else "are"
                    findings.append(
                        f"{one_line(join_truncated(names, 3))} {verb} {side} {threshold}"
                    )
            text = f"After {labels}, people find that {' and '.join(findings)}."
            return DecisionProgress(1.0, is_decided=True, text=text)

        text = f"{labels}, to tell whether it is at least {threshold}"
        if len(tests) > 1:
            text = f"{labels}; {len(still_open)} of {len(tests)} models open at {threshold}"
        if not self.upcoming(1):
            text = f"The answers have run out after {labels}, with no decision. Import more."
        share = min((test.progress for test in tests.values()), default=0.0)
        return DecisionProgress(share, is_decided=False, text=text)

    def _default_models(self) -> tuple[str, ...]:
        return ()  # The gate holds every model to the threshold, graded or not.

    def _is_held_up_by_skips(self) -> bool:
        return any(
            grades.decide(self._threshold).side == "open"
            and grades.decide(self._threshold, with_skips=False).side != "open"
            for grades in self._read_models().values()
        )

    def _read_models(self) -> dict[str, ModelGrades]:
        with self.scope.store.reading():
            population = self._walk().population
            assert isinstance(population, ModelAnswers)
            return GradeSample(population).models
