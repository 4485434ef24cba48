"""The apps that the screen's speed is measured against: `empty`, and `repaint STORE`."""

import sys

if sys.argv[1] == "empty":
    from textual.app import App

    App().run()
else:
    from pathlib import Path

    from rejudge.tui.app import Rejudge
    from rejudge.tui.workspace import Workspace

    class Repainting(Rejudge):
        """The review screen, on which `w` draws every widget again and does nothing else."""

        CSS_PATH = sys.modules[Rejudge.__module__].__file__.replace(".py", ".tcss")

        def key_w(self):
            for widget in self.screen.walk_children(with_self=True):
                widget.refresh()

    Repainting(Workspace(Path(sys.argv[2]), reviewer="baseline")).run()
