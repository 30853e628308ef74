"""How a model knows the data that it has read, so that reading it again counts nothing twice.

Data is known by its content, not its name: a file may be moved, compressed, piped or appended to.
"""

import itertools
import logging
import zlib
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from cptool.data.ids import as_ids
from cptool.data.rows import Rows
from cptool.errors import CptoolError

logger = logging.getLogger("cptool")

MOST_BOOKMARKS = 1000
_OPENING_ROWS = 64


@dataclass
class Bookmark:
    """Checksums of the first `rows` entries of a stream: of its opening, and of all its values."""

    rows: int = 0
    opening: int = 0
    values: int = 0

    def advance(self, rows: Rows) -> None:
        if self.rows < _OPENING_ROWS:
            self.opening = _openings(rows[: _OPENING_ROWS - self.rows], self.opening)[-1]
        self.values = _checksum(rows, self.values)
        self.rows += len(rows)


def peek(stream: Iterator[Rows], count: int) -> tuple[Rows | None, Iterator[Rows]]:
    """The first `count` rows, or those before a pause or the end; and the whole stream again."""
    parts: list[Rows] = []
    for rows in stream:
        parts.append(rows)
        held = sum(map(len, parts))
        if held >= count or (rows.paused and held):
            break
    # A list's iterator lets go of the list once it is used up.
    whole = itertools.chain(iter(parts), stream)
    return (Rows.join(parts)[:count] if any(map(len, parts)) else None), whole


def skip_learned(
    stream: Iterator[Rows], bookmarks: list[Bookmark]
) -> tuple[Bookmark, Iterator[Rows]]:
    """Pass over the start of a stream as far as `bookmarks` know it: the place, and the rest."""
    place, unused = Bookmark(), list(bookmarks)
    while unused:
        head, stream = peek(stream, _OPENING_ROWS)
        openings = _openings(head) if head else []
        matches = [
            bookmark
            for bookmark in unused
            if openings[min(bookmark.rows, _OPENING_ROWS) :][:1] == [bookmark.opening]
        ]
        if not matches:
            break
        stream = _skip(stream, matches[-1], place)
        unused = [bookmark for bookmark in unused if bookmark not in matches]
    if place.rows:
        logger.info(
            f"The model has read the first {place.rows:,} entries before; they are skipped."
        )
    return place, stream


def _skip(stream: Iterator[Rows], bookmark: Bookmark, place: Bookmark) -> Iterator[Rows]:
    left, checksum = bookmark.rows, 0
    for rows in stream:
        known, rest = rows[:left], rows[left:]
        place.advance(known)
        checksum, left = _checksum(known, checksum), left - len(known)
        if not left and checksum == bookmark.values:
            rest.paused = rows.paused
            return itertools.chain([rest], stream)
        if not left:
            break
    raise CptoolError(
        f"this input begins like {bookmark.rows:,} entries that the model has read, but then "
        "differs or ends; give only the new rows, or pass --again to learn all of it as new"
    )


def _openings(rows: Rows, start: int = 0) -> list[int]:
    """The checksum before each row, and after the last."""
    ids = [map(str, as_ids(column).to_pylist()) for column in rows.ids]
    numbers = [column.tolist() for column in (rows.value, rows.time) if column is not None]
    lines = (repr(cells).encode() for cells in zip(*ids, *numbers, strict=True))
    return list(itertools.accumulate(lines, lambda crc, line: zlib.crc32(line, crc), initial=start))


def _checksum(rows: Rows, start: int) -> int:
    return zlib.crc32(np.ascontiguousarray(rows.value, "<f8").data, start)
