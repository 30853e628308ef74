"""Adding up a sweep's statistics on this machine's cores. `dask_sums` and `torch_sums` stand in."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np

from cptool.entries import Array, Entries
from cptool.kernels.likelihoods import CASES
from cptool.kernels.plus.sweep import Subtotals, SweepNoise, statistics_kernel
from cptool.kernels.simd.vector import padded
from cptool.likelihoods.base import Likelihood
from cptool.methods.shared.node_table import aligned_zeros

_APART = 128  # spare room, so that two threads never count in one cache line


class Request(NamedTuple):
    """All that the statistics of one mode depend on, but for the entries."""

    modes: tuple[Array, ...]
    mode: int
    size: int
    likelihood: Likelihood
    noise_mode: int
    noises: Array
    wants_misfits: bool

    def empty_statistics(self) -> Array:
        rows, length = self.modes[self.mode].shape
        return aligned_zeros(rows - 1, length)


class Totals(NamedTuple):
    """See `kernels.plus.sweep`. The totals of separate entries add up."""

    statistics: Array
    misfits: Array


class Sums(Protocol):
    def add_up(self, request: Request) -> Totals: ...


class ThreadPool:
    """Threads that each take a range of a mode's nodes, so that no two write to one node."""

    def __init__(self, threads: int) -> None:
        self.threads = threads
        self.executor = ThreadPoolExecutor(threads)

    def share(self, loads: Array) -> list[range]:
        """Ranges of nodes with about equal loads."""
        done = np.cumsum(loads) - loads / 2
        cuts = np.searchsorted(done, np.arange(1, self.threads) * loads.sum() / self.threads)
        bounds = [0, *cuts.tolist(), len(loads)]
        return [range(*ends) for ends in itertools.pairwise(bounds) if ends[0] < ends[1]]

    def run(self, work: Callable[[range], object], shares: Sequence[range]) -> None:
        others = [self.executor.submit(work, share) for share in shares[1:]]
        work(shares[0])
        for other in others:
            other.result()

    def reading_ahead(self, parts: Sequence[Entries]) -> Iterator[Entries]:
        part = parts[0]
        for number in range(1, len(parts)):
            following = self.executor.submit(parts.__getitem__, number)
            yield part
            part = following.result()
        yield part


class LocalSums:
    """`counts` has the entries of each node, by mode."""

    def __init__(self, parts: Sequence[Entries], counts: Sequence[Array], pool: ThreadPool) -> None:
        self.parts, self.counts, self.pool = parts, counts, pool
        self.shares = [pool.share(loads) for loads in counts]

    def add_up(self, request: Request) -> Totals:
        tally = Tally(request, self.shares[request.mode], self.counts[request.mode])
        for part in self.pool.reading_ahead(self.parts):
            self.pool.run(partial(tally.add, part), tally.shares)
        return tally.totals()


class Tally:
    """The statistics of one mode, while entries are being added to them."""

    def __init__(self, request: Request, shares: Sequence[range], counts: Array) -> None:
        self.request, self.shares = request, shares
        case = CASES.index(request.likelihood.kernel)
        self._noise = SweepNoise(case=case, mode=request.noise_mode, variances=request.noises)
        self._kernel = statistics_kernel(len(request.modes), padded(request.size))
        self._recent, self._busy = request.empty_statistics(), counts > np.iinfo(np.uint8).max
        self._earlier = aligned_zeros(int(self._busy.sum()), self._recent.shape[1])
        slots = np.cumsum(self._busy) - 1
        self._subtotals = {
            share: Subtotals(
                first=share.start,
                recent=self._recent[share.start : share.stop],
                earlier=self._earlier,
                slots=slots[share.start : share.stop],
                turns=np.zeros(len(share) + _APART, np.uint8),
                misfits=np.zeros((2 * request.wants_misfits, len(request.noises) + _APART)),
            )
            for share in shares
        }

    def add(self, part: Entries, share: range) -> None:
        request, noise, own = self.request, self._noise, self._subtotals[share]
        self._kernel(
            request.modes, part.index, part.value, noise, own, mode=request.mode, size=request.size
        )

    def totals(self) -> Totals:
        self._recent[np.flatnonzero(self._busy)] += self._earlier
        misfits = np.sum([own.misfits for own in self._subtotals.values()], axis=0)
        return Totals(self._recent, misfits[:, : len(self.request.noises)])
