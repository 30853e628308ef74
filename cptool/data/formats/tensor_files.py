"""Arrays as tables: .npy, .mat and Matrix Market. Indices count as each format's users count."""

import io
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cptool.data.arrays import text_array, to_arrow, to_numpy
from cptool.data.columns import Schema, find_column
from cptool.data.formats.table import SAMPLE_ROWS, TableBatch, TableFile
from cptool.data.formats.text.input import LineFault, TextInput
from cptool.entries import Array
from cptool.errors import CptoolError

_BATCH_ROWS = 1 << 18
_REAL = r"(?i:-?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf(inity)?|nan))"
_SUBSCRIPTS = re.compile(r"(?i)subs(cripts)?|ind(s|ex|ices)?|idx|coord(s|inates)?")
_VALUES = re.compile(r"(?i)vals?|values?|data|[vy]")


class Sparse(NamedTuple):
    """Entries by their coordinates, under the names that SciPy gives them."""

    coords: tuple[Array, ...]
    data: Array


class ArrayTable(TableFile):
    """A row per cell of a dense array, missing ones included, or per entry of a sparse one."""

    def __init__(self, name: str, array: Any, first: int, modes: Sequence[str] = ()) -> None:
        array = array.tocoo() if hasattr(array, "tocoo") else array
        dense = isinstance(array, np.ndarray)
        values, order = (array, array.ndim) if dense else (array.data, len(array.coords))
        if values.dtype.kind not in "biuf" or order < 2:
            raise CptoolError(
                f"{name} holds {order}-way {values.dtype}; a tensor is real numbers in two or "
                "more modes"
            )
        if not values.size:
            raise CptoolError(f"{name} has no entries")
        self.name, self._first, self._array, self._size = name, first, array, values.size
        modes = modes or [f"mode{mode + 1}" for mode in range(order)]
        self.declared = Schema(tuple(modes))
        self._names = [*modes, "value"]
        self.sample = self._cells(0, SAMPLE_ROWS)

    def batches(self, wanted: Sequence[int]) -> Iterator[TableBatch]:
        for start in range(0, self._size, _BATCH_ROWS):
            cells = self._cells(start, start + _BATCH_ROWS)
            self._fraction = (start + len(cells)) / self._size
            yield TableBatch(cells.select(wanted), range(start, start + len(cells)))

    def place(self, line: int) -> str:
        *index, _ = self._cells(line, line + 1).to_pylist()[0].values()
        return f"{self.name}, cell {tuple(index)}"

    def _cells(self, start: int, stop: int) -> pa.RecordBatch:
        array, stop = self._array, min(stop, self._size)
        if isinstance(array, np.ndarray):
            index = np.unravel_index(np.arange(start, stop), array.shape)
            value = array.reshape(-1)[start:stop] if array.flags.c_contiguous else array[index]
        else:
            index, value = tuple(at[start:stop] for at in array.coords), array.data[start:stop]
        value = value.astype(np.float32 if value.dtype == np.float32 else np.float64)
        value = np.ma.filled(value, np.nan) if hasattr(value, "mask") else value
        columns = [*(at + self._first for at in index), value]
        return pa.RecordBatch.from_arrays(list(map(to_arrow, columns)), self._names)


def read_npy(name: str) -> Array:
    try:
        return np.load(name, mmap_mode="r", allow_pickle=False)
    except (ValueError, EOFError) as error:
        raise CptoolError(
            f"cannot read {name}: {error} Save a plain array of numbers; pickles are never loaded"
        ) from error


def read_matrix_market(text: TextInput) -> Any:
    import scipy.io

    try:
        return scipy.io.mmread(io.BytesIO(_checked_matrix(text).encode()), spmatrix=False)
    except (ValueError, OverflowError, MemoryError, EOFError, LineFault) as error:
        raise CptoolError(f"cannot read {text.name} as Matrix Market: {error}") from error
    finally:
        text.close()


