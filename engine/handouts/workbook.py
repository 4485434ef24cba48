"""Write a handout as an Excel workbook, with a sheet of instructions and a sheet to vote in.

The second sheet is a pair table, so it imports back as it is.
"""

import io
import json
import math
import re

from openpyxl import Workbook
from openpyxl.cell.cell import Cell
from openpyxl.styles import Alignment, Border, Font, PatternFill, Side
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.datavalidation import DataValidation
from openpyxl.worksheet.properties import PageSetupProperties
from openpyxl.worksheet.worksheet import Worksheet

from rejudge.db.records import Answer
from rejudge.db.traces import Trace
from rejudge.engine.formats.kit.limits import MAX_CELL_LENGTH
from rejudge.engine.formats.native.pair_rows import SIDES, hidden_name
from rejudge.engine.handouts.pairs import HandoutPair, readable, step_title
from rejudge.engine.support.text import pluralize

CUT_MARK = "[Cut: too long for a cell. Ask for a ballot to read all of it.]"

_VISIBLE_WIDTHS = {
    "instruction": 38,
    "reference": 30,
    "output_a": 58,
    "output_b": 58,
    "question": 24,
    "why": 20,
    "winner": 12,
    "note": 22,
}
_MODEL_WIDTHS = {"model_a": 20, "model_b": 20}
_INPUT_COLUMNS = ("winner", "note")
_HIDDEN_COLUMNS = """
    pair_id criterion reviewer model_a model_b queue blind shown_first saw_colleagues saw_models
    dataset question_id turn category drawn_at drawn_from missing
""".split()
_OPTIONAL_COLUMNS = ("reference", "question", "why", "criterion")

_INSTRUCTIONS_WIDTH = 90
_LINE_HEIGHT = 15
_MAX_ROW_HEIGHT = 409
# XML cannot hold these characters, and Excel would take text such as _x0041_ for its escape.
_NEEDS_ESCAPE = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")

_WRAPPED = Alignment(wrap_text=True, vertical="top", horizontal="left", indent=1)
_RULE = Side(style="thin", color="C9CED9")
_BORDER = Border(left=_RULE, right=_RULE, top=_RULE, bottom=_RULE)
_HEADER_FILL = PatternFill("solid", fgColor="1F3F77")
_INPUT_FILL = PatternFill("solid", fgColor="FFF8DC")


def workbook_bytes(
    pairs: list[HandoutPair], *, reviewer: str, guidelines: str, blind: bool
) -> bytes:
    """Return the contents of the .xlsx file."""
    rows = [row for pair in pairs for row in _sheet_rows(pair)]
    columns = [
        column
        for column in [*_VISIBLE_WIDTHS, *_HIDDEN_COLUMNS]
        if column not in _OPTIONAL_COLUMNS or any(row.get(column) for row in rows)
    ]
    workbook = Workbook()
    instructions = workbook.worksheets[0]
    instructions.title = "How to vote"
    _write_instructions(instructions, _instructions(len(pairs), reviewer, columns), guidelines)

    votes = workbook.create_sheet("Votes")
    _write_header(votes, columns, _VISIBLE_WIDTHS if blind else _VISIBLE_WIDTHS | _MODEL_WIDTHS)
    for number, row in enumerate(rows, 2):
        _write_row(votes, number, columns, row)
    _add_drop_down(votes, columns, last_row=max(len(rows) + 1, 2))

    contents = io.BytesIO()
    workbook.save(contents)
    return contents.getvalue()


def _sheet_rows(item: HandoutPair) -> list[dict[str, object]]:
    """Return a pair's rows, with earlier turns and traces written out in the three text cells."""
    texts = {
        "instruction": _prompt_text(item),
        "output_a": _answer_text(item.pair.a, item.own_steps[0]),
        "output_b": _answer_text(item.pair.b, item.own_steps[1]),
    }
    cells = {column: _fit(readable(text)) for column, text in texts.items()}
    if any(text != item.rows[0][column] for column, text in cells.items()):
        # With real names, another store would take these texts for what the models wrote.
        for side in SIDES:
            cells[f"model_{side}"] = hidden_name(item.pair_id, item.pair.answer(side).model)

    cells["reference"] = _fit(readable(str(item.rows[0].get("reference") or "")))
    return [{**row, **cells} for row in item.rows]


def _prompt_text(item: HandoutPair) -> str:
    steps = item.shared_steps
    prompt = item.pair.prompt
    if not steps and not prompt.turns:
        return f"[The text of question {prompt.question_id}, turn {prompt.turn}, is not known.]"
    if [step.kind for step in steps] == ["user"]:
        return steps[0].text
    return _transcript(steps)


def _answer_text(answer: Answer, steps: Trace) -> str:
    """Return a side's answer, and then its steps, so that a full cell never hides the answer."""
    if not answer.replies:
        return "[The text of this answer is not known.]"
    reply = answer.replies[-1]
    if not steps:
        return reply
    return f"{reply}\n\n──── Before this answer ────\n{_transcript(steps)}"


