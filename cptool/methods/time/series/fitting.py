"""From entries to a model of long series."""

from dataclasses import replace
from functools import partial

import numpy as np

from cptool.data.calendar.durations import read_duration
from cptool.entries import UNSEEN, Array, Entries
from cptool.kernels.time import series_filter as kernel
from cptool.kernels.time.course import FIRST_SLOPE, LEVEL, NOISE, WIDTH
from cptool.methods.settings import AUTO, Settings
from cptool.methods.time.series import tuning
from cptool.methods.time.series.grid import Readings
from cptool.methods.time.series.model import LongSeries
from cptool.methods.time.series.past import Past
from cptool.methods.time.series.periods import SHORTEST, Periods, find_periods
from cptool.methods.time.series.present import Present
from cptool.methods.time.series.sampler import Moments, Sampler, run_chains


def fills_a_grid(readings: Readings, weight: float = 1) -> bool:
    """Series that are combinations of several modes need more, as moving nodes suit them too."""
    cells = len(readings.index) * len(readings.times) / weight
    return len(readings.value) >= cells * (
        tuning.FILL_OF_SEVERAL if readings.of_several_modes else tuning.FILL
    )


def are_series(readings: Readings, weight: float = 1) -> bool:
    """In a sample, each reading stands for `weight` of them."""
    long = weight * len(readings.value) >= tuning.FEWEST_STEPS * len(readings.index)
    return long and readings.steps.max() >= tuning.FEWEST_STEPS and fills_a_grid(readings, weight)


def periods_for(readings: Readings, settings: Settings) -> Periods | None:
    """None if these are not long series, and so are left to moving nodes."""
    if not are_series(readings):
        return None
    lengths = find_periods(readings) if settings.period is None else _asked(readings, settings)
    if readings.of_several_modes and not lengths and readings.steps.max() < tuning.STEPS_OF_SEVERAL:
        return None
    periods = Periods.of(lengths)
    cycles, phases = readings.columns(periods.cycle)
    if len(cycles) * len(phases) * len(readings.index) * tuning.FILL > 2 * len(readings.value):
        return Periods(waves=tuple(lengths))  # a grid of whole cycles would be all but empty
    return periods


def _asked(readings: Readings, settings: Settings) -> list[float]:
    """Those of which the readings span one at least."""
    lengths = []
    for word in set(str(settings.period).split()) - {"none"}:
        duration = read_duration(word, "--period")
        lengths.append(duration.number or duration.mean_seconds / readings.ruler.step)
    return [length for length in lengths if SHORTEST < length <= readings.steps.max() + 1]


