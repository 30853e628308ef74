"""Between the user's rows and a method's entries: ids, evidence and units."""

from array import array
from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np
import pyarrow as pa

from cptool.data.arrays import to_arrow, to_numpy
from cptool.data.columns import Schema
from cptool.data.rows import Rows
from cptool.data.times import format_times
from cptool.data.vocabulary import Vocabulary
from cptool.entries import Array, Cells, Entries
from cptool.errors import CptoolError
from cptool.kernels.encoding import count_kernel
from cptool.methods.contract import Method, State
from cptool.methods.plus.full_filter import FullFilter
from cptool.model.queries.answers import beside
from cptool.model.units import Units


class Encoder:
    """Numbers the ids of each mode, counts their entries, and holds the units.

    Parameters
    ----------
    schema
        The columns that rows come from.
    timed
        Whether the method reads time as such. If not, a time column becomes the last mode.
    log
        Whether the method sees the logarithms of the values.
    scaled, centred
        Whether each variable of a wide table gets its own scale, and its own centre too.
    divided
        Whether a single value column is brought near 1 by a power of two.
    """

    def __init__(
        self,
        schema: Schema,
        timed: bool,
        log: bool = False,
        scaled: bool = True,
        centred: bool = True,
        divided: bool = False,
    ) -> None:
        self.schema = schema
        self.timed = timed
        self.time_mode = len(schema.modes) if schema.time and not timed else None
        (self.time_name,) = beside(schema.modes, schema.time if len(schema.time) == 1 else ["time"])
        self.modes = schema.modes if self.time_mode is None else (*schema.modes, self.time_name)
        self.variable_mode = len(schema.index) if schema.wide else None
        self.vocabularies = [Vocabulary() for _ in self.modes]
        # Standard-library arrays grow in place, and add to one number quickly.
        self.tallies = [array("q") for _ in self.modes]
        self.units = Units(log, self.variable_mode if scaled else None, centred, divided)

    @classmethod
    def suited_to(cls, method: type[Method], noise: str, schema: Schema, log: bool = False) -> Self:
        """An encoder that leaves yes/no values alone, and non-negative ones non-negative."""
        centred = not getattr(method, "non_negative", False)
        scaled, finds_own_units = noise != "binary", issubclass(method, FullFilter)
        return cls(schema, method.timed, log, scaled, centred, scaled and not finds_own_units)

    @property
    def order(self) -> int:
        return len(self.modes)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(vocabulary) for vocabulary in self.vocabularies)

    def encode(
        self, rows: Rows, batch_size: int | None = None, held: Array | None = None
    ) -> Entries:
        """Take in rows to learn from. Units settle batch by batch; by default the rows are one.

        Rows that are `held` out get nodes, but add nothing to the evidence or the units.
        """
        cells = self.admit(rows)
        learned = np.ones(len(rows), bool) if held is None else ~held
        self.count(cells.index if held is None else cells.index[learned])
        value = self.units.learn(cells.index, rows.value, batch_size or len(rows), learned)
        return Entries(index=cells.index, time=cells.time, value=value)

    def admit(self, rows: Rows) -> Cells:
        """Give each new id a node, with no entries counted for it."""
        ids = self._ids(rows.ids, rows.time)
        columns = [known.add(column) for known, column in zip(self.vocabularies, ids, strict=True)]
        for tally, size in zip(self.tallies, self.shape, strict=True):
            tally.frombytes(bytes(tally.itemsize * (size - len(tally))))
        return self._cells(columns, rows.time)

    def count(self, index: Array, modes: Sequence[int] | None = None) -> None:
        """Count entries of admitted nodes as evidence for them."""
        for mode in range(self.order) if modes is None else modes:
            count_kernel()(index, mode, np.frombuffer(self.tallies[mode], np.int64))

    def count_one(self, index: list[int]) -> None:
        """`count` for one entry, whose ids may just have been added to their vocabularies."""
        for mode, node in enumerate(index):
            try:
                self.tallies[mode][node] += 1
            except IndexError:
                self.tallies[mode].append(1)

    def locate(self, rows: Rows) -> Cells:
        """The cells of rows, with UNSEEN for unknown ids. Changes nothing."""
        return self.find(rows.ids, rows.time)

    def find(self, ids: Sequence[pa.Array], time: Array | None = None) -> Cells:
        pairs = zip(self.vocabularies, self._ids(ids, time), strict=True)
        return self._cells([known.find(column) for known, column in pairs], time)

    def labels(self, mode: int) -> pa.Array:
        """The ids of a mode's nodes, as text."""
        labels = self.vocabularies[mode].labels()
        if mode != self.time_mode:
            return labels
        return format_times(to_numpy(labels.cast(pa.float64())), self.schema.dates)

    def evidence(self, mode: int, index: Array) -> Array:
        """How many entries each of these nodes was learned from."""
        counts = np.frombuffer(self.tallies[mode], np.int64)
        if not len(counts):
            return np.zeros(len(index), np.int64)
        return np.where(index >= 0, counts[index], 0)

    def known(self, cells: Cells) -> Array:
        """Whether each cell has only ids that were learned from."""
        seen = [self.evidence(mode, cells.index[:, mode]) > 0 for mode in range(self.order)]
        known: Array = np.logical_and.reduce(seen)
        return known

    def _ids(self, ids: Sequence[pa.Array], time: Array | None) -> list[pa.Array]:
        if self.schema.time and time is None:
            raise CptoolError(f"the model needs a time: give {' '.join(self.schema.time)}")
        return [*ids] if self.time_mode is None or time is None else [*ids, to_arrow(time)]

    def _cells(self, columns: list[Array], time: Array | None) -> Cells:
        return Cells(index=np.column_stack(columns), time=time if self.timed else None)

    def state(self) -> State:
        state = {"units": self.units.table}
        if self.units.divisor.needed:
            state["divisor"] = self.units.divisor.state()
        for mode, vocabulary in enumerate(self.vocabularies):
            state |= {f"{mode}/ids/{name}": part for name, part in vocabulary.state().items()}
            state[f"{mode}/counts"] = np.array(self.tallies[mode], np.int64)
        return state

    def restore(self, state: Mapping[str, Array]) -> None:
        self.units.table = np.array(state["units"], np.float64, order="C")
        if self.units.divisor.needed:
            self.units.divisor.restore(state["divisor"])
        for mode, vocabulary in enumerate(self.vocabularies):
            vocabulary.restore(under(f"{mode}/ids/", state))
            self.tallies[mode] = array("q", state[f"{mode}/counts"].astype(np.int64).tobytes())
            if len(self.tallies[mode]) != len(vocabulary):
                raise ValueError("the counts do not match the ids")


def under(prefix: str, state: Mapping[str, Array]) -> State:
    """The arrays whose names start with `prefix`, named without it."""
    return {name[len(prefix) :]: state[name] for name in state if name.startswith(prefix)}
