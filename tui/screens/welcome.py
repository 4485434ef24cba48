"""What the app says when there is nothing to review."""

from textual.content import Content

from rejudge.engine.support import one_line, pluralize
from rejudge.tui.workspace import Workspace


def welcome(workspace: Workspace, import_key: Content) -> Content:
    name, status = one_line(workspace.path.name), workspace.services.project.status()
    if status.grades or (status.benchmarks and not status.answers):
        state, way = f"{name} has no pairs yet.", status.next_step
    elif status.answers:
        state = f"{name} has {pluralize(status.answers, 'answer')}, but no pairs yet."
        way = "Run `rejudge judge --baseline MODEL` in another terminal. Verdicts appear here as they arrive."
    else:
        state = (
            f"{name} has no pairs yet."
            if workspace.path.exists()
            else f"There is no store named {name} in {one_line(str(workspace.path.parent))} yet."
        )
        way = (
            "Import a judge's verdicts: AlpacaEval's results, MT-Bench's files, or any table with the columns "
            "instruction, model_a, model_b, output_a, output_b, winner and judge."
        )
    return Content("\n\n").join(
        [
            Content.styled("rejudge", "bold $accent"),
            Content.styled(state, "bold"),
            Content(way),
            import_key,
            Content.styled("To look around first, quit and run `rejudge demo`.", "$foreground 70%"),
        ]
    )
