"""What the screens share: the store, the review under way, and the judge and filters."""

import tempfile
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from rejudge.engine import Project, RejudgeError
from rejudge.engine.review import TOP, Browser, Image, Picked, ReviewOptions, ReviewSession, Scale
from rejudge.engine.selection import Selection, default_reviewer
from rejudge.tui.background import Background

FOCUS_LABEL = "find the best"

Votes = Literal["blind", "all"]
Choice = Literal["markdown", "names", "stops"]
"""What a reviewer turns on or off: rendered Markdown, the models' names after a blind vote, and
stopping to reconsider one."""

_DEFAULT_CHOICES: dict[Choice, bool] = {"markdown": False, "names": False, "stops": True}


class Workspace:
    """One reviewer's state in one store."""

    review: ReviewSession

    def __init__(
        self,
        path: Path,
        options: ReviewOptions | None = None,
        *,
        reviewer: str | None = None,
        seed: int = 0,
        blind: bool | None = None,
    ) -> None:
        """Open a store with these options, or else where the reviewer left off.

        A missing store is not made until an import. Until then, an empty one stands in for it.
        """
        self.path = path.expanduser().absolute()
        self.background = Background(self.path)
        self.reviewer = reviewer or default_reviewer()
        self.options = options or ReviewOptions()
        self.is_resumed = False
        """Whether the options are those that the reviewer left last time."""
        self.is_picking = False
        """Whether the review is of pairs picked from a list, and not of the chosen queue."""
        self.style_control = False
        """Whether length-controlled estimates hold markdown equal too."""
        self.votes: Votes = "blind"
        """Which votes the results count."""
        self.choices = dict(_DEFAULT_CHOICES)
        self.pending_checks: set[int] = set()
        """The pairs that a list must not give away, as of the last `find_pending_checks`."""
        self._seed = seed
        self._blind = blind
        with ExitStack() as self._resources:
            self.project = self._open_project()
            self._resume_review()
            self._revision = self.browser.revision()
            self.judged_count = self._count_judged()
            self._resources = self._resources.pop_all()

    def close(self) -> None:
        self.background.close()
        self.review.close()
        self._resources.close()

    @property
    def browser(self) -> Browser:
        return self.project.browser

    @property
    def selection(self) -> Selection:
        """What every screen shows. In a store of single answers, it names the criteria."""
        selection = self.options.selection
        if selection.criterion or not self.criterion:
            return selection
        return replace(selection, criterion=self.review.scope.criteria)

    @property
    def scale(self) -> Scale:
        return self.review.questions.scales[0]

    @property
    def criterion(self) -> str:
        return self.review.scope.criterion

    @property
    def queue_label(self) -> str:
        if self.is_picking:
            return self.review.queue.name
        return self.chosen_queue_label or self.review.queue.name

    @property
    def chosen_queue_label(self) -> str | None:
        """The queue as the top bar and the filter dialog name it, or None for the default."""
        if self.options.compare:
            return " vs ".join(self.options.compare)
        if self.options.fail_under is not None:
            return f"at least {self.options.fail_under:g}?"
        return FOCUS_LABEL if self.options.focus else self.options.queue

    @property
    def has_store(self) -> bool:
        """Whether the real store is open, and not the empty one that stands in for it."""
        return self.project.path == self.path

    def recall(self, name: str) -> Any:
        """Return one of the reviewer's preferences, or None."""
        return self.browser.preference(self.reviewer, name)

    def remember(self, name: str, value: object) -> None:
        """Save one of the reviewer's preferences."""
        with suppress(RejudgeError):  # A choice that cannot be saved still holds for this run.
            self.browser.save_preference(self.reviewer, name, value)

    @property
    def hides_names(self) -> bool:
        """Whether the models' names stay hidden even after a vote."""
        return self.review.blind and not self.choices["names"]

    def find_pending_checks(self) -> None:
        """Bring `pending_checks` up to date. A review of picked pairs keeps those of the queue."""
        if not self.is_picking:
            self.pending_checks = self.review.pending_checks()

    def hides_verdict(self, pair_id: int) -> bool:
        """Say whether a list keeps a pair's verdict and models hidden until it has a vote."""
        return self.review.blind or pair_id in self.pending_checks

    def choose(self, choice: Choice, *, is_on: bool) -> None:
        """Turn something on or off, for this run and later ones."""
        self.choices[choice] = is_on
        self.review.stops_to_reconsider = self.choices["stops"]
        self.remember(choice, is_on)

    def set_blind(self, blind: bool) -> None:
        self.review.set_blind(blind)
        self._blind = blind or None
        self.remember("blind", blind)

    def select(self, options: ReviewOptions) -> None:
        """Change the queue, judge or filters, for every screen."""
        if options == self.options:
            return
        self.review = self._start_review(options)
        self.options = options
        self.is_picking = False
        self.judged_count = self._count_judged()
        self.remember("place", options.to_dict())

    def select_fields(self, chosen: Mapping[str, Any]) -> None:
        """Select what the filter dialog's fields stand for. They have the queue by its label."""
        options = ReviewOptions.from_dict(chosen)
        if options.queue == FOCUS_LABEL:
            options = replace(options, queue=None, focus=TOP)
        elif options.queue == self.chosen_queue_label:
            options = replace(self.options, selection=options.selection)
        self.select(options)

    def pick(self, picked: Picked) -> None:
        """Review these pairs, until `stop_picking`. Pending checks are left to the audit."""
        pair_ids = [pair_id for pair_id in picked.pair_ids if pair_id not in self.pending_checks]
        picked = picked._replace(pair_ids=pair_ids)
        self.review = self._start_review(self.options, picked)
        self.is_picking = True

    def stop_picking(self) -> None:
        self.review = self._start_review(self.options)
        self.is_picking = False

    def has_changed(self) -> bool:
        """Return whether the store has changed since the last call.

        If the store or its first judge has appeared in the meantime, switch to it.
        """
        if not self.has_store and self.path.exists():
            with Project(self.path) as project:
                if not project.imports():
                    return False  # An import that fails will remove the file again.
            self.project = self._open_project()
            self._resume_review()

        previous = self._revision
        self._revision = self.browser.revision()
        if previous.verdicts != self._revision.verdicts:
            if self._needs_another_judge():
                selection = replace(self.options.selection, judge=None)
                self.options = replace(self.options, selection=selection)
                self.stop_picking()
            elif self._needs_other_criteria():
                self.stop_picking()
            self.judged_count = self._count_judged()
        return previous != self._revision

    def _needs_another_judge(self) -> bool:
        """Return whether the review's judge has gone, or it had none and now there is one."""
        judges = self.browser.judges(self.criterion)
        judge = self.review.scope.judge
        if judge is None:
            return bool(judges)
        return judge not in judges

    def _needs_other_criteria(self) -> bool:
        """Return whether an empty review has become one of single answers, or of pairs."""
        is_default = not self.options.selection.criterion and self.review.item is None
        return is_default and self.browser.default_criteria() != self.review.scope.criteria

    def _count_judged(self) -> int:
        judge = self.review.scope.judge or ""
        return self.browser.judges(self.criterion).get(judge, 0)

    def file_of(self, image: Image) -> Path:
        """Write an image to a folder that only its owner can read, and that goes with the app."""
        path = self._folder / f"{image.code}.{image.media_type.removeprefix('image/')}"
        path.write_bytes(image.read())
        return path

    @cached_property
    def _folder(self) -> Path:
        return Path(self._resources.enter_context(tempfile.TemporaryDirectory(prefix="rejudge-")))

    def _open_project(self) -> Project:
        path = self.path if self.path.exists() else self._folder / "empty.db"
        return self._resources.enter_context(Project(path, create=True))

    def _resume_review(self) -> None:
        """Start with the options that were asked for, or else with those that were saved."""
        for choice in self.choices:
            is_on = self.recall(choice)
            if is_on is not None:
                self.choices[choice] = bool(is_on)
        # Results ask for audit votes with `review --blind`, so that resumes no other job.
        is_bare = self.options == ReviewOptions() and not self._blind
        if is_bare and (saved_options := self.browser.last_place(self.reviewer)):
            with suppress(RejudgeError):  # What it names may have been taken back since.
                self.review = self._start_review(saved_options)
                self.options = saved_options
                self.is_resumed = True
                return
        self.review = self._start_review(self.options)
        if not is_bare:
            self.remember("place", self.options.to_dict())

    def _start_review(self, options: ReviewOptions, picked: Picked | None = None) -> ReviewSession:
        review = self.browser.start_review(
            options,
            reviewer=self.reviewer,
            seed=self._seed,
            blind=self._blind,
            picked=picked,
        )
        review.stops_to_reconsider = self.choices["stops"]
        return review
