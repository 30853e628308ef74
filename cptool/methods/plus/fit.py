"""bscp-fit: the model of bscp-plus, swept by variational Bayes until its predictions settle."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from cptool.entries import Array, Entries, random_sample
from cptool.kernels.plus.sweep import solve_kernel
from cptool.methods.plus import tuning
from cptool.methods.plus.filter import BSCPPlus
from cptool.methods.plus.full_filter import review_after
from cptool.methods.plus.sums import ThreadPool
from cptool.methods.plus.sweeping import Sweeper, SweptMethod, start_sums


class BSCPFit(SweptMethod[BSCPPlus]):
    """See docs/bscp-plus.md for the derivation."""

    filter_class = BSCPPlus

    def _fit(self, entries: Entries, shape: tuple[int, ...]) -> None:
        self.fit_parts([entries])

    def fit_parts(self, parts: Sequence[Entries]) -> None:
        """The filter gives a start from a sample."""
        counts, filter = self._count(parts), self.filter
        filter.grow(tuple(map(len, counts)))
        filter.learn(sample := random_sample(parts, self.settings.seed))
        filter.seen = int(counts[0].sum())
        filter.next_review = review_after(filter.seen)
        if not filter.flat:
            self._sweep(parts, counts, sample[: tuning.WATCHED_ENTRIES])
            filter.pruned = True

    def _sweep(self, parts: Sequence[Entries], counts: list[Array], watched: Entries) -> None:
        factors = self.filter.factors
        factors.jitter[:] = 0
        if (noise_mode := self.variable_mode) is None:
            noise_mode = int(np.argmax(factors.started()))
        levels = np.arange(len(counts[noise_mode]) + 1) * (self.variable_mode is not None)
        sizes = tuning.SMALL_ENTRIES, tuning.LARGE_ENTRIES
        tolerance = np.interp(
            self.filter.seen, sizes, (tuning.SMALL_TOLERANCE, tuning.LARGE_TOLERANCE)
        )
        with start_sums(self.settings, parts, counts) as (sums, pool):
            solve = partial(self._solve, pool)
            sweeper = Sweeper(self.filter, factors.rows, noise_mode, levels, sums, solve, watched)
            self.sweeps_taken = sweeper.converge(float(tolerance), tuning.MOST_SWEEPS)

    def _count(self, parts: Sequence[Entries]) -> list[Array]:
        """Each node's entries."""
        counts = [np.zeros(0, np.int64)] * self.order
        for part in parts:
            for mode, size in enumerate(self.admit(part)):
                found = np.bincount(part.index[:, mode], minlength=max(size, len(counts[mode])))
                found[: len(counts[mode])] += counts[mode]
                counts[mode] = found
        return counts

    def _solve(self, pool: ThreadPool, mode: int, statistics: Array) -> None:
        factors = self.filter.factors
        if learned := factors.learned_prior(mode):
            factors.set_prior(mode, *learned, 0)
        solve, prior = solve_kernel(factors.width), factors.natural_prior(mode)

        def solve_share(share: range) -> None:
            rows, own = factors.rows[mode], statistics[share.start : share.stop]
            solve(rows, own, prior, first=share.start, size=factors.size, stride=tuning.STRIDE)

        pool.run(solve_share, pool.share(np.ones(len(statistics))))
