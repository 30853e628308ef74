"""All that a model keeps of the rows that it has learned. It takes about 1 MB at most."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from cptool.data.rows import Rows
from cptool.entries import Array
from cptool.kernels.tags import KEY, VALUE_BITS
from cptool.model.encoder import under
from cptool.model.history.bookmarks import Bookmark
from cptool.model.history.marks import Mark, Matcher
from cptool.model.history.sketch import Sketch
from cptool.model.history.tags import Tagger
from cptool.model.history.timeline import Timeline

MOST_MARKS = 1000
_BLOCK = 2**15  # so that the tags stay in the cache


class History:
    def __init__(self) -> None:
        self.marks: dict[Mark, None] = {}
        """A set, oldest first."""
        self.bookmarks: list[Bookmark] = []
        self.sketch, self.timeline = Sketch(), Timeline()

    def __bool__(self) -> bool:
        return bool(self.marks or self.sketch.rows)

    def record(self, tags: Array, time: Array | None) -> None:
        self.sketch.add(tags)
        if time is not None:
            self.timeline.add(time, tags[KEY])

    def record_whole(self, rows: Rows, marked: bool = True) -> None:
        """An input that was learned in one call; or if not `marked`, rows from many calls."""
        tagger, matcher = Tagger(), Matcher([])
        for start in range(0, len(rows), _BLOCK):
            block = tagger.tag(rows if len(rows) <= _BLOCK else rows[start : start + _BLOCK])
            self.record(block.tagged, block.time)
            matcher.read(block.tagged)
        if marked and len(rows):
            self.add_mark(matcher.mark(0.0))

    def add_mark(self, mark: Mark) -> None:
        self.marks[mark] = None
        if len(self.marks) > MOST_MARKS:
            del self.marks[next(iter(self.marks))]

    def includes(self, other: "History") -> bool:
        """Whether it has all the rows of `other`, as far as their marks and samples show."""
        rows = {mark.first: mark.rows for mark in sorted(self.marks)}
        longer = all(rows.get(mark.first, 0) >= mark.rows for mark in other.marks)
        paired = self.sketch.paired(other.sketch, "singles")
        return longer and paired.shared == paired.new.sum()

    def forget(self, cells: Iterable[Array] | None) -> None:
        """Drop the key of each single row in these cells, given by their hashes, or in any.

        Sums over many rows stay, so that a resumed stream still skips a file that it has learned.
        """
        sample = self.sketch.samples["singles"]
        ends = np.array([key for mark in self.marks for key in (mark.first, mark.last)], np.uint64)
        keys = np.append(sample.counted()[0], ends)
        theirs = np.full(len(keys), cells is None)
        for hashes in cells or ():
            theirs |= np.isin(keys >> VALUE_BITS, hashes)
        sample.scramble(theirs[: len(keys) - len(ends)])
        self.timeline.blur()
        gone = set(keys[theirs].tolist())
        self.marks = {
            mark._replace(
                # A stopped shuffle keeps its first key, since only that finds its file again.
                first=0 if mark.first in gone and mark.drawn is None else mark.first,
                last=0 if mark.last in gone else mark.last,
            ): None
            for mark in self.marks
            if mark.total not in gone
        }

    def header(self) -> dict[str, Any]:
        return {
            "marks": [mark._asdict() for mark in self.marks],
            "bookmarks": [bookmark._asdict() for bookmark in self.bookmarks],
        }

    def state(self) -> dict[str, Array]:
        parts = {"sketch": self.sketch.state(), "timeline": self.timeline.state()}
        return {f"{part}/{name}": parts[part][name] for part in parts for name in parts[part]}

    def restore(self, header: Mapping[str, Any], state: Mapping[str, Array]) -> None:
        self.marks = {Mark(**fields): None for fields in header["marks"]}
        self.bookmarks = [Bookmark(**fields) for fields in header["bookmarks"]]
        self.sketch.restore(under("sketch/", state))
        self.timeline.restore(under("timeline/", state))
