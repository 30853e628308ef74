"""DataFrames, arrays and lists on their way into a model."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
import pyarrow as pa

from cptool.data.arrays import text_array
from cptool.data.columns import Schema, find_column
from cptool.data.ids import id_text
from cptool.data.reading.python_input import read_python, schema_from_python
from cptool.data.rows import Rows, rows_from_python
from cptool.entries import Cells
from cptool.errors import CptoolError
from cptool.model.model import Model
from cptool.model.queries.predicting import every_variable


def schema_of(X: Any, y: Any, time: Any, timed: bool) -> Schema:
    """`time` is a column's name, its number from 0, or a list of those.

    A method that needs a time takes by default the column called time, or else the last.
    """
    names = schema_from_python(X).names
    if time is None and timed:
        time = "time" if find_column(names, "time") is not None else -1
    asked = [] if time is None else list(time) if np.ndim(time) else [time]
    numbered = range(-len(names), len(names))
    times = [names[at] if isinstance(at, Integral) and at in numbered else at for at in asked]
    schema = schema_from_python(X, y, times)
    name = getattr(y, "name", None)  # lets the commands find the value column in files
    if np.ndim(y) == 1 and isinstance(name, str) and name not in names:
        return replace(schema, value=(name,))
    return schema


def rows_of(X: Any, y: Any, schema: Schema) -> Rows:
    """Readings. Those of a wide model may also come one to a row, with a `variable` column."""
    if y is None:
        raise CptoolError("y is needed: the value of each row of X")
    if schema.wide and np.ndim(y) == 1:
        schema = replace(schema, index=schema.modes, value=("value",))
    return rows_from_python(X, y, schema)


def cells_of(model: Model, X: Any) -> tuple[Cells, tuple[int, ...]]:
    """Queries, and the shape of their answers: a column per variable unless X names one."""
    ids, time, _ = read_python(X, None, model.schema)
    if len(ids) == len(model.schema.modes):
        return model.encoder.find(ids, time), (len(ids[0]),)
    return every_variable(model, ids, time), (len(ids[0]), len(model.schema.value))


def ids_of(X: Any, schema: Schema, wanted: Schema) -> list[pa.Array]:
    """Some of a model's index columns, from a table with all its columns or with just those."""
    if len(schema_from_python(X).names) != len(schema.index + schema.time):
        order = tuple(name for name in schema.index if name in wanted.index)
        schema = replace(wanted, index=order, names=order)
    ids = dict(zip(schema.index, read_python(X, None, schema)[0], strict=False))
    return [ids[name] for name in wanted.index]


def one_row(x: Sequence[Any] | Mapping[str, Any]) -> Any:
    """A sequence of ids, or a dict or Series of them by column, as a table."""
    if not hasattr(x, "items"):
        return [list(x)]
    return pa.table({str(name): text_array([id_text(value)]) for name, value in x.items()})
