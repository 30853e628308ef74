"""Between the user's rows and a method's entries: ids, and the evidence for each."""

from array import array
from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa

from cptool.data.arrays import text_array, text_buffers, to_arrow, to_numpy
from cptool.data.columns import Schema
from cptool.data.ids.vocabulary import Vocabulary
from cptool.data.rows import Rows
from cptool.data.times import format_times
from cptool.entries import UNSEEN, Array, Cells, Entries
from cptool.errors import CptoolError
from cptool.kernels.indices import count_kernel
from cptool.methods.contract import State
from cptool.model.features.table import Features
from cptool.model.queries.answers import beside
from cptool.model.series.seen import Seen


class Encoder:
    """Numbers the ids of each mode, and counts their entries.

    One thread may `encode` while another counts. Unless `timed`, time is the last mode.
    """

    def __init__(self, schema: Schema, timed: bool) -> None:
        self.schema = schema
        self.timed = timed
        self.time_mode = len(schema.modes) if schema.time and not timed else None
        (self.time_name,) = beside(schema.modes, schema.time if len(schema.time) == 1 else ["time"])
        self.modes = schema.modes if self.time_mode is None else (*schema.modes, self.time_name)
        self.variable_mode = len(schema.index) if schema.wide else None
        self.vocabularies = [Vocabulary() for _ in self.modes]
        # Standard-library arrays grow in place, and add to one number quickly.
        self.tallies = [array("q") for _ in self.modes]
        self.entries = 0
        self.features: dict[int, Features] = {}
        self.seen = Seen(self.order)

    @property
    def order(self) -> int:
        return len(self.modes)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(vocabulary) for vocabulary in self.vocabularies)

    def encode(self, rows: Rows) -> Entries:
        """Give each new id a node, with no entries counted for it."""
        pairs = zip(self.vocabularies, self._ids(rows.ids, rows.time), strict=True)
        index = np.column_stack([known.add(column) for known, column in pairs])
        return Entries(index=index, time=rows.time if self.timed else None, value=rows.value)

    def count(self, index: Array, modes: Sequence[int] | None = None) -> None:
        """Count entries as learned, and as evidence for their nodes in `modes`, or in all."""
        for tally, size in zip(self.tallies, self.shape, strict=True):
            tally.frombytes(bytes(tally.itemsize * (size - len(tally))))
        for mode in range(self.order) if modes is None else modes:
            count_kernel()(index, mode, np.frombuffer(self.tallies[mode], np.int64))
        self.entries += len(index)

    def forget_uncounted(self) -> None:
        """Forget the ids that were added since the last count."""
        for vocabulary, tally in zip(self.vocabularies, self.tallies, strict=True):
            vocabulary.truncate(len(tally))

    def count_one(self, index: list[int]) -> None:
        """`count` for one entry, whose ids may just have been added to their vocabularies."""
        self.entries += 1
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
        index = np.column_stack([known.find(column) for known, column in pairs])
        return Cells(index=index, time=time if self.timed else None)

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
        return np.where((index >= 0) & (index < len(counts)), counts.take(index, mode="clip"), 0)

    def counts(self, mode: int) -> Array:
        """The `evidence` of every node."""
        return self.evidence(mode, np.arange(len(self.vocabularies[mode])))

    def has_node(self, mode: int, index: Array) -> Array:
        """Whether each of these has entries or features."""
        found = self.evidence(mode, index) > 0
        if (features := self.features.get(mode)) and not found.all():
            found |= np.isin(index, features.nodes)
        return found

    def forget(self, mode: int, index: Array) -> None:
        """The nodes keep their numbers, so each gets a placeholder for its id."""
        labels, known = self.vocabularies[mode].labels().to_pylist(), self.vocabularies[mode]
        for node in index.tolist():
            labels[node], self.tallies[mode][node] = f"(forgotten {node})", 0
            while known.find_one(labels[node]) != UNSEEN:
                labels[node] += "_"
        known.restore(dict(zip(("text", "bounds"), text_buffers(text_array(labels)), strict=True)))
        if mode in self.features:
            self.features[mode] = self.features[mode].without(index)
        self.seen.forget(mode, index)

    def known(self, cells: Cells) -> Array:
        """Whether each cell has only ids with entries or features."""
        seen = [self.has_node(mode, cells.index[:, mode]) for mode in range(self.order)]
        known: Array = np.logical_and.reduce(seen)
        return known

    def _ids(self, ids: Sequence[pa.Array], time: Array | None) -> list[pa.Array]:
        if self.schema.time and time is None:
            raise CptoolError(f"the model needs a time: give {' '.join(self.schema.time)}")
        return [*ids] if self.time_mode is None or time is None else [*ids, to_arrow(time)]

    def state(self) -> State:
        state: State = {}
        for mode, vocabulary in enumerate(self.vocabularies):
            state |= {f"{mode}/ids/{name}": part for name, part in vocabulary.state().items()}
            state[f"{mode}/counts"] = np.array(self.tallies[mode], np.int64)
        for mode, features in sorted(self.features.items()):
            state |= {f"{mode}/features/{name}": part for name, part in features.state().items()}
        if self.timed:
            state |= {f"seen/{name}": part for name, part in self.seen.state().items()}
        return state

    def restore(self, state: Mapping[str, Array], entries: int) -> None:
        self.entries = entries
        self.seen.restore(under("seen/", state))
        for mode, vocabulary in enumerate(self.vocabularies):
            vocabulary.restore(under(f"{mode}/ids/", state))
            self.tallies[mode] = array("q", state[f"{mode}/counts"].astype(np.int64).tobytes())
            if len(self.tallies[mode]) != len(vocabulary):
                raise ValueError("the counts do not match the ids")
            if arrays := under(f"{mode}/features/", state):
                self.features[mode] = Features.restored(arrays)


def under(prefix: str, state: Mapping[str, Array]) -> State:
    """The arrays whose names start with `prefix`, named without it."""
    return {name[len(prefix) :]: state[name] for name in state if name.startswith(prefix)}
