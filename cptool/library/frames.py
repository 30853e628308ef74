"""DataFrames, arrays and lists on their way into a model."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from cptool.data.arrays import is_text, text_array, to_numpy
from cptool.data.columns import Schema, find_column
from cptool.data.ids.text import id_text
from cptool.data.reading.keyed import Keyed, KeyedReader
from cptool.data.reading.python_input import dimensions, read_python, schema_from_python
from cptool.data.rows import Rows, count_rows, rows_from_python
from cptool.entries import Array
from cptool.errors import CptoolError
from cptool.likelihoods.forecast import Forecast
from cptool.model.model import Model
from cptool.model.queries.matching import Matches
from cptool.model.queries.predicting import Answers, every_variable, slices

if TYPE_CHECKING:
    import pandas as pd

_PLAIN = pa.string(), pa.int64(), pa.float64(), pa.float32()


def time_columns(names: Sequence[str], time: Any, timed: bool) -> list[Any]:
    """`time` is a column's name, its number from 0, or a list of those.

    A method that needs a time takes by default the column called time, or else the last.
    """
    if time is None and timed:
        time = "time" if find_column(names, "time") is not None else -1
    asked = [] if time is None else list(time) if np.ndim(time) else [time]
    numbered = range(-len(names), len(names))
    return [names[int(at)] if isinstance(at, Integral) and at in numbered else at for at in asked]


def schema_of(X: Any, y: Any, time: Any, timed: bool, events: bool = False) -> Schema:
    names = schema_from_python(X).names
    schema = schema_from_python(X, y, time_columns(names, time, timed))
    if events:
        return Schema(schema.index, names=schema.names, events=True)
    name = getattr(y, "name", None)  # lets the commands find the value column in files
    if isinstance(name, str) and dimensions(y) == 1 and name and name not in names:
        return replace(schema, value=(name,))
    return schema


def rows_of(X: Any, y: Any, schema: Schema) -> Rows:
    """Readings. Those of a wide model may also come one to a row, with a `variable` column."""
    if schema.events:
        ids = read_python(X, None, schema)[0]
        return Rows(ids, np.ones(len(ids[0])))
    return rows_from_python(X, y, _for_values(y, schema))


def values_of(X: Any, y: Any, schema: Schema) -> Array:
    """A row of values for each of X, in the order of the model's variables. NaN is missing."""
    values = read_python(X, y, _for_values(y, schema))[2]
    assert values is not None
    return values


def _for_values(y: Any, schema: Schema) -> Schema:
    if y is None:
        raise CptoolError("y is needed: the value of each row of X")
    if len(schema.value) > 1 and dimensions(y) == 1:
        return replace(schema, index=schema.modes, value=("value",))
    return schema


def answers_for(
    model: Model, X: Any, read: Callable[[Forecast], Sequence[Array]], variance: bool = True
) -> Sequence[Array]:
    """What `read` takes from the forecasts of X: a column per variable, unless X names one."""
    ids, time, _ = read_python(X, None, model.schema)
    answers, matches = Answers(model), Matches(model.encoder)
    if len(ids) == len(model.schema.modes):
        cells = model.encoder.find(ids, time)
        matches.count(ids, cells.index)
        results = read(answers.forecast(cells, variance))
    else:
        shape, results = (count_rows(ids, time), len(model.schema.value)), ()
        for rows in slices(model, max(shape[0], 1)):
            some = [column[rows] for column in ids]
            cells = every_variable(model, some, None if time is None else time[rows])
            matches.count(some, cells.index[:: shape[1]])
            found = read(answers.forecast(cells, variance))
            results = results or [np.empty(shape, numbers.dtype) for numbers in found]
            for result, numbers in zip(results, found, strict=True):
                result[rows] = numbers.reshape(-1, shape[1])
        results = [it[:, 0] for it in results] if shape[1] == 1 else results  # a single series
    matches.remark("queries")
    answers.remark()
    return results


def ids_of(X: Any, schema: Schema, wanted: Schema) -> list[pa.Array]:
    """Some of a model's index columns, from a table with all its columns or with just those."""
    width = X.shape[1] if len(getattr(X, "shape", ())) == 2 else len(schema_from_python(X).names)
    if width != len(schema.index + schema.time):
        order = tuple(name for name in schema.index if name in wanted.index)
        schema = replace(wanted, index=order, names=order)
    ids = dict(zip(schema.index, read_python(X, None, schema)[0], strict=False))
    return [ids[name] for name in wanted.index]


def one_row(x: Any) -> Any:
    """A sequence of ids, or a dict or Series of them by column, as a table."""
    if isinstance(x, str) or not isinstance(x, Iterable):
        raise CptoolError(f"a row is a sequence of ids, or a dict of them by column, not {x!r}")
    if not hasattr(x, "items"):
        return [list(x)]
    return pa.table({str(name): text_array([id_text(value)]) for name, value in x.items()})


def features_of(features: Any, schema: Schema) -> list[Keyed]:
    given = [] if features is None else features if isinstance(features, list) else [features]
    return [table for it in given for table in KeyedReader(schema.index).of_any_mode(it)]


def frame_of(tables: Iterable[pa.RecordBatch]) -> "pd.DataFrame":
    """Arrow's own conversion takes longer than finding a list does, so one list goes without it."""
    import pandas as pd

    table, *more = tables
    if more or not all(it.type in _PLAIN and not it.null_count for it in table.columns):
        return pa.Table.from_batches([table, *more]).to_pandas()
    names, as_text = _header(tuple(table.schema.names))
    columns = (as_text(it) if is_text(it.type) else to_numpy(it).copy() for it in table.columns)
    frame = pd.DataFrame(dict(enumerate(columns)), pd.RangeIndex(len(table)), copy=False)
    frame.columns = names.view()
    return frame


@lru_cache
def _header(names: tuple[str, ...]) -> tuple["pd.Index", Callable[[pa.Array], Any]]:
    """With what converts text, which before pandas 3 is held as objects."""
    import pandas as pd

    index = pd.Index(names)
    return index, getattr(index.dtype, "__from_arrow__", pa.Array.to_pylist)
