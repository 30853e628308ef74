"""Which seasons are found."""

import numpy as np
import pytest
from scipy.signal import lfilter

from cptool.methods.time.series.grid import Readings
from cptool.methods.time.series.periods import Periods, find_periods
from tests.methods.time.seasonal import HOUR, entries_of, traffic

DAY, MONTH = 24 * HOUR, 2_629_746


def found(grid, step=1.0):
    return find_periods(Readings.of(entries_of(np.atleast_2d(grid), step)))


def wave(count, length, noise=0.2):
    steps = np.arange(count)
    return np.sin(2 * np.pi * steps / length) + np.random.default_rng(0).normal(0, noise, count)


@pytest.mark.parametrize("step", [1, HOUR])
def test_a_day_and_a_week_through_gaps_and_closed_hours(step):
    grid = traffic()[0]
    grid[np.random.default_rng(0).random(grid.shape) < 0.4] = np.nan
    grid[:, np.arange(grid.shape[1]) % 24 < 6] = np.nan
    assert found(grid, step) == [24, 168]


def test_sensors_that_each_keep_their_own_second():
    entries, rng = entries_of(traffic(30)[0], HOUR), np.random.default_rng(0)
    entries.time += 2 * entries.index[:, 0] + rng.integers(3, size=len(entries))
    assert Periods.of(find_periods(Readings.of(entries))) == Periods(24, 7)


def test_step_numbers_that_skip_the_closed_hours():
    grid = traffic()[0]
    assert found(grid[:, np.arange(grid.shape[1]) % 24 >= 6]) == [18, 126]


@pytest.mark.parametrize(
    ("series", "step", "lengths"),
    [
        (wave(1200, 7) + 2 * wave(1200, 365.24), DAY, [7, 365.24]),
        (wave(730, 365.24), DAY, [365.24]),
        (wave(160, 52.18), 7 * DAY, [52.18]),
        (wave(48, 12) + np.arange(48), MONTH, [12]),
        (np.tile([1, 3, 2, 5], 3) + wave(12, np.inf), 3 * MONTH, [4]),
        (wave(1000, 37.3), 1, [37.3]),
        (wave(500, 24, noise=0), 1, [24]),
    ],
)
def test_one_series(series, step, lengths):
    assert found(series, step) == pytest.approx(lengths, rel=2e-3)


@pytest.mark.parametrize("step", [HOUR, DAY])
@pytest.mark.parametrize("size", [0, 0.7])
def test_a_faint_year_is_found_in_weather(step, size):
    count, kept = 4 * 365 * DAY // step, np.exp(-step / (2 * DAY))
    shocks = np.random.default_rng(0).normal(0, np.sqrt(1 - kept**2), (2, count))
    grid = lfilter([1], [1, -kept], shocks) + size * wave(count, 12 * MONTH / step)
    assert found(grid, step) == [12 * MONTH / step] * bool(size)


@pytest.mark.parametrize("memory", [[1], [1, -0.9], [1, -1], [1, -2, 1], [1, -1.5, 0.7]])
def test_series_with_no_season_get_none(memory):
    rng, mistakes = np.random.default_rng(0), 0
    for shape, step in [((1, 30), MONTH), ((1, 900), DAY), ((5, 400), 1), ((2, 600), HOUR)] * 5:
        grid = lfilter([1], memory, rng.normal(size=shape))
        if step == HOUR:
            grid[:, np.arange(shape[1]) % 24 < 6] = np.nan
        mistakes += bool(found(grid, step))
    assert not mistakes


def test_nor_do_lines():
    assert found(np.arange(100) / 7) == found(np.ones(100)) == []


def test_whole_lengths_get_tables_and_the_others_waves():
    assert Periods.of([8765.8, 24, 168]) == Periods(24, 7, (8765.8,))
    assert Periods.of([52.18]) == Periods(waves=(52.18,))
    assert Periods.of([86_400]) == Periods(waves=(86_400,))
