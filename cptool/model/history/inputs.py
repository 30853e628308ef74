"""A run's inputs as one stream of new rows, and the marks that say how far it has got."""

import copy
import itertools
import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from cptool.data.reading.merging import merged_by_time
from cptool.data.rows import Input, Rows
from cptool.entries import Array
from cptool.errors import CptoolError
from cptool.kernels.tags import PLACE, POSITION_BITS, SHUFFLED
from cptool.methods.contract import Method
from cptool.model.history.bookmarks import past_bookmarks
from cptool.model.history.history import History
from cptool.model.history.marks import Matcher
from cptool.model.history.sieve import Sieve, drop_windows
from cptool.model.history.tags import Tagger, positions, shuffle_keys
from cptool.model.training.ordering import flagging_sorted, shuffling_flagged

logger = logging.getLogger("cptool")

_MOST_HELD_BACK = 2**22  # of a pipe that never pauses


class Inputs:
    """Tags the rows of `inputs`, and leaves out those that `history` or an earlier input has.

    With `again` it leaves out none. Rows are merged by time, or shuffled if sorted, as the method
    that they are `streamed_into` needs.
    """

    def __init__(
        self,
        inputs: Sequence[Input],
        history: History,
        seed: int,
        *,
        again: bool = False,
        streamed_into: type[Method] | None = None,
    ) -> None:
        self._inputs, self._history, self.seed = inputs, history, seed
        self._kind, self._sift = streamed_into, not again
        self.held = 0.0
        """The share of rows that the run leaves for a later one to learn."""
        self._before, self._earlier_inputs = copy.deepcopy(history), History()
        self._matchers: dict[int, Matcher] = {}
        self._last: dict[int, Array] = {}  # the tags of each input's last row taken in order
        self._drawn: int | None = None
        self._bookmarked = 0

    @property
    def live(self) -> bool:
        return any(it.live for it in self._inputs)

    def rows(self) -> Iterator[Rows]:
        numbers = range(len(self._inputs))
        if not self._sift or not (self._before or len(numbers) > 1):
            streams = [self._tagged(number) for number in numbers]
        elif self.live or not self._before.timeline.buckets.counts.size:
            streams = [self._sifted(number) for number in numbers]
        else:  # files that share a window, such as one for each station, are judged together
            streams = self._new_rows([next(self._held_back(number)) for number in numbers], numbers)
        merging = self._kind and self._kind.timed and len(streams) > 1
        stream = merged_by_time(streams) if merging else itertools.chain.from_iterable(streams)
        stream = past_bookmarks(stream, self._before.bookmarks * self._sift, self._skip)
        yield from shuffling_flagged(stream, self.seed)
        _remark_on_skipped(self._bookmarked, "this input")

    def _tagged(self, number: int) -> Iterator[Rows]:
        marks = [*self._before.marks, *self._earlier_inputs.marks] * self._sift
        tagger, matcher = Tagger(number), Matcher(marks)
        self._matchers[number] = matcher
        stream: Iterator[Rows] = map(tagger.tag, self._inputs[number].rows)
        if self._kind and not self._kind.timed and not self.live:
            stream = flagging_sorted(stream, len(self._inputs) > 1, not self._kind.bears_sorted_ids)
        for rows in stream:
            matcher.read(rows.tagged)
            yield rows
        self._earlier_inputs.marks[matcher.mark(0.0)] = None

    def _held_back(self, number: int) -> Iterator[Sieve]:
        """A whole file, or as much of a pipe as comes before a pause."""
        name, _, live = self._inputs[number]
        sieve = Sieve(name)
        for rows in self._tagged(number):
            sieve.add(rows)
            due = live and (rows.paused or sieve.size >= _MOST_HELD_BACK) and sieve.size
            if due and not self._matchers[number].undecided:
                sieve.paused = rows.paused
                yield sieve
                sieve = Sieve(name)
        yield sieve

    def _sifted(self, number: int) -> Iterator[Rows]:
        for sieve in self._held_back(number):
            yield from self._new_rows([sieve], [number])[0]

    def _new_rows(self, sieves: list[Sieve], numbers: Sequence[int]) -> list[Iterator[Rows]]:
        for sieve, number in zip(sieves, numbers, strict=True):
            sieve.drop_matches(list(self._matchers[number].matches.values()), self.seed)
        drop_windows(sieves, self._before)
        for sieve, number in zip(sieves, numbers, strict=True):
            sieve.refuse_overlap(self._before, "that the model has learned")
            if number:
                drop_windows([sieve], self._earlier_inputs)
                sieve.refuse_overlap(self._earlier_inputs, "in the files named before it")
            if number < len(self._inputs) - 1:
                sieve.record(self._earlier_inputs)
            _remark_on_skipped(sieve.dropped, sieve.name)
        return [iter(sieve) for sieve in sieves]

    def _skip(self, rows: Rows) -> None:
        self._bookmarked += len(rows)
        rows.tagged[PLACE] &= SHUFFLED - 1
        self.taken(rows, None)

    def taken(self, rows: Rows, held: Array | None) -> None:
        """Record rows as learned, but for the `held` ones. Marks follow at `leave_marks`."""
        if not len(rows):
            return
        tags, time = rows.tagged, rows.time
        if held is None or not self.held:
            self._history.record(tags, time)
        else:
            self._history.record(tags[:, ~held], None if time is None else time[~held])
        if tags[PLACE, -1] >= SHUFFLED:
            self._drawn = int(shuffle_keys(tags[:, -1:], self.seed)[0])
            tags = tags[:, tags[PLACE] < SHUFFLED]
        backwards = tags[PLACE, ::-1] if len(self._inputs) > 1 else tags[PLACE, -1:]
        numbers = (backwards >> POSITION_BITS).astype(np.uint32)
        for number, back in zip(*np.unique(numbers, return_index=True), strict=True):
            self._last[int(number)] = tags[:, -1 - back].copy()

    def leave_marks(self, finished: bool) -> None:
        """Give the history a mark for each input, in place of any that this one covers."""
        marks, covered = [], set()
        all_read = finished or self._drawn is not None
        for number in sorted(self._matchers if all_read else self._last):
            matcher, last = self._matchers[number], self._last.get(number)
            mark = matcher.mark(self.held, None if all_read else last)
            if all_read and not finished:
                in_order = 0 if last is None else int(positions(last[:, None])[0]) + 1
                mark = mark._replace(in_order=in_order, drawn=self._drawn)
            marks += [mark] * bool(mark.rows)
            covered |= {
                it.mark
                for it in list(matcher.matches.values())
                if not it.start and mark.covers(it.mark)
            }
        self._history.marks = {mark: None for mark in self._before.marks if mark not in covered}
        for mark in marks:
            self._history.add_mark(mark)


def all_rows(inputs: Sequence[Input], again: bool) -> Rows:
    """In memory, for work that keeps no model. Rows that two inputs share come once."""
    if not any(parts := list(Inputs(inputs, History(), 0, again=again).rows())):
        raise CptoolError(f"there are no entries in {', '.join(it.name for it in inputs)}")
    return replace(Rows.join(parts), tags=None)


def _remark_on_skipped(count: int, name: str) -> None:
    if count:
        logger.info(f"{count:,} entries of {name} were read before; they are skipped.")
