"""bscp-plus: one pass, with full covariances, biases and priors learned along the way."""

from cptool.entries import Array, Cells, Entries, Prediction
from cptool.kernels.plus import filter_kernel
from cptool.methods.factors import Factored, Gaussians
from cptool.methods.full_filter import FullFilter
from cptool.methods.head_start import give_head_start


class BSCPPlus(FullFilter, Factored):
    """See docs/bscp-plus.md for the derivation."""

    has_biases = True

    def _begin(self, batch: Entries) -> None:
        super()._begin(batch)
        if not self.scale.flat:
            give_head_start(self.factors, batch)

    def _filter(self, entries: Entries, visits: Array, means: Array) -> None:
        factors = self.factors
        filter_kernel(factors.order, factors.width)(
            *(factors.arrays(), factors.jitter, self.noise.table.rows),
            *(entries.index, entries.value, visits, means, *self._kernel_numbers()),
        )

    def _review(self) -> None:
        for mode, nodes in enumerate(self.factors.started()):
            # Nodes with next to no evidence would only hand their prior back.
            if self.seen >= nodes:
                self.factors.relearn_prior(mode, min(self.noise.variances().mean(), 1.0))

    def _predict(self, cells: Cells, variance: bool) -> Prediction:
        modes = self.factors.arrays()
        moments = self.factors.moments(modes, cells.index, variance or self.noise.binary)
        return self.noise.prediction(cells.index, *moments, *self.scale.units())

    def nodes(self, mode: int, index: Array, covariance: bool = True) -> Gaussians:
        return self.factors.gaussians(mode, index, covariance)

    def set_nodes(self, mode: int, index: Array, nodes: Gaussians, counts: Array) -> None:
        table = self.factors.tables[mode]
        table.grow(int(index.max(initial=-1)) + 1)
        blocks = self.factors.blocks(table.rows)
        blocks[index + 1, 0] = nodes.mean
        blocks[index + 1, 1:] = blocks[0, 1:] if nodes.covariance is None else nodes.covariance
