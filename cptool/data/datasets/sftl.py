"""The pickled .npy files published with SFTL (Fang et al., 2023). Never for a user's file."""

import pickle
from pathlib import Path
from typing import Any

import numpy as np

from cptool.data.arrays import to_arrow
from cptool.data.datasets.contents import TEST, TRAIN, Contents
from cptool.data.rows import Rows
from cptool.entries import Array
from cptool.errors import CptoolError

_ALLOWED = {
    ("numpy", "ndarray"),
    ("numpy", "dtype"),
    ("numpy._core.multiarray", "_reconstruct"),
    ("numpy._core.multiarray", "scalar"),
}


class _ArraysOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        module = module.replace("numpy.core.", "numpy._core.")  # its name before NumPy 2
        if (module, name) not in _ALLOWED:
            raise CptoolError(f"refusing to unpickle {module}.{name}")
        return super().find_class(module, name)


def read_sftl(verified: Path) -> Contents:
    """From a file whose checksum has been checked. Each fold lists all the entries anew."""
    with verified.open("rb") as file:
        np.lib.format.read_magic(file)
        np.lib.format.read_array_header_1_0(file)
        folds = _ArraysOnly(file).load().item()["data"]
    tables, roles = zip(*map(_sorted_entries, folds), strict=True)
    *index, time, value = tables[0].T.copy()
    ids = [to_arrow(column.astype(np.int32)) for column in index]
    return Contents(Rows(ids, value, time), {"folds": list(roles)})


def _sorted_entries(fold: dict[str, Array]) -> tuple[Array, Array]:
    """The entries in an order that all folds share, and the role of each in this one."""
    train, test = (
        np.column_stack([fold[f"{side}_{key}"] for key in ("ind", "T", "y")]).astype(np.float64)
        for side in ("tr", "te")
    )
    table = np.vstack([train, test])
    order = np.lexsort(table.T)
    return table[order], np.repeat([TRAIN, TEST], [len(train), len(test)])[order]
