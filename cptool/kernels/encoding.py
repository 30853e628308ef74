"""The passes that an encoder makes over entries: counting nodes, and finding their units."""

from functools import cache

import numpy as np
from numba import types

from cptool.entries import Array
from cptool.kernels.compiler import INDEX, NUMBERS, Kernel, build, helper

# The columns of the table of units, which has a row per variable.
CENTRE, SCALE, _SEEN, _CHANGES, _LAST, _COUNT, _MEAN, _SQUARES = range(8)
UNIT_COLUMNS = 8

_ENOUGH = 200  # readings to fix a centre, and changes of value to fix a scale


@cache
def count_kernel() -> Kernel:
    def count_nodes(index: Array, mode: int, counts: Array) -> None:
        for i in range(len(index)):
            counts[index[i, mode]] += 1

    return build(count_nodes, INDEX, types.int64, types.int64[::1])


@helper
def _observe(units: Array, v: int, value: float) -> None:
    """Welford's update, in which an opening run of equal readings counts once."""
    units[v, _CHANGES] += units[v, _SEEN] > 0 and value != units[v, _LAST]
    units[v, _SEEN] += 1
    units[v, _LAST] = value
    units[v, _COUNT] = units[v, _COUNT] + 1 if units[v, _CHANGES] else 1
    step = value - units[v, _MEAN]
    units[v, _MEAN] = units[v, _MEAN] + step / units[v, _COUNT] if units[v, _CHANGES] else value
    units[v, _SQUARES] += step * (value - units[v, _MEAN])


@helper
def _adopt(units: Array, v: int, move_centre: bool) -> None:
    if move_centre:
        units[v, CENTRE] = units[v, _MEAN]
    offset = units[v, _MEAN] - units[v, CENTRE]
    spread = np.sqrt(units[v, _SQUARES] / units[v, _COUNT] + offset * offset)
    units[v, SCALE] = spread or abs(units[v, CENTRE]) or 1.0


@cache
def standardise_kernel() -> Kernel:
    """Puts each batch in its variables' units, after the batch has refined those still unsettled.

    A centre is fixed before its scale, so a long constant opening stays at exactly zero.
    """

    def standardise(
        index: Array,
        mode: int,
        value: Array,
        counted: Array,
        batch_size: int,
        centred: bool,
        units: Array,
        before: Array,
        result: Array,
    ) -> None:
        for start in range(0, len(value), batch_size):
            batch = range(start, min(start + batch_size, len(value)))
            for i in batch:
                v = index[i, mode]
                before[v, _SEEN], before[v, _CHANGES] = units[v, _SEEN], units[v, _CHANGES]
            for i in batch:
                if counted[i] and before[index[i, mode], _CHANGES] < _ENOUGH:
                    _observe(units, index[i, mode], value[i])
            for i in batch:
                v = index[i, mode]
                if before[v, _CHANGES] < _ENOUGH and units[v, _SEEN]:
                    _adopt(units, v, centred and before[v, _SEEN] < _ENOUGH)
                    before[v, _CHANGES] = _ENOUGH
                result[i] = (value[i] - units[v, CENTRE]) / units[v, SCALE]

    table, whole = types.float64[:, ::1], types.int64
    readings = INDEX, whole, NUMBERS, types.boolean[::1]
    return build(standardise, *readings, whole, types.boolean, table, table, NUMBERS)
