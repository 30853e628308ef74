"""Gibbs sampling of a grid of series: each part in turn is drawn from what the others leave."""

import numpy as np
from threadpoolctl import threadpool_limits

from cptool.entries import Array
from cptool.kernels.time.chain import chain_kernel
from cptool.kernels.time.course_smoother import course_smoother_kernel
from cptool.methods.plus.sums import ThreadPool
from cptool.methods.time.series import calibration, tuning
from cptool.methods.time.series.course import Local
from cptool.methods.time.series.draws import Random
from cptool.methods.time.series.grid import Readings
from cptool.methods.time.series.periods import Periods
from cptool.methods.time.series.season import Season, SteadySeason
from cptool.methods.time.series.shared import Shared
from cptool.methods.time.series.trend import fit_trend

Moments = tuple[Array, Array, Array]

_PLAIN_CYCLE = 16  # steps: with no season, the times without readings are still kept in such blocks


class Average(dict[str, Array]):
    """Running means, by name."""

    count = 0

    def add(self, **arrays: Array | float) -> None:
        self.count += 1
        for name, array in arrays.items():
            if self.count == 1:
                self[name] = np.array(array)
            else:
                self[name] += (array - self[name]) / self.count


class Sampler:
    """It works on the values less their `trend`, over `unit`. Its columns are at `steps`.

    `tails` are the degrees of freedom of Student's noise, or 0 for Gaussian.
    """

    def __init__(
        self, rng: Random, readings: Readings, periods: Periods, rank: int, tails: float
    ) -> None:
        self._rng, self.tails = rng, tails
        cycle = periods.cycle if periods.cycle > 1 else _PLAIN_CYCLE
        cycles, self.phases = readings.columns(cycle)
        self.steps = np.add.outer(cycles * cycle, self.phases).ravel()
        values, self._counts = readings.grid(self.steps)
        self.trend, slopes, self.waves = fit_trend(values, self._counts, self.steps, periods)
        seen, series = self._counts > 0, len(values)
        values = (values - self.trend) * seen
        self.unit = float(max(np.sqrt(np.square(values).sum() / seen.sum()), tuning.LEAST_UNIT))
        self.values, self.slopes = (values / self.unit).astype(np.float32), slopes / self.unit

        self.season: Season | SteadySeason | None = None
        self.shared: Shared | None = None
        self.local: Local | None = None
        if periods.cycle > 1:
            size = min(rank, 3 * series, 3 + len(self.phases) // tuning.PHASES_PER_COMPONENT)
            share = max(map(self._share_of, {cycle, cycle * periods.kinds}))
            kind = Season if share > tuning.STRONG_SEASON else SteadySeason
            self.season = kind(rng, series, (cycles, self.phases), periods.kinds, size)
        if size := min(rank, int(tuning.FACTORS_PER_SERIES * series)):
            self.shared = Shared(rng, readings.index, np.diff(self.steps, prepend=0), size)
        self._seasonal = self._common = self._own = np.zeros((series, 1), np.float32)
        self._noise = np.full((series, 1), tuning.FIRST_NOISE, np.float32)
        self.noises = np.ones(len(self.phases), np.float32)
        self._present = self._weights = self._counts
        self.cells, self.parameters = Average(), Average()

    def _share_of(self, length: int) -> float:
        """Of the values' variance, that which repeats after this many steps."""
        series, column = np.nonzero(self._counts)
        value, cell = self.values[series, column], series * length + self.steps[column] % length
        counts = np.bincount(cell)
        left, free = (
            value - (np.bincount(cell, value) / counts.clip(1))[cell],
            counts[counts > 0] - 1,
        )
        if free.sum() < len(value) / 4:
            return 0.0
        return float(1 - np.square(left).sum() / free.sum() / (np.square(value).mean() + 1e-9))

    @property
    def has_long_gaps(self) -> bool:
        deep = calibration.depths(self._counts > 0, self.steps) >= calibration.DEEP
        return bool(deep.mean() > tuning.DEEP_SHARE)

    def run(self, sweeps: int, calibrating: bool) -> None:
        """Leaves the averages of `cells`, if `calibrating`, and of `parameters`."""
        if not (self.season or self.shared):
            sweeps = min(sweeps, tuning.SWEEPS_ALONE)
        marks = np.array(
            [tuning.SHARED_FROM, tuning.LOCAL_FROM, tuning.CHECK_FROM, tuning.KEEP_FROM]
        )
        shared_from, local_from, check_from, keep_from = (marks * sweeps).astype(int)
        seen, self.stretches = self._counts > 0, calibration.stretches(np.zeros(0), np.zeros(0))
        hidden = (
            calibration.hide_like_gaps(self._rng, seen, len(self.phases))
            & calibrating
            & (keep_from > check_from)
        )
        self._present = self._weights = self._counts * ~hidden
        for sweep in range(sweeps):
            if sweep == keep_from and hidden.any():
                self._calibrate(hidden, seen)
            if self.shared and sweep == check_from > shared_from:
                self.shared.prune(self._weights / self._noise)
            if sweep == local_from:
                self.local = Local(self._rng, self.steps, self._noise[:, 0], self.slopes)
            learning = (sweeps - sweep) % 2 == 1 or sweep < check_from or sweeps < 40
            self._sweep(sweep, sweep >= shared_from, learning)
            settling = keep_from <= sweep < keep_from + sweeps // 20
            if learning and sweep >= check_from and not settling:
                if calibrating:
                    self._keep_cells()
                if sweep >= keep_from:
                    self._keep_parameters()

    def _sweep(self, sweep: int, sharing: bool, learning: bool) -> None:
        weights, values = self._weights / self._noise, self.values - self._own
        if self.season:
            self._seasonal = self.season.draw(weights, weights * (values - self._common), sweep > 3)
        if self.shared and sharing:
            self._common = self.shared.draw(weights, weights * (values - self._seasonal))
        left = self.values - self._seasonal - self._common
        if self.local:
            self._own = self.local.draw(left, self._weights, learning)
            self._noise = self.local.noise[:, None].astype(np.float32)
            self._weigh(np.square(left - self._own) * self._present / self._noise, learning)
            return
        counts = self._present.sum(axis=1, keepdims=True)
        self._own = np.sum(left * self._present, axis=1, keepdims=True) / (counts + 1)
        sums = np.sum(np.square(left - self._own) * self._present, axis=1, keepdims=True)
        self._noise = (sums + 5 * sums.sum() / counts.sum()) / (counts + 5) + tuning.LEAST_NOISE

    def _weigh(self, misfits: Array, learning: bool) -> None:
        """Weigh each reading and each phase, by their squared errors over the series' noise."""
        shape = -1, len(self.phases)
        misfits, present = misfits.reshape(shape), self._present.reshape(shape)
        trust = (self.tails + 1) / (self.tails + misfits / self.noises) if self.tails else 1
        if learning and self.season:
            pooling = tuning.PHASE_POOLING
            noises = (np.sum(trust * misfits, 0) + pooling) / (
                np.count_nonzero(present, 0) + pooling
            )
            self.noises = (noises / np.exp(np.log(noises).mean())).astype(np.float32)
        self._weights = (present * trust / self.noises).reshape(self.values.shape)

    def _keep_cells(self) -> None:
        assert self.local
        mean = self._seasonal + self._common + self.local.mean
        noise = self._noise * np.resize(self.noises, len(self.steps))
        # The spread of the draws is summed about their running mean, which float32 needs.
        spread = np.square(mean - self.cells.get("mean", mean)) * (1 - 1 / (self.cells.count + 1))
        self.cells.add(mean=mean, doubt=spread + self.local.variance, noise=noise)

    def _calibrate(self, hidden: Array, seen: Array) -> None:
        """Score the hidden readings, and from now on learn from them too."""
        if cells := self.cells:
            scores = np.square(self.values - cells["mean"]) / (cells["doubt"] + cells["noise"])
            groups = calibration.depths(seen & ~hidden, self.steps)
            self.stretches = calibration.stretches(groups[hidden], scores[hidden])
            self._own = np.where(hidden, self.values - self._seasonal - self._common, self._own)
        self._weights = np.where(hidden, self._counts, self._weights)
        self._present, self.cells = self._counts, Average()

    def _keep_parameters(self) -> None:
        assert self.local
        found: dict[str, Array | float] = {"variances": self.local.variances, "noises": self.noises}
        found["common"] = self._seasonal + self._common
        if season := self.season:
            found |= season.parameters()
        if shared := self.shared:
            found |= {f"nodes{mode}": nodes for mode, nodes in enumerate(shared.nodes)}
            found |= {"clock": shared.clock, "kept": shared.kept}
        self.parameters.add(**found)

    def moments(self) -> Moments:
        """The mean and variance of a reading in each cell, and each reading's leverage."""
        mean, doubt, noise = (self.cells[name] for name in ("mean", "doubt", "noise"))
        variance = (doubt + noise) * self.stretches[
            calibration.depths(self._counts > 0, self.steps)
        ]
        leverage = doubt * self._weights / self._noise
        return self.trend + self.unit * mean, self.unit**2 * variance, leverage.clip(0, 0.9)


def run_chains(chains: list[Sampler], sweeps: int, calibrating: bool, threads: int | None) -> None:
    def run(share: range) -> None:
        for number in share:
            chains[number].run(sweeps, calibrating)

    chain_kernel(), course_smoother_kernel()  # here, or each thread would compile them
    pool = ThreadPool(threads, len(chains))
    # More threads in BLAS gain a tenth on an idle machine, and take twice as long on a busy one.
    with pool.executor, threadpool_limits(1):
        pool.run(run, pool.share(np.ones(len(chains))))
