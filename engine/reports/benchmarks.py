"""Grades and correlations as tables, and as rows for a spreadsheet."""

from collections.abc import Iterator

from rejudge.engine.analysis.correlation import Correlations
from rejudge.engine.analysis.grades import Grades
from rejudge.engine.reports.table import (
    Cell,
    EstimateCell,
    Report,
    Table,
    caption_for,
    estimate_columns,
)


def grades_report(result: Grades) -> Report:
    first, rows = result.rows[0], list[list[Cell]]()
    turns = list(first.by_turn) if len(first.by_turn) > 1 else []
    for row in result.rows:
        rows.append(
            [
                row.model,
                *(EstimateCell(one, 2) for one in (row.grade, *map(row.by_turn.get, turns))),
                row.n,
                row.n_failed,
            ]
        )
    header = ["Model", "Mean grade", *(f"Turn {turn}" for turn in turns), "Answers", "Failed"]
    tables = [Table("Grades", header, rows, ("Failed", "Answers"))]
    if len(first.by_category) > 1:
        # Eight categories with intervals do not fit across a page, so they go down.
        by_category: list[list[Cell]] = [
            [name, row.model, EstimateCell(row.by_category[name], 2)]
            for name in first.by_category
            for row in result.rows
        ]
        tables.append(Table("By category", ["Category", "Model", "Mean grade"], by_category))
    return Report(tables, caption_for(result, {}), result.notes)


def grade_rows(result: Grades) -> Iterator[dict[str, object]]:
    about = {"judge": result.judge, "as_of": result.as_of, "version": result.version}
    for row in result.rows:
        groups = [
            (None, None, row.grade),
            *((turn, None, one) for turn, one in row.by_turn.items()),
        ]
        for turn, category, estimate in [
            *groups,
            *((None, name, one) for name, one in row.by_category.items()),
        ]:
            yield {
                "model": row.model,
                "turn": turn,
                "category": category,
                **estimate_columns(estimate),
                **about,
            }


def correlations_report(result: Correlations) -> Report:
    rows: list[list[Cell]] = [
        [row.x, row.y, row.n, EstimateCell(row.spearman, 3), EstimateCell(row.kendall, 3)]
        for row in result.rows
    ]
    table = Table("Rank correlations", ["Figure", "With", "Models", "Spearman", "Kendall"], rows)
    return Report([table], caption_for(result, {}), result.notes)


def correlation_rows(result: Correlations) -> Iterator[dict[str, object]]:
    about = {"judge": result.judge, "as_of": result.as_of, "version": result.version}
    for row in result.rows:
        cells = {
            f"{name}_{end}".removesuffix("_value"): cell
            for name in ("spearman", "kendall")
            for end, cell in estimate_columns(getattr(row, name)).items()
        }
        yield {"x": row.x, "y": row.y, "n": row.n, **cells, **about}
