"""BASS-Tucker in the batch form that its authors released.

Second moments are symmetric, so they are kept as their upper triangles ("pairs"). Every sum over
a batch is then a small matrix product.
"""

from collections.abc import Sequence
from functools import cache, reduce

import numpy as np

from cptool.entries import Array, Entries, Prediction
from cptool.errors import Breakdown
from cptool.kernels.published.bass import absorb_kernel, gather_kernel
from cptool.kernels.published.bass_single import (
    DAMPING,
    LANES,
    REFRESH_EVERY,
    single_kernel,
    spike_and_slab,
)
from cptool.memory import require_memory
from cptool.methods.contract import require_finite
from cptool.methods.published.sparse_core import SparseCore
from cptool.methods.shared.grouping import by_node
from cptool.methods.shared.node_table import aligned_zeros


class BASSTucker(SparseCore):
    """One sweep of each batch. The core is refitted to the latest batch alone."""

    uses = frozenset({"rank", "seed", "batch_size"})
    default_batch_size = 512
    max_core = 1000
    core_variance = 0.0

    @property
    def _pair_count(self) -> int:
        return self.rank * (self.rank + 1) // 2

    @np.errstate(over="ignore", invalid="ignore")  # each batch checks for divergence
    def _learn(self, entries: Entries, shape: tuple[int, ...]) -> Prediction:
        size = min(self.batch_size, len(entries))
        if size > self.default_batch_size:
            products = self._pair_count ** ((self.order + 1) // 2)
            require_memory(24 * size * products, f"a batch of {size:,} entries")
        self._grow(shape)
        if self.batch_size == 1:
            return self._learn_singly(entries)
        try:
            return Prediction.join([self._learn_batch(batch) for batch in entries.batches(size)])
        except np.linalg.LinAlgError as error:
            raise Breakdown("the core became singular; standardise the values") from error

    def _learn_singly(self, entries: Entries) -> Prediction:
        sites, noise = self.shared["sites"].reshape(2, -1), self.shared["noise"]
        size, scores = sites.shape[1], np.empty((len(entries), 2))
        space = np.zeros((4, size)), aligned_zeros(size, size + -size % LANES, np.float64)
        shared = sites, noise, self.shared["steps"]
        learn = single_kernel(self.order, self.width)
        learn(self._kernel_model(), shared, space, entries.index, entries.value, scores)
        require_finite(scores, noise)
        return Prediction(*scores.T)

    def _learn_batch(self, batch: Entries) -> Prediction:
        before, noise = self._predict(batch, True), self.shared["noise"]
        tau, core = noise[0] / noise[1], self._core[0].ravel()
        pair_of = _pair_numbers(self.order, self.rank)
        folded = np.bincount(pair_of.ravel(), np.outer(core, core).ravel())
        firsts, seconds = map(
            list, zip(*(self._gather(batch, k) for k in range(self.order)), strict=True)
        )
        for mode, table in enumerate(self.rows):
            slopes, pairs = _contract(core, firsts, mode), _contract(folded, seconds, mode)
            column = batch.index[:, mode].copy()
            slopes *= batch.value[:, None]
            absorb_kernel(self.width)(table, column, by_node(column), slopes, pairs, tau)
            firsts[mode], seconds[mode] = self._gather(batch, mode)
        firsts[0] *= batch.value[:, None]
        self._solve_core(_sum_krons(seconds).take(pair_of), _sum_krons(firsts), batch.value, tau)
        require_finite(before.mean, noise)
        return before

    def _gather(self, batch: Entries, mode: int) -> tuple[Array, Array]:
        moments = np.empty((len(batch), self.rank)), np.empty((len(batch), self._pair_count))
        gather_kernel()(self.tables[mode].rows, batch.index, mode, *moments)
        return moments

    def _solve_core(self, gram: Array, moment: Array, value: Array, tau: float) -> None:
        shift, precision = self.shared["sites"].reshape(2, -1)
        core = np.linalg.solve(tau * gram + np.diag(precision), shift + tau * moment)
        self._core[0] = core.reshape(-1, self.rank)
        error = value @ value + core @ (gram @ core - 2 * moment)
        self.shared["noise"] += len(value) / 2, max(error, 0) / 2
        self.shared["steps"] += 1
        if self.shared["steps"][0] % REFRESH_EVERY == 0:
            inverse = np.linalg.inv(gram)
            _, mean, variance = spike_and_slab(inverse @ moment, np.abs(inverse.diagonal()) / tau)
            shift += DAMPING * (mean / variance - shift)
            precision += DAMPING * (1 / variance - precision)


@cache
def _pair_numbers(order: int, rank: int) -> Array:
    """For two core elements, their place in the Kronecker product of the modes' pairs."""
    upper, lower = np.triu_indices(rank)
    pair = np.empty((rank, rank), np.intp)
    pair[upper, lower] = pair[lower, upper] = np.arange(len(upper))
    numbers = pair
    for _ in range(order - 1):
        numbers = numbers[:, None, :, None] * len(upper) + pair[:, None, :]
        numbers = numbers.reshape(len(numbers) * rank, -1)
    return numbers


def _krons(rows: Sequence[Array]) -> Array:
    """Each entry's Kronecker product of its rows, with an entry in each column."""
    if len(rows) == 1:
        return rows[0].T
    columns = [np.ascontiguousarray(each.T) for each in rows]  # long inner loops are faster
    return reduce(lambda a, b: (a[:, None] * b).reshape(-1, b.shape[1]), columns)


def _sum_krons(rows: Sequence[Array]) -> Array:
    half = len(rows) // 2
    return (_krons(rows[:half]) @ _krons(rows[half:]).T).ravel()


def _contract(tensor: Array, rows: Sequence[Array], mode: int) -> Array:
    """For each entry, the flat tensor times that entry's rows in every mode but one."""
    count, size = rows[0].shape
    others, half = [*rows[:mode], *rows[mode + 1 :]], len(rows) // 2
    matrix = tensor.reshape(size**mode, size, -1).swapaxes(0, 1).reshape(size**half, -1)
    result = _krons(others[half - 1 :]).T @ matrix.T
    if half == 1:
        return result
    return np.einsum(
        "npq,qn->np", result.reshape(count, size, -1), _krons(others[: half - 1]), order="C"
    )
