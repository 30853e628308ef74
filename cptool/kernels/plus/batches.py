"""What a filter does with a batch before learning it: survey its values, and shuffle it."""

import math
from functools import cache

import numpy as np
from numba import types

from cptool.entries import Array
from cptool.kernels.compiler import NUMBERS, Kernel, build
from cptool.kernels.seeding import mix

# The ledger: the units in use; moments about the first value; and how the values were ordered.
CENTRE, SCALE, COUNT, ORIGIN, SUM, SQUARES, LATEST, RISES, FALLS, FIRST_CHANGE = range(10)
LEDGER_LENGTH = 10

_TOLERATED_RATIO = 2.0
_SETTLED_DISORDER = 1000


@cache
def survey_kernel() -> Kernel:
    def survey_values(ledger: Array, value: Array, batch_size: int, reach: float) -> int:
        """Enter batches in the ledger until one shows that the units no longer fit.

        Returns the start of that batch, or len(value). Values count as no further than `reach`
        scales from the centre.
        """
        if ledger[COUNT] == 0:
            ledger[CENTRE] = ledger[ORIGIN] = ledger[LATEST] = value[0]
        centre, scale, origin = ledger[CENTRE], ledger[SCALE], ledger[ORIGIN]
        limit = reach * scale if scale > 0 else math.inf
        for first in range(0, len(value), batch_size):
            stop = min(first + batch_size, len(value))
            if min(ledger[RISES], ledger[FALLS]) < _SETTLED_DISORDER:
                for n in range(first, stop):
                    if ledger[RISES] + ledger[FALLS] == 0:
                        ledger[FIRST_CHANGE] = ledger[COUNT] + n - first
                    ledger[RISES] += value[n] > ledger[LATEST]
                    ledger[FALLS] += value[n] < ledger[LATEST]
                    ledger[LATEST] = value[n]
            plain, squares = 0.0, 0.0
            for n in range(np.uint64(first), np.uint64(stop)):
                shifted = min(max(value[n], centre - limit), centre + limit) - origin
                plain += shifted
                squares += shifted * shifted
            ledger[COUNT] += stop - first
            ledger[SUM] += plain
            ledger[SQUARES] += squares
            mean = ledger[SUM] / ledger[COUNT]
            spread = math.sqrt(max(ledger[SQUARES] / ledger[COUNT] - mean * mean, 0.0))
            in_range = scale <= spread * _TOLERATED_RATIO and spread <= scale * _TOLERATED_RATIO
            if not in_range or abs(origin + mean - centre) > scale:
                return first
        return len(value)

    return build(survey_values, NUMBERS, NUMBERS, types.int64, types.float64)


def shuffled_batches(count: int, batch_size: int, seed: int, seen: int, time: Array) -> Array:
    """0..count - 1, shuffled within each batch, and only among equal times unless `time` is empty.

    `seen` is the position in the whole stream.
    """
    visits = np.empty(count, np.int32)
    _shuffle_kernel()(visits, time, batch_size, seed, seen)
    return visits


@cache
def _shuffle_kernel() -> Kernel:
    def shuffle_batches(visits: Array, time: Array, batch_size: int, seed: int, seen: int) -> None:
        key = mix(np.uint64(seed), 0)
        half = np.uint64(32)
        for batch in range(0, len(visits), batch_size):
            first = batch
            for n in range(batch, min(batch + batch_size, len(visits))):
                if len(time) and time[n] != time[first]:
                    first = n
                pick = (mix(key, seen + n) >> half) * np.uint64(n - first + 1) >> half
                other = np.uint64(first) + pick
                visits[n] = visits[other]
                visits[other] = n

    return build(shuffle_batches, types.int32[::1], NUMBERS, *[types.int64] * 3)
