"""Finding the numbers, such as -999, that stand in a column for missing values."""

import itertools
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from cptool.data.arrays import decoded, to_numpy
from cptool.entries import Array
from cptool.errors import listed

NO_CODES = "none"
"""As a --missing code, it says that every other number is a reading."""

# Runs of 7, 8 or 9; the ends of integer types; the fill values of netCDF, GIS and loggers.
_USUAL = re.compile(
    r"-?(9\.?9[9.]*|8{3}[8.]*|7{3}[7.]*|[67]999|9{3,}[78]|3276[678]|65535|214748364[78]|"
    r"4294967295|1e\+(20|3\d)|9\.9\d*e\+3\d|3\.40\d*e\+38|1\.797\d*e\+308)"
)
SURE_CODES = frozenset({-999, -999.9, -999.99, -9999, -9999.9, -99999, -999999, -32767, -32768})
"""Some that are known for codes even with no readings beside them."""

_MOST_PER_END = 3
_FEWEST = 10  # readings, or levels of them, by which to judge
_KEPT_ENDS, _KEPT_MIDDLE = 8, 500


class _Readings(NamedTuple):
    """What is left of a column without the values at its ends."""

    least: float
    greatest: float
    size: int
    levels: int
    middle_half: float

    def distance(self, value: float) -> float:
        """How far outside them a value lies, in widths of their range."""
        gap, width = max(self.least - value, value - self.greatest), self.greatest - self.least
        return gap / width if width > 0 else 0.0

    @property
    def compact(self) -> bool:
        """Whether they have no long tail, in which a far value may well be a real peak."""
        return self.levels >= _FEWEST and self.greatest - self.least <= 10 * self.middle_half

    @property
    def form_a_scale(self) -> bool:
        """As ratings and yes/no values do."""
        return self.greatest - self.least < self.levels


