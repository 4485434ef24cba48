"""The apps that the screen's speed is measured against: `empty`, and `repaint STORE`."""

import sys

if sys.argv[1] == "empty":
    from textual.app import App

    App().run()
else:
    from rejudge.engine.review.desk import Desk
    from rejudge.tui.app import Rejudge

    class Repainting(Rejudge):
        """The review screen, on which `x` draws every widget again and does nothing else."""

        CSS_PATH = sys.modules[Rejudge.__module__].__file__.replace(".py", ".tcss")

        def key_x(self):
            for widget in self.screen.walk_children(with_self=True):
                widget.refresh()

    Repainting(Desk(sys.argv[2]), {"reviewer": "baseline"}).run()
