"""The README's picture, from the demo: `make screenshot`."""

import asyncio
import re
import tempfile
from contextlib import closing
from pathlib import Path
from unittest.mock import patch

from rejudge.engine import Project, demo
from rejudge.tui.app import Rejudge
from rejudge.tui.workspace import Workspace

PICTURE = Path(__file__).parents[1] / "docs" / "screenshot.svg"


def reviewed_demo(project):
    """Import the demo, and simulate two reviewers.

    One prefers the shorter answer, and the other follows the judge.
    """
    project.import_files(*demo.FILES)
    project.settings(overlap=40)
    with patch("rejudge.engine.review.session.time") as clock:
        clock.monotonic.side_effect = range(0, 10**6, 9)
        for name, vote_count in (("sim-brief", 34), ("sim-loyal", 14)):
            review = project.review(reviewer=name, blind=True)
            review.stops_to_reconsider = False
            for _ in range(vote_count):
                if name == "sim-brief":
                    first, second = (len(answer.replies[-1]) for answer in review.item.pair)
                    item = review.vote(float(first < second))
                else:
                    item = review.vote(review.item.judge_summary.pick)
                if item.is_override:
                    project.browser.set_tags(item, name, ((), (), ("too long",)))
            review.close()


async def draw(store):
    """Open the app on a store, and return its first screen as SVG."""
    with closing(Workspace(store, reviewer=demo.REVIEWER)) as workspace:
        async with Rejudge(workspace, notice=demo.FIRST_STEP).run_test(size=(100, 24)) as pilot:
            await pilot.pause()
            return pilot.app.export_screenshot(title="rejudge demo")


def main():
    with tempfile.TemporaryDirectory() as folder:
        with Project(Path(folder, "demo.db"), create=True) as project:
            project.import_files(*demo.FILES)
        picture = asyncio.run(draw(project.path))
    # The picture is to fetch nothing, so the web fonts go.
    picture = re.sub(r"\s*@font-face \{.*?\}", "", picture, flags=re.DOTALL)
    fonts = "Menlo, DejaVu Sans Mono, Consolas, monospace"
    PICTURE.write_text(picture.replace("Fira Code, monospace", fonts), encoding="utf-8")


if __name__ == "__main__":
    main()
