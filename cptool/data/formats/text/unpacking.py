"""Compressed text, known by its first bytes."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import Any

import pyarrow as pa

from cptool.errors import CptoolError

DAMAGE = (EOFError, OSError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
"""What reading raises when the compressed data is cut short or damaged."""

ZIP = b"PK\x03\x04"
_STREAMS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    **{b"BZh%d1AY&SY" % level: bz2.open for level in range(1, 10)},
    b"\xfd7zXZ\0": lzma.open,
    b"\x28\xb5\x2f\xfd": lambda file: io.BufferedReader(pa.CompressedInputStream(file, "zstd")),
}


def unpacked(file: Any, name: str, member: str | None) -> Any:
    """What `file` holds, which is the file itself unless it is compressed."""
    start = file.peek(10)
    if start.startswith(ZIP) and file.seekable():
        return _from_zip(file, name, member)
    return next((unpack(file) for mark, unpack in _STREAMS.items() if start.startswith(mark)), file)


def _from_zip(file: Any, name: str, member: str | None) -> Any:
    try:
        archive = zipfile.ZipFile(file)
        paths = [PurePosixPath(it.filename) for it in archive.infolist() if not it.is_dir()]
        paths = [path for path in paths if not path.name.startswith(".")]  # macOS adds such
        chosen = [path for path in paths if member in (None, path.name, str(path))]
        if len(chosen) != 1:
            held = ", ".join(map(str, paths[:20])) or "nothing"
            raise CptoolError(f"{name} holds {held}; name one table with --member, or unpack it")
        return archive.open(str(chosen[0]))
    except (zipfile.BadZipFile, KeyError, RuntimeError) as error:  # the last: it needs a password
        raise CptoolError(f"cannot read {name} as a zip archive ({error}); unpack it") from error
