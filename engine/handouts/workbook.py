"""Write a handout as an Excel workbook, with a sheet of instructions and a sheet to vote in.

The second sheet is a pair table or a table of grades, so it imports back as it is.
"""

import io
import json
import math
import re
from itertools import groupby

from openpyxl import Workbook
from openpyxl.cell.cell import Cell
from openpyxl.styles import Alignment, Border, Font, PatternFill, Side
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.datavalidation import DataValidation
from openpyxl.worksheet.properties import PageSetupProperties
from openpyxl.worksheet.worksheet import Worksheet

from rejudge.db.queries.step_text import readable_text
from rejudge.db.records import Answer
from rejudge.db.scales import Scale
from rejudge.db.traces import Trace
from rejudge.engine.formats.kit.limits import MAX_CELL_LENGTH
from rejudge.engine.formats.native.pair_rows import hidden_name
from rejudge.engine.handouts.pairs import HandoutItem, cell_of, readable, scale_in, step_title
from rejudge.engine.handouts.rows import COLUMNS, MODEL_COLUMNS, SINGLE_COLUMNS
from rejudge.engine.support.text import pluralize

CUT_MARK = "[Cut: too long for a cell. Ask for a ballot to read all of it.]"
_NO_IMAGE = "A workbook cannot show it. Ask for a ballot to see it."

_VISIBLE_WIDTHS = {
    "instruction": 38,
    "reference": 30,
    "output_a": 58,
    "output_b": 58,
    "output": 80,
    "question": 24,
    "why": 20,
    "winner": 12,
    "grade": 12,
    "note": 22,
    "tags": 18,
    "tags_a": 18,
    "tags_b": 18,
}
_MODEL_WIDTHS = dict.fromkeys(MODEL_COLUMNS, 20)
_INPUT_COLUMNS = ("winner", "grade", "note", "tags", "tags_a", "tags_b")
_HIDDEN_COLUMNS = """
    pair_id criterion reviewer model_a model_b queue blind shown_first saw_colleagues saw_models
    dataset question_id turn category drawn_at drawn_from missing model scale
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
    pairs: list[HandoutItem], *, reviewer: str, guidelines: str, blind: bool
) -> bytes:
    """Return the contents of the .xlsx file."""
    rows = [row for pair in pairs for row in _sheet_rows(pair)]
    known = SINGLE_COLUMNS if any("grade" in row for row in rows) else COLUMNS
    columns = [
        column
        for column in [*_VISIBLE_WIDTHS, *_HIDDEN_COLUMNS]
        if column in known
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
    _add_drop_downs(votes, columns, list(map(scale_in, rows)))

    contents = io.BytesIO()
    workbook.save(contents)
    return contents.getvalue()


def _sheet_rows(item: HandoutItem) -> list[dict[str, object]]:
    """Return an item's rows, with earlier turns and traces written out in the text cells."""
    sides = ("_a", "_b") if len(item.answers) == 2 else ("",)
    texts = {"instruction": _prompt_text(item)}
    for side, answer, steps in zip(sides, item.answers, item.own_steps, strict=True):
        texts[f"output{side}"] = _answer_text(answer, steps)
    cells = {column: _fit(readable(text)) for column, text in texts.items()}
    if any(text != item.rows[0][column] for column, text in cells.items()):
        # With real names, another store would take these texts for what the models wrote.
        for side, answer in zip(sides, item.answers, strict=True):
            cells[f"model{side}"] = hidden_name(item.item_id, answer.model)

    cells["reference"] = _fit(readable(str(item.rows[0].get("reference") or "")))
    return [{**row, **cells} for row in item.rows]


def _prompt_text(item: HandoutItem) -> str:
    steps = item.shared_steps
    prompt = item.answers[0].prompt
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
    texts = [_NO_IMAGE if step.image else readable_text(step) for step in steps]
    parts = [f"[{step_title(step)}]\n{text}" for step, text in zip(steps, texts, strict=True)]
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


def _instructions(count: int, reviewer: str, columns: list[str]) -> list[str]:
    """Return the title, and then each paragraph."""
    question = "for the row's question" if "question" in columns else "overall"
    title = f"Compare {pluralize(count, 'pair')} of answers"
    answers = "two answers to it (output_a and output_b), in a random order"
    task = (
        f"winner column, choose the answer that is better {question}: model_a for output_a, "
        "model_b for output_b, or tie if neither is better"
    )
    if "grade" in columns:
        title = f"Grade {pluralize(count, 'answer')}"
        answers = "an answer to it (output)"
        task = f"grade column, choose the answer's grade {question} from the list"
    return [
        title,
        f"This workbook is for {reviewer}.",
        f"1. Open the sheet Votes. Each row has a prompt (instruction) and {answers}.",
        f"2. In the yellow {task}. Add a note if you like, and tags for what is wrong with an "
        "answer, with commas between them.",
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


def _add_drop_downs(sheet: Worksheet, columns: list[str], scales: list[Scale]) -> None:
    """Offer in each row the choices of its scale."""
    letter = get_column_letter(columns.index("grade" if "grade" in columns else "winner") + 1)
    for scale in dict.fromkeys(scales):
        cells = [cell_of(scale, choice) for choice in scale.choices]
        choices = DataValidation(
            type="list",
            formula1=f'"{",".join(cells)}"',
            allow_blank=True,
            showErrorMessage=True,
            errorTitle="Not a vote",
            error=f"Choose {', '.join(cells[:-1])} or {cells[-1]}.",
        )
        for other, run in groupby(enumerate(scales, 2), key=lambda numbered: numbered[1]):
            if other == scale:
                numbers = [number for number, _ in run]
                choices.add(f"{letter}{numbers[0]}:{letter}{numbers[-1]}")
        sheet.add_data_validation(choices)


def _fit_to_page(sheet: Worksheet) -> None:
    sheet.page_setup.orientation = "landscape"
    sheet.page_setup.fitToHeight = 0
    sheet.sheet_properties.pageSetUpPr = PageSetupProperties(fitToPage=True)


def _height(text: str, width: int) -> int:
    """Estimate the height in points of a text that is wrapped in a column."""
    lines = sum(math.ceil(len(line) / width) or 1 for line in text.split("\n"))
    return min(lines * _LINE_HEIGHT + _LINE_HEIGHT // 2, _MAX_ROW_HEIGHT)
