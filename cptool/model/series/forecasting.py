"""Every series at each of the next steps."""

import logging
import math
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from cptool.data.arrays import to_arrow
from cptool.data.calendar.durations import read_duration
from cptool.data.calendar.future import Past, times_ahead
from cptool.data.times import format_times, time_column
from cptool.entries import Array, Cells
from cptool.errors import CptoolError
from cptool.likelihoods.forecast import check_level
from cptool.model.model import Model
from cptool.model.queries.answers import table_of
from cptool.model.queries.naming import learned_nodes

logger = logging.getLogger("cptool")

_CELLS_AT_ONCE = 2**18
_MOST_COMBINATIONS = 20_000_000


class Forecaster:
    """`ahead` and `step` are numbers or durations. `series` has a row of nodes for each."""

    def __init__(self, model: Model, ahead: object, step: object = None) -> None:
        asked = read_duration(ahead, "--ahead")
        self.model, self.past = model, past_of(model)
        self.times = times_ahead(
            self.past, asked, None if step is None else read_duration(step, "--step")
        )
        self.series = series_of(model)

    def tables(self, level: float, typed: bool = False) -> Iterator[pa.RecordBatch]:
        """Series after series, in the columns of `predict`. Dates are text unless `typed`."""
        check_level(level)
        encoder, steps = self.model.encoder, len(self.times)
        labels = [encoder.labels(mode) for mode in range(encoder.order)]
        times = (time_column if typed else format_times)(self.times, encoder.schema.dates)
        names = [*encoder.schema.index, encoder.time_name, *encoder.modes]
        for start in range(0, count := len(self.series) * steps, _CELLS_AT_ONCE):
            series, step = np.divmod(np.arange(start, min(start + _CELLS_AT_ONCE, count)), steps)
            cells = Cells(index=self.series[series], time=self.times[step])
            ids = (
                known.take(to_arrow(it)) for known, it in zip(labels, cells.index.T, strict=True)
            )
            keys = dict(zip(encoder.modes, ids, strict=True))
            keys[encoder.time_name] = times.take(to_arrow(step))
            numbers = self.model.forecast(cells).columns(level) | {"known": encoder.known(cells)}
            yield table_of({name: keys[name] for name in names}, numbers)


def past_of(model: Model) -> Past:
    if not model.method.timed:
        cause = "takes time as one more mode" if model.schema.time else "has no time"
        raise CptoolError(
            f"this model {cause}, so it cannot forecast; "
            "make one with --time and --method bscp-time"
        )
    seen, posterior = model.encoder.seen, model.method.posterior
    times, one = seen.times.rising(), seen.times_of_first.rising()
    if posterior and posterior.span:  # a filter has set aside the times that are strays
        last = posterior.span[1]
        times, one = np.append(times[times < last], last), one[one <= last]
    if not len(times):
        raise CptoolError("this model has not kept its times; fit it again")
    return Past(times, one, model.schema.dates)


def series_of(model: Model) -> Array:
    """The combinations of nodes that had entries, in the order in which their ids came."""
    encoder = model.encoder
    if (series := encoder.seen.series) is not None:
        series = series[encoder.known(Cells(index=series))]
        return series[np.lexsort(series.T[::-1])]
    nodes = [learned_nodes(encoder, mode).index.astype(np.int32) for mode in range(encoder.order)]
    if len(nodes) > 1:
        if (count := math.prod(map(len, nodes))) > _MOST_COMBINATIONS:
            raise CptoolError(f"the ids make {count:,} series, which is too many; use predict")
        logger.info("The model has not kept its series, so all combinations of ids are taken.")
    return np.stack(np.meshgrid(*nodes, indexing="ij"), axis=-1).reshape(-1, len(nodes))


def every_time(series: Array, time: Array) -> Cells:
    """Each of these series at each of these times, series after series."""
    return Cells(index=series.repeat(len(time), axis=0), time=np.tile(time, len(series)))
