"""How a model of format 1 knows the inputs that it read then: by checksums of their beginnings."""

import itertools
import zlib
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from cptool.data.ids.text import as_ids
from cptool.data.rows import Rows, peek
from cptool.errors import CptoolError

_OPENING_ROWS = 64


class Bookmark(NamedTuple):
    """Checksums of the first `rows` entries of a stream: of its opening, and of all its values."""

    rows: int
    opening: int
    values: int


def past_bookmarks(
    stream: Iterator[Rows], bookmarks: list[Bookmark], skip: Callable[[Rows], None]
) -> Iterator[Rows]:
    """Hand the start of a stream to `skip`, as far as `bookmarks` know it, and yield the rest."""
    while bookmarks:
        head, stream = peek(stream, _OPENING_ROWS)
        openings = _openings(head) if head else []
        matches = [
            it for it in bookmarks if openings[min(it.rows, _OPENING_ROWS) :][:1] == [it.opening]
        ]
        if not matches:
            break
        stream = _past(stream, matches[-1], skip)
        bookmarks = [bookmark for bookmark in bookmarks if bookmark not in matches]
    yield from stream


def _past(stream: Iterator[Rows], mark: Bookmark, skip: Callable[[Rows], None]) -> Iterator[Rows]:
    left, checksum = mark.rows, 0
    for rows in stream:
        known, rest = rows[:left], rows[left:]
        skip(known)
        checksum = zlib.crc32(np.ascontiguousarray(known.value, "<f8").data, checksum)
        if not (left := left - len(known)):
            if checksum != mark.values:
                break
            rest.paused = rows.paused
            return itertools.chain([rest], stream)
    raise CptoolError(
        f"this input begins like {mark.rows:,} entries that the model has read, but then "
        "differs or ends; give only the new rows, or pass --again to learn all of it as new"
    )


def _openings(rows: Rows) -> list[int]:
    """The checksum before each row, and after the last."""
    ids = [map(str, as_ids(column).to_pylist()) for column in rows.ids]
    numbers = [column.tolist() for column in (rows.value, rows.time) if column is not None]
    lines = (repr(cells).encode() for cells in zip(*ids, *numbers, strict=True))
    return list(itertools.accumulate(lines, lambda crc, line: zlib.crc32(line, crc), initial=0))
