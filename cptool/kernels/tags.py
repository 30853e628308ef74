"""Hashing rows, so that a model can tell those it has learned from new ones."""

from functools import cache

import numpy as np
from numba import types

from cptool.entries import Array
from cptool.kernels.compiler import Kernel, build
from cptool.kernels.seeding import mix
from cptool.kernels.simd.pointers import row

# A row's tags. KEY hashes its cell and time into the high bits, and its value too into the low
# ones. PLACE is its input's number and its position there. TOTAL is the sum of that input's keys
# so far, and RUN that of the last RUN_LENGTH, made odd if the run can tell anything.
KEY, PLACE, TOTAL, RUN = range(4)
VALUE_BITS, POSITION_BITS = 24, 40
SHUFFLED = 2**63
"""Added to the PLACE of a row that is to leave its order."""
RUN_LENGTH = 32

# What one block of an input hands to the next: the last totals, and then these.
NEXT_PLACE, LAST_RUN, LAST_VALUE, EQUAL_VALUES = range(RUN_LENGTH, RUN_LENGTH + 4)

_WORDS = types.uint64[::1]
_GIVEN = types.Array(types.uint64, 1, "C", readonly=True)


@cache
def mix_kernel() -> Kernel:
    def mix_column(hashes: Array, column: Array) -> None:
        for n in range(len(hashes)):
            hashes[n] = mix(hashes[n], column[n])

    return build(mix_column, _WORDS, _GIVEN)


@cache
def tag_kernel() -> Kernel:
    def tag_rows(hashes: Array, values: Array, state: Array, tags: Array) -> None:
        cells, value_bits, carried = row(hashes, 0), row(values, 0), row(state, 0)
        one, length = np.uint64(1), np.uint64(RUN_LENGTH)
        low, positions = (
            (one << np.uint64(VALUE_BITS)) - one,
            (one << np.uint64(POSITION_BITS)) - one,
        )
        place, last_run = carried[NEXT_PLACE], carried[LAST_RUN]
        last_bits, equal = carried[LAST_VALUE], carried[EQUAL_VALUES]
        total = carried[(place - one) % length]
        for n in range(len(hashes)):
            bits = value_bits[n] if value_bits[n] << one else np.uint64(0)  # -0 is 0
            key = cells[n] & ~low | mix(cells[n], bits) & low
            total += key
            count, run = (place & positions) + one, (total - carried[place % length]) & ~one
            equal = equal + one if bits == last_bits else one
            # Among varied values, a run of equal ones may well recur by itself.
            telling = count >= length and run != last_run and (equal < length or equal == count)
            row(tags, KEY)[n], row(tags, PLACE)[n], row(tags, TOTAL)[n] = key, place, total
            row(tags, RUN)[n] = run | np.uint64(telling)
            carried[place % length] = total
            place, last_run, last_bits = place + one, run, bits
        carried[NEXT_PLACE], carried[LAST_RUN] = place, last_run
        carried[LAST_VALUE], carried[EQUAL_VALUES] = last_bits, equal

    return build(tag_rows, _WORDS, _GIVEN, _WORDS, types.uint64[:, ::1])
