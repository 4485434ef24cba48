"""The base of the widgets that change size from one pair to the next."""

from textual.geometry import Size
from textual.reactive import Reactive
from textual.widget import Widget


class Box(Widget):
    """A widget whose content never overflows it, so that resizing it takes one frame.

    After a resize, Textual lays out and paints again in case scrollbars have come or gone.
    """

    virtual_size = Reactive(Size(0, 0), layout=False, repaint=False)
