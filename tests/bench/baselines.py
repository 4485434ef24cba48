"""The apps that the screen's speed is measured against.

Run it with `empty`, `pairs TEXTS.json` or `singles TEXTS.json`.
Each app imports only what it needs, because its launch is timed.
"""

import sys


def run_empty_app():
    from textual.app import App

    App().run()


def run_plain_app(layout, texts_file):
    """Show a prompt above two answers, or above one and a line. Any key shows the next three texts.

    No widget changes its size, which would take a second frame.
    """
    import json

    from textual.app import App
    from textual.containers import Horizontal
    from textual.widgets import Static

    with open(texts_file) as stream:
        items = iter(json.load(stream))

    class PlainApp(App):
        CSS = """
        #prompt { height: 6; }
        #line { height: 1; }
        Horizontal Static { width: 1fr; height: 1fr; }
        """

        def compose(self):
            yield Static(id="prompt", markup=False)
            if layout == "pairs":
                yield Horizontal(Static(markup=False), Static(markup=False))
            else:
                yield Horizontal(Static(markup=False))
                yield Static(id="line", markup=False)

        def on_mount(self):
            self.show_next()

        def on_key(self):
            self.show_next()

        def show_next(self):
            for widget, text in zip(self.query(Static), next(items), strict=True):
                widget.update(text)

    PlainApp().run()


if __name__ == "__main__":
    if sys.argv[1] == "empty":
        run_empty_app()
    else:
        run_plain_app(*sys.argv[1:])
