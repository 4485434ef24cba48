"""File formats: one module for each, which turns rows into records and back.

A format never opens a file. The importer decodes JSON, CSV or Parquet into `Row`s, and chooses a
format by the columns of the first row. The format turns each row into records, such as answers,
verdicts and votes.

docs/contributing/recipes.md shows how to add one.

`__init__.pyi` lists what a front end may use. Each name is imported when it is first used.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