def fit_series(
    entries: Entries, readings: Readings, periods: Periods, settings: Settings, at_rest: bool
) -> LongSeries:
    """Unless the entries are `at_rest`, it is a filter's quick review, which keeps no past."""
    readings = readings.from_a_lull(periods.cycle)
    tails = {AUTO: tuning.TAILS, "robust": tuning.ROBUST_TAILS}.get(settings.noise, 0)
    rng = np.random.default_rng(settings.seed)
    start = partial(Sampler, readings=readings, periods=periods, rank=settings.rank, tails=tails)
    cells, chains = (sampler := start(rng)).values.size, [sampler]
    usual = tuning.SWEEPS_IF_LARGE if cells > tuning.LARGE_GRID else tuning.SWEEPS
    # A chain keeps to one reading of what a long gap held, so a few are averaged.
    more = min(tuning.CHAINED_CELLS // cells, tuning.MORE_CHAINS)
    if more and at_rest and not settings.sweeps and sampler.has_long_gaps:
        chains += map(start, rng.spawn(more))
    sweeps = (settings.sweeps or usual) if at_rest else tuning.REVIEW_SWEEPS
    run_chains(chains, sweeps, at_rest, settings.threads)
    series = _present(sampler, readings, periods)
    _catch_up(series, sampler, entries, readings)
    if not at_rest:
        return LongSeries(series)
    return LongSeries(series, _past(sampler, series, entries, [it.moments() for it in chains]))


def _with_unseen(table: Array, dtype: type = np.float32, typical: bool = True) -> Array:
    return np.concatenate([table.mean(axis=0, keepdims=True) * typical, table]).astype(dtype)


def _present(sampler: Sampler, readings: Readings, periods: Periods) -> Present:
    found, index, (cycle, kinds, waves) = sampler.parameters, readings.index, periods
    seasonal, shared = len(found.get("rest", ())), len(found.get("kept", ()))
    size, open_phases = seasonal + shared, sampler.phases if sampler.season else np.zeros(1, int)
    width = -(-size // WIDTH) * WIDTH
    rest, kept, loadings = np.eye(size), np.zeros(size), np.zeros((len(index), width))
    phases, noises, weeks = (
        np.ones((cycle, width)),
        np.ones(cycle),
        np.zeros((len(index), kinds, cycle)),
    )
    if seasonal:
        rest[:seasonal, :seasonal], kept[:seasonal] = found["rest"], found["cycle_kept"]
        loadings[:, :seasonal], phases[:, :seasonal] = found["seasonal"], 0
        phases[open_phases, :seasonal] = found["phases"]
    if sampler.season:
        profiles, noises[open_phases] = found["profiles"], found["noises"]
        weeks[..., open_phases] = profiles - profiles.mean(axis=(1, 2), keepdims=True)
    means = sampler.trend.mean(axis=1) / sampler.unit
    nodes = [
        np.column_stack([found.get(f"nodes{mode}", np.zeros((len(bias), 0))), bias])
        for mode, bias in enumerate(_biases(index, means))
    ]
    loadings[:, seasonal:size] = np.prod(
        [it[index[:, k], :-1] for k, it in enumerate(nodes)], axis=0
    )
    kept[seasonal:] = found.get("kept", ())

    rows = np.zeros((len(index) + 1, kernel.ROW_LENGTH))
    variances = rows[:, kernel.VARIANCES : kernel.VARIANCES + WIDTH]
    variances[:], rows[:, kernel.STRETCH] = _with_unseen(found["variances"], float), 1
    # However still a series has been, it must be able to follow a slow change.
    variances[:, LEVEL] += tuning.LEAST_DRIFT * variances[:, NOISE]
    variances[0, FIRST_SLOPE] *= 2
    days = weeks.mean(axis=1)
    state = np.zeros((size + 1, width))
    state[1:, :size] = rest
    return Present(
        time=np.array(readings.ruler),
        units=np.array([0, sampler.unit]),
        lengths=np.array(waves, float),
        limits=np.array([seasonal, readings.steps.max() + 1, sampler.tails], float),
        index=np.vstack([np.full_like(index[:1], UNSEEN), index]),
        nodes=np.vstack(nodes),
        starts=np.cumsum([0, *map(len, nodes)]),
        state=state,
        rest=rest,
        kept=kept,
        phases=phases,
        noises=noises,
        stretch=np.ones(1),
        clock=np.zeros(2, np.int64),
        rows=rows,
        loadings=_with_unseen(loadings, typical=False),
        days=_with_unseen(days),
        weeks=_with_unseen((weeks - days[:, None]).reshape(len(index), -1)),
        waves=_with_unseen(sampler.waves / sampler.unit),
        queue=np.zeros(len(rows), np.int64),
    )


def _biases(index: Array, means: Array) -> list[Array]:
    """The part of the series' means that each mode's nodes explain."""
    left, biases = means.copy(), [np.zeros(size + 1) for size in index.max(axis=0)]
    for _ in range(3):
        for column, bias in zip(index.T, biases, strict=True):
            change = np.bincount(column, left) / np.bincount(column).clip(1)
            bias += change
            left -= change[column]
    return biases


def _catch_up(series: Present, sampler: Sampler, entries: Entries, readings: Readings) -> None:
    """Filter the entries, so that the states suit the averaged parameters.

    Until near the end, the sampler says what is common to the series. A filter that had to find
    that and their levels at once would mistake one for the other, and never find out.
    """
    steps, order = readings.steps, np.argsort(readings.steps, kind="stable")
    turn = sampler.steps[max(len(sampler.steps) - tuning.CATCH_UP, len(sampler.steps) // 2)]
    early, late = np.split(order, [np.searchsorted(steps[order], turn)])
    common = sampler.parameters["common"]
    if sampler.season:
        usual = sampler.parameters["profiles"][:, sampler.season.kind]
        common = common - usual.reshape(len(usual), -1)
    common = np.broadcast_to(common, sampler.values.shape)
    alone = replace(series, state=np.zeros((1, 0)), rest=np.zeros((0, 0)))
    for rows in np.array_split(early, len(early) // 2**17 + 1):
        column = np.searchsorted(sampler.steps, steps[rows])
        own = entries.value[rows] - sampler.unit * common[readings.series[rows], column]
        alone.visit(entries[rows], own, pace=0)
    series.visit(entries[late], entries.value[late], pace=0)
    counts = np.bincount(readings.series)
    means = np.bincount(readings.series, value := entries.value / sampler.unit) / counts
    spreads = np.bincount(readings.series, np.square(value - means[readings.series])) / counts
    series.rows[1:, kernel.SPREAD] = spreads


def _past(sampler: Sampler, series: Present, entries: Entries, chains: list[Moments]) -> Past:
    mean, variance, leverage = (np.mean(it, axis=0) for it in zip(*chains, strict=True))
    # Each chain's intervals allow for its own whims, of which their mean is rid.
    variance = np.maximum(variance - np.var([it[0] for it in chains], axis=0), variance / 4)
    mean, variance = mean / sampler.unit, variance / sampler.unit**2
    # Its nodes give an unseen series its bias and factors, so the clock must not count twice.
    clock = sampler.parameters.get("clock", np.zeros((len(sampler.steps), 0)))
    usual = mean.mean(axis=0) - mean.mean() - clock @ series.loadings[1:, series.factors].mean(0)
    spread = variance.mean(axis=0) + mean.var()
    time = np.asarray(entries.time)
    return Past(
        span=np.array([time.min(), time.max()]),
        steps=sampler.steps,
        mean=np.vstack([usual, mean]).astype(np.float32),
        variance=np.vstack([spread, variance]).astype(np.float32),
        leverage=_with_unseen(leverage, np.float16, typical=False),
        clock=clock,
    )
