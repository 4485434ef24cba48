"""Each model head to head with each other."""

from math import isnan
from typing import ClassVar

from rich.cells import cell_len
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.color import Color
from textual.content import Content

from rejudge.engine.analysis import WinMatrix
from rejudge.engine.review import Search
from rejudge.engine.services import Services
from rejudge.engine.support import one_line, pluralize
from rejudge.tui.actions import bindings
from rejudge.tui.screens.results import ResultsScreen
from rejudge.tui.widgets.bars import Line
from rejudge.tui.widgets.grid import FRAME, Column, Grid

_NARROWEST_CELL = 4
_NAMED_CELL = 8


class MatrixScreen(ResultsScreen):
    BINDINGS: ClassVar[list[BindingType]] = bindings("matrix")
    PLACES = ("matrix", "list")

    def __init__(self, order: list[str]) -> None:
        """`order` is that of the leaderboard."""
        super().__init__()
        self.grid, self.legend = Grid(by_cell=True, gap=0).add_class("figures"), Line("legend")
        self.result: WinMatrix | None = None
        self._order = order
        self._places: list[int] = []

    def compose(self) -> ComposeResult:
        yield from (self.top_bar, self.legend, self.grid, self.message, self.key_bar)

    async def load(self) -> None:
        is_first = self.result is None
        self.result = result = await self.workspace.background.call(
            Services.win_matrix, self.workspace.selection
        )
        self._places = [result.models.index(name) for name in self._order if name in result.models]
        self.redraw()
        if is_first:
            self.grid.focus().move_to(0, 2)

    def _cells(self, result: WinMatrix, row: int, width: int) -> list[Text]:
        theme, a = self.app.current_theme, self._places[row]
        page, ahead, behind = (
            Color.parse(str(one)) for one in (theme.background, theme.primary, theme.error)
        )
        cells = [
            Text.assemble(
                (f"{row + 1:>{len(str(len(self._places)))}} ", "dim"), one_line(result.models[a])
            )
        ]
        for b in self._places:
            rate = float(result.rates[a, b])
            shade = (
                page
                if isnan(rate)
                else page.blend(ahead if rate > 50 else behind, abs(rate - 50) / 100)
            )
            figure = "·" if isnan(rate) else f"{'' if result.met[a, b] else '~'}{rate:.0f}"
            cells.append(
                Text(
                    figure.rjust((width + 3) // 2 + (width <= _NARROWEST_CELL)).ljust(width),
                    f"on {shade.hex}",
                )
            )
        return cells

    def redraw(self) -> None:
        if (result := self.result) is None or not self._places:
            return
        names = [one_line(result.models[place]) for place in self._places]
        first = min(max(map(cell_len, names)) + len(str(len(names))) + 2, self.size.width // 3)
        width = min(max((self.size.width - FRAME - first) // len(names), _NARROWEST_CELL), 18)
        titles = [
            name if width >= _NAMED_CELL else str(number) for number, name in enumerate(names, 1)
        ]
        columns = [Column("", first), *(Column(title, width, is_centred=True) for title in titles)]
        self.grid.show(columns, len(names), lambda row: self._cells(result, row, width))
        indirect = " ~ never met; % of prompts on which it scored more" * bool(
            (~result.met & (result.counts > 0)).any()
        )
        self.legend.update(
            Content.styled(f" Win % of row over column.{indirect}", "$foreground 70%")
        )
        self.on_grid_moved()

    @property
    def _two(self) -> tuple[int, int] | None:
        if (
            self.result is None
            or self.grid.row == self.grid.column - 1
            or self.grid.column > len(self._places)
        ):
            return None
        return self._places[self.grid.row], self._places[self.grid.column - 1]

    def on_grid_moved(self) -> None:
        if self.result is None or (two := self._two) is None:
            self.say("")
            return
        a, b = (self.result.models[model] for model in two)
        rate, count = self.result.rates[two], int(self.result.counts[two])
        if self.result.met[two]:
            self.say(f"{a} wins {rate:.1f}% of {pluralize(count, 'pair')} against {b}")
        else:
            self.say(
                f"{a} does better than {b} on {rate:.1f}% of {pluralize(count, 'prompt')}"
                if count
                else f"{a} never met {b}"
            )

    async def on_grid_opened(self) -> None:
        if self.result and (two := self._two):
            a, b = (self.result.models[model] for model in two)
            if self.result.met[two]:
                await self.rejudge.open_pairs(f"{a} against {b}", Search(model=a, opponent=b))
            else:
                self.compare(a, b)  # They have no pairs to open.

    def action_compare(self) -> None:
        if self.result and (two := self._two):
            self.compare(self.result.models[two[0]], self.result.models[two[1]])

    def action_leave(self) -> None:
        self.app.pop_screen()
