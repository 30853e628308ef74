"""BASS-Tucker (diagonal ADF): the same model, filtered entry by entry with a diagonal core."""

import numpy as np

from cptool.entries import Entries, Prediction
from cptool.kernels.published.bass import filter_kernel
from cptool.kernels.published.bass_single import spike_and_slab
from cptool.methods.published.sparse_core import SparseCore

REFRESH_EVERY = 512


class BASSTuckerADF(SparseCore):
    """An entry costs time in proportion to the core's size, and not to its square."""

    core_variance = 1.0

    def _learn(self, entries: Entries, shape: tuple[int, ...]) -> Prediction:
        self._grow(shape)
        kernel, model = filter_kernel(self.order, self.width), self._kernel_model()
        noise, steps = self.shared["noise"], self.shared["steps"]
        scores, start = np.empty((len(entries), 2)), 0
        while start < len(entries):
            stop = min(start + REFRESH_EVERY - int(steps[0]) % REFRESH_EVERY, len(entries))
            part = slice(start, stop)
            kernel(*model, entries.index[part], entries.value[part], noise, scores[part])
            steps += stop - start
            if steps[0] % REFRESH_EVERY == 0:
                self._refresh_sites()
            start = stop
        self._require_tracking(entries, scores)
        return Prediction(*scores.T)

    @np.errstate(all="ignore")  # elements with no proper cavity are left as they are
    def _refresh_sites(self) -> None:
        """One damped step of expectation propagation for each core element."""
        (mean, variance), sites = self._core, self.shared["sites"]
        shift, precision = mean / variance - sites[0], 1 / variance - sites[1]
        _, matched_mean, matched_variance = spike_and_slab(shift / precision, 1 / precision)
        site_precision = np.maximum(1 / np.maximum(matched_variance, 1e-8) - precision, 1e-6)
        site_shift = matched_mean * (site_precision + precision) - shift
        proper = precision > 1e-8
        np.copyto(sites, (sites + np.array([site_shift, site_precision])) / 2, where=proper)
        np.copyto(variance, 1 / (precision + sites[1]), where=proper)
        np.copyto(mean, variance * (shift + sites[0]), where=proper)
