"""Knowing a whole earlier input again, wherever it stands in a new one."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cptool.entries import Array
from cptool.kernels.tags import KEY, RUN, RUN_LENGTH, TOTAL
from cptool.model.history.tags import held_out, positions, shuffle_keys

_WRAP = 2**64
_MOST_TRIES = 10_000  # an opening that recurs more often than this tells nothing


class Mark(NamedTuple):
    """Checksums of the first `rows` of an input, which were learned but for the share `held` out.

    `first` and `last` are single keys, `opening` sums the first 32, and `total` sums all.
    If a shuffled run was stopped, it had learned the first `in_order` rows, and of the others those
    whose `shuffle_keys` are at most `drawn`.
    """

    rows: int
    first: int
    opening: int
    last: int
    total: int
    held: float = 0.0
    in_order: int = 0
    drawn: int | None = None

    def covers(self, other: "Mark") -> bool:
        """Whether it says all that an `other` mark of the same input does."""
        whole = self.drawn is None or (other.drawn is not None and other.drawn <= self.drawn)
        rows = self.rows if whole else self.in_order
        return rows >= other.rows and self.held <= other.held


class Match(NamedTuple):
    """The rows from `start` to `stop` of the new input are those of `mark`."""

    mark: Mark
    start: int
    stop: int

    def learned(self, tags: Array, seed: int) -> Array:
        """Which of these rows of the new input the earlier run learned."""
        position, mark = positions(tags), self.mark
        inside = (position >= self.start) & (position < self.stop)
        if mark.held:
            inside &= ~held_out(tags, mark.held, seed)
        if mark.drawn is not None:
            inside &= (position < mark.in_order) | (shuffle_keys(tags, seed) <= mark.drawn)
        return inside


class Matcher:
    """Looks for marks in one input, block by block.

    A mark matches where the keys of as many rows add up to its total, so their order is free. It is
    tried at the start of the input, and wherever its opening 32 rows occur. One of under 32 rows is
    tried straight after each match instead. Each mark matches once at most.
    """

    def __init__(self, marks: Sequence[Mark]) -> None:
        self.matches: dict[Mark, Match] = {}
        self.rows = self.first = self.opening = self.last = self.total = 0
        self._tries = [(it, 0, 0) for it in marks if it.rows]  # mark, start, total before it
        self._short = [it for it in marks if 0 < it.rows < RUN_LENGTH and it.drawn is None]
        self._by_opening: dict[int, list[Mark]] = {}
        for mark in marks:
            if mark.rows >= RUN_LENGTH and mark.drawn is None:
                self._by_opening.setdefault(mark.opening, []).append(mark)
        self._totals = np.zeros(RUN_LENGTH, np.uint64)

    def read(self, tags: Array) -> None:
        if not (count := tags.shape[1]):
            return
        if not self.rows:
            self.first = int(tags[KEY, 0])
        if self.rows < RUN_LENGTH <= self.rows + count:
            self.opening = int(tags[RUN, RUN_LENGTH - 1 - self.rows]) | 1
        if self._tries or self._by_opening:
            self._search(tags)
        self.rows += count
        self.last, self.total = int(tags[KEY, -1]), int(tags[TOTAL, -1])

    def _search(self, tags: Array) -> None:
        totals = np.concatenate([self._totals, tags[TOTAL]])
        shift, end = RUN_LENGTH - 1 - self.rows, self.rows + tags.shape[1]
        self._totals = totals[-RUN_LENGTH:]  # totals[n + shift] is that of the first n rows
        runs, openings = tags[RUN] | 1, np.array(list(self._by_opening), np.uint64)
        for row in np.flatnonzero(np.isin(runs, openings))[:_MOST_TRIES].tolist():
            if (start := self.rows + row + 1 - RUN_LENGTH) > 0:
                before = int(totals[start + shift])
                self._tries += [(mark, start, before) for mark in self._by_opening[int(runs[row])]]
        while due := [it for it in self._tries if it[1] + it[0].rows <= end]:
            self._tries = [it for it in self._tries if it[1] + it[0].rows > end][:_MOST_TRIES]
            for mark, start, before in due:
                stop = start + mark.rows
                whole, but_last = (int(totals[rows + shift]) - before for rows in (stop, stop - 1))
                if (whole - mark.total) % _WRAP == 0:
                    self._accept(Match(mark, start, stop), whole + before)
                # The last line may have been half written, and completed since.
                elif mark.rows > 1 and (but_last - mark.total + mark.last) % _WRAP == 0:
                    self._accept(Match(mark, start, stop - 1), but_last + before)

    def _accept(self, match: Match, total: int) -> None:
        mark = match.mark
        if mark not in self.matches and (mark.drawn is None or self._begins_like(mark)):
            self.matches[mark] = match
            short = (it for it in self._short if it not in self.matches)
            self._tries += [(it, match.stop, total) for it in short]

    def _begins_like(self, mark: Mark) -> bool:
        short = min(self.rows, mark.rows) < RUN_LENGTH
        return mark.first == self.first and (short or mark.opening == self.opening)

    @property
    def undecided(self) -> bool:
        """Whether the latest rows may yet turn out to be part of a mark."""
        return any(
            mark.rows >= RUN_LENGTH if start else self._begins_like(mark)
            for mark, start, _ in self._tries
        )

    def mark(self, held: float, last: Array | None = None) -> Mark:
        """Of all rows so far, or of those up to the one with the tags `last`."""
        mark = Mark(self.rows, self.first, self.opening, self.last, self.total, held)
        if last is None:
            return mark
        rows = int(positions(last[:, None])[0]) + 1
        opening = self.opening * (rows >= RUN_LENGTH)
        return mark._replace(
            rows=rows, opening=opening, last=int(last[KEY]), total=int(last[TOTAL])
        )
