"""Draw a result with matplotlib, at the width of a paper's column.

Series differ in marker and in fill as well as in colour, so they survive grey print. The colours
are from Okabe and Ito's palette for colour-blind readers. Text stays text in PDF and SVG.
"""

import io
import textwrap
import warnings
from math import ceil
from typing import Any

import numpy as np

from rejudge.db.errors import Option, RejudgeError
from rejudge.engine.reports.chart import Bars, Panel, Panels, Series
from rejudge.engine.support.text import one_line, shorten

try:
    from matplotlib import style
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D
except ModuleNotFoundError:
    raise RejudgeError("Plots need matplotlib: pip install 'rejudge[plot]'") from None

_INCHES = 3.25
_MAX_ROWS = 300
_MAX_ROOMY_ROWS = 20
_CURVE_INCHES = 1.6
_CURVE_LABELS = 7
_LABEL_WIDTH = 32
_AXIS_LABEL_WIDTH = 48
_MARKERS: dict[Series, dict[str, Any]] = {
    "judge": {"marker": "o", "color": "#666666", "markerfacecolor": "white"},
    "controlled": {"marker": "s", "color": "#E69F00"},
    "people": {"marker": "D", "color": "#0072B2"},
    "other": {"marker": "^", "color": "#000000"},
}
_BAR_COLOURS = (("#0072B2", "white"), ("#DDDDDD", "black"), ("#E69F00", "black"))
"""The fill and the text of wins, ties and losses."""
_MIN_LABELLED_PERCENT = 7
_STYLE = {
    "font.size": 7,
    "text.parse_math": False,
    "pdf.fonttype": 42,
    "svg.fonttype": "none",
    "svg.hashsalt": "rejudge",
    "savefig.dpi": 400,
    "lines.linewidth": 0.9,
    "lines.markersize": 3.2,
    "lines.markeredgewidth": 0.8,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "ytick.left": False,
    "ytick.major.size": 0,
    "xtick.major.width": 0.6,
}
_NO_METADATA: dict[str, dict[str, None]] = {
    "pdf": {"CreationDate": None},
    "svg": dict.fromkeys(("Creator", "Date", "Format", "Type")),
    "png": {},
}
"""Without a date, the same result gives the same bytes."""


def draw(panels: Panels, format: str) -> bytes:
    """Return the panels that have anything to show, as a `pdf`, `svg` or `png` file.

    Raises:
        RejudgeError: If they cannot be drawn.
    """
    panels = [panel for panel in panels if not panel.is_empty]
    if not panels:
        raise RejudgeError("There is nothing to plot: no verdict or vote gives an estimate yet.")
    is_curve = isinstance(panels[0], Panel) and panels[0].curve_range
    if len(panels[0].rows) > _MAX_ROWS and not is_curve:
        raise RejudgeError(
            f"A plot holds {_MAX_ROWS} models at most. Choose some with ", Option("model"), "."
        )

    stream = io.BytesIO()
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        # An SVG is drawn with the reader's fonts. The others would show empty boxes.
        warnings.filterwarnings("ignore" if format == "svg" else "error", "Glyph .* missing")
        try:
            _figure(panels).savefig(stream, format=format, metadata=_NO_METADATA[format])
        except UserWarning as warning:
            raise RejudgeError(
                f"A name cannot be drawn. {warning} Write an .svg, or give the model another "
                "name: `rejudge alias MODEL --display NAME`."
            ) from None
    return stream.getvalue()


def _figure(panels: Panels) -> Figure:
    heights = [_row_inches(panel) * len(panel.rows) + 0.1 for panel in panels]
    legend_inches = 0.22 if isinstance(panels[0], Bars) or panels[0].legend else 0
    height = sum(heights) + 0.5 * len(panels) + legend_inches
    figure = Figure(figsize=(_INCHES, height), layout="constrained")
    grid = figure.add_gridspec(len(panels), height_ratios=heights)

    handles: dict[str, Any] = {}
    for index, panel in enumerate(panels):
        axes = figure.add_subplot(grid[index])
        if isinstance(panel, Bars):
            handles |= _draw_bars(axes, panel)
            _label(axes, list(panel.rows), panel.axis_label)
            continue
        if panel.curve_range:
            drawn = _draw_curves(axes, panel)
        else:
            drawn = _draw_points(axes, panel)
            _draw_frame(axes, panel)
            _label(axes, [row.label for row in panel.rows], panel.axis_label)
        handles |= {name: drawn[series] for series, name in panel.legend.items() if series in drawn}
    if handles:
        figure.legend(
            handles.values(),
            handles.keys(),
            loc="outside upper center",
            ncols=len(handles),
            frameon=False,
            columnspacing=1,
            handletextpad=0.2,
        )
    return figure


