"""Finding the lengths of seasons: as lines in the spectrum, or as cycles that are alike."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cptool.data.calendar.durations import CALENDAR
from cptool.entries import Array
from cptool.methods.time.series import tuning
from cptool.methods.time.series.grid import Readings
from cptool.methods.time.series.spectrum import Spectrum

SHORTEST = 1.97  # steps in a period: two, but for rounding
FEWEST_FOR_KINDS = 9  # cycles, among which two pairs are a week apart
_BLOCKS = 12  # of a cycle, compared between cycles: this needs fewer of them than a spectrum
_LAGS = 2  # earlier blocks that foretell one: enough for a series that wanders smoothly
_MOST_CELLS = 2**20  # of the series that are looked at


class Periods(NamedTuple):
    """In steps. A `cycle` has a profile with a value at each step, or is 1 if there is none. A
    longer season has several `kinds` of cycle, as a week has days. Any others are smooth `waves`.
    """

    cycle: int = 1
    kinds: int = 1
    waves: tuple[float, ...] = ()

    @property
    def lengths(self) -> list[float]:
        tabled = [self.cycle] * (self.cycle > 1) + [self.cycle * self.kinds] * (self.kinds > 1)
        return [*tabled, *self.waves]

    @classmethod
    def of(cls, lengths: Sequence[float]) -> "Periods":
        rest, cycle, kinds = sorted(set(lengths)), 1, 1
        if rest and _is_whole(rest[0]) and rest[0] <= tuning.LONGEST_CYCLE:
            cycle = round(rest.pop(0))
            if rest and _is_whole(rest[0] / cycle) and rest[0] / cycle <= tuning.MOST_KINDS:
                kinds = round(rest.pop(0) / cycle)
        return cls(cycle, kinds, tuple(rest))


def _is_whole(number: float) -> bool:
    return abs(number - round(number)) < 0.03


def find_periods(readings: Readings) -> list[float]:
    """Those of the calendar are tried first, and need less evidence than any other."""
    grid, found = _even_grid(readings), list[float]()
    if grid.shape[1] <= tuning.FEWEST_STEPS or not (spectrum := Spectrum(grid)).varies:
        return []

    def shows(length: float, more: float) -> bool:
        if spectrum.evidence(np.array([length]))[0] > (enough := tuning.EVIDENCE + more):
            return True
        means = _cycle_means(grid, max(found)) if found else grid
        length /= max(found, default=1)
        return length > SHORTEST and any(it(means, length) > enough for it in (_repeats, _swings))

    for length in (seconds / readings.ruler.step for seconds in CALENDAR.values()):
        if SHORTEST < length <= grid.shape[1] / 1.9:
            weekly = len(found) == 1 and round(length / found[0]) == 7
            if (weekly and _kinds(grid, found[0]) == 7) or shows(length, 0):
                found.append(length)
                spectrum.remove(length)
    for _ in range(0 if found else 2):
        lengths = spectrum.strongest()
        known = any(_is_whole(length / lengths[0]) for length in found if length >= lengths[0])
        if known or not shows(lengths[-1], np.log(grid.shape[1])):
            break
        if len(lengths) == 1 and (kinds := _kinds(grid, lengths[0])) > 1:
            lengths.append(kinds * lengths[0])
        found += lengths
        spectrum.remove(lengths[-1], widely=True)
    return sorted(found)


def _even_grid(readings: Readings) -> Array:
    """Some series at every step, with NaN in the gaps. Each has mean 0 and deviation 1."""
    steps = readings.times
    middle, reach = steps[len(steps) // 2], 8 * len(steps)  # a stray time must not stretch it
    steps = steps[abs(steps - middle) < reach]
    columns = np.arange(steps[0], steps[-1] + 1)
    values, counts = readings.grid(columns, int(np.clip(_MOST_CELLS // len(columns), 4, 64)))
    grid = np.where(counts, values.astype(float), np.nan)[counts.any(axis=1)]
    grid -= np.nanmean(grid, axis=1, keepdims=True)
    spreads = np.nanstd(grid, axis=1, keepdims=True)
    return np.asarray(grid / np.where(spreads > 1e-6, spreads, np.inf))


def _mean(values: Array, axis: int) -> Array:
    """Without the gaps, and NaN where there is nothing else."""
    counts = np.isfinite(values).sum(axis, keepdims=True)
    return np.asarray(np.nansum(values, axis, keepdims=True) / np.where(counts, counts, np.nan))


def _block_means(grid: Array, length: float) -> Array:
    number = ((np.arange(grid.shape[1]) + 0.25) / length).astype(int)
    starts = np.flatnonzero(np.diff(number, prepend=-1))
    sums, counts = (
        np.add.reduceat(it, starts, 1) for it in (np.nan_to_num(grid), 1 - np.isnan(grid))
    )
    return np.asarray(sums / np.where(counts, counts, np.nan))


def _cycle_means(grid: Array, length: float) -> Array:
    """Less the usual shape, so that a cycle with gaps does not stand out."""
    phase = (np.arange(grid.shape[1]) % length).astype(int)
    sums, counts = (
        np.array([np.bincount(phase, own) for own in it])
        for it in (np.nan_to_num(grid), np.isfinite(grid))
    )
    return _block_means(grid - (sums / counts.clip(1))[:, phase], length)


def _swings(grid: Array, length: float) -> float:
    """The evidence for one smooth wave, beyond what a line and the blocks just before foretell.

    This finds a faint year in a few years of weather, which drowns it in any test of changes.
    """
    blocks = 2 * _BLOCKS
    if not (length >= blocks and grid.shape[1] < blocks * length):  # then lines stand out anyway
        return 0.0
    means, found = _block_means(grid, length / blocks), []
    angles = np.arange(means.shape[1] - _LAGS) * 2 * np.pi / blocks
    line_and_wave = angles**0, angles, np.cos(angles), np.sin(angles)
    for own in means:
        earlier = np.lib.stride_tricks.sliding_window_view(own[:-1], _LAGS)
        table = np.column_stack([earlier, *line_and_wave, own[_LAGS:]])
        table = table[np.isfinite(table).all(axis=1)]
        if (free := len(table) - table.shape[1]) > _BLOCKS:
            # R's last column has what each column adds to the fit of the last, and what is left.
            *wave, left = np.square(np.linalg.qr(table).R[-3:, -1])
            found.append(free / 2 * np.log1p(sum(wave) / (left + 1e-6)))
    # As if all were one series, since they may well move together.
    return float(np.mean(found or 0) - tuning.CHANCE_SWING * length / grid.shape[1])


def _repeats(grid: Array, length: float) -> float:
    """The evidence that changes from block to block of a cycle are alike in all cycles."""
    blocks = min(round(length), _BLOCKS)
    changes = np.diff(_block_means(grid, length / blocks))
    changes = np.pad(changes, [(0, 0), (0, -changes.shape[1] % blocks)], constant_values=np.nan)
    changes = (changes - _mean(changes, 1)).reshape(len(grid), -1, blocks)
    usual = _mean(changes, 1)
    whole, left = np.nansum(np.square(changes)), np.nansum(np.square(changes - usual))
    # As if all were one series, since they may well move together.
    fitted, free = (np.isfinite(it).sum() / len(grid) - 1 for it in (usual, changes))
    if not (0 < fitted < free and left < whole * (1 - fitted / free) and whole > 1e-8 * free):
        return 0.0
    by_chance, found = np.array([fitted, free - fitted]), np.array([whole - left, left + 1e-12])
    return float(by_chance @ np.log(by_chance / free / (found / whole)) / 2)


def _kinds(grid: Array, length: float) -> int:
    """After how many cycles their shapes are most alike, if there is such a number.

    A few weeks are too few for a spectrum, in which their lines would all run together.
    """
    if not _is_whole(length) or (count := grid.shape[1] // round(length)) < FEWEST_FOR_KINDS:
        return 1
    cycles = grid[:, : count * round(length)].reshape(len(grid), count, -1)[:, -400:]
    cycles = cycles - _mean(cycles, 1)
    cycles = np.nan_to_num(cycles - _mean(cycles, 2)).swapaxes(0, 1).reshape(cycles.shape[1], -1)
    cycles /= np.linalg.norm(cycles, axis=1, keepdims=True) + 1e-12
    alike, best, most = cycles @ cycles.T, 1, 0.0
    by_chance = alike[np.triu_indices(len(alike), 1)].std() + 1e-9
    for lag in range(2, min(len(cycles) - 2, 13)):
        days = np.arange(len(cycles) - lag)[:, None]
        between = days + np.arange(1, lag)  # being nearer, these would be more alike by chance
        lead = alike.diagonal(lag) - (alike[days, between] + alike[days + lag, between]).mean(1) / 2
        score = lead.mean() / by_chance * np.sqrt(len(lead))
        # A few weeks cannot prove a week, which is likely enough to be given the doubt.
        usual = tuning.WEEK_SCORE * min(1, len(cycles) / 28)
        score /= usual if lag == 7 else tuning.OTHER_SCORE * (1 + 10 / len(lead))
        if score > max(1, 1.5 * most):  # a multiple of the right lag scores about as much
            best, most = lag, score
    return best
