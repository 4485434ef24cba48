"""A table with a cursor, which asks for its rows only as they come into view.

Textual's `DataTable` holds every cell, and takes 15 seconds over 100,000 rows.
"""

import textwrap
from collections.abc import Callable, Sequence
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

FRAME_WIDTH = 3
"""Columns that hold no cell: the cursor's arrow and the scrollbar."""

_MAX_TITLE_LINES = 3


class Column(NamedTuple):
    title: str
    width: int
    is_right_aligned: bool = False
    is_centred: bool = False


def _wrap_title(column: Column) -> list[str]:
    # Centred columns have no gap between them, so their titles leave one.
    width = column.width - 1 if column.is_centred else column.width
    return textwrap.wrap(column.title, max(width, 1), max_lines=_MAX_TITLE_LINES, placeholder="…")


def _fit_cell(cell: Text, column: Column) -> Text:
    """Return a copy of a cell, cut or padded to its column's width."""
    cell = cell.copy()
    cell.truncate(column.width, overflow="ellipsis")
    spare = column.width - cell.cell_len
    if column.is_centred:
        cell.pad_left((spare + 1) // 2)
    elif column.is_right_aligned:
        cell.pad_left(spare)
    cell.pad_right(column.width - cell.cell_len)
    return cell


class Grid(Scroller, can_focus=True):
    """A table whose cursor is on a row.

    With `by_cell` the cursor is on one cell, and the first column stays put while the others
    scroll.
    """

    BINDINGS: ClassVar[list[BindingType]] = bindings("list")
    COMPONENT_CLASSES: ClassVar[set[str]] = {"grid--header", "grid--row", "grid--cell"}

    open_label = "Pairs"
    """What the key bar says that opening a row does."""

    class Moved(Message):
        """The cursor has moved, or the grid has got the focus."""

    class Opened(Message):
        """The row or cell under the cursor is to be opened."""

    @dataclass
    class HeadingClicked(Message):
        column: int

    @dataclass
    class EdgeReached(Message):
        """The cursor was pushed past an edge, by these steps."""

        grid: "Grid"
        down: int
        across: int

    def __init__(self, id: str | None = None, *, by_cell: bool = False, gap: int = 2) -> None:
        super().__init__(id)
        self.by_cell = by_cell
        self.gap = gap
        self.columns: Sequence[Column] = ()
        self.row = 0
        self.column = 1
        self._row_count = 0
        self._cells_of_row: Callable[[int], Sequence[Text]] = lambda row: ()
        self._title_lines: list[list[str]] = []
        self._first_scrolling_column = 1
        self._plain_style = Style()
        self._header_style = Style()
        self._cursor_row_style = Style()
        self._cursor_cell_style = Style()

    @property
    def row_count(self) -> int:
        return self._row_count

    def show(
        self,
        columns: Sequence[Column],
        row_count: int,
        cells_of_row: Callable[[int], Sequence[Text]],
    ) -> None:
        """Replace the contents. The cursor stays where it is, as far as it can."""
        self.columns = columns
        self._row_count = row_count
        self._cells_of_row = cells_of_row
        self._title_lines = [_wrap_title(column) for column in columns]
        self.header_rows = max(map(len, self._title_lines), default=0)
        self.row = self._clamp_row(self.row)
        self.column = self._clamp_column(self.column)
        self.refresh()

    def move_to(self, row: int, column: int | None = None) -> None:
        """Move the cursor, and scroll as little as brings it into view."""
        self.row = self._clamp_row(row)
        if self.by_cell and column is not None:
            self.column = self._clamp_column(column)
            self._reveal_cursor_column()
        top_with_cursor_last = self.row - self.rows_in_view + 1
        top = max(self.top, top_with_cursor_last)
        self.set_top(min(top, self.row))
        self.post_message(self.Moved())

    def _clamp_row(self, row: int) -> int:
        return max(0, min(row, self._row_count - 1))

    def _clamp_column(self, column: int) -> int:
        """Keep the cursor in the table, and off the first column, which names the rows."""
        return max(1, min(column, len(self.columns) - 1))

    def _reveal_cursor_column(self) -> None:
        self._first_scrolling_column = min(self._first_scrolling_column, self.column)
        while self._first_scrolling_column < self.column:
            if self.column in self._visible_columns():
                break
            self._first_scrolling_column += 1

    def _visible_columns(self) -> dict[int, int]:
        """Return the index of each column in view, with the position at which it ends."""
        if not self.columns:
            return {}
        ends = {}
        end = 1 - self.gap  # The cursor's arrow comes first, with no gap after it.
        for index in [0, *range(self._first_scrolling_column, len(self.columns))]:
            end += self.gap + self.columns[index].width
            if end >= self.size.width and index > self._first_scrolling_column:
                break
            ends[index] = end
        return ends

    def render_lines(self, crop: Region) -> list[Strip]:
        """Look the styles up once for the frame, and not for each line."""
        self._plain_style = self.rich_style
        self._header_style = self.get_component_rich_style("grid--header")
        self._cursor_row_style = self.get_component_rich_style("grid--row")
        self._cursor_cell_style = self.get_component_rich_style("grid--cell", partial=True)
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        if y < self.header_rows:
            strip = self._join_cells(self._header_cells(y), has_cursor=False)
            return self.with_scrollbar(strip, y, self._header_style)

        row = self.frame_top + y - self.header_rows
        if row >= self._row_count:
            return self.with_scrollbar(Strip([]), y, self._plain_style)

        has_cursor = row == self.row and (self.has_focus or not self.by_cell)
        strip = self._join_cells(self._cells_of_row(row), has_cursor=has_cursor)
        style = self._cursor_row_style if has_cursor else self._plain_style
        return self.with_scrollbar(strip, y, style)

    def _header_cells(self, y: int) -> list[Text]:
        """Return one line of each title. A title with fewer lines sits at the bottom."""
        cells = []
        for lines in self._title_lines:
            blank_lines = self.header_rows - len(lines)
            cells.append(Text("" if y < blank_lines else lines[y - blank_lines]))
        return cells

    def _join_cells(self, cells: Sequence[Text], *, has_cursor: bool) -> Strip:
        line = Text("▶" if has_cursor else " ")
        for index in self._visible_columns():
            cell = _fit_cell(cells[index], self.columns[index])
            if has_cursor and self.by_cell and index == self.column:
                cell = Text(cell.plain, self._cursor_cell_style)
            line.append_text(cell)
            line.append(" " * self.gap)
        return Strip(line.render(self.app.console))

    def on_focus(self) -> None:
        self.post_message(self.Moved())

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset is None or self.is_on_scrollbar(event):
            return
        column = self._column_at(offset.x)
        if offset.y < self.header_rows:
            if column is not None:
                self.post_message(self.HeadingClicked(column))
            return
        row = self.top + offset.y - self.header_rows
        if row < self._row_count:
            self.move_to(row, column)
            if event.chain == 2:
                self.action_open()

    def _column_at(self, x: int) -> int | None:
        for index, end in self._visible_columns().items():
            if x <= end:
                return index
        return None

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return self._row_count > 0

    def action_open(self) -> None:
        self.post_message(self.Opened())

    def action_move(self, down: int, across: int) -> None:
        before = (self.row, self.column)
        self.move_to(self.row + down, self.column + across)
        if (self.row, self.column) == before:
            self.post_message(self.EdgeReached(self, down=down, across=across))

    def action_page(self, pages: int) -> None:
        self.move_to(self.row + pages * self.rows_per_page)
