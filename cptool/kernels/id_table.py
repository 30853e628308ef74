"""A hash table from ids to node indices, with open addressing.

An id's key is 96 bits: a number and a tag. An integer, or text that spells one in the usual way,
is its own number and has tag 0. Other text is hashed into both, with an odd tag; among a billion
such ids, the chance that any two share a key is about 1e-11.

A slot is two words: the number, then the tag in the high half and index + 1 in the low half.
"""

from functools import cache

import numpy as np
from numba import types

from cptool.entries import UNSEEN, Array
from cptool.kernels.compiler import Kernel, build, helper
from cptool.kernels.seeding import mix
from cptool.kernels.simd.pointers import prefetch, row

PADDING = 16
"""Bytes that `text_keys` may read past the end of its text."""

_AHEAD = 32
_MINUS, _ZERO = b"-0"
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_SLOTS = types.int64[:, ::1]


def _read_only(element: types.Type) -> types.Array:
    return types.Array(element, 1, "C", readonly=True)


@helper
def _home(number: int, size: int) -> np.int64:
    """Multiples of the golden ratio lie evenly, so that consecutive ids hardly ever collide."""
    return np.int64(
        (np.uint64(number) * _GOLDEN >> np.uint64(32)) * np.uint64(size) >> np.uint64(32)
    )


@helper
def _word(words: Array, start: int, end: int) -> np.uint64:
    """The 8 bytes from `start`, with zeros from `end` on."""
    half = np.uint64(4 * min(max(end - start, 0), 8))
    return words[np.uint64(start)] & ~(~np.uint64(0) << half << half)


@cache
def text_keys_kernel() -> Kernel:
    def text_keys(data: Array, words: Array, bounds: Array, numbers: Array, tags: Array) -> None:
        """`words[i]` is the little-endian word that starts at `data[i]`."""
        for i in range(len(numbers)):
            start, end = row(bounds, i)[0], row(bounds, i)[1]
            text, length = row(data, start), end - start
            sign = 1 if length > 1 and text[0] == _MINUS else 0
            read, size = sign, np.uint64(0)
            while read < length and np.uint8(text[read] - _ZERO) < 10:
                size = size * np.uint64(10) + np.uint64(text[read] - _ZERO)
                read += 1
            if (
                read == length
                and 0 < length - sign < 20
                and (text[sign] != _ZERO or length == 1)
                and size < np.uint64(1 << 63) + np.uint64(sign)
            ):
                numbers[i], tags[i] = np.int64(size) * (1 - 2 * sign), 0
                continue
            first, second = np.uint64(0), np.uint64(0)
            for at in range(start, end, PADDING):
                second = mix(second, _word(words, at + 8, end)) ^ first
                first = mix(first ^ second, _word(words, at, end))
                second = mix(second, first)
            numbers[i], tags[i] = np.int64(first), np.int32(second) ^ length << 1 | 1

    text = types.uint8[::1], types.Array(types.uint64, 1, "A", aligned=False)
    return build(text_keys, *text, _read_only(types.int32), types.int64[::1], types.int32[::1])


@cache
def look_up_kernel() -> Kernel:
    def look_up(
        slots: Array, numbers: Array, tags: Array, found: Array, count: int, fresh: Array
    ) -> tuple[int, int]:
        """Fill `found`, numbering new keys from `count` and listing their rows in `fresh`.

        With no room at all in `fresh`, new keys are UNSEEN; otherwise it stops once that is full.
        Returns the rows done and the keys added.
        """
        size, added, last = len(slots), 0, len(numbers) - 1
        for i in range(len(numbers)):
            prefetch(row(slots, _home(row(numbers, min(i + _AHEAD, last))[0], size)))
            number, tag = row(numbers, i)[0], np.int64(row(tags, i)[0])
            place, probes = _home(number, size), 0
            slot = row(slots, place)
            while slot[1] != 0 and (slot[0] != number or slot[1] >> 32 != tag):
                # Neighbours are in the cache already. A leap gets out of a crowded stretch.
                probes += 1
                step = 1 if probes % 4 else 2 * np.int64(mix(np.uint64(0), number))
                place = (place + step) & (size - 1)
                slot = row(slots, place)
            if slot[1] == 0 and len(fresh):
                if added == len(fresh):
                    return i, added
                fresh[added] = i
                added += 1
                slot[0], slot[1] = number, tag << 32 | count + added
            row(found, i)[0] = (slot[1] & 0xFFFFFFFF) + UNSEEN
        return len(numbers), added

    keys = _read_only(types.int64), _read_only(types.int32)
    return build(look_up, _SLOTS, *keys, types.int32[::1], types.int64, types.int64[::1])
