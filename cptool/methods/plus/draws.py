"""What a sampled fit knows beyond its Gaussian nodes."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from cptool.entries import Array
from cptool.kernels.plus.draws import draws_kernel
from cptool.kernels.simd.vector import padded
from cptool.methods.contract import State
from cptool.methods.plus import tuning


@dataclass
class Draws:
    """Points for every node: first its Gaussian's mean at the end of a fit, and then the draws.

    Their weighted average of f, less f at the first point, is added to what the Gaussians predict.
    A stream learns what that leaves, while it fades with the share of the fit's `entries` in all.
    Each table is (1 + nodes, points, padded size), and starts with a row for unseen ids.
    """

    tables: list[Array]
    weights: Array
    size: int
    entries: int

    def strength(self, seen: Array | int) -> Array:
        """1 after the fit, and 0 once a stream has outgrown it."""
        last = tuning.DRAWS_LAST
        return np.clip((last * self.entries / np.asarray(seen) - 1) / (last - 1), 0, 1)

    def moments(self, index: Array) -> Array:
        """Two rows: what they add to each cell's f at full strength, and their variance there."""
        moments = np.empty((2, len(index)))
        rows = tuple(table.reshape(len(table), -1) for table in self.tables)
        draws_kernel(len(rows), padded(self.size))(rows, index, self.size, self.weights, moments)
        return moments

    def points(self, mode: int, index: Array) -> tuple[Array, Array]:
        """With the weights under which they give the first row of `moments`."""
        table, weights = self.tables[mode], self.weights.copy()
        weights[0] -= 1
        rows = np.where((index >= 0) & (index < len(table) - 1), index + 1, 0)
        return table[rows, :, : self.size].astype(float), weights

    def forget(self, mode: int, index: Array) -> None:
        table = self.tables[mode]
        table[index[index < len(table) - 1] + 1] = table[0]

    def state(self) -> State:
        tables = {f"draws{mode}": table for mode, table in enumerate(self.tables)}
        return tables | {"draw_weights": self.weights, "drawn_from": np.array(self.entries)}

    @classmethod
    def restored(cls, state: Mapping[str, Array], order: int, size: int) -> "Draws | None":
        if "draw_weights" not in state:
            return None
        weights = np.array(state["draw_weights"], np.float64)
        tables = [np.array(state[f"draws{mode}"], np.float32) for mode in range(order)]
        if any(not len(it) or it.shape[1:] != (len(weights), padded(size)) for it in tables):
            raise ValueError("its draws do not fit these settings")
        return cls(tables, weights, size, int(state["drawn_from"]))
