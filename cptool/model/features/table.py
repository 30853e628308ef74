"""The features of one mode's nodes, kept as they were given so that later files can add to them."""

from collections.abc import Mapping
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa

from cptool.data.arrays import text_array, text_buffers, texts_from, to_arrow
from cptool.data.columns import plain_name
from cptool.entries import Array
from cptool.model.features.encoding import Column, is_numeric, matrix_of, typed


class Features:
    """Row i of each of the `columns` is about node `nodes[i]`. It never changes once made."""

    def __init__(self, nodes: Array | None = None, columns: Mapping[str, Column] = {}) -> None:
        self.nodes = np.zeros(0, np.int64) if nodes is None else nodes
        self.columns = dict(columns)

    def updated(self, nodes: Array, cells: Mapping[str, pa.Array]) -> Self:
        """With these cells in place of any that the nodes had under the same names."""
        every = np.union1d(self.nodes, nodes)
        old, new = (_rows_of(every, some) for some in (self.nodes, nodes))
        columns = {name: _taken(column, old) for name, column in self.columns.items()}
        for spelled, given in cells.items():
            if (earlier := self.columns.get(name := plain_name(spelled))) is None:
                columns[name] = _taken(typed(spelled, given), new)
            else:
                both = _joined(earlier, typed(spelled, given, is_numeric(earlier)))
                columns[name] = _taken(both, np.where(new < 0, old, new + len(earlier)))
        return type(self)(every, columns)

    def without(self, nodes: Array) -> Self:
        rows = np.flatnonzero(~np.isin(self.nodes, nodes))
        columns = {name: _taken(column, rows) for name, column in self.columns.items()}
        return type(self)(self.nodes[rows], columns)

    @cached_property
    def rows(self) -> Array:
        """Numbers for a regression, with a row for each of its nodes."""
        return matrix_of(self.columns.values(), len(self.nodes))

    def of_all(self, size: int) -> Array:
        """A row for each of `size` nodes. Those that it does not have get the average one."""
        return np.vstack([self.rows, self.rows.mean(axis=0)])[_rows_of(np.arange(size), self.nodes)]

    def state(self) -> dict[str, Array]:
        state = {"nodes": self.nodes} | _text_state("names", text_array(self.columns))
        for place, column in enumerate(self.columns.values()):
            numbers = is_numeric(column)
            state |= {f"{place}/numbers": column} if numbers else _text_state(str(place), column)
        return state

    @classmethod
    def restored(cls, state: Mapping[str, Array]) -> Self:
        columns: dict[str, Column] = {}
        for place, name in enumerate(_texts("names", state).to_pylist()):
            numbers = state.get(f"{place}/numbers")
            columns[name] = _texts(str(place), state) if numbers is None else numbers
            if len(columns[name]) != len(state["nodes"]):
                raise ValueError("the features do not match their nodes")
        return cls(state["nodes"], columns)


def _rows_of(every: Array, some: Array) -> Array:
    """The place among `some` of each node in the sorted `every`, or -1."""
    rows = np.full(len(every), -1)
    rows[every.searchsorted(some)] = np.arange(len(some))
    return rows


def _joined(first: Column, second: Column) -> Column:
    return np.append(first, second) if is_numeric(first) else pa.concat_arrays([first, second])


def _taken(column: Column, rows: Array) -> Column:
    """Row -1 is blank."""
    if is_numeric(column):
        return np.append(column, np.nan)[rows]
    return _joined(column, text_array([""])).take(to_arrow(rows % (len(column) + 1)))


def _text_state(name: str, texts: pa.Array) -> dict[str, Array]:
    return dict(zip((f"{name}/text", f"{name}/bounds"), text_buffers(texts), strict=True))


def _texts(name: str, state: Mapping[str, Array]) -> pa.Array:
    texts = texts_from(state[f"{name}/text"].tobytes(), state[f"{name}/bounds"])
    texts.validate(full=True)
    return texts
