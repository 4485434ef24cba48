"""Setting the process up, and then running a command."""

import gc
import io
import os
import sys
from importlib import import_module

from rejudge.tui import memory


def _import_sqlite_utils_alone() -> None:
    """It imports pandas and numpy if it can, for column types that we never use. That would double start-up."""
    hidden = [name for name in ("pandas", "numpy") if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        import_module("sqlite_utils")
    finally:
        for name in hidden:
            del sys.modules[name]


def _as_typed(word: str) -> str:
    """Under a locale that is not UTF-8, Python hands over non-ASCII arguments as escaped bytes."""
    return (
        word
        if os.path.exists(word)
        else word.encode(errors="surrogateescape").decode(errors="replace")
    )


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace", newline="\n")
    os.environ.setdefault(
        "OPENBLAS_NUM_THREADS", "1"
    )  # Our matrices are small: more threads only add waiting.
    memory.starting()
    _import_sqlite_utils_alone()
    from rejudge.tui.cli import cli

    try:
        cli.main([_as_typed(word) for word in sys.argv[1:]], prog_name="rejudge")
    finally:
        gc.freeze()  # Everything is closed by now, and a last collection would only delay the exit.


if __name__ == "__main__":
    main()
