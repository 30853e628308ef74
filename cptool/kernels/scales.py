"""The passes over values that find their centres and scales."""

import math
from functools import cache

import numpy as np
from numba import types

from cptool.entries import Array
from cptool.kernels.compiler import INDEX, NUMBERS, Kernel, build, helper
from cptool.kernels.simd.pointers import row

# A variable's row: its units, and then the running statistics behind them.
CENTRE, SCALE, SEEN, CHANGES, _LAST, _COUNT, _MEAN, _SQUARES = range(8)
VARIABLE_COLUMNS = 8
# A survey goes on from its units with moments about the first value.
COUNT, ORIGIN, SUM, SQUARES = range(2, 6)
SURVEY_LENGTH = 6

ENOUGH = 200  # readings to fix a centre, and changes of value to fix a scale
_TOLERATED_RATIO = 2.0


@helper
def _observe(units: Array, v: int, value: float) -> None:
    """Welford's update, in which an opening run of equal readings counts once."""
    units[v, CHANGES] += units[v, SEEN] > 0 and value != units[v, _LAST]
    units[v, SEEN] += 1
    units[v, _LAST] = value
    units[v, _COUNT] = units[v, _COUNT] + 1 if units[v, CHANGES] else 1
    step = value - units[v, _MEAN]
    units[v, _MEAN] = units[v, _MEAN] + step / units[v, _COUNT] if units[v, CHANGES] else value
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
                before[v, SEEN], before[v, CHANGES] = units[v, SEEN], units[v, CHANGES]
            for i in batch:
                if before[index[i, mode], CHANGES] < ENOUGH:
                    _observe(units, index[i, mode], value[i])
            for i in batch:
                v = index[i, mode]
                if before[v, CHANGES] < ENOUGH and units[v, SEEN]:
                    _adopt(units, v, centred and before[v, SEEN] < ENOUGH)
                    before[v, CHANGES] = ENOUGH
                result[i] = (value[i] - units[v, CENTRE]) / units[v, SCALE]

    table, whole = types.float64[:, ::1], types.int64
    readings = INDEX, whole, NUMBERS
    return build(standardise, *readings, whole, types.boolean, table, table, NUMBERS)


@cache
def survey_kernel() -> Kernel:
    def survey_values(state: Array, value: Array, batch_size: int, reach: float) -> int:
        """Add batches to the survey until one shows that the units no longer fit.

        Returns the start of that batch, or len(value). Values count as no further than `reach`
        scales from the centre.
        """
        survey, values = row(state, 0), row(value, 0)
        if survey[COUNT] == 0:
            survey[CENTRE] = survey[ORIGIN] = values[0]
        centre, scale, origin = survey[CENTRE], survey[SCALE], survey[ORIGIN]
        limit = reach * scale if scale > 0 else math.inf
        for first in range(0, len(value), batch_size):
            stop = min(first + batch_size, len(value))
            plain, squares = 0.0, 0.0
            for n in range(first, stop):
                shifted = min(max(values[n], centre - limit), centre + limit) - origin
                plain += shifted
                squares += shifted * shifted
            survey[COUNT] += stop - first
            survey[SUM] += plain
            survey[SQUARES] += squares
            mean = survey[SUM] / survey[COUNT]
            spread = math.sqrt(max(survey[SQUARES] / survey[COUNT] - mean * mean, 0.0))
            in_range = scale <= spread * _TOLERATED_RATIO and spread <= scale * _TOLERATED_RATIO
            if not in_range or abs(origin + mean - centre) > scale:
                return first
        return len(value)

    return build(survey_values, NUMBERS, NUMBERS, types.int64, types.float64)
