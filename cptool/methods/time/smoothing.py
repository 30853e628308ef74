"""One mode's trajectories while they are fitted, and what they teach about its dynamics."""

import numpy as np

from cptool.entries import Array
from cptool.kernels.time.motion import RATE, VARIANCE, Trajectories
from cptool.kernels.time.smoother import (
    ACROSS,
    AFTER,
    BEFORE,
    GAP_BINS,
    GAPS,
    LEAST_DECAY,
    STEPS,
    smoother_kernel,
)
from cptool.kernels.time.tuning import LEAST_RATE, MOST_RATE
from cptool.methods.plus.sums import ThreadPool
from cptool.methods.plus.tuning import STRIDE
from cptool.methods.shared.node_table import aligned_zeros
from cptool.methods.time import tuning

_RATES = np.geomspace(LEAST_RATE, MOST_RATE, tuning.RATES_TRIED)


class Smoothing:
    """Has a state for each pair of a node and a time that has entries.

    `nodes` and `slots` are each entry's node and its place in `times`. States start at `anchors`.
    """

    def __init__(self, nodes: Array, slots: Array, times: Array, anchors: Array, size: int) -> None:
        pairs, self.state_of_entry = np.unique(
            nodes.astype(np.int64) * len(times) + slots, return_inverse=True
        )
        owners, self.times = pairs // len(times), times[pairs % len(times)]
        self.owners, self.anchors, self.size = owners, anchors, size
        self.offsets = np.searchsorted(owners, np.arange(len(anchors)))
        gaps = np.diff(self.times)[np.diff(owners) == 0]
        self.unit = float(np.median(gaps)) if len(gaps) else 1.0
        # Rounded, so that equal gaps stay equal whatever the unit of time.
        self._steps = np.round((self.times - times[0]) / self.unit * 2**20) / 2**20
        self.states = aligned_zeros(len(pairs) + 1, anchors.shape[1])
        anchors.take(np.append(0, owners + 1), axis=0, out=self.states, mode="clip")
        self.dynamics = np.ones((2, anchors.shape[1] // (size + 1)))

    def solve(self, statistics: Array, prior: Array, pool: ThreadPool) -> None:
        width, lengths = self.dynamics.shape[1], np.diff(self.offsets)
        smooth, paths = smoother_kernel(width), self._paths(self._steps, self.dynamics)
        tallies = {share: np.zeros((GAP_BINS, 5 * width)) for share in pool.share(lengths)}

        def smooth_share(share: range) -> None:
            links = np.zeros((lengths.max() + 1, width))
            steps, ends = tallies[share], (share.start, share.stop)
            smooth(paths, statistics, prior, links, steps, ends, size=self.size, stride=STRIDE)

        pool.run(smooth_share, list(tallies))
        self._learn_dynamics(np.sum(list(tallies.values()), axis=0).reshape(GAP_BINS, 5, width))

    def _learn_dynamics(self, tally: Array) -> None:
        """For each coordinate, the rate and the variance under which its steps are likeliest."""
        tally = tally[tally[:, STEPS, 0] > 0, :, : self.size]
        counts = tally[:, STEPS, 0]
        kept = np.exp(-np.maximum(np.outer(_RATES, tally[:, GAPS, 0] / counts), LEAST_DECAY))
        fresh = 1 - kept**2
        squares = (1 / fresh) @ tally[:, AFTER] + (kept**2 / fresh) @ tally[:, BEFORE]
        squares -= 2 * (kept / fresh) @ tally[:, ACROSS]
        variances = (np.maximum(squares, 0) + tuning.PRIOR_VARIANCE) / (counts.sum() + 1)
        best = (counts.sum() * np.log(variances) + (np.log(fresh) @ counts)[:, None]).argmin(axis=0)
        self.dynamics[RATE, : self.size] = _RATES[best]
        # Rounding hides the order of the sums, which depends on the number of threads.
        self.dynamics[VARIANCE, : self.size] = variances[best, range(self.size)].astype(np.float32)

    def mean_states(self) -> Array:
        """Over time, for each node that has any."""
        _, starts, counts = np.unique(self.owners, return_index=True, return_counts=True)
        sums = np.add.reduceat(self.states[1:, : self.size], starts, dtype=float)
        return np.asarray(sums / counts[:, None])

    def finished(self) -> Trajectories:
        dynamics = self.dynamics.copy()
        dynamics[RATE] /= self.unit
        return self._paths(self.times, dynamics)

    def _paths(self, times: Array, dynamics: Array) -> Trajectories:
        return Trajectories(self.states, times, self.offsets, self.anchors, dynamics)
