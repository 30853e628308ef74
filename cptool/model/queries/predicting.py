"""Answering a table of queries, block by block."""

import logging
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa

from cptool.data.arrays import decoded, text_array, to_arrow
from cptool.data.columns import VARIABLE, find_column
from cptool.data.rows import Block
from cptool.data.times import format_times
from cptool.entries import Array, Cells
from cptool.likelihoods.forecast import check_level
from cptool.model.model import Model
from cptool.model.queries.answers import places_of, table_of

logger = logging.getLogger("cptool")


def predict_table(model: Model, queries: Iterable[Block], level: float) -> Iterator[pa.RecordBatch]:
    """A row per query; for a wide model, one per variable unless a query names its own."""
    check_level(level)
    count = unknown = 0
    for block in queries:
        keys, cells = query_cells(model, block)
        known = model.encoder.known(cells)
        count, unknown = count + len(cells), unknown + int(np.count_nonzero(~known))
        yield table_of(keys, model.forecast(cells).columns(level) | {"known": known})
    if not count:
        keys = dict.fromkeys(model.schema.modes + model.schema.time, text_array([]))
        yield table_of(keys, dict.fromkeys(("mean", "std", "lower", "upper", "known"), np.empty(0)))
    if unknown:
        logger.info(f"{unknown:,} of {count:,} queries have an id never seen; they get the prior.")


def query_cells(model: Model, block: Block) -> tuple[dict[str, pa.Array], Cells]:
    """The columns that name the cells of these queries, and the cells."""
    schema, ids = model.schema, block.ids
    keys = dict(zip(schema.index, map(decoded, ids), strict=True)) | _time_columns(model, block)
    if not schema.wide:
        return keys, model.encoder.find(ids, block.time)
    if (place := find_column(block.table.schema.names, VARIABLE)) is not None:
        keys[VARIABLE] = decoded(block.table.column(place))
        return keys, model.encoder.find([*ids, keys[VARIABLE]], block.time)
    (*_, variables), row = _by_variable(model, ids)
    keys = {name: column.take(to_arrow(row)) for name, column in keys.items()}
    return keys | {VARIABLE: variables}, every_variable(model, ids, block.time)


def _time_columns(model: Model, block: Block) -> dict[str, pa.Array]:
    """As the user wrote them, if they go by the model's names."""
    if block.time is None:
        return {}
    if not (places := places_of(model.schema.time, block.table.schema.names)):
        return {model.encoder.time_name: format_times(block.time, model.schema.dates)}
    return dict(zip(model.schema.time, map(block.table.column, places), strict=True))


def every_variable(model: Model, ids: list[pa.Array], time: Array | None) -> Cells:
    """The cells of a table's value columns, row by row."""
    if not model.schema.wide:
        return model.encoder.find(ids, time)
    ids, row = _by_variable(model, ids)
    return model.encoder.find(ids, None if time is None else time[row])


def _by_variable(model: Model, ids: list[pa.Array]) -> tuple[list[pa.Array], Array]:
    """Each row's ids once for each variable, and the row that each came from."""
    variables = text_array(model.schema.value)
    row, variable = np.divmod(np.arange(len(ids[0]) * len(variables)), len(variables))
    return [
        *(column.take(to_arrow(row)) for column in ids),
        variables.take(to_arrow(variable)),
    ], row
