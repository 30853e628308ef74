"""What POST and BASS-Tucker share: nodes with a full covariance, and a Gamma noise precision."""

import numpy as np

from cptool.entries import Array
from cptool.methods.contract import State, StreamingMethod
from cptool.methods.shared.table_method import TableMethod

_VAGUE = 0.001


class Conjugate(TableMethod, StreamingMethod):
    def _initial_shared(self) -> State:
        return {"noise": np.full(2, _VAGUE)}

    def _row(self, mean: Array, variance: float) -> Array:
        return self._pad(np.vstack([mean, variance * np.eye(self.rank)])).ravel()
