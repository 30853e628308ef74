"""The pickled .npy files published with SFTL (Fang et al., 2023). Never for a user's file."""

import pickle
from pathlib import Path
from typing import Any

import numpy as np

from cptool.data.arrays import to_arrow
from cptool.data.rows import Rows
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


def read_sftl(verified: Path) -> Rows:
    """Every entry, from a file whose checksum has been checked. Any one split holds them all."""
    with verified.open("rb") as file:
        np.lib.format.read_magic(file)
        np.lib.format.read_array_header_1_0(file)
        split = _ArraysOnly(file).load().item()["data"][0]
    index, value, time = (
        np.concatenate([split[f"tr_{key}"], split[f"te_{key}"]]) for key in ("ind", "y", "T")
    )
    ids = [to_arrow(column) for column in index.astype(np.int32).T]
    return Rows(ids, value.astype(np.float64).ravel(), time.astype(np.float64).ravel())
