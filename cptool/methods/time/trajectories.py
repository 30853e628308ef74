"""The paths of a mode's nodes through time."""

from typing import NamedTuple

import numpy as np

from cptool.entries import Array, Entries
from cptool.kernels.time.motion import states_kernel
from cptool.methods.shared.node_table import aligned_zeros

_FEWEST_TIMES = 20
_LEAST_PRESENCE = 0.02


class Trajectories(NamedTuple):
    """Node j has the states offsets[j]..offsets[j + 1] - 1. See `kernels.motion`.

    `states` and `anchors` are node tables, and the rates in `dynamics` are per unit of `times`.
    """

    states: Array
    times: Array
    offsets: Array
    anchors: Array
    dynamics: Array

    def at(self, index: Array, time: Array, size: int) -> Array:
        """A node table whose node n is node index[n] at time[n]."""
        found = aligned_zeros(len(index) + 1, self.states.shape[1])
        states_kernel(self.dynamics.shape[1])(found, *self, index, time, size)
        return found


def suits_trajectories(entries: Entries) -> bool:
    """Whether a typical node of every mode is seen at many times, and at a fair share of all."""
    times, slot = np.unique(np.asarray(entries.time), return_inverse=True)
    for column in entries.index.T:
        visits = np.unique(column.astype(np.int64) * len(times) + slot) // len(times)
        counts = np.bincount(visits)
        typical = np.median(counts[counts > 0]) if len(visits) else 0
        if typical < max(_FEWEST_TIMES, min(_LEAST_PRESENCE * len(times), 500)):
            return False
    return True
