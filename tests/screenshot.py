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
    """The demo after two simulated reviewers: one prefers the shorter answer, and one follows the judge."""
    project.import_files(*demo.FILES)
    project.settings(overlap=40)
    with patch("rejudge.engine.review.session.time") as clock:
        clock.monotonic.side_effect = range(0, 10**6, 9)
        for name, votes in (("sim-brief", 34), ("sim-loyal", 14)):
            review = project.review(reviewer=name)
            for _ in range(votes):
                first, second = (len(answer.replies[-1]) for answer in review.item.pair)
                review.vote(
                    float(first < second) if name == "sim-brief" else review.item.judge_summary.pick
                )
                if review.to_explain:
                    review.explain(["too long"])
            review.close()


async def draw(store):
    with closing(Workspace(store, reviewer="you", seed=demo.SEED)) as workspace:
        async with Rejudge(workspace, notice=demo.NOTICE).run_test(size=(110, 28)) as pilot:
            await pilot.pause()
            return pilot.app.export_screenshot(title="rejudge demo")


def main():
    with tempfile.TemporaryDirectory() as folder:
        with Project(Path(folder, "demo.db"), create=True) as project:
            project.import_files(*demo.FILES)
        picture = asyncio.run(draw(project.path))
    # The picture is to fetch nothing, so the web fonts go.
    picture = re.sub(r"\s*@font-face \{.*?\}", "", picture, flags=re.DOTALL)
    PICTURE.write_text(
        picture.replace("Fira Code, monospace", "Menlo, DejaVu Sans Mono, Consolas, monospace"),
        "utf-8",
    )


if __name__ == "__main__":
    main()
