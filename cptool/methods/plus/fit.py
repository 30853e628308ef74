"""bscp-fit: the model of bscp-plus, swept by variational Bayes until its predictions settle."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from cptool.entries import Array, Entries
from cptool.errors import CptoolError
from cptool.kernels.plus.sweep import solve_kernel
from cptool.methods.contract import State
from cptool.methods.plus.filter import BSCPPlus
from cptool.methods.plus.full_filter import review_after
from cptool.methods.plus.sums import ThreadPool
from cptool.methods.plus.sweeping import (
    STRIDE,
    SWEEP_SETTINGS,
    WATCHED_ENTRIES,
    Sweeper,
    start_sums,
)
from cptool.methods.settings import Settings

MOST_SWEEPS = 200
# The last sweeps gain about half a percent, which is worth waiting for only on small data.
SMALL_AND_LARGE, TOLERANCES = (100_000, 1_000_000), (0.0015, 0.005)
STARTING_SAMPLE = 500_000
_NEGLIGIBLE = 1e-3


class BSCPFit(BSCPPlus):
    """After `fit`, `learn` carries on as bscp-plus. See docs/bscp-plus.md for the derivation."""

    uses = BSCPPlus.uses | SWEEP_SETTINGS
    one_pass = False

    def __init__(self, order: int, settings: Settings, variable_mode: int | None = None) -> None:
        super().__init__(order, settings, variable_mode)
        self.sweeps_taken = 0
        self._pruned = False

    def _fit(self, entries: Entries, shape: tuple[int, ...]) -> None:
        self.fit_parts([entries])

    def fit_parts(self, parts: Sequence[Entries]) -> None:
        sample, counts = self._take_stock(parts)
        self._grow(tuple(map(len, counts)))
        self.learn(sample)
        if self.scale.flat:  # the sample may have missed the few values that differ
            for part in parts:
                self.learn(part[part.value != self.scale.centre][:1])
        self.seen = int(counts[0].sum())
        self.next_review = review_after(self.seen)
        if not self.scale.flat:
            self._sweep(parts, counts, sample[:WATCHED_ENTRIES])
            self._pruned = True

    def _sweep(self, parts: Sequence[Entries], counts: list[Array], watched: Entries) -> None:
        self.factors.jitter[:] = 0
        if (noise_mode := self.variable_mode) is None:
            noise_mode = int(np.argmax(self.factors.started()))
        levels = np.arange(len(counts[noise_mode]) + 1) * (self.variable_mode is not None)
        tolerance = float(np.interp(self.seen, SMALL_AND_LARGE, TOLERANCES))
        with start_sums(self.settings, parts, counts) as (sums, pool):
            solve = partial(self._solve, pool)
            sweeper = Sweeper(self, self.factors.rows, noise_mode, levels, sums, solve, watched)
            self.sweeps_taken = sweeper.converge(tolerance, MOST_SWEEPS)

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
        sample = Entries.join(drawn)
        return sample[rng.permutation(len(sample))] if len(parts) > 1 else sample, counts

    def _solve(self, pool: ThreadPool, mode: int, statistics: Array) -> None:
        factors = self.factors
        if learned := factors.learned_prior(mode):
            factors.set_prior(mode, *learned, 0)
        solve, prior = solve_kernel(factors.width), factors.natural_prior(mode)

        def solve_share(share: range) -> None:
            own = statistics[share.start : share.stop]
            solve(factors.tables[mode].rows, own, prior, share.start, factors.size, STRIDE)

        pool.run(solve_share, pool.share(np.ones(len(statistics))))

    def _review(self) -> None:
        if self._pruned:
            self._reopen()
        super()._review()

    def _reopen(self) -> None:
        """The stream has outgrown the fit: what that had too little data for gets a new chance."""
        factors = self.factors
        unused = factors.strengths() < _NEGLIGIBLE * self.noise.variances().min()
        factors.restart_components(np.flatnonzero(unused))
        for mode in range(self.order):
            factors.swap_prior(
                mode, *factors.starting_prior(mode), factors.jitter[mode, : factors.rank]
            )
        self.noise.reset()
        self._pruned = False

    def state(self) -> State:
        return super().state() | {"pruned": np.array(self._pruned)}

    def restore(self, state: Mapping[str, Array]) -> None:
        super().restore(state)
        self._pruned = bool(state["pruned"])
