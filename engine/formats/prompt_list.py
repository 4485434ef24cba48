"""A list of prompts that nobody has answered yet."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from rejudge.db.records import Prompt, Record
from rejudge.engine.formats.base import FileContext, Format, RowReader, columns
from rejudge.engine.formats.row import BadRow, Row, quoted
from rejudge.engine.support.text import join_truncated


def _reader(context: FileContext, first_rows: Sequence[Row]) -> RowReader:
    ours = PROMPTS.required | PROMPTS.optional | {"prompt", ""}
    ignored = join_truncated([quoted(name) for name in first_rows[0].cells if name not in ours])

    def read(row: Row) -> Iterator[Record]:
        if ignored:
            context.remarks[
                f"taken as prompts only, ignoring {ignored} (for answers, --map columns to instruction, "
                "output and generator)"
            ] += 1
        if (instruction := row.prose("instruction") or row.prose("prompt")) is None:
            raise BadRow("instruction is missing")
        text = "\n\n".join(filter(None, [instruction, row.prose("input")]))
        category = row.name("category") or row.name("dataset")
        yield Prompt(
            (text,),
            1,
            row.identifier("question_id") or row.identifier("uid"),
            context.options.dataset,
            category,
        )

    return read


PROMPTS = Format(
    "list of prompts",
    columns("instruction"),
    columns("input question_id uid category dataset chosen"),
    _reader,
    ruled_out_by=columns(
        "model_a model_b output_a output_b output_1 output_2 winner preference generator"
    ),
)
PROMPTS_BY_OTHER_NAME = replace(
    PROMPTS, required=columns("prompt"), ruled_out_by=PROMPTS.ruled_out_by | {"chosen"}
)
