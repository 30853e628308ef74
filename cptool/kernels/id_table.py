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
from cptool.kernels.memory import prefetch, row
from cptool.kernels.seeding import mix

_AHEAD = 24
_MINUS, _ZERO = b"-0"
_SLOTS = types.int64[:, ::1]


def _read_only(element: types.Type) -> types.Array:
    return types.Array(element, 1, "C", readonly=True)


@helper
def _home(number: int, mask: int) -> int:
    spread = np.uint64(number) * np.uint64(0x9E3779B97F4A7C15)
    spread = (spread ^ (spread >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)
    return np.int64(spread >> np.uint64(32)) & mask


@cache
def text_keys_kernel() -> Kernel:
    def text_keys(data: Array, bounds: Array, numbers: Array, tags: Array) -> None:
        for i in range(len(numbers)):
            text, length = row(data, bounds[i]), bounds[i + 1] - bounds[i]
            sign = 1 if length > 1 and text[0] == _MINUS else 0
            end, size = sign, np.uint64(0)
            while end < length and np.uint8(text[end] - _ZERO) < 10:
                size = size * np.uint64(10) + np.uint64(text[end] - _ZERO)
                end += 1
            if (
                end == length
                and 0 < length - sign < 20
                and (text[sign] != _ZERO or length == 1)
                and size < np.uint64(1 << 63) + np.uint64(sign)
            ):
                numbers[i], tags[i] = np.int64(size) * (1 - 2 * sign), 0
                continue
            first, second = mix(np.uint64(0), length), np.uint64(length)
            for start in range(0, length, 8):
                word = np.uint64(0)
                for j in range(start, min(start + 8, length)):
                    word = word << np.uint64(8) | np.uint64(text[j])
                first, second = mix(first, word), mix(word, second)
            numbers[i], tags[i] = np.int64(first), np.int32(second) | 1

    return build(
        text_keys,
        *(_read_only(types.uint8), _read_only(types.int32), types.int64[::1], types.int32[::1]),
    )


@cache
def look_up_kernel() -> Kernel:
    def look_up(
        slots: Array, numbers: Array, tags: Array, found: Array, count: int, fresh: Array
    ) -> tuple[int, int]:
        """Fill `found`, numbering new keys from `count` and listing their rows in `fresh`.

        With no room at all in `fresh`, new keys are UNSEEN; otherwise it stops once that is full.
        Returns the rows done and the keys added.
        """
        mask, added, last = len(slots) - 1, 0, len(numbers) - 1
        for i in range(len(numbers)):
            prefetch(row(slots, _home(row(numbers, min(i + _AHEAD, last))[0], mask)))
            number, tag = row(numbers, i)[0], np.int64(row(tags, i)[0])
            place = _home(number, mask)
            slot = row(slots, place)
            while slot[1] != 0 and (slot[0] != number or slot[1] >> 32 != tag):
                place = (place + 1) & mask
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
