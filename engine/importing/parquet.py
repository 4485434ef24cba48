"""Reading Parquet, which needs the extra of that name."""

from collections.abc import Iterator
from typing import IO, Any

from rejudge.db.errors import RejudgeError

_ROWS_AT_ONCE = 1000


def parquet_rows(file: IO[bytes]) -> Iterator[dict[str, Any]]:
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError:
        raise RejudgeError(
            "Reading Parquet needs pyarrow: `pip install pyarrow`, or install rejudge with its extra [parquet]."
        ) from None
    try:
        for batch in pyarrow.parquet.ParquetFile(file).iter_batches(_ROWS_AT_ONCE):
            yield from batch.to_pylist()
    except (pyarrow.ArrowException, ValueError, OverflowError) as error:
        raise EOFError(str(error).partition("\n")[0]) from None