def _transcript(steps: Trace) -> str:
    """Write steps under their headings. If they are too long, cut others before the user's."""
    parts = [f"[{step_title(step)}]\n{step.text}" for step in steps]
    if _length("\n\n".join(parts)) > MAX_CELL_LENGTH:
        share = max(MAX_CELL_LENGTH // len(parts) - 2, 4 * len(CUT_MARK))
        parts = [
            part if step.kind == "user" else _fit(part, share)
            for step, part in zip(steps, parts, strict=True)
        ]
    return "\n\n".join(parts)


def _length(text: str) -> int:
    return len(_escape(text).encode("utf-16-le")) // 2


def _fit(text: str, room: int = MAX_CELL_LENGTH) -> str:
    """Cut a text that is too long. It is marked at both ends, since only its start is in view."""
    if _length(text) <= room:
        return text
    kept = room - 2 * (len(CUT_MARK) + 1)
    text = text[:kept]
    while _length(text) > kept:
        text = text[: len(text) * kept // _length(text)]
    return f"{CUT_MARK}\n{text}\n{CUT_MARK}"


def _escape(text: str) -> str:
    return _NEEDS_ESCAPE.sub(lambda match: f"_x{ord(match[0]):04X}_", text)


def _instructions(pair_count: int, reviewer: str, columns: list[str]) -> list[str]:
    """Return the title, and then each paragraph."""
    question = "for the row's question" if "question" in columns else "overall"
    return [
        f"Compare {pluralize(pair_count, 'pair')} of answers",
        f"This workbook is for {reviewer}.",
        "1. Open the sheet Votes. Each row has a prompt (instruction) and two answers to it "
        "(output_a and output_b), in a random order.",
        f"2. In the yellow winner column, choose the answer that is better {question}: model_a for "
        "output_a, model_b for output_b, or tie if neither is better. Add a note if you like.",
        "3. Save the workbook and send it back. You may leave rows empty, and send it again later.",
        "A row shows about 27 lines. To read a longer text, select its cell and enlarge the "
        "formula bar, or double-click the cell.",
        "Please keep the headings and the hidden columns, which say what each vote is about.",
    ]


def _write_instructions(sheet: Worksheet, paragraphs: list[str], guidelines: str) -> None:
    heading_row = len(paragraphs) + 2
    if guidelines.strip():
        paragraphs = [*paragraphs, "", "Guidelines", *guidelines.strip().splitlines()]
    for number, paragraph in enumerate(paragraphs, 1):
        _write_cell(sheet, number, 1, _fit(readable(paragraph)))
        sheet.row_dimensions[number].height = _height(paragraph, _INSTRUCTIONS_WIDTH)
    sheet["A1"].font = Font(name="Calibri", size=16, bold=True)
    sheet.row_dimensions[1].height = 2 * _LINE_HEIGHT
    sheet.cell(heading_row, 1).font = Font(name="Calibri", size=13, bold=True)
    sheet.column_dimensions["A"].width = _INSTRUCTIONS_WIDTH
    sheet.sheet_view.showGridLines = False
    _fit_to_page(sheet)


def _write_header(sheet: Worksheet, columns: list[str], widths: dict[str, int]) -> None:
    for number, column in enumerate(columns, 1):
        cell = _write_cell(sheet, 1, number, column)
        cell.font = Font(name="Calibri", size=11, bold=True, color="FFFFFF")
        cell.fill = _HEADER_FILL
        dimensions = sheet.column_dimensions[get_column_letter(number)]
        if column in widths:
            dimensions.width = widths[column]
        else:
            dimensions.hidden = True
    sheet.freeze_panes = "A2"
    _fit_to_page(sheet)


def _write_row(sheet: Worksheet, number: int, columns: list[str], row: dict[str, object]) -> None:
    for position, column in enumerate(columns, 1):
        cell = _write_cell(sheet, number, position, row.get(column))
        cell.border = _BORDER
        if column in _INPUT_COLUMNS:
            cell.fill = _INPUT_FILL
            # In a cell of this format, a note that starts with = or - stays text.
            cell.number_format = "@"
    sheet.row_dimensions[number].height = max(
        _height(str(row.get(column) or ""), width) for column, width in _VISIBLE_WIDTHS.items()
    )


def _write_cell(sheet: Worksheet, row: int, column: int, value: object) -> Cell:
    """Write a value as text, which no spreadsheet runs as a formula or rounds as a number."""
    cell = sheet.cell(row, column)
    assert isinstance(cell, Cell)
    cell.alignment = _WRAPPED
    if value is not None:
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        cell.value = _escape(text)
        cell.data_type = "s"
        # This keeps it text even after the cell has been opened for editing.
        cell.quotePrefix = text.startswith(("=", "+", "-", "@"))
    return cell


def _add_drop_down(sheet: Worksheet, columns: list[str], *, last_row: int) -> None:
    choices = DataValidation(
        type="list",
        formula1='"model_a,model_b,tie"',
        allow_blank=True,
        showErrorMessage=True,
        errorTitle="Not a vote",
        error="Choose model_a, model_b or tie.",
    )
    letter = get_column_letter(columns.index("winner") + 1)
    choices.add(f"{letter}2:{letter}{last_row}")
    sheet.add_data_validation(choices)


def _fit_to_page(sheet: Worksheet) -> None:
    sheet.page_setup.orientation = "landscape"
    sheet.page_setup.fitToHeight = 0
    sheet.sheet_properties.pageSetUpPr = PageSetupProperties(fitToPage=True)


def _height(text: str, width: int) -> int:
    """Estimate the height in points of a text that is wrapped in a column."""
    lines = sum(math.ceil(len(line) / width) or 1 for line in text.split("\n"))
    return min(lines * _LINE_HEIGHT + _LINE_HEIGHT // 2, _MAX_ROW_HEIGHT)
