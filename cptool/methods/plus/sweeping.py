"""Variational sweeps until the predictions settle, for static nodes and for trajectories."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Generic, Self, TypeVar

import numpy as np

from cptool.cluster import connected
from cptool.entries import Array, Cells, Entries, Prediction
from cptool.errors import CptoolError
from cptool.kernels.plus.solve import solve_kernel
from cptool.kernels.plus.tuning import LEAST_NOISE
from cptool.methods.contract import Method, State
from cptool.methods.plus import tuning
from cptool.methods.plus.array_sums import ArraySums, FilledArray
from cptool.methods.plus.full_filter import FullFilter
from cptool.methods.plus.noise_levels import pooled_means
from cptool.methods.plus.priors import Prior
from cptool.methods.plus.sums import LocalSums, Request, Sums, ThreadPool
from cptool.methods.settings import Settings

_ENTRIES_PER_THREAD = 25_000


Filter = TypeVar("Filter", bound=FullFilter)


class SweptMethod(Method, Generic[Filter]):
    """A fit by sweeps. It leaves its result in a `filter`, which predicts and can carry on."""

    uses = FullFilter.uses | {"sweeps", "threads", "device", "scheduler"}
    noises, units = FullFilter.noises, FullFilter.units
    filter_class: type[Filter]

    def __init__(self, order: int, settings: Settings, variable_mode: int | None = None) -> None:
        super().__init__(order, settings, variable_mode)
        self.filter = self.filter_class(order, settings, variable_mode)
        self.units = self.filter.units

    @property
    def online(self) -> Filter:
        return self.filter

    posterior = online

    def _calibrate(self, shuffled: Entries, fit: Callable[[Self, Entries], None]) -> None:
        """Set intervals by a pilot `fit`, where a model follows its own entries too closely."""
        held = shuffled[: min(int(len(shuffled) * tuning.PILOT_HELD), tuning.MOST_HELD)]
        pilot = type(self)(self.order, self.settings, self.variable_mode)
        pilot.features = self.features
        fit(pilot, shuffled[len(held) :])
        mean, variance = pilot.predict(held)
        self.filter.noise.cover(held.index, np.square(held.value - mean) / variance)
        self.tested = held.value, Prediction(mean, variance)

    def _predict(self, cells: Cells, variance: bool) -> Prediction:
        return self.filter._predict(cells, variance)

    def predict_one(self, index: list[int]) -> float:
        return self.filter.predict_one(index)

    def forget(self, mode: int, index: Array) -> None:
        self.filter.forget(mode, index)

    def state(self) -> State:
        return self.filter.state()

    def restore(self, state: Mapping[str, Array]) -> None:
        self.filter.restore(state)


@contextmanager
def start_sums(
    settings: Settings, parts: Sequence[Entries] | FilledArray, counts: Sequence[Array]
) -> Iterator[tuple[Sums, ThreadPool]]:
    """What adds up the statistics of these entries, and the threads that solve the nodes."""
    pool = ThreadPool(settings.threads, int(counts[0].sum()) // _ENTRIES_PER_THREAD)
    with pool.executor:
        if settings.scheduler and settings.device:
            raise CptoolError("choose either a scheduler or a device, not both")
        if isinstance(parts, FilledArray):
            from threadpoolctl import threadpool_limits

            with threadpool_limits(pool.threads):
                yield ArraySums(parts, pool), pool
        elif settings.scheduler:
            from cptool.methods.plus.dask_sums import DaskSums

            with connected(settings.scheduler) as client:
                yield DaskSums(client, parts, counts), pool
        elif settings.device:
            from cptool.methods.plus.torch_sums import TorchSums

            yield TorchSums(settings.device, parts), pool
        else:
            yield LocalSums(parts, counts, pool), pool


@dataclass
class Sweeper:
    """Sweeps the node tables `modes`, which `watched`, a sample of the entries, indexes.

    `solve(mode, statistics)` updates one table. Noise is told apart along `noise_mode`, whose row j
    has the level `levels[j]`. Where rows share the only level, each still gets a mild weight of its
    own, since some users, or days, are noisier than others.
    """

    method: FullFilter
    modes: tuple[Array, ...]
    noise_mode: int
    levels: Array
    sums: Sums
    solve: Callable[[int, Array], None]
    watched: Entries

    def converge(self, tolerance: float, most: int) -> int:
        """Sweep until predictions move by less than `tolerance` noise deviations, and count."""
        factors, noise = self.method.factors, self.method.noise
        levels = self.levels[self.watched.index[:, self.noise_mode] + 1]
        before, _ = factors.moments(self.modes, self.watched.index, False)
        noises, taken = noise.variances()[self.levels], 0
        while taken < (self.method.settings.sweeps or most):
            noises = self.sweep(noises)
            taken += 1
            after, _ = factors.moments(self.modes, self.watched.index, False)
            if np.mean(np.square(after - before) / noise.variances()[levels]) < tolerance**2:
                break
            before = after
        mean, variance = factors.moments(self.modes, self.watched.index, True)
        noise.calibrate(levels, self.watched.value - mean, variance)
        return taken

    def sweep(self, noises: Array, key: int = 0) -> Array:
        """Update every mode under these noise variances, or draw it by `key`. Return the next."""
        noise, size = self.method.noise, self.method.factors.size
        for mode in range(len(self.modes)):
            wanted = mode == self.noise_mode
            request = Request(
                self.modes, mode, size, self.method.likelihood, self.noise_mode, noises, wanted, key
            )
            statistics, found = self.sums.add_up(request)
            if wanted:
                misfits = found
            self.solve(mode, statistics)
            del statistics  # as large as the table: free it before the next mode's is made
        # Rounding hides the order of the sums, which depends on the number of threads.
        misfits = misfits.astype(np.float32).astype(np.float64)
        noise.estimate(
            *(np.bincount(self.levels, sums, len(noise.variances())) for sums in misfits)
        )
        if self.method.variable_mode is None:
            return pooled_means(misfits[0], misfits[1], tuning.NODE_POOLING) + LEAST_NOISE
        return noise.variances()[self.levels]


@contextmanager
def sweeping_nodes(
    filter: FullFilter,
    parts: Sequence[Entries] | FilledArray,
    counts: Sequence[Array],
    sample: Entries,
    next_prior: Callable[[int], Prior | None],
    stride: float = tuning.STRIDE,
) -> Iterator[Sweeper]:
    """A sweeper of nodes that stand still. `next_prior` gives a mode's, or None to keep it."""
    factors, variable_mode = filter.factors, filter.variable_mode
    factors.jitter[:] = 0
    noise_mode = int(np.argmax(factors.started())) if variable_mode is None else variable_mode
    levels = np.arange(len(counts[noise_mode]) + 1) * (variable_mode is not None)
    kernel = solve_kernel(factors.width)

    def solve(mode: int, statistics: Array) -> None:
        if learned := next_prior(mode):
            factors.set_prior(mode, learned.mean, learned.covariance, 0)
        prior = factors.natural_prior(mode)
        if learned and learned.shifts is not None:
            statistics[:, : factors.width] += learned.shifts @ prior[1:-1].astype(np.float32)

        def solve_share(share: range) -> None:
            rows, own = factors.rows[mode], statistics[share.start : share.stop]
            kernel(rows, own, prior, first=share.start, size=factors.size, stride=stride)

        pool.run(solve_share, pool.share(np.ones(len(statistics))))

    with start_sums(filter.settings, parts, counts) as (sums, pool):
        watched = sample[: tuning.WATCHED_ENTRIES]
        yield Sweeper(filter, factors.rows, noise_mode, levels, sums, solve, watched)