def _checked_matrix(text: TextInput) -> str:
    """SciPy reads a number as far as it makes sense: 1.5D+02, 1,5 and an "integer" 1.5 in part."""
    top = re.fullmatch(r"(?s)((?:[ \t]*(?:%[^\n]*)?\n)*[^\n]*\n?)(.*)", text.whole())
    assert top is not None
    banner = top[1].partition("\n")[0].lower()
    body = top[2].replace("D", "e").replace("d", "e").replace(" +", " ")
    cells = [r"\d+"] * 2 * ("coordinate" in banner) + [_REAL] * ("pattern" not in banner)
    lines = pc.split_pattern(text_array([body]).cast(pa.large_string()), "\n").flatten()
    fits = to_numpy(pc.match_substring_regex(lines, r"^\s*(" + r"\s+".join(cells) + r")?\s*$"))
    if "complex" not in banner and not fits.all():
        at = int(fits.argmin())
        line = top[1].count("\n") + at + 1
        raise ValueError(f"line {line:,}, {lines[at].as_py()[:60]!r}, is no entry of its kind")
    return re.sub(r"(?i)(unsigned-)?integer", "real", top[1], count=1) + body


def read_mat(name: str, wanted: str | None) -> Any:
    """The named tensor, or the only one. Subscripts and their values are one sparse tensor."""
    import scipy.io

    try:
        held = scipy.io.loadmat(name, spmatrix=False)
    except NotImplementedError as error:
        raise CptoolError(f"{name} is a MATLAB 7.3 file; save it with the option -v7") from error
    except Exception as error:  # scipy raises many kinds on a damaged file
        raise CptoolError(f"cannot read {name} as a MATLAB file: {error}") from error
    held = {key: array for key, array in held.items() if not key.startswith("__")}
    tensors, names = _tensors(held, name), list(held)
    if wanted is not None and (place := find_column(names, wanted)) is not None:
        return tensors.get(names[place], held[names[place]])
    found = list(tensors.values())
    if wanted is None and len(found) == 1 and not _may_be_subscripts(found[0], held):
        return found[0]
    listed = ", ".join(f"{key} ({' x '.join(map(str, held[key].shape))})" for key in held)
    raise CptoolError(
        f"{name} holds {listed or 'nothing'}; name the tensor with --array, "
        "or save a sparse one as subs and vals"
    )


def _tensors(held: dict[str, Any], file: str) -> dict[str, Any]:
    """The variables that can be tensors. So can a struct with one, as Tensor Toolbox saves it."""
    values = [array for name, array in held.items() if _VALUES.fullmatch(name)]
    tensors = {}
    for name, array in held.items():
        if array.dtype.names and array.size == 1:
            fields = {field: array[field].item() for field in array.dtype.names}
            if len(inside := _tensors(fields, file)) == 1:
                (tensors[name],) = inside.values()
        elif _SUBSCRIPTS.fullmatch(name) and (own := _values_for(array, values)) is not None:
            if (array % 1).any():
                raise CptoolError(f"{file}: the subscripts in {name} are not whole numbers")
            by_mode = array.T if len(array) == len(own) else array
            tensors[name] = Sparse(tuple(by_mode.astype(np.int64) - 1), own)
        elif array.dtype.kind in "biufc" and sum(size > 1 for size in array.shape) > 1:
            tensors[name] = array
    return tensors


def _values_for(subscripts: Any, arrays: list[Any]) -> Array | None:
    """The first vector with a number for each row, or each column, of a matrix of subscripts."""
    if not isinstance(subscripts, np.ndarray) or subscripts.dtype.kind not in "iuf":
        return None
    vectors = [it for it in arrays if isinstance(it, np.ndarray) and it.size == max(it.shape)]
    fitting = [it.ravel() for it in vectors if it.size in subscripts.shape]
    return fitting[0] if fitting and subscripts.ndim == 2 else None


def _may_be_subscripts(array: Any, held: dict[str, Any]) -> bool:
    """Whether a tall matrix of whole numbers has, under any name, a value for each of its rows."""
    values = _values_for(array, list(held.values()))
    tall = values is not None and len(values) == len(array) > 10 * array.shape[1]
    return tall and not (array % 1).any()
