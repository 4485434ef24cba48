"""The apps that the screen's speed is measured against. Run it with `empty` or `repaint STORE`.

Each app imports only what it needs, because its launch is timed.
"""

import sys


def run_empty_app():
    from textual.app import App

    App().run()


def run_repainting_app(store):
    from pathlib import Path

    from rejudge.tui.app import Rejudge
    from rejudge.tui.workspace import Workspace

    app_file = Path(sys.modules[Rejudge.__module__].__file__)

    class RepaintingApp(Rejudge):
        """The review screen, on which `w` draws every widget again and does nothing else."""

        # Textual would look for a relative path beside this file.
        CSS_PATH = app_file.with_suffix(".tcss")

        def key_w(self):
            for widget in self.screen.walk_children(with_self=True):
                widget.refresh()

    RepaintingApp(Workspace(Path(store), reviewer="baseline")).run()


if __name__ == "__main__":
    if sys.argv[1] == "empty":
        run_empty_app()
    else:
        run_repainting_app(store=sys.argv[2])
