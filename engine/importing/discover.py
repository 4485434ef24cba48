"""Finding the files behind paths, folders, globs and archives."""

import bz2
import glob
import gzip
import io
import lzma
import os
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import IO, Any

from rejudge.db.errors import RejudgeError
from rejudge.engine.formats import limits

READ_ERRORS = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, tarfile.TarError)

_UNPACKERS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ": lzma.open,
    **{f"BZh{level}1AY".encode(): bz2.open for level in range(1, 10)},
}
_HEAD = 1 << 16


@dataclass(frozen=True, slots=True)
class File:
    path: Path
    named: bool
    """Whether the user named this very file, so that it is an error if it cannot be used."""
    in_folder: bool


@dataclass(frozen=True, slots=True)
class Source:
    """A file or a member of an archive, unpacked."""

    path: PurePath
    named: bool
    stream: io.BufferedReader
    parquet: IO[bytes] | None = None
    """If it is Parquet, which is read from its end: a file that can seek."""


class _Raw(io.RawIOBase):
    """Lets any unpacked stream sit under one kind of buffer, in which a file's head can be looked at."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._stream.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)


def _is_clutter(name: str) -> bool:
    return (name.startswith((".", "~$")) and name not in (".", "..")) or name in (
        "__MACOSX",
        "__pycache__",
    )


def _walk(folder: Path, visited: set[Path]) -> Iterator[Path]:
    if folder.resolve() in visited:
        return
    visited.add(folder.resolve())
    for path in sorted(folder.iterdir()):
        if _is_clutter(path.name):
            continue
        if path.is_dir():
            yield from _walk(path, visited)
        elif path.is_file():
            yield path


def find_files(paths: Iterable[str | os.PathLike[str]]) -> list[File]:
    found: dict[Path, File] = {}
    for given in paths:
        path = Path(os.path.expanduser(given))
        try:
            matches = (
                [path] if path.exists() else sorted(map(Path, glob.glob(str(path), recursive=True)))
            )
            if not matches:
                raise RejudgeError(f"There is no file or folder at {given}.")
            for match in matches:
                for file in _walk(match, set()) if match.is_dir() else [match]:
                    found.setdefault(
                        file.absolute(), File(file, named=file == path, in_folder=file != match)
                    )
        except OSError as error:
            raise RejudgeError(f"Cannot read {error.filename}: {error.strerror}.") from error
    return list(found.values())


def unpack(path: PurePath, raw: IO[bytes], *, named: bool, depth: int = 0) -> Iterator[Source]:
    """The sources in a stream: itself, or what it holds if it is compressed or an archive."""
    stream: io.BufferedReader = io.BufferedReader(_Raw(raw), _HEAD)
    head = stream.peek()
    unpacker = next(
        (opener for magic, opener in _UNPACKERS.items() if head.startswith(magic)), None
    )
    if depth > limits.ARCHIVES:
        raise limits.TooLarge(
            f"it has archives within archives over {limits.ARCHIVES} levels deep, which is the limit"
        )
    if unpacker:
        yield from unpack(path, unpacker(stream), named=named, depth=depth + 1)
    elif head.startswith(b"PAR1"):
        yield Source(
            path,
            named,
            stream,
            raw if depth == 0 and raw.seekable() else io.BytesIO(limits.read_whole(stream)),
        )
    elif head.startswith(b"PK\x03\x04") and path.suffix.lower() not in (".xlsx", ".ods"):
        with zipfile.ZipFile(
            raw if depth == 0 and raw.seekable() else io.BytesIO(limits.read_whole(stream))
        ) as archive:
            for entry in sorted(archive.infolist(), key=lambda entry: entry.filename):
                if entry.flag_bits & 1:
                    raise zipfile.BadZipFile("it is protected by a password")
                if not entry.is_dir():
                    yield from _member(path, entry.filename, archive.open(entry), depth)
    elif head[257:262] == b"ustar":
        with tarfile.open(fileobj=stream, mode="r|", bufsize=1 << 20) as tape:
            for member in tape:
                if member.isfile() and (content := tape.extractfile(member)):
                    yield from _member(path, member.name, content, depth)
    else:
        yield Source(path, named, stream)


def _member(archive: PurePath, name: str, content: IO[bytes], depth: int) -> Iterator[Source]:
    if not any(map(_is_clutter, PurePath(name).parts)):
        yield from unpack(archive / name.lstrip("/"), content, named=False, depth=depth + 1)
