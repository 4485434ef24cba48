"""A list of pairs, of any length."""

from collections.abc import Callable
from functools import lru_cache

from rich.text import Text

from rejudge.engine.review import PairLine, first_side
from rejudge.engine.support import one_line, pluralize
from rejudge.tui.widgets.grid import FRAME, Column, Grid
from rejudge.tui.workspace import Workspace

_HIDDEN = Text("hidden", "dim italic")


def _pick(share: float) -> str:
    return "tie" if share == 0.5 else "1" if share > 0.5 else "2"


class PairList(Grid):
    """Models 1 and 2 are the panes in which this reviewer sees them."""

    open_label = "Review"

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.pair_ids: list[int] = []
        self._model: str | None = None

    @property
    def current(self) -> int | None:
        return self.pair_ids[self.row] if self.pair_ids else None

    def list_pairs(self, pair_ids: list[int], model: str | None) -> None:
        """With a `model`, verdicts are told as its wins and losses."""
        self.pair_ids, self._model = pair_ids, model
        self.redraw()

    def on_resize(self) -> None:
        self.redraw()

    def redraw(self) -> None:
        width = self.size.width
        name = min(max(width // 7, 10), 26)
        columns = [
            Column("Model 1", name),
            Column("Model 2", name),
            Column("Judge", 8),
            Column("You", 3),
            Column("Also", 10),
        ]
        if width >= 140:
            columns.insert(0, Column("Category", 14))
        rest = width - FRAME - sum(column.width + self.gap for column in columns)
        row: Callable[[int], list[Text]] = lru_cache(256)(
            lambda index: self._row(self.pair_ids[index], width >= 140)
        )
        self.show([Column("Prompt", max(rest, 8)), *columns], len(self.pair_ids), row)

    def _verdict(self, line: PairLine, is_turned: bool) -> Text:
        theme = self.app.current_theme
        if line.score is None:
            return Text("✗ failed", str(theme.error)) if line.has_verdict else Text("–", "dim")
        sure = (
            f" {min(max(line.score, 1 - line.score), 0.99):.0%}"
            if line.score not in (0, 0.5, 1)
            else ""
        )
        if self._model is None or line.score == 0.5:
            return Text.assemble(
                (_pick(1 - line.score if is_turned else line.score), f"bold {theme.primary}"),
                (sure, "dim"),
            )
        won = (line.score > 0.5) == (line.model_a == self._model)
        return Text.assemble(
            ("won ", str(theme.success)) if won else ("lost", str(theme.error)), (sure, "dim")
        )

    def _row(self, pair_id: int, with_category: bool) -> list[Text]:
        workspace, theme = self._workspace, self.app.current_theme
        line = workspace.services.pairs.line(
            pair_id, workspace.reviewer, workspace.review.scope.judge
        )
        is_turned, has_voted = first_side(workspace.reviewer, pair_id) == "b", line.vote is not None
        words = (
            " ".join(line.instruction.split())
            if line.instruction
            else f"question {line.question_id}"
        )
        names = [
            Text(one_line(name), "bold" * (name == self._model))
            for name in (line.model_a, line.model_b)
        ]
        judged = [*(names[::-1] if is_turned else names), self._verdict(line, is_turned)]
        vote = Text()
        if line.vote is not None:
            overrides = line.score is not None and _pick(line.score) != _pick(line.vote)
            vote = Text(
                _pick(1 - line.vote if is_turned else line.vote).replace("tie", "=")
                + " ≠" * overrides,
                str(theme.warning if overrides else theme.success),
            )
        states = {
            "excluded": line.is_excluded,
            "settled": line.is_settled,
            "disputed": line.is_disputed and has_voted,
            pluralize(line.votes, "vote"): line.votes > has_voted,
        }
        also = ["✎"] * line.has_note + [state for state, holds in states.items() if holds][:1]
        return [
            Text.assemble(
                (f"turn {line.turn} " * (line.turn > 1), "dim"),
                (one_line(words), "dim strike" * line.is_excluded),
            ),
            *[Text(one_line(line.category or ""), "dim")] * with_category,
            *(judged if has_voted or not workspace.review.blind else [_HIDDEN] * 3),
            vote,
            Text(" ".join(also), str(theme.accent)),
        ]
