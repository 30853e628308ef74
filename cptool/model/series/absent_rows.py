"""Adding the rows that are absent from regular series, so that `impute` can fill them."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from cptool.data.arrays import decoded, to_arrow
from cptool.data.calendar.gaps import Gaps, find_gaps
from cptool.data.calendar.spelling import spelled_like
from cptool.data.calendar.zones import LocalClock
from cptool.data.columns import VARIABLE, Schema
from cptool.data.ids.text import as_ids
from cptool.data.ids.vocabulary import Vocabulary
from cptool.data.rows import Block, Rows
from cptool.entries import Array
from cptool.errors import CptoolError
from cptool.model.queries.answers import places_of


def with_absent_rows(blocks: Iterable[Block], schema: Schema) -> Block:
    """One block in which every series has every step from the table's first time to its last.

    A series is one combination of ids. Rows keep their order, and new ones go where they belong.
    """
    if not any(blocks := list(blocks)):
        raise CptoolError("there are no rows to add to")
    whole = _joined(blocks)
    assert whole.time is not None and whole.values is not None
    table, names = whole.table, whole.table.schema.names
    keys, ids = places_of(schema.index, names), whole.ids
    if schema.wide and not places_of(schema.value, names):  # an entry list
        keys += places_of([VARIABLE], names)
        ids = [*ids, table.column(keys[-1])]
    series = _series(ids, len(whole))
    times = places_of(schema.time, names) or [names.index("time")]
    written = [table.column(place) for place in times]
    clock = LocalClock(written, whole.time)
    gaps = find_gaps(series, whole.time, clock, schema.dates)
    if not len(gaps.time):
        return whole

    # Ids are spelled as in the rows that have them. All but ids and times are empty.
    columns = [pa.nulls(len(gaps.time), field.type) for field in table.schema]
    for place in keys:
        columns[place] = table.column(place).take(to_arrow(gaps.like))
    spelled = spelled_like(written, whole.time + clock.offsets, gaps.time, gaps.offset, schema)
    for place, cells in zip(times, spelled, strict=True):
        columns[place] = cells
    added = pa.RecordBatch.from_arrays(columns, schema=table.schema)

    order = _order(series, gaps)
    like = to_arrow(np.append(np.arange(len(whole)), gaps.like)[order])
    values = np.vstack([whole.values, np.full((len(added), whole.values.shape[1]), np.nan)])[order]
    return Block(
        pa.concat_batches([table, added]).take(to_arrow(order)),
        [column.take(like) for column in whole.ids],
        np.append(whole.time, gaps.time)[order],
        lambda: values,
    )


def _series(ids: list[pa.Array], count: int) -> Array:
    """Numbers each combination of ids."""
    series = np.zeros(count, np.int64)
    for column in ids:
        node = Vocabulary().add(column)
        series = np.unique(series * (int(node.max()) + 1) + node, return_inverse=True)[1]
    return series


def _joined(blocks: list[Block]) -> Block:
    rows = Rows.join([Rows(block.ids, np.asarray(block.values), block.time) for block in blocks])
    columns = [[decoded(column) for column in block.table.columns] for block in blocks]
    joined = [_concatenated(parts) for parts in zip(*columns, strict=True)]
    table = pa.RecordBatch.from_arrays(joined, blocks[0].table.schema.names)
    return Block(table, rows.ids, rows.time, lambda: rows.value)


def _concatenated(parts: tuple[pa.Array, ...]) -> pa.Array:
    mixed = len({part.type for part in parts}) > 1
    texts = (as_ids(part).cast(pa.string()) for part in parts)
    return pa.concat_arrays(list(texts if mixed else parts))


def _order(series: Array, gaps: Gaps) -> Array:
    """The old and the new rows, by time or by series as the table is, and forwards or backwards."""
    count, step = len(series), gaps.step
    by_series = np.argsort(series, kind="stable")
    moves = np.diff(step[by_series])[np.diff(series[by_series]) == 0]
    step = step if np.sign(moves).sum() >= 0 else -step
    series = np.append(series, series[gaps.like])
    # In a table by series, time jumps back about as often as the series changes.
    if 2 * np.sum(np.diff(step[:count]) < 0) >= np.count_nonzero(np.diff(series[:count])):
        group, within = series, step
    else:
        group, within = step, _usual_places(series[:count], step[:count])[series]

    # A new row follows the old one that sorts before it in its group, or else opens the group.
    ranked = np.lexsort((within, group))
    last_old = np.maximum.accumulate(np.where(ranked < count, np.arange(len(ranked)), -1))
    previous = ranked[last_old.clip(0)]
    groups = np.unique(group, return_inverse=True)[1]
    first, last = np.full(groups.max() + 1, count), np.full(groups.max() + 1, -1)
    np.minimum.at(first, groups[:count], np.arange(count))
    np.maximum.at(last, groups[:count], np.arange(count))
    after_group = np.where(last_old < 0, -1, last[groups[previous]]) + 0.25
    opening = np.where(first[groups[ranked]] < count, first[groups[ranked]] - 0.25, after_group)
    place = np.where((last_old >= 0) & (group[previous] == group[ranked]), previous, opening)
    order: Array = ranked[np.argsort(place, kind="stable")]
    return order


def _usual_places(series: Array, step: Array) -> Array:
    """How far into the rows of a step each series comes, on average."""
    _, first, which = np.unique(step, return_index=True, return_inverse=True)
    return np.bincount(series, np.arange(len(step)) - first[which]) / np.bincount(series)
