"""The fibres of a set of cells: their distinct choices of nodes in all modes but one."""

from collections.abc import Callable, Sequence

import numpy as np

from cptool.entries import Array
from cptool.kernels.compiler import Kernel
from cptool.kernels.point.fibres import contract_kernel, expand_kernel
from cptool.methods.shared.grouping import distinct_rows


class Fibres:
    """`numbers[n]` is the fibre of cell n along `mode`. Indices must not be negative."""

    def __init__(self, index: Array, shape: Sequence[int], mode: int) -> None:
        # With small modes first, more fibres share the costly leading products.
        self.others = sorted(set(range(len(shape))) - {mode}, key=lambda k: (shape[k], k))
        self.mode = mode
        self.index, self.numbers = distinct_rows(index.take(self.others, axis=1))

    def __len__(self) -> int:
        return len(self.index)

    def contract(self, core: Array, factors: Sequence[Array]) -> Array:
        """The core times the nodes of each fibre, as a table with fibre f in row f + 1."""
        rank, width = len(core), factors[0].shape[1]
        wide = np.zeros((*core.shape[:-1], width))
        wide[..., :rank] = core.transpose(*self.others, self.mode)
        table = np.zeros((len(self) + 1, width))
        self._run(contract_kernel, wide, factors, table[1:])
        return table

    def expand(self, vectors: Array, factors: Sequence[Array], rank: int) -> Array:
        """The transpose of `contract`: a core from a vector for each fibre. Zeroes `vectors`."""
        wide = np.zeros((rank,) * len(self.others) + vectors.shape[1:])
        self._run(expand_kernel, wide, factors, vectors)
        return wide[..., :rank].transpose(np.argsort([*self.others, self.mode]))

    def _run(
        self, kernel: Callable[..., Kernel], wide: Array, factors: Sequence[Array], vectors: Array
    ) -> None:
        rank, depth = len(wide), len(self.others)
        room = np.zeros((depth, wide.size // rank))
        others = tuple(factors[k] for k in self.others)
        kernel(depth, wide.shape[-1])((wide.ravel(), others, self.index, vectors, room, rank))
