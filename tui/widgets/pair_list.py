"""A list of pairs, of any length. It reads each pair from the store as it comes into view."""

from functools import lru_cache

from rich.text import Text

from rejudge.engine.review import PairLine, first_side
from rejudge.engine.support import pluralize
from rejudge.tui.widgets.grid import FRAME_WIDTH, Column, Grid
from rejudge.tui.widgets.line import short_line
from rejudge.tui.workspace import Workspace

_HIDDEN = Text("hidden", "dim italic")
_CHECK = Text("check", "dim italic")
_MIN_WIDTH_FOR_CATEGORY = 140


def _winning_pane(score: float, *, swapped: bool = False) -> str:
    """Return "1", "2" or "tie" for the score of side a, which is in pane 2 if `swapped`."""
    if swapped:
        score = 1 - score
    if score == 0.5:
        return "tie"
    return "1" if score > 0.5 else "2"


def _prompt_cell(line: PairLine) -> Text:
    if line.instruction:
        prompt = " ".join(line.instruction.split())
    else:
        prompt = f"question {line.question_id}"
    cell = Text()
    if line.turn > 1:
        cell.append(f"turn {line.turn} ", "dim")
    return cell.append(short_line(prompt), "dim strike" if line.is_excluded else "")


def _status(line: PairLine) -> str:
    """Return the most important other fact about a pair, or an empty string."""
    has_voted = line.vote is not None
    own_votes = 1 if has_voted else 0
    if line.is_excluded:
        return "excluded"
    if line.is_adjudicated:
        return "settled"
    if line.is_disputed and has_voted:
        return "disputed"
    if line.votes > own_votes:
        return pluralize(line.votes, "vote")
    return ""


class PairList(Grid):
    """Models 1 and 2 are the panes in which this reviewer sees them."""

    open_label = "Review"

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.pair_ids: list[int] = []
        self._workspace = workspace
        self._model: str | None = None

    @property
    def current_pair_id(self) -> int | None:
        return self.pair_ids[self.row] if self.pair_ids else None

    def list_pairs(self, pair_ids: list[int], model: str | None) -> None:
        """Show these pairs. With a `model`, verdicts are shown as its wins and losses."""
        self.pair_ids = pair_ids
        self._model = model
        self.redraw()

    def on_resize(self) -> None:
        self.redraw()

    def redraw(self) -> None:
        width = self.size.width
        name_width = min(max(width // 7, 10), 26)
        is_single = self._workspace.scale.arity == 1
        columns = [
            *(
                Column(name, name_width)
                for name in (["Model"] if is_single else ["Model 1", "Model 2"])
            ),
            Column("Judge", 8),
            Column("You", 6 if is_single else 3),
            Column("Also", 10),
        ]
        with_category = width >= _MIN_WIDTH_FOR_CATEGORY
        if with_category:
            columns.insert(0, Column("Category", 14))
        prompt_width = width - FRAME_WIDTH - sum(column.width + self.gap for column in columns)
        columns.insert(0, Column("Prompt", max(prompt_width, 8)))

        @lru_cache(256)
        def cells_of_row(row: int) -> list[Text]:
            return self._cells_of_pair(self.pair_ids[row], with_category=with_category)

        self.show(columns, len(self.pair_ids), cells_of_row)

    def _cells_of_pair(self, pair_id: int, *, with_category: bool) -> list[Text]:
        reviewer = self._workspace.reviewer
        review = self._workspace.review
        line = self._workspace.browser.line(
            pair_id, review.scope.criterion, reviewer, review.scope.judge
        )
        swapped = bool(line.model_b) and first_side(reviewer, pair_id) == "b"
        models = [line.model_b, line.model_a] if swapped else [line.model_a, line.model_b]
        models = models[: self._workspace.scale.arity]
        hidden = [_HIDDEN] * len(models)

        cells = [_prompt_cell(line)]
        if with_category:
            cells.append(Text(short_line(line.category or ""), "dim"))
        if self._workspace.hides_verdict(pair_id) and line.vote is None:
            is_check = pair_id in self._workspace.pending_checks
            cells += [*hidden, _CHECK if is_check else _HIDDEN]
        elif self._workspace.hides_names:
            # A model's "won" or "lost" would say which pane it is in.
            cells += [*hidden, self._verdict_cell(line, swapped=swapped, model=None)]
        else:
            cells += [self._model_cell(model) for model in models]
            cells.append(self._verdict_cell(line, swapped=swapped, model=self._model))
        cells.append(self._vote_cell(line, swapped=swapped))
        cells.append(self._status_cell(line))
        return cells

    def _model_cell(self, model: str) -> Text:
        return Text(short_line(model), "bold" if model == self._model else "")

    def _verdict_cell(self, line: PairLine, *, swapped: bool, model: str | None) -> Text:
        theme = self.app.current_theme
        score = line.score
        if score is None:
            failure = "✗ failed" if line.model_b else "✗ none"
            return Text(failure, str(theme.error)) if line.has_verdict else Text("–", "dim")
        if not line.model_b:
            return Text(self._workspace.scale.label(score), f"bold {theme.primary}")

        cell = Text()
        if model is None or score == 0.5:
            cell.append(_winning_pane(score, swapped=swapped), f"bold {theme.primary}")
        elif (score > 0.5) == (line.model_a == model):
            cell.append("won ", str(theme.success))
        else:
            cell.append("lost", str(theme.error))

        if score not in (0, 0.5, 1):
            confidence = max(score, 1 - score)
            cell.append(f" {min(confidence, 0.99):.0%}", "dim")
        return cell

    def _vote_cell(self, line: PairLine, *, swapped: bool) -> Text:
        if line.vote is None:
            return Text()
        theme = self.app.current_theme
        scale = self._workspace.scale
        vote = _winning_pane(line.vote, swapped=swapped).replace("tie", "=")
        if scale.arity == 1:
            vote = scale.label(line.vote)
        if line.score is not None and not scale.agrees(line.score, line.vote):
            return Text(f"{vote} ≠", str(theme.warning))
        return Text(vote, str(theme.success))

    def _status_cell(self, line: PairLine) -> Text:
        note_mark = "✎" if line.has_note else ""
        text = f"{note_mark} {_status(line)}".strip()
        return Text(text, str(self.app.current_theme.accent))
