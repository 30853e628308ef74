"""Tables that a user gives about the mode of a list: which ids may be in it, and their labels."""

import logging
from typing import Any

import numpy as np
import pyarrow as pa

from cptool.data.arrays import to_arrow
from cptool.data.reading.keyed import Keyed, KeyedReader
from cptool.entries import UNSEEN, Array
from cptool.errors import CptoolError
from cptool.model.encoder import Encoder
from cptool.model.queries.answers import beside, with_blanks
from cptool.model.queries.naming import Named

logger = logging.getLogger("cptool")


def _matched(encoder: Encoder, mode: int, given: Any, reader: KeyedReader) -> tuple[Keyed, Array]:
    if mode == encoder.time_mode:
        raise CptoolError("--among and --labels take ids, and not times")
    ids = encoder.vocabularies[mode]
    table = reader.of_mode(given, mode, lambda name: ids.find_one(name) != UNSEEN)
    if len(nodes := ids.find(table.ids)) and (nodes == UNSEEN).all():
        raise CptoolError(
            f"no id in {table.source} is one of {encoder.modes[mode]}: one is "
            f"{str(table.ids[0].as_py())[:60]!r}, and the model's are like {ids.label(0)[:60]!r}"
        )
    return table, nodes


def chosen_among(
    encoder: Encoder, mode: int, choices: Named, given: Any, reader: KeyedReader
) -> Named:
    """Those of the choices that the table names."""
    table, nodes = _matched(encoder, mode, given, reader)
    if not len(places := np.flatnonzero(np.isin(choices.index, nodes))):
        raise CptoolError(f"{table.source} has no {encoder.modes[mode]} to choose among")
    if unknown := np.count_nonzero(nodes == UNSEEN):
        logger.info(f"{unknown:,} of the ids in {table.source} are not known, and are left out.")
    return Named(choices.labels.take(to_arrow(places)), choices.index[places])


class Labels:
    """An id's first row counts. One that has none gets blanks."""

    def __init__(self, encoder: Encoder, mode: int, given: Any, reader: KeyedReader) -> None:
        table, nodes = _matched(encoder, mode, given, reader)
        self._columns = table.columns
        self._rows = np.full(encoder.shape[mode] + 1, np.nan)  # the last is UNSEEN's
        self._rows[nodes[::-1]] = np.arange(len(nodes))[::-1]

    def added_to(self, table: pa.RecordBatch, nodes: Array) -> pa.RecordBatch:
        rows, names = with_blanks(self._rows[nodes]).cast(pa.int64()), table.schema.names
        columns = [*table.columns, *(column.take(rows) for column in self._columns.values())]
        return pa.RecordBatch.from_arrays(columns, [*names, *beside(names, [*self._columns])])
