"""Telling whether a file is on a network file system, where SQLite's write-ahead log can corrupt it."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

MOUNTS = Path("/proc/self/mounts")

_REMOTE = re.compile(
    r"nfs\d?|cifs|smb.*|afs|afpfs|webdav|9p|virtiofs|vboxsf|lustre|gpfs|beegfs|ceph|wekafs|panfs|gfs2|ocfs2|pvfs2"
    r"|(mac|osx)?fuse(\..*)?"
)


def _mounts() -> Iterator[tuple[str, str]]:
    """Each mount point with its kind, oldest first."""
    with suppress(OSError):
        if MOUNTS.exists():
            for place, kind in re.findall(
                r"^\S+ (\S+) (\S+)", os.fsdecode(MOUNTS.read_bytes()), re.MULTILINE
            ):
                yield re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), place), kind
        else:
            import subprocess

            listing = subprocess.run(["/sbin/mount"], capture_output=True, check=False).stdout
            yield from re.findall(r" on (.*) \((\w+)", os.fsdecode(listing))


def is_on_network(path: Path) -> bool:
    """`REJUDGE_NO_WAL` says so for a file system that is not known here."""
    kinds, file = dict(_mounts()), path.resolve()
    kind = next((kinds[str(place)] for place in (file, *file.parents) if str(place) in kinds), "")
    return bool(os.environ.get("REJUDGE_NO_WAL") or _REMOTE.fullmatch(kind))
