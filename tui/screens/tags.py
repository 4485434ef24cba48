"""The tags screen: how often each model has each tag, and what to do about one."""

from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar

from rich.cells import cell_len
from rich.text import Text
from textual import work
from textual.app import ComposeResult
from textual.binding import BindingType

from rejudge.engine import Project, RejudgeError
from rejudge.engine.results import NO_SIDE, TagCount, by_tag, describe_count
from rejudge.engine.review import criterion_name, plain_question
from rejudge.engine.support import one_line
from rejudge.tui.actions import bindings
from rejudge.tui.dialogs.ask import AskDialog
from rejudge.tui.dialogs.tags import CostDialog, ProposalDialog
from rejudge.tui.flags import with_flags
from rejudge.tui.screens.results import ResultsScreen
from rejudge.tui.widgets.grid import Column, Grid

_ALL = "All"
_MAX_TAG_WIDTH = 28
_MODEL_WIDTH = 11


class TagsScreen(ResultsScreen):
    BINDINGS: ClassVar[list[BindingType]] = bindings("tags")
    PLACES = ("tags", "list")
    AUTO_FOCUS = "Grid"

    def __init__(self) -> None:
        super().__init__()
        self.grid = Grid(by_cell=True)
        self.grid.add_class("results")
        self.grid.open_label = "Cases"
        self._groups: list[tuple[str, list[TagCount]]] = []
        self._models: list[str | None] = []
        self._outcome = ""
        """What the last change did, to be said once its counts are in."""

    def compose(self) -> ComposeResult:
        yield from (self.top_bar, self.grid, self.message, self.key_bar)

    @property
    def _filters(self) -> dict[str, Any]:
        return self.workspace.selection.keywords("judge", "baseline", "criterion")

    def has_results(self) -> bool:
        return self.workspace.has_store

    async def load(self) -> None:
        result = await self.workspace.background.call(Project.tags, **self._filters)
        self._groups = list(by_tag(result.tags).items())
        self._models = sorted({count.model for count in result.tags}, key=lambda name: name or "~")
        width = max([len("Tag"), *(cell_len(one_line(tag)) for tag, _ in self._groups)])
        columns = [
            Column("Tag", min(width, _MAX_TAG_WIDTH)),
            Column(_ALL, 6, is_right_aligned=True),
        ]
        for model in self._models:
            columns.append(Column(one_line(model or NO_SIDE), _MODEL_WIDTH, is_right_aligned=True))
        self.grid.show(columns, len(self._groups), self._cells)
        self.on_grid_moved()
        if self._outcome:
            self.show_message(self._outcome, "bold")
            self._outcome = ""

    def _counts(self, row: int, column: int) -> list[TagCount]:
        """Return what a cell adds up. Column 1 has every model."""
        _, counts = self._groups[row]
        return [each for each in counts if column == 1 or each.model == self._models[column - 2]]

    def _cells(self, row: int) -> list[Text]:
        cells = [Text(one_line(self._groups[row][0]))]
        for column in range(1, len(self._models) + 2):
            counts = self._counts(row, column)
            mark = "*" if any(count.n_model_labelled for count in counts) else " "
            cells.append(Text(f"{sum(count.n for count in counts) or '·'}{mark}"))
        return cells

    @property
    def _tag(self) -> str:
        return self._groups[self.grid.row][0]

    @property
    def _cell_name(self) -> str:
        return f"{self._tag} › {self.grid.columns[self.grid.column].title}"

    def on_grid_moved(self) -> None:
        if self._groups:
            count = describe_count(self._counts(self.grid.row, self.grid.column))
            self.show_message(f"{self._cell_name}: {count}")
        else:
            tag, propose = map(self.rejudge.key_for, ("read.tag", "tags.propose"))
            self.show_message(f"No tags yet. In Review, {tag} tags. Here, {propose} groups notes.")

    async def on_grid_opened(self) -> None:
        counts = self._counts(self.grid.row, self.grid.column)
        scale = self.workspace.scale
        search = self.workspace.browser.search_tagged(counts, scale.arity)
        if search.among:
            await self.rejudge.open_pairs(self._cell_name, search)
        else:
            self.show_warning(f"No {scale.noun} has that tag here.")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return bool(self._groups) or action not in ("rename", "criterion")

    def _change(self, change: Callable[[], object], outcome: str) -> None:
        try:
            change()
        except RejudgeError as error:
            self.rejudge.show_error(error)
        else:
            self._outcome = outcome
            self.load_if_stale()

    @work(group="asking")
    async def action_rename(self) -> None:
        tag = self._tag
        question = "Rename this tag for everyone. Another tag's name merges the two"
        if name := await self.app.push_screen_wait(AskDialog(question, tag, select_default=True)):
            rename = partial(self.workspace.project.tags, rename={tag: name})
            self._change(rename, f"'{tag}' is now '{name}'.")

    @work(group="asking")
    async def action_criterion(self) -> None:
        tag = self._tag
        name = criterion_name(tag)
        dialog = AskDialog(f"The question of {name}", plain_question(tag))
        if question := await self.app.push_screen_wait(dialog):
            self._change(
                partial(self.workspace.project.tags, to_criterion={tag: question}),
                f"Done. Next: rejudge judge --criterion {name}",
            )

    @work(exclusive=True, group="asking")
    async def action_propose(self) -> None:
        """Ask for a model, show what it would cost, and then go through what it proposes."""
        workspace = self.workspace
        ask = self.app.push_screen_wait
        dialog = AskDialog("Which model is to group the notes?", workspace.recall("tagger") or "")
        if not (model := await ask(dialog)):
            return
        workspace.remember("tagger", model)
        propose = partial(Project.propose_tags, tagger=model, **self._filters)
        try:
            proposal = await workspace.background.call(propose, dry_run=True)
            if not proposal.tags:
                plan = [with_flags(line) for line in (*proposal.run.summary, *proposal.run.notes)]
                if not await ask(CostDialog(plan)):
                    return
                self.show_message(f"Waiting for {model}…")
                proposal = await workspace.background.call(propose)
        except RejudgeError as error:
            self.rejudge.show_error(error)
            return
        finally:
            self.on_grid_moved()
        notes = {name: [note.text for note in its] for name, its in proposal.tags.items()}
        if accepted := await ask(ProposalDialog(notes)):
            accept = partial(workspace.browser.accept_tags, proposal.tags, accepted)
            self._change(accept, "Tagged. A count with a * has model-labelled tags.")
