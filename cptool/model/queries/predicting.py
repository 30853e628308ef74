"""Answering a table of queries, block by block."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa

from cptool.data.arrays import decoded, text_array, to_arrow
from cptool.data.columns import VARIABLE, find_column
from cptool.data.rows import Block, count_rows
from cptool.data.times import format_times
from cptool.entries import Array, Cells, Prediction
from cptool.errors import listed
from cptool.likelihoods.forecast import Forecast, check_level
from cptool.model.model import Model
from cptool.model.queries.answers import places_of, table_of
from cptool.model.queries.matching import Matches

logger = logging.getLogger("cptool")

_CELLS_AT_ONCE = 2**18


def predict_table(model: Model, queries: Iterable[Block], level: float) -> Iterator[pa.RecordBatch]:
    """A row per query; for a wide model, one per variable unless a query names its own."""
    check_level(level)
    count = unknown = 0
    answers, matches = Answers(model), Matches(model.encoder)
    for block in (whole[rows] for whole in queries for rows in slices(model, len(whole))):
        keys, cells = query_cells(model, block)
        matches.count(block.ids, cells.index[:: len(cells) // len(block)])
        known = model.encoder.known(cells)
        count, unknown = count + len(cells), unknown + int(np.count_nonzero(~known))
        forecast = answers.forecast(cells)
        numbers = {"score": forecast.mean} if model.events else forecast.columns(level)
        yield table_of(keys, numbers | {"known": known})
    if not count:
        keys = dict.fromkeys(model.schema.modes + model.schema.time, text_array([]))
        names = ["score"] if model.events else ["mean", "std", "lower", "upper"]
        yield table_of(keys, dict.fromkeys([*names, "known"], np.empty(0)))
    if model.events:
        logger.info("The model is of a log of events. A score ranks cells, and is no probability.")
    if unknown := unknown - answers.blanks:
        logger.info(f"{unknown:,} of {count:,} queries have an id never seen; they get the prior.")
    matches.remark("queries")
    answers.remark()


def slices(model: Model, rows: int) -> Iterator[slice]:
    """Queries in parts whose answers take little memory, however many variables there are."""
    step = max(1, _CELLS_AT_ONCE // len(model.schema.value))
    return (slice(start, start + step) for start in range(0, rows, step))


class Answers:
    """Forecasts that are NaN for a variable with no readings, whose very units are unknown."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self.blanks = 0

    def forecast(self, cells: Cells, variance: bool = True) -> Forecast:
        forecast, encoder = self._model.forecast(cells, variance), self._model.encoder
        if (mode := encoder.variable_mode) is None:
            return forecast
        if not (dead := encoder.evidence(mode, cells.index[:, mode]) == 0).any():
            return forecast
        self.blanks += int(dead.sum())
        (mean, spread), blank = forecast.score, np.where(dead, np.nan, 0)
        score = Prediction(mean + blank, None if spread is None else spread + blank)
        return replace(forecast, score=score)

    def remark(self) -> None:
        encoder, names = self._model.encoder, self._model.schema.value
        if self.blanks and (mode := encoder.variable_mode) is not None:
            entries = encoder.evidence(mode, encoder.vocabularies[mode].find(text_array(names)))
            dead = [name for name, count in zip(names, entries, strict=True) if not count]
            which = listed(dead) or "a variable that is asked for"
            logger.warning(f"{self.blanks:,} cells are left blank, since {which} had no readings.")


def query_cells(model: Model, block: Block) -> tuple[dict[str, pa.Array], Cells]:
    """The columns that name the cells of these queries, and the cells."""
    schema, ids = model.schema, block.ids
    keys = dict(zip(schema.index, map(decoded, ids), strict=True)) | _time_columns(model, block)
    if not schema.wide:
        return keys, model.encoder.find(ids, block.time)
    if (place := find_column(block.table.schema.names, VARIABLE)) is not None:
        keys[VARIABLE] = decoded(block.table.column(place))
        return keys, model.encoder.find([*ids, keys[VARIABLE]], block.time)
    row, variable = np.divmod(np.arange(len(block) * len(schema.value)), len(schema.value))
    variables = text_array(schema.value).take(to_arrow(variable))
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
    encoder, names = model.encoder, text_array(model.schema.value)
    if (mode := encoder.variable_mode) is None:
        return encoder.find(ids, time)
    rows = encoder.find([*ids, to_arrow(np.zeros(count_rows(ids, time), np.int32))], time)
    cells = rows[np.arange(len(rows)).repeat(len(names))]
    cells.index[:, mode] = np.tile(encoder.vocabularies[mode].find(names), len(rows))
    return cells
