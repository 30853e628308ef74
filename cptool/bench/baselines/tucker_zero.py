"""The textbook Tucker-ALS (higher-order orthogonal iteration), with unobserved cells as 0."""

import math

import numpy as np
from scipy.sparse import csr_array

from cptool.entries import Array, Entries
from cptool.memory import require_memory
from cptool.methods.point.cp_als_zero import sweep_until_settled
from cptool.methods.point.tucker_als import TuckerALS
from cptool.methods.shared.grouping import distinct_cells


class TuckerALSZero(TuckerALS):
    """On sparse data it predicts almost zero. A mode shorter than the rank keeps all its nodes."""

    uses = frozenset({"rank", "seed", "sweeps"})

    def _estimate(self, entries: Entries, shape: tuple[int, ...]) -> None:
        self._start(shape)
        index, value, _ = distinct_cells(entries)
        factors = [rows[1:, : self.rank] for rows in self.rows]
        unfolded = [_Unfolded(index, value, shape, mode, self.rank) for mode in range(self.order)]

        def sweep() -> float:
            for own, tensor in zip(factors, unfolded, strict=True):
                projected = tensor.times_others(factors)
                leading = np.linalg.svd(projected, full_matrices=False).U[:, : self.rank]
                own[:] = np.pad(leading, ((0, 0), (0, self.rank - leading.shape[1])))
            core = self.shared["core"]
            core[:] = (projected.T @ own).reshape(core.shape)
            return float(np.vdot(core, core))

        sweep_until_settled(sweep, value, self.settings.sweeps)


class _Unfolded:
    """The zero-filled tensor as a sparse matrix, with the longest other mode across."""

    def __init__(self, index: Array, value: Array, shape: tuple[int, ...], mode: int, rank: int):
        self._mode = mode
        self._longest = max(set(range(len(shape))) - {mode}, key=shape.__getitem__)
        self._rest = np.delete(shape, self._longest).tolist()
        require_memory(16 * rank * math.prod(self._rest), "the zero-filled tensor")
        down = np.ravel_multi_index(tuple(np.delete(index, self._longest, axis=1).T), self._rest)
        size = math.prod(self._rest), shape[self._longest]
        self._matrix = csr_array((value, (down, index[:, self._longest])), size)

    def times_others(self, factors: list[Array]) -> Array:
        """Projected on the factors of all other modes, with a row for each node of this one."""
        tensor = (self._matrix @ factors[self._longest]).reshape(*self._rest, -1)
        tensor = np.moveaxis(tensor, -1, self._longest)
        for mode in set(range(len(factors))) - {self._mode, self._longest}:
            tensor = np.moveaxis(np.tensordot(tensor, factors[mode], (mode, 0)), -1, mode)
        return np.moveaxis(tensor, self._mode, 0).reshape(len(factors[self._mode]), -1)
