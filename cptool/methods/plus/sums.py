"""Adding up a sweep's statistics on this machine's cores. `dask_sums` and `torch_sums` stand in."""

import itertools
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import NamedTuple, Protocol, TypeVar

import numba
import numpy as np

from cptool.entries import Array, Entries
from cptool.kernels.likelihoods import CASES
from cptool.kernels.plus.sweep import INNER, OWN, Fibres, SweepNoise, Totals, statistics_kernel
from cptool.kernels.simd.vector import padded
from cptool.likelihoods.base import Likelihood
from cptool.methods.shared.grouping import by_nodes
from cptool.methods.shared.node_table import aligned_zeros

_APART = 128  # spare room, so that two threads never count in one cache line
_MOST_KEPT_BYTES = 250_000_000

Item = TypeVar("Item")


class Request(NamedTuple):
    """All that the statistics of one mode depend on, but for the entries.

    With a `key`, they are those of a Gibbs draw: see `SweepNoise`.
    """

    modes: tuple[Array, ...]
    mode: int
    size: int
    likelihood: Likelihood
    noise_mode: int
    noises: Array
    wants_misfits: bool
    key: int = 0

    def empty_statistics(self) -> Array:
        rows, length = self.modes[self.mode].shape
        return aligned_zeros(rows - 1, length)


class Sums(Protocol):
    def add_up(self, request: Request) -> Totals: ...


class ThreadPool:
    """Threads that each take a range of a mode's nodes, so that no two write to one node."""

    def __init__(self, threads: int | None, most: int = sys.maxsize) -> None:
        """With no number of `threads` it has one for each core, but never more than `most`."""
        self.threads = max(1, min(threads or numba.config.NUMBA_DEFAULT_NUM_THREADS, most))
        self.executor = ThreadPoolExecutor(self.threads)

    def share(self, loads: Array) -> list[range]:
        """Ranges of nodes with about equal loads."""
        done = np.cumsum(loads) - loads / 2
        cuts = np.searchsorted(done, np.arange(1, self.threads) * loads.sum() / self.threads)
        bounds = [0, *cuts.tolist(), len(loads)]
        return [range(*ends) for ends in itertools.pairwise(bounds) if ends[0] < ends[1]]

    def run(self, work: Callable[[Item], object], shares: Sequence[Item]) -> None:
        others = [self.executor.submit(work, share) for share in shares[1:]]
        work(shares[0])
        for other in others:
            other.result()

    def reading_ahead(self, read: Callable[[int], Item], count: int) -> Iterator[Item]:
        item = read(0)
        for number in range(1, count):
            following = self.executor.submit(read, number)
            yield item
            item = following.result()
        yield item


class LocalSums:
    """`counts` has the entries of each node, by mode. Parts stay sorted if there is room."""

    def __init__(self, parts: Sequence[Entries], counts: Sequence[Array], pool: ThreadPool) -> None:
        self.parts, self.pool = parts, pool
        self.shares = [pool.share(loads) for loads in counts]
        # The largest of the other modes is the inner one, which makes the fibres longest.
        by_size = sorted(range(len(counts)), key=lambda mode: -np.count_nonzero(counts[mode]))
        self.places = [[k, *(mode for mode in by_size if mode != k)] for k in range(len(counts))]
        if 4 * len(counts) * (len(counts) + 1) * counts[0].sum() <= _MOST_KEPT_BYTES:
            self._fibres = cache(self._fibres)  # type: ignore[method-assign]

    def add_up(self, request: Request) -> Totals:
        places, shares = self.places[request.mode], self.shares[request.mode]
        kernel = statistics_kernel(len(places), padded(request.size))
        modes, statistics = tuple(request.modes[k] for k in places), request.empty_statistics()
        case, level = CASES.index(request.likelihood.kernel), places.index(request.noise_mode)
        misfits = np.zeros((len(shares), 2 * request.wants_misfits, len(request.noises) + _APART))

        def add(part: tuple[Fibres, list[int]], noise: SweepNoise, share: int) -> None:
            fibres, cuts = part
            totals, ends = Totals(statistics, misfits[share]), (cuts[share], cuts[share + 1])
            kernel(modes, fibres, noise, totals, ends, request.size)

        parts = self.pool.reading_ahead(partial(self._fibres, request.mode), len(self.parts))
        for number, part in enumerate(parts):
            noise = SweepNoise(case, level, request.noises, request.key and request.key + number)
            self.pool.run(partial(add, part, noise), range(len(shares)))
        return Totals(statistics, misfits.sum(axis=0)[:, : len(request.noises)])

    def _fibres(self, mode: int, number: int) -> tuple[Fibres, list[int]]:
        """A part, and where each thread's share of it starts."""
        part, places = self.parts[number], self.places[mode]
        part = part[by_nodes([part.index[:, k] for k in np.delete(places, INNER)])]
        fibres = Fibres(part.index.take(places, axis=1), part.value.astype(np.float32))
        starts = np.array([share.start for share in self.shares[mode]], np.int32)
        return fibres, [*np.searchsorted(fibres.cells[:, OWN], starts).tolist(), len(part)]
