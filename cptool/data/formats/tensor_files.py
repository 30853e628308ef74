"""Arrays as tables: .npy, .mat and Matrix Market. Indices count as each format's users count."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from cptool.data.arrays import to_arrow
from cptool.data.columns import Schema, find_column
from cptool.data.formats.table import SAMPLE_ROWS, Batch, TableFile
from cptool.entries import Array
from cptool.errors import CptoolError

_BATCH_ROWS = 1 << 18


class ArrayTable(TableFile):
    """A row per cell of a dense array, missing ones included, or per entry of a sparse one."""

    def __init__(self, name: str, array: Any, first: int, modes: Sequence[str] = ()) -> None:
        if array.dtype.kind not in "biuf" or array.ndim < 2:
            raise CptoolError(
                f"{name} holds {array.ndim}-way {array.dtype}; a tensor is real numbers in two or "
                "more modes"
            )
        if not array.size:
            raise CptoolError(f"{name} has no entries")
        self.name, self._first = name, first
        self._array = array.tocoo() if hasattr(array, "tocoo") else array
        modes = modes or [f"mode{mode + 1}" for mode in range(array.ndim)]
        self.declared = Schema(tuple(modes))
        self._names = [*modes, "value"]
        self.sample = self._cells(0, SAMPLE_ROWS)

    def batches(self, wanted: Sequence[int]) -> Iterator[Batch]:
        for start in range(0, self._array.size, _BATCH_ROWS):
            cells = self._cells(start, start + _BATCH_ROWS)
            self._fraction = (start + len(cells)) / self._array.size
            yield Batch(cells.select(wanted), range(start, start + len(cells)))

    def place(self, line: int) -> str:
        *index, _ = self._cells(line, line + 1).to_pylist()[0].values()
        return f"{self.name}, cell {tuple(index)}"

    def _cells(self, start: int, stop: int) -> pa.RecordBatch:
        array, stop = self._array, min(stop, self._array.size)
        if isinstance(array, np.ndarray):
            index = np.unravel_index(np.arange(start, stop), array.shape)
            value = array[index]
        else:
            index, value = tuple(at[start:stop] for at in array.coords), array.data[start:stop]
        value = value.astype(np.float32 if value.dtype == np.float32 else np.float64)
        columns = [*(at + self._first for at in index), value]
        return pa.RecordBatch.from_arrays(list(map(to_arrow, columns)), self._names)


def read_npy(name: str) -> Array:
    try:
        return np.load(name, mmap_mode="r", allow_pickle=False)
    except (ValueError, EOFError) as error:
        raise CptoolError(
            f"cannot read {name}: {error} Save a plain array of numbers; pickles are never loaded"
        ) from error


def read_matrix_market(name: str) -> Any:
    import scipy.io

    try:
        return scipy.io.mmread(name, spmatrix=False)
    except (ValueError, OverflowError, MemoryError, EOFError) as error:
        raise CptoolError(f"cannot read {name} as Matrix Market: {error}") from error


def read_mat(name: str, wanted: str | None) -> Any:
    """The named array, or the only one that can be a tensor."""
    import scipy.io

    try:
        listed = scipy.io.whosmat(name)
        chosen = _choose_array(name, listed, wanted)
        return scipy.io.loadmat(name, variable_names=[chosen], spmatrix=False)[chosen]
    except CptoolError:
        raise
    except NotImplementedError as error:
        raise CptoolError(f"{name} is a MATLAB 7.3 file; save it with the option -v7") from error
    except Exception as error:  # scipy raises many kinds on a damaged file
        raise CptoolError(f"cannot read {name} as a MATLAB file: {error}") from error


def _choose_array(name: str, listed: list[tuple[str, tuple, str]], wanted: str | None) -> str:
    tensors = [
        array
        for array, shape, kind in listed
        if sum(size > 1 for size in shape) > 1 and kind not in ("char", "cell", "struct")
    ]
    names = [array for array, _, _ in listed]
    if wanted is not None and (place := find_column(names, wanted)) is not None:
        return names[place]
    if wanted is None and len(tensors) == 1:
        return tensors[0]
    held = ", ".join(f"{array} ({' x '.join(map(str, shape))})" for array, shape, _ in listed)
    raise CptoolError(f"{name} holds {held or 'nothing'}; name the tensor with --array")
