"""bscp-fit: the model of bscp-plus, swept by variational Bayes until its predictions settle."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import numpy as np

from cptool.entries import Array, Entries
from cptool.errors import CptoolError
from cptool.kernels.sweep import solve_kernel
from cptool.methods.contract import State
from cptool.methods.plus import REVIEW_GROWTH, BSCPPlus
from cptool.methods.settings import Settings
from cptool.methods.sums import Crew, LocalSums, Request, Sums

MOST_SWEEPS = 200
TOLERANCE = 0.004
STRIDE = 1.3
STARTING_SAMPLE = 500_000
_WATCHED_ENTRIES = 20_000
_ENTRIES_PER_THREAD = 25_000
_NEGLIGIBLE = 1e-3


class BSCPFit(BSCPPlus):
    """After `fit`, `learn` carries on as bscp-plus. See docs/bscp-plus.md for the derivation."""

    uses = BSCPPlus.uses | {"sweeps"}

    def __init__(self, order: int, settings: Settings, variable_mode: int | None = None) -> None:
        super().__init__(order, settings, variable_mode)
        self.sweeps_taken = 0
        self._pruned = False

    def _fit(self, entries: Entries, shape: tuple[int, ...]) -> None:
        self.fit_parts([entries])

    def fit_parts(self, parts: Sequence[Entries]) -> None:
        sample, counts = self._take_stock(parts)
        self.factors.grow(tuple(map(len, counts)))
        self.learn(sample)
        self.seen = int(counts[0].sum())
        self.next_review = int(self.seen * REVIEW_GROWTH) + 1
        if self.scale.flat:
            return
        threads = self.settings.threads or len(os.sched_getaffinity(0))
        crew = Crew(max(1, min(threads, self.seen // _ENTRIES_PER_THREAD)))
        watched = sample[:_WATCHED_ENTRIES]
        with crew.pool, self._sums(parts, counts, crew) as sums:
            self._converge(sums, crew, watched)
        self._pruned = True

    def _take_stock(self, parts: Sequence[Entries]) -> tuple[Entries, list[Array]]:
        """A shuffled sample of all parts, for the filter to start from, and each node's count."""
        rng = np.random.default_rng(self.settings.seed)
        counts = [np.zeros(0, np.int64)] * self.order
        drawn = []
        for part in parts:
            for mode, size in enumerate(self._admit(part)):
                found = np.bincount(part.index[:, mode], minlength=max(size, len(counts[mode])))
                found[: len(counts[mode])] += counts[mode]
                counts[mode] = found
            share = min(len(part), STARTING_SAMPLE // len(parts) + 1)
            drawn.append(part[rng.choice(len(part), share, replace=False)])
        if not counts[0].any():
            raise CptoolError("there are no entries to learn from")
        self.noise.grow(tuple(map(len, counts)))
        sample = Entries.join(drawn)
        return sample[rng.permutation(len(sample))] if len(parts) > 1 else sample, counts

    @contextmanager
    def _sums(self, parts: Sequence[Entries], counts: list[Array], crew: Crew) -> Iterator[Sums]:
        yield LocalSums(parts, counts, crew)

    def _converge(self, sums: Sums, crew: Crew, watched: Entries) -> None:
        self.factors.jitter[:] = 0
        modes = self.factors.arrays()
        before, _ = self.factors.moments(modes, watched.index, False)
        while self.sweeps_taken < (self.settings.sweeps or MOST_SWEEPS):
            self._sweep(sums, crew)
            self.sweeps_taken += 1
            after, _ = self.factors.moments(modes, watched.index, False)
            noise = self.noise.variances()[self.noise.rows_of(watched.index)]
            if np.mean(np.square(after - before) / noise) < TOLERANCE**2:
                break
            before = after
        centre, scale = self.scale.units()
        mean, variance = self.factors.moments(modes, watched.index, True)
        self.noise.calibrate(watched.index, (watched.value - centre) / scale - mean, variance)

    def _sweep(self, sums: Sums, crew: Crew) -> None:
        factors, noise = self.factors, self.noise
        for mode in range(factors.order):
            last = mode == factors.order - 1
            request = Request(
                *(factors.arrays(), mode, factors.size, noise.kind, noise.variable_mode),
                *(noise.variances(), self.scale.units(), last),
            )
            totals = sums.add_up(request)
            if prior := factors.learned_prior(mode):
                factors.set_prior(mode, *prior, 0)
            self._solve(mode, totals.statistics, crew)
            if last:
                # Rounding hides the order of the sum, which depends on the number of threads.
                noise.estimate(*totals.misfits.astype(np.float32))

    def _solve(self, mode: int, statistics: Array, crew: Crew) -> None:
        factors = self.factors
        solve, rows, prior = (
            solve_kernel(factors.width),
            factors.tables[mode].rows,
            factors.natural_prior(mode),
        )

        def solve_share(share: range) -> None:
            solve(
                rows, statistics[share.start : share.stop], prior, share.start, factors.size, STRIDE
            )

        crew.run(solve_share, crew.share(np.ones(len(statistics))))

    def _review(self) -> None:
        if self._pruned:
            # What was too little data for a component may by now have grown to be enough.
            unused = self.factors.strengths() < _NEGLIGIBLE * self.noise.variances().min()
            self.factors.restart_components(np.flatnonzero(unused))
            self._pruned = False
        super()._review()

    def state(self) -> State:
        return super().state() | {"pruned": np.array(self._pruned)}

    def restore(self, state: Mapping[str, Array]) -> None:
        super().restore(state)
        self._pruned = bool(state["pruned"])
