"""File formats: one module for each, which turns rows into records and back.

A format never opens a file. The importer decodes JSON, CSV or Parquet into `Row`s, and chooses a
format by the columns of the first row. The format turns each row into records, such as answers,
verdicts and votes.

Adding a format takes one module and one line:

1. Write a module here that defines a `Format`. `prompt_list.py` is the shortest one to copy.

       def _make_reader(context: FileContext, first_rows: Sequence[Row]) -> RowReader:
           def read(row: Row) -> Iterator[Record]:
               score = row.number("points")
               if score is None:
                   raise BadRow("points is missing")
               model = context.model(row.required_name("system"))
               yield Result(model, benchmark="My benchmark", value=score)

           return read

       SCORES = Format(name="My scores", required=columns("system points"), reader=_make_reader)

2. Import the module in `registry.py`, and add the line `my_scores.SCORES,` to `FORMATS`.

The import reports who decided, how each winner was counted and which columns were left unread. A
format needs no code for that: a column counts as read if the format lists it or looks it up.

A test then asks for a few example rows in `tests/engine/formats/examples.py`, with which the
format is tried in every encoding and fuzzed.

`__init__.pyi` lists what a front end may use. Each name is imported when it is first used.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