class CodeFinder:
    """Takes codes out of the value columns of one table, batch by batch, and counts them.

    A code lies far outside all the readings of its column. 0 and 100, where amounts and
    percentages end, never are codes.
    """

    def __init__(self, names: Sequence[str], missing: Sequence[str] = ()) -> None:
        self._names = names
        self._looking = NO_CODES not in (code.lower() for code in missing)
        self._earlier = [np.empty(0) for _ in names]
        self._cleared: dict[int, tuple[Array, float, float]] = {}  # samples, not yet sorted
        self._range = [(np.inf, -np.inf) for _ in names]
        self._found: list[Counter[float]] = [Counter() for _ in names]
        self._known: set[float] = set()
        self._empty: set[int] | None = None

    def without_codes(self, columns: list[Array], ids: Sequence[pa.Array]) -> list[Array]:
        """The columns with NaN for each code."""
        if not len(columns[0]):
            return columns
        if self._looking:
            columns = self._cleaned(columns, ids)
        waiting = range(len(columns)) if self._empty is None else self._empty
        self._empty = {place for place in waiting if np.isnan(columns[place]).all()}
        return columns

    def remarks(self, cure: str = f"--missing {NO_CODES}") -> list[str]:
        """What the user should hear of the codes."""
        remarks = []
        for code in sorted(set().union(*self._found)):
            names = [name for name, it in zip(self._names, self._found, strict=True) if code in it]
            remarks.append(
                f"{_spelled(code)} lies far outside the readings of {listed(names)}, and is taken "
                f"for a missing value ({sum(found[code] for found in self._found):,} in all). "
                f"If it is a reading, give {cure}."
            )
        return remarks

    def remarks_on_empty_columns(self) -> list[str]:
        empty = [self._names[place] for place in sorted(self._empty or ())]
        return [f"There are no readings of {listed(empty)}."] * (0 < len(empty) < len(self._names))

    def _cleaned(self, columns: list[Array], ids: Sequence[pa.Array]) -> list[Array]:
        while self._cleared:
            place, (sample, least, greatest) = self._cleared.popitem()
            inner = sample[(sample > least) & (sample < greatest)]
            kept = self._earlier[place], inner, [*{least, greatest}]
            self._keep(place, np.sort(np.concatenate(kept)))
        columns, ends = list(columns), {}
        for place, (column, (low, high)) in enumerate(zip(columns, self._range, strict=True)):
            least, greatest = np.fmin.reduce(column).item(), np.fmax.reduce(column).item()
            if least < low or greatest > high:
                ends[place] = least, greatest
        for _ in range(2):  # a code of a later column may stand in an earlier one too
            known = len(self._known)
            seen = {
                place: np.sort(np.append(self._earlier[place], column[~np.isnan(column)]))
                for place in ends
                if self._may_hold_codes(
                    column := columns[place], len(self._earlier[place]), *ends[place]
                )
            }
            codes = {place: self._codes(seen[place], columns[place], ids) for place in seen}
            if len(self._known) == known or len(columns) == 1:
                break
        for place in ends.keys() - seen.keys():
            self._cleared[place] = _sample(columns[place]).copy(), *ends[place]
        for place, values in seen.items():
            for code in codes[place]:
                if (rows := columns[place] == code).any():
                    self._found[place][code] += int(rows.sum())
                    columns[place] = np.where(rows, np.nan, columns[place])
                values = values[values != code]
            self._keep(place, values)
        return columns

    def _may_hold_codes(self, column: Array, earlier: int, least: float, greatest: float) -> bool:
        """A quick look, which spares sorting most batches."""
        if self._is_usual(least) or self._is_usual(greatest):
            return True
        if len(column) + earlier <= _FEWEST or (least, greatest) == (0, 1):
            return False
        # Any other code leaves the middle half of the range without readings.
        quarter = (greatest - least) / 4
        middle = (
            it for it in _sample(column).tolist() if least + quarter < it < greatest - quarter
        )
        return all(map(self._is_usual, middle))

    def _keep(self, place: int, readings: Array) -> None:
        """Keep a sample of sorted readings, by which to judge a later batch, however small."""
        if len(readings) > 2 * _KEPT_MIDDLE:
            ends = readings[:_KEPT_ENDS], readings[-_KEPT_ENDS:]
            middle = readings[_KEPT_ENDS : -_KEPT_ENDS : len(readings) // _KEPT_MIDDLE]
            readings = np.concatenate([ends[0], middle, ends[1]])
        self._earlier[place] = readings
        if len(readings) > 2 * _KEPT_ENDS:  # the outermost values may yet prove to be codes
            self._range[place] = readings[_MOST_PER_END], readings[-1 - _MOST_PER_END]

    def _codes(self, seen: Array, column: Array, ids: Sequence[pa.Array]) -> list[float]:
        """The most values at the two ends of the sorted `seen` that are all codes."""
        starts = np.append(0, np.flatnonzero(seen[1:] != seen[:-1]) + 1)
        bounds, levels = np.append(starts, len(seen)), len(starts)
        cuts = itertools.product(range(_MOST_PER_END, -1, -1), repeat=2)
        for low, high in sorted(cuts, key=sum, reverse=True):
            if not 0 < low + high <= levels:
                continue
            ends = [*range(low), *range(levels - high, levels)]
            counts = {seen[bounds[at]].item(): int(bounds[at + 1] - bounds[at]) for at in ends}
            unusual = [value for value in counts if not self._is_usual(value)]
            if 0 in counts or 100 in counts or len(unusual) > 1:
                continue
            readings = _described(seen[bounds[low] : bounds[levels - high]], levels - low - high)
            if all(self._is_code(*pair, readings, column, ids) for pair in counts.items()):
                self._known |= set(counts)
                return list(counts)
        return []

    def _is_usual(self, value: float) -> bool:
        return value in self._known or (abs(value) > 90 and bool(_USUAL.fullmatch(_spelled(value))))

    def _is_code(
        self, value: float, count: int, readings: _Readings, column: Array, ids: Sequence[pa.Array]
    ) -> bool:
        """docs/input.md has these rules as a table."""
        usual, repeats = self._is_usual(value), count > 1 or value in self._known
        only_negative, distance = value < 0 <= readings.least, readings.distance(value)
        if usual and only_negative and (value <= -999 or (repeats and readings.size >= _FEWEST)):
            return True
        if readings.size < _FEWEST:
            return False
        known_range = readings.levels >= _FEWEST or readings.form_a_scale
        if usual and distance > (10 if known_range else 100):
            return True
        if only_negative and readings.form_a_scale and readings.levels > 1:
            return repeats and distance > 10
        far = 1 if usual and not 0 < value < 100 else 3 if usual or only_negative else 10
        if not (distance > far and repeats and readings.compact):
            return False
        return only_negative or not _is_own_level(column, value, ids)


def _sample(column: Array) -> Array:
    return column[:: 1 + len(column) // _KEPT_MIDDLE]


def _described(readings: Array, levels: int) -> _Readings:
    if not (count := len(readings)):
        return _Readings(0, 0, 0, 0, 0)
    least, lower, upper, greatest = readings[[0, count // 4, 3 * count // 4, -1]].tolist()
    return _Readings(least, greatest, count, levels, upper - lower)


def _is_own_level(column: Array, value: float, ids: Sequence[pa.Array]) -> bool:
    """Whether a few ids always have this value and no others do, like one product's price."""
    holds, differs = column == value, (column != value) & ~np.isnan(column)
    for mode in ids:
        node = to_numpy(decoded(mode).dictionary_encode().indices)
        owners = np.unique(node[holds])
        if len(owners) <= min(3, holds.sum() / 2) and not np.isin(node[differs], owners).any():
            return True
    return False


def _spelled(value: float) -> str:
    """As briefly as its precision allows, which may be that of a float32."""
    with np.errstate(over="ignore"):
        single = np.float32(value)
    brief = float(str(single)) if float(single) == value and not 1e7 < abs(value) < 1e16 else value
    return repr(brief).removesuffix(".0")
