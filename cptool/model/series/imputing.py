"""The user's table with its gaps filled."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cptool.data.arrays import decoded, is_text, to_arrow, to_numpy
from cptool.data.rows import Block
from cptool.entries import Array, Cells
from cptool.errors import CptoolError, listed
from cptool.likelihoods.forecast import check_level
from cptool.model.model import Model
from cptool.model.queries.answers import beside, places_of, with_blanks
from cptool.model.queries.predicting import Answers, every_variable, query_cells

logger = logging.getLogger("cptool")


class Imputer:
    """Fills each value column, and appends its bounds, which are blank where there was a reading.

    `typed` makes numbers of value columns that were read as text.
    """

    def __init__(self, model: Model, level: float, typed: bool = False) -> None:
        self.model, self.level, self.typed = model, check_level(level), typed
        self._gaps = self._unknown = 0
        self._answers, self._unread = Answers(model), dict[str, None]()

    def tables(self, blocks: Iterable[Block]) -> Iterator[pa.RecordBatch]:
        yield from map(self._fill, blocks)
        model, blanks = self.model, self._answers.blanks
        logger.info(
            f"Filled {self._gaps - blanks:,} gaps from {model.entries:,} readings, by {model.name}."
        )
        if unknown := self._unknown - blanks:
            which = f" ({listed(list(self._unread))})" * bool(self._unread)
            logger.info(
                f"{unknown:,} have an id or time with no reading{which}, and so get its prior."
            )
        self._answers.remark()

    def _fill(self, block: Block) -> pa.RecordBatch:
        places, values, cells = self._readings(block)
        gaps = np.isnan(values)
        cells = cells[gaps.reshape(-1)]
        forecast = self._answers.forecast(cells)
        full, lower, upper = (
            values.copy(),
            np.full_like(values, np.nan),
            np.full_like(values, np.nan),
        )
        full[gaps], (lower[gaps], upper[gaps]) = forecast.mean, forecast.bounds(self.level)
        self._gaps += len(cells)
        self._unknown += int(np.count_nonzero(~self.model.encoder.known(cells)))
        self._note_unread(block)

        columns, names = list(block.table.columns), block.table.schema.names
        for k, place in enumerate(places):
            columns[place] = self._merged(decoded(columns[place]), full[:, k], gaps[:, k])
            columns += [with_blanks(lower[:, k]), with_blanks(upper[:, k])]
        bounds = [f"{names[place]}_{end}" for place in places for end in ("lower", "upper")]
        return pa.RecordBatch.from_arrays(columns, names + beside(names, bounds))

    def _note_unread(self, block: Block) -> None:
        """The ids that have no reading at all, such as that of a dead sensor."""
        modes = zip(
            self.model.schema.index, self.model.encoder.vocabularies, block.ids, strict=False
        )
        for name, known, ids in modes:
            unread = decoded(ids.filter(to_arrow(known.find(ids) < 0))).unique()
            self._unread |= dict.fromkeys(f"{name} {id}" for id in unread.to_pylist())

    def _readings(self, block: Block) -> tuple[list[int], Array, Cells]:
        """Where the value columns are, their numbers, and their cells row by row."""
        assert block.values is not None
        names = block.table.schema.names
        if places := places_of(self.model.schema.value, names):
            return places, block.values, every_variable(self.model, block.ids, block.time)
        # An entry list has one column of values, even if they are of several variables.
        value = np.fmax.reduce(block.values, axis=1)[:, None]
        return [names.index("value")], value, query_cells(self.model, block)[1]

    def _merged(self, written: pa.Array, full: Array, gaps: Array) -> pa.Array:
        """Readings keep their spelling, unless it clashes with ours, as a decimal comma does."""
        if not is_text(written.type) or self.typed:
            return with_blanks(full.astype(np.float32) if written.type == pa.float32() else full)
        ours = with_blanks(full).cast(pa.string())
        merged = pc.if_else(to_arrow(gaps), ours, written.cast(pa.string()))
        with suppress(pa.ArrowInvalid):
            if np.array_equal(to_numpy(merged.cast(pa.float64())), full, equal_nan=True):
                return merged
        return ours


def aligned(blocks: Iterable[Block]) -> Iterator[Block]:
    """The blocks of several files, with their columns in the order of the first."""
    names: list[str] = []
    for block in blocks:
        if block.unread:
            raise CptoolError(
                f"{listed(block.unread)} would be lost, since the first rows lack it; "
                "give the first row every key, even as null"
            )
        own = block.table.schema.names
        names = names or own
        if own != names:
            places = places_of(names, own)
            if len(places) != len(own):
                raise CptoolError(
                    f"one file has the columns {', '.join(names)} and another {', '.join(own)}; "
                    "to write one table they need the same ones"
                )
            block.table = block.table.select(places).rename_columns(names)
        yield block
