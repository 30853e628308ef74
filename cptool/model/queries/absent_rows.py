"""Adding the rows that are absent from regular series, so that `impute` can fill them."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cptool.data.arrays import decoded, is_text, to_arrow
from cptool.data.columns import Schema
from cptool.data.rows import Block, Rows
from cptool.data.times import format_time, format_times, holds_dates, time_column
from cptool.data.vocabulary import Vocabulary
from cptool.entries import Array
from cptool.errors import CptoolError
from cptool.model.queries.answers import places_of

_MOST_ADDED_PER_ROW, _ALWAYS_ALLOWED = 20, 1_000_000
_DAY = 86_400


def with_absent_rows(blocks: Iterable[Block], schema: Schema) -> Block:
    """One block in which every series has every step from the table's first time to its last.

    A series is one combination of ids. Rows keep their order, and new ones go where they belong.
    """
    whole = _joined(list(blocks))
    assert whole.time is not None and whole.values is not None
    numbered = np.column_stack([Vocabulary().add(column) for column in whole.ids])
    _, first_rows, series = np.unique(numbered, axis=0, return_index=True, return_inverse=True)
    most_steps = (len(whole) * _MOST_ADDED_PER_ROW + _ALWAYS_ALLOWED) // len(first_rows)
    grid, step = _grid(whole.time, schema.dates, most_steps)
    row_at = np.full((len(first_rows), len(grid)), -1)
    row_at[series, step] = np.arange(len(whole))
    new_series, new_step = np.nonzero(row_at < 0)

    like = np.append(np.arange(len(whole)), first_rows[new_series])
    time = np.append(whole.time, grid[new_step])
    order = _order(row_at, step, new_series, new_step)
    added = _added_rows(
        whole, schema, first_rows[new_series], row_at.max(axis=0)[new_step], grid[new_step]
    )
    table = pa.concat_batches([whole.table, added]).take(to_arrow(order))
    values = np.vstack([whole.values, np.full((len(added), whole.values.shape[1]), np.nan)])[order]
    ids = [column.take(to_arrow(like[order])) for column in whole.ids]
    return Block(table, ids, time[order], lambda: values)


def _joined(blocks: list[Block]) -> Block:
    rows = Rows.join([Rows(block.ids, np.asarray(block.values), block.time) for block in blocks])
    columns = [[decoded(column) for column in block.table.columns] for block in blocks]
    joined = [_concatenated(parts) for parts in zip(*columns, strict=True)]
    table = pa.RecordBatch.from_arrays(joined, blocks[0].table.schema.names)
    return Block(table, rows.ids, rows.time, lambda: rows.value)


def _concatenated(parts: tuple[pa.Array, ...]) -> pa.Array:
    mixed = len({part.type for part in parts}) > 1
    return pa.concat_arrays([part.cast(pa.string()) if mixed else part for part in parts])


def _grid(time: Array, dates: bool, most_steps: int) -> tuple[Array, Array]:
    """The times of all the steps, and the step of each row. A step may be some calendar months."""
    seen, which = np.unique(time, return_inverse=True)
    months = seen.astype("datetime64[s]").astype("datetime64[M]").view(np.int64) if dates else seen
    ticks, anchor = seen, None
    for month in (months, months + 1) if dates else ():  # the same day from the start, or the end
        if len(seen) > 1 and np.ptp(seen - _month_starts(month)) == 0:
            ticks, anchor = month, seen[0] - _month_starts(month)[0]
    gaps = np.diff(ticks)
    size = gaps.min() if len(gaps) else 1
    steps = np.append(0, np.cumsum(np.round(gaps / size))).astype(np.int64)
    if (uneven := np.abs(gaps / size - np.diff(steps)) > 1e-3).any() or steps[-1] >= most_steps:
        near = format_time(seen[uneven.argmax() if uneven.any() else gaps.argmin()], dates)
        raise CptoolError(
            f"the times are not regular (see those after {near}), or too few of the steps have a "
            "row; leave out --add-rows"
        )
    grid = np.interp(np.arange(steps[-1] + 1), steps, ticks)
    return grid if anchor is None else _month_starts(grid.round()) + anchor, steps[which]


def _month_starts(months: Array) -> Array:
    return months.astype("datetime64[M]").astype("datetime64[s]").view(np.int64).astype(float)


def _order(row_at: Array, step: Array, new_series: Array, new_step: Array) -> Array:
    """A table in time order stays so. Otherwise a new row follows its series' previous one."""
    steps = np.append(step, new_step)
    if (np.diff(step) >= 0).all():
        return np.argsort(steps, kind="stable")
    present = row_at >= 0
    previous = np.maximum.accumulate(np.where(present, np.arange(present.shape[1]), -1), axis=1)
    beside = np.maximum(previous, present.argmax(axis=1)[:, None])[new_series, new_step]
    return np.lexsort((steps, np.append(np.arange(len(step)), row_at[new_series, beside])))


def _added_rows(
    whole: Block, schema: Schema, same_series: Array, same_time: Array, time: Array
) -> pa.RecordBatch:
    """Ids and times are spelled as in the rows that have them. The other cells are empty."""
    table, names = whole.table, whole.table.schema.names
    columns = [pa.nulls(len(time), field.type) for field in table.schema]
    for place in places_of(schema.index, names):
        columns[place] = table.column(place).take(to_arrow(same_series))
    places = places_of(schema.time, names) or [names.index("time")]
    written = [table.column(place) for place in places]
    for place, column, spelled in zip(
        places, written, _spelled(time, written, schema.dates), strict=False
    ):
        copied = column.take(to_arrow(same_time.clip(0)))
        columns[place] = pc.if_else(to_arrow(same_time >= 0), copied, spelled.cast(column.type))
    return pa.RecordBatch.from_arrays(columns, schema=table.schema)


def _spelled(time: Array, written: list[pa.Array], dates: bool) -> list[pa.Array]:
    """Times in the columns that the table has for them: one, a date and a clock, or parts."""
    if len(written) == 1:
        return [_in_one_column(time, written[0], dates)]
    stamps = time_column(time, dates).cast(pa.timestamp("s"), safe=False)
    parts = [part(stamps) for part in (pc.year, pc.month, pc.day, pc.hour, pc.minute, pc.second)]
    if holds_dates([written[0][:1]]):
        parts[:3] = [_in_one_column(time - time % _DAY, written[0], dates)]
    if ":" in str(written[-1][0].as_py()):
        parts[len(written) - 1] = stamps.cast(pa.time32("s"))
    return parts


def _in_one_column(time: Array, written: pa.Array, dates: bool) -> pa.Array:
    if is_text(written.type):
        return format_times(time, dates)
    if dates and not pa.types.is_temporal(written.type):  # numbers such as 20240131
        digits = len(str(int(written[0].as_py())))
        spelled = pc.strftime(time_column(time, dates), "%Y%m%d%H%M%S")
        return pc.utf8_slice_codeunits(spelled, 0, digits)
    return time_column(time, dates)
