"""Variational sweeps until the predictions settle, for static nodes and for trajectories."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from cptool.entries import Array, Entries
from cptool.errors import CptoolError
from cptool.methods.full_filter import FullFilter
from cptool.methods.settings import Settings
from cptool.methods.sums import Crew, LocalSums, Request, Sums

STRIDE = 1.3
"""Overshooting each update a little converges faster, and to better optima."""
WATCHED_ENTRIES = 20_000
_ENTRIES_PER_THREAD = 25_000


@contextmanager
def workforce(
    settings: Settings, parts: Sequence[Entries], counts: Sequence[Array]
) -> Iterator[tuple[Sums, Crew]]:
    """What adds up the statistics of these entries, and the threads that solve the nodes."""
    threads = settings.threads or os.cpu_count() or 1
    crew = Crew(max(1, min(threads, int(counts[0].sum()) // _ENTRIES_PER_THREAD)))
    with crew.pool:
        if settings.scheduler and settings.device:
            raise CptoolError("choose either a scheduler or a device, not both")
        if settings.scheduler:
            from cptool.methods.dask_sums import dask_sums

            with dask_sums(settings.scheduler, parts) as sums:
                yield sums, crew
        elif settings.device:
            from cptool.methods.torch_sums import TorchSums

            yield TorchSums(settings.device, parts), crew
        else:
            yield LocalSums(parts, counts, crew), crew


@dataclass
class Sweeper:
    """Sweeps the node tables `modes`, which `watched`, a sample of the entries, indexes.

    `solve(mode, statistics)` updates one table. Row j of the variable mode's table has the noise
    level `levels[j]`.
    """

    method: FullFilter
    modes: tuple[Array, ...]
    levels: Array
    sums: Sums
    solve: Callable[[int, Array], None]
    watched: Entries

    def converge(self, tolerance: float, most: int) -> int:
        """Sweep until predictions move by less than `tolerance` noise deviations, and count."""
        factors, noise = self.method.factors, self.method.noise
        levels = self._watched_levels()
        before, _ = factors.moments(self.modes, self.watched.index, False)
        taken = 0
        while taken < (self.method.settings.sweeps or most):
            self._sweep()
            taken += 1
            after, _ = factors.moments(self.modes, self.watched.index, False)
            if np.mean(np.square(after - before) / noise.variances()[levels]) < tolerance**2:
                break
            before = after
        centre, scale = self.method.scale.units()
        mean, variance = factors.moments(self.modes, self.watched.index, True)
        noise.calibrate(levels, (self.watched.value - centre) / scale - mean, variance)
        return taken

    def _watched_levels(self) -> Array:
        mode = self.method.variable_mode
        if mode is None:
            return np.zeros(len(self.watched), np.int64)
        return self.levels[self.watched.index[:, mode] + 1]

    def _sweep(self) -> None:
        noise, size = self.method.noise, self.method.factors.size
        for mode in range(len(self.modes)):
            last = mode == len(self.modes) - 1
            noises, units = noise.variances()[self.levels], self.method.scale.units()
            request = Request(
                self.modes, mode, size, noise.kind, noise.variable_mode, noises, units, last
            )
            statistics, misfits = self.sums.add_up(request)
            self.solve(mode, statistics)
            del statistics  # as large as the table: free it before the next mode's is made
        by_level = [np.bincount(self.levels, sums, len(noise.variances())) for sums in misfits]
        # Rounding hides the order of the sum, which depends on the number of threads.
        noise.estimate(*np.array(by_level, np.float32))
