"""The questions that a reviewer answers about each pair, and which of them is up."""

from rejudge.db.queries import criteria
from rejudge.db.records import OVERALL, OVERALL_GRADE, OVERALL_PASS
from rejudge.db.scales import Scale
from rejudge.engine.review.queues.base import Scope
from rejudge.engine.selection.criteria import question_of

OVERALL_QUESTION = "Which answer is better overall?"


class Questions:
    """One for each criterion. The queue serves pairs for the first, and the others follow it.

    Attributes:
        scales: The scale of each.
        position: The index of the question that is up.
    """

    def __init__(self, scope: Scope) -> None:
        self._store = scope.store
        self._judges = {scope.criterion: scope.judge, **scope.further_criteria}
        self._criteria = list(self._judges)
        self.scales = [criteria.scale_of(scope.store, name) for name in self._criteria]
        self.position = 0

    @property
    def are_several(self) -> bool:
        return len(self._criteria) > 1

    @property
    def is_last(self) -> bool:
        return self.position == len(self._criteria) - 1

    @property
    def judge(self) -> str | None:
        """The judge whose verdict goes with the question that is up."""
        return self._judges[self.criterion]

    @property
    def criterion(self) -> str:
        """The criterion that is up."""
        return self._criteria[self.position]

    @property
    def scale(self) -> Scale:
        """The scale of the criterion that is up."""
        return self.scales[self.position]

    def describe(self) -> str:
        """Return the question that is up. It is empty in a plain review, which needs none."""
        criterion = self.criterion
        if not criterion and not self.are_several:
            return ""
        question = question_of(self._store, criterion) or OVERALL_QUESTION
        if criterion in (OVERALL_GRADE, OVERALL_PASS) and not self.are_several:
            return question
        label = criterion or OVERALL
        if self.are_several:
            label += f" ({self.position + 1} of {len(self._criteria)})"
        return f"{label}: {question}"
