"""Sorted rows, from which one pass would learn mostly the last."""

import itertools
import logging
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from cptool.data.arrays import decoded
from cptool.data.ids.index import id_numbers
from cptool.data.rows import Rows, in_blocks
from cptool.data.spill import Spill
from cptool.entries import Array
from cptool.errors import CptoolError
from cptool.kernels.tags import PLACE, SHUFFLED
from cptool.model.history.tags import shuffle_keys

logger = logging.getLogger("cptool")

JUDGED_ROWS = 2**16
SPILLED_ROWS = 2**20
_SLICE_BITS = 8  # a 256th of the shuffled rows is in memory at a time
_FEWEST_STEPS = 50  # with fewer expected, a lack of them may be chance
_WORTH_SHUFFLING, _WORTH_REFUSING = 0.1, 0.01  # shuffling a file does no harm, so it is done sooner
_FEWEST_TO_REFUSE = 4096


def disorder(value: Array) -> float:
    """The rarer of rises and falls, as a share of what a shuffle would give; NaN if that is few.

    Noise makes real data, trends included, step both ways.
    """
    counts = np.unique(value[:: len(value) // 1024 + 1], return_counts=True)[1]
    expected = (1 - counts @ counts / counts.sum() ** 2) * len(value) / 2
    rises, falls = (
        np.count_nonzero(value[1:] > value[:-1]),
        np.count_nonzero(value[1:] < value[:-1]),
    )
    return min(rises, falls) / expected if expected >= _FEWEST_STEPS else np.nan


class OrderGuard:
    """Refuses sorted values where they cannot be shuffled: from a pipe, or call by call."""

    def __init__(self) -> None:
        self._waiting: list[Array] = []
        self._size = 0

    def check(self, value: Array, batch_size: int) -> None:
        if self._size + len(value) <= max(batch_size, _FEWEST_TO_REFUSE):
            self._waiting.append(value.copy())
            self._size += len(value)
            return
        waiting, self._waiting, self._size = self._waiting, [], 0
        if disorder(np.concatenate([*waiting, value]) if waiting else value) < _WORTH_REFUSING:
            self._waiting, self._size = waiting, sum(map(len, waiting))
            raise CptoolError(
                "the entries are sorted by value, and one pass cannot learn from that order; "
                "shuffle them, or use `cptool fit`; `stream` takes them from a file as they are"
            )


def flagging_sorted(stream: Iterator[Rows], among_others: bool, by_id: bool) -> Iterator[Rows]:
    """Flag one file's rows from its first block that looks sorted by value, or else `by_id`.

    A long run of equal values counts too, since only the rest could tell; so does a file of them.
    """
    flagged, long_run = False, 2 * _FEWEST_STEPS if among_others else JUDGED_ROWS
    for block in in_blocks(stream, JUDGED_ROWS):
        if len(block) and not flagged:
            level = disorder(block.value)
            flagged = len(block) >= long_run if np.isnan(level) else level < _WORTH_SHUFFLING
            flagged |= by_id and any(
                disorder(id_numbers(it)) < _WORTH_SHUFFLING for it in block.ids
            )
        if flagged:
            block.tagged[PLACE] |= SHUFFLED
        yield block


def shuffling_flagged(stream: Iterator[Rows], seed: int) -> Iterator[Rows]:
    """The rows as they come, up to the first flagged block; from there on, shuffled."""
    for rows in stream:
        if len(rows) and rows.tagged[PLACE, 0] >= SHUFFLED:
            yield from _shuffled(itertools.chain([rows], stream), seed)
        else:
            yield rows


def _shuffled(stream: Iterator[Rows], seed: int) -> Iterator[Rows]:
    """In the order of their shuffle keys, so that the last says which rows have been learned."""
    slices, spill, skipped = 2**_SLICE_BITS, Spill[Rows](), 0
    ends: set[float] = set()
    for block in in_blocks(stream, SPILLED_ROWS):
        number = (shuffle_keys(block.tagged, seed) >> 64 - _SLICE_BITS).astype(np.uint8)
        order = np.argsort(number, kind="stable")
        plain = replace(block, ids=list(map(decoded, block.ids)))
        for members in np.split(order, np.bincount(number, minlength=slices).cumsum()[:-1]):
            spill.append(plain[members])
        skipped += block.skipped
        ends |= {block.value.min(), block.value.max()} if len(block) else set()
    if len(ends) > 1:
        logger.info("The entries look sorted, so they are learned in a random order.")
    for first in range(slices):
        rows = Rows.join([spill[number] for number in range(first, len(spill), slices)])
        rows = rows[np.argsort(shuffle_keys(rows.tagged, seed))]
        rows.tagged[PLACE] |= SHUFFLED
        yield replace(rows, skipped=skipped * (not first))
