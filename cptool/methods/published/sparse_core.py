"""The model of BASS-Tucker (Fang, Kirby and Zhe, UAI 2021): Tucker with a spike-and-slab core."""

from typing import ClassVar

import numpy as np

from cptool.entries import Array, Cells, Prediction
from cptool.kernels.published.bass import predict_kernel
from cptool.methods.contract import State
from cptool.methods.published.conjugate import Conjugate
from cptool.methods.shared.core import MAX_CORE, starting_core


class SparseCore(Conjugate):
    """`core` is (means, variances). `sites`, in natural parameters, stand in for its prior."""

    max_core: ClassVar[int] = MAX_CORE
    core_variance: ClassVar[float]

    def _initial_shared(self) -> State:
        means = starting_core(self.order, self.rank, self.settings.seed, self.max_core)
        means = means.reshape(-1, self.rank)
        return super()._initial_shared() | {
            "core": self._pad(np.stack([means, np.full_like(means, self.core_variance)])),
            "sites": np.stack([means, np.ones_like(means)]),
            "steps": np.zeros(1, np.int64),
        }

    @property
    def _core(self) -> Array:
        return self.shared["core"][..., : self.rank]

    def _kernel_model(self) -> tuple[tuple[Array, ...], Array, Array, int]:
        core = self.shared["core"]
        return self.rows, core, np.zeros((self.order + 1, core.shape[1] + self.width)), self.rank

    def _predict(self, cells: Cells, variance: bool) -> Prediction:
        moments = np.empty((2, len(cells)))
        predict_kernel(self.order, self.width)(*self._kernel_model(), cells.index, moments)
        shape, rate = self.shared["noise"]
        return Prediction(moments[0], moments[1] + rate / shape if variance else None)
