"""A table with a cursor, which asks for its rows only as they come into view.

Textual's `DataTable` holds every cell, and takes 15 seconds over 100,000 rows.
"""

import textwrap
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from rich.style import Style
from rich.text import Text
from textual import events
from textual.binding import BindingType
from textual.geometry import Region
from textual.message import Message
from textual.strip import Strip

from rejudge.tui.actions import bindings
from rejudge.tui.widgets.scroller import Scroller

FRAME = 3
"""Columns that hold no cell: the cursor's arrow and the scrollbar."""


class Column(NamedTuple):
    title: str
    width: int
    is_number: bool = False
    is_centred: bool = False


class Grid(Scroller, can_focus=True):
    """With `by_cell` the cursor is on one cell, and the first column stays put while the others scroll."""

    BINDINGS: ClassVar[list[BindingType]] = bindings("list")
    COMPONENT_CLASSES: ClassVar[set[str]] = {"grid--header", "grid--row", "grid--cell"}

    open_label = "Pairs"
    """What the key bar says that opening a row does."""

    class Moved(Message):
        pass

    @dataclass
    class Opened(Message):
        grid: "Grid"

    @dataclass
    class HeadingClicked(Message):
        column: int

    @dataclass
    class Left(Message):
        """The cursor was pushed past an edge."""

        grid: "Grid"
        down: int
        across: int

    def __init__(self, id: str | None = None, *, by_cell: bool = False, gap: int = 2) -> None:
        super().__init__(id)
        self.by_cell, self.gap = by_cell, gap
        self.columns: Sequence[Column] = ()
        self.row, self.column = 0, 1
        self._count, self._leftmost = 0, 1
        self._cells: Callable[[int], Sequence[Text]] = lambda row: ()
        self._titles: list[list[str]] = []
        self._looks: dict[str, Style] = {}

    @property
    def row_count(self) -> int:
        return self._count

    def show(
        self, columns: Sequence[Column], count: int, cells: Callable[[int], Sequence[Text]]
    ) -> None:
        self.columns, self._count, self._cells = columns, count, cells
        self._titles = [
            textwrap.wrap(
                one.title, max(one.width - one.is_centred, 1), max_lines=3, placeholder="…"
            )
            for one in columns
        ]
        self.header_rows = max(map(len, self._titles), default=0)
        self.row, self.column = (
            max(min(self.row, count - 1), 0),
            max(min(self.column, len(columns) - 1), 1),
        )
        self.refresh()

    def _in_view(self) -> Iterator[tuple[int, int]]:
        """Each column that fits, and where it ends."""
        end = 1 - self.gap
        for index in [0, *range(self._leftmost, len(self.columns))][: len(self.columns)]:
            end += self.gap + self.columns[index].width
            if end >= self.size.width and index > self._leftmost:
                return
            yield index, end

    def move_to(self, row: int, column: int | None = None) -> None:
        self.row = max(0, min(row, self._count - 1))
        if self.by_cell and column is not None:
            self.column = max(1, min(column, len(self.columns) - 1))
            self._leftmost = min(self._leftmost, self.column)
            while self._leftmost < self.column and self.column not in dict(self._in_view()):
                self._leftmost += 1
        self.go_to(min(max(self.top, self.row - self.rows_in_view + 1), self.row))
        self.post_message(self.Moved())

    def render_lines(self, crop: Region) -> list[Strip]:
        self._looks = {
            name: self.get_component_rich_style(f"grid--{name}", partial=name == "cell")
            for name in ("header", "row", "cell")
        }
        self._looks[""] = self.rich_style
        return super().render_lines(crop)

    def _fitted(self, cell: Text, column: Column) -> Text:
        cell = cell.copy()
        cell.truncate(column.width, overflow="ellipsis")
        spare = column.width - cell.cell_len
        cell.pad_left((spare + 1) // 2 if column.is_centred else spare if column.is_number else 0)
        cell.pad_right(column.width - cell.cell_len)
        return cell

    def render_line(self, y: int) -> Strip:
        row, style = self.first_in_frame + y - self.header_rows, self._looks[""]
        if row >= self._count and y >= self.header_rows:
            return self.with_scrollbar(Strip([]), y, style)
        is_current = (
            y >= self.header_rows and row == self.row and (self.has_focus or not self.by_cell)
        )
        if y < self.header_rows:
            style = self._looks["header"]
            cells: Sequence[Text] = [
                Text(([""] * self.header_rows + lines)[y - self.header_rows])
                for lines in self._titles
            ]
        else:
            style, cells = self._looks["row"] if is_current else style, self._cells(row)
        line = Text("▶" if is_current else " ")
        for index, _ in self._in_view():
            cell = self._fitted(cells[index], self.columns[index])
            if is_current and self.by_cell and index == self.column:
                cell = Text(cell.plain, self._looks["cell"])
            line.append_text(cell).append(" " * self.gap)
        return self.with_scrollbar(Strip(line.render(self.app.console)), y, style)

    def on_focus(self) -> None:
        self.post_message(self.Moved())

    def on_click(self, event: events.Click) -> None:
        if self.is_on_scrollbar(event) or (offset := event.get_content_offset(self)) is None:
            return
        column = next((index for index, end in self._in_view() if offset.x <= end), None)
        if offset.y < self.header_rows:
            if column is not None:
                self.post_message(self.HeadingClicked(column))
        elif (row := self.top + offset.y - self.header_rows) < self._count:
            self.move_to(row, column)
            if event.chain == 2:
                self.action_open()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return self._count > 0

    def action_open(self) -> None:
        self.post_message(self.Opened(self))

    def action_move(self, down: int, across: int) -> None:
        before = (self.row, self.column)
        self.move_to(self.row + down, self.column + across)
        if (self.row, self.column) == before:
            self.post_message(self.Left(self, down, across))

    def action_page(self, pages: int) -> None:
        self.move_to(self.row + pages * max(self.rows_in_view - 1, 1))
