"""The apps that the screen's speed is measured against. Run it with `empty` or `plain PAIRS.json`.

Each app imports only what it needs, because its launch is timed.
"""

import sys


def run_empty_app():
    from textual.app import App

    App().run()


def run_plain_app(pairs_file):
    """Show each prompt of a JSON file above its two answers. Any key shows the next three texts."""
    import json

    from textual.app import App
    from textual.containers import Horizontal
    from textual.widgets import Static

    with open(pairs_file) as stream:
        pairs = iter(json.load(stream))

    class PlainApp(App):
        CSS = """
        #prompt { max-height: 30%; }
        Horizontal Static { width: 1fr; height: 1fr; }
        """

        def compose(self):
            yield Static(id="prompt", markup=False)
            yield Horizontal(Static(markup=False), Static(markup=False))

        def on_mount(self):
            self.show_next_pair()

        def on_key(self):
            self.show_next_pair()

        def show_next_pair(self):
            for widget, text in zip(self.query(Static), next(pairs), strict=True):
                widget.update(text)

    PlainApp().run()


if __name__ == "__main__":
    if sys.argv[1] == "empty":
        run_empty_app()
    else:
        run_plain_app(pairs_file=sys.argv[2])