def _row_inches(panel: Panel | Bars) -> float:
    if isinstance(panel, Bars):
        return 0.2
    if panel.curve_range:
        return _CURVE_INCHES / len(panel.rows)
    most_points = max(len(row.points) for row in panel.rows)
    if len(panel.rows) > _MAX_ROOMY_ROWS:
        return 0.09 + 0.035 * most_points
    return 0.11 + 0.06 * most_points


def _draw_points(axes: Axes, panel: Panel) -> dict[Series, Line2D]:
    """Draw each row's intervals one under the other, and return a marker of each series."""
    markers: dict[Series, Line2D] = {}
    for index, row in enumerate(panel.rows):
        step = 0.8 / max(len(row.points), 1)
        for place, (series, estimate) in enumerate(row.points.items()):
            y = index + step * (place - (len(row.points) - 1) / 2)
            look = _MARKERS[series]
            axes.plot([estimate.low, estimate.high], [y, y], color=look["color"])
            [markers[series]] = axes.plot([estimate.value], [y], linestyle="", **look)
    return markers


def _draw_curves(axes: Axes, panel: Panel) -> dict[Series, Line2D]:
    """Draw each series from left to right. Its line breaks where a row has no point."""
    markers: dict[Series, Line2D] = {}
    size = min(3.2, 110 / len(panel.rows))
    for series, look in _MARKERS.items():
        points = [row.points.get(series) for row in panel.rows]
        if ends := [(x, point.low, point.high) for x, point in enumerate(points) if point]:
            axes.vlines(*zip(*ends, strict=True), color=look["color"], alpha=0.35)
            values = [point.value if point else np.nan for point in points]
            [markers[series]] = axes.plot(values, markersize=size, **look)
    if panel.even is not None:
        axes.axhline(panel.even, color="0.3", linewidth=0.6, linestyle="--", zorder=1)
    places = range(len(panel.rows) - 1, -1, -ceil(len(panel.rows) / _CURVE_LABELS))
    labels = [shorten(panel.rows[x].label, 20, tail=9) for x in places]
    rotation, alignment = (30, "right") if max(map(len, labels)) > 5 else (0, "center")
    axes.set_xticks(places, labels, rotation=rotation, ha=alignment)
    axes.grid(axis="y", color="0.88", linewidth=0.4)
    axes.set_axisbelow(True)
    axes.set_ylabel(textwrap.fill(one_line(panel.axis_label), 30))
    return markers


def _draw_bars(axes: Axes, bars: Bars) -> dict[str, Any]:
    """Draw each rater's shares end to end, and return a patch of each outcome."""
    counts = np.array(list(bars.rows.values()))
    shares = 100 * counts / counts.sum(axis=1, keepdims=True)
    starts = shares.cumsum(axis=1) - shares
    patches = {}
    for index, (fill, ink) in enumerate(_BAR_COLOURS):
        widths = shares[:, index]
        drawn = axes.barh(range(len(widths)), widths, left=starts[:, index], color=fill)
        labels = [f"{width:.0f}" if width >= _MIN_LABELLED_PERCENT else "" for width in widths]
        axes.bar_label(drawn, labels, label_type="center", color=ink)
        patches[bars.outcomes[index]] = drawn
    axes.set_xlim(0, 100)
    return patches


def _draw_frame(axes: Axes, panel: Panel) -> None:
    for index in range(0, len(panel.rows), 2):
        axes.axhspan(index - 0.5, index + 0.5, color="0.96", linewidth=0, zorder=0)
    axes.grid(axis="x", color="0.88", linewidth=0.4)
    axes.set_axisbelow(True)
    axes.locator_params(axis="x", nbins=5)
    if panel.even is not None:
        axes.axvline(panel.even, color="0.3", linewidth=0.6, linestyle="--", zorder=1)
    if panel.even is not None and panel.margin:
        low = panel.even - panel.margin
        axes.axvspan(low, panel.even + panel.margin, color="0.86", linewidth=0, zorder=0.2)


def _label(axes: Axes, rows: list[str], axis_label: str) -> None:
    # Checkpoints' names differ at their ends.
    axes.set_yticks(range(len(rows)), [shorten(row, _LABEL_WIDTH, tail=15) for row in rows])
    axes.set_ylim(len(rows) - 0.5, -0.5)
    # Set flush right, a long label runs on under the rows' labels and not off the page.
    axes.set_xlabel(textwrap.fill(one_line(axis_label), _AXIS_LABEL_WIDTH), loc="right")
