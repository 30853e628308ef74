"""runs.csv: a row for each finished trial."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from cptool.data.arrays import text_array
from cptool.data.formulas import unguarded
from cptool.data.writing.tables import write_table
from cptool.entries import Array
from cptool.errors import CptoolError
from cptool.methods.settings import DECLARED, VARIED
from cptool.metrics.registry import ALL_METRICS

Run = dict[str, Any]

RUNS_FILE = "runs.csv"
OK = "ok"
NOT_APPLICABLE = "not applicable"

_FIRST = ("dataset", "method", "rank", "nodes", "batch_size", "noise", "test_ratio", "split")
_LATER = (*(name for name in VARIED if name not in _FIRST), "settings")
SETTINGS = (*_FIRST, *_LATER)
MEASURES = (*ALL_METRICS, "seconds", "entries_per_second", "chosen_rank")
CURVES = ("learning_curve", "calibration")
REQUIRED = (*_FIRST, "repeat", "rmse", "seconds", "status")
# Programs may count on the places of these, so any new column comes after them.
_FIXED = (
    *(*_FIRST, "repeat", "rmse", "mae", "nll", "coverage90", "auc", "seconds"),
    *("entries_per_second", "status", "quadrature", "device", *CURVES),
)
COLUMNS = tuple(dict.fromkeys((*_FIXED, *SETTINGS, *MEASURES)))
WHOLE_NUMBERS = ("repeat", "chosen_rank", *(n for n in VARIED if DECLARED[n].kind in (int, bool)))
_NUMBERS = ("repeat", "test_ratio", *MEASURES, *(n for n in VARIED if DECLARED[n].kind is not str))


def read_runs(folder: Path) -> pd.DataFrame:
    """Blank numbers are NaN and blank text is empty."""
    path = folder / RUNS_FILE
    if not path.is_file():
        raise CptoolError(f"there is no {path}; make it with: cptool bench --out {folder}")
    try:
        text = pd.read_csv(path, dtype=str, keep_default_na=False).fillna("")
        if missing := [name for name in REQUIRED if name not in text]:
            raise ValueError(f"it has no column {', '.join(missing)}")
        runs = text.reindex(columns=COLUMNS, fill_value="")
        if "outliers" not in text:  # version 0.1.0 called the default noise "gaussian"
            runs["noise"] = runs["noise"].replace("gaussian", "auto")
        for name in _NUMBERS:
            runs[name] = np.array([float(cell or "nan") for cell in runs[name]])
    except ValueError as error:
        raise CptoolError(f"{path} is not a table of runs: {error}") from error
    runs["dataset"] = unguarded(text_array(runs["dataset"])).to_pylist()
    return runs


def write_csv(table: pd.DataFrame, path: Path) -> None:
    whole = {name: "Int64" for name in WHOLE_NUMBERS if name in table}
    table = table.astype(whole).replace("", None)
    write_table([pa.Table.from_pandas(table, preserve_index=False)], path)


def points_text(curve: Iterable[tuple[float, float]]) -> str:
    """A curve as it is kept in one field: `x:y x:y`."""
    return " ".join(f"{x}:{y:.5g}" for x, y in curve)


def points(text: str) -> Array:
    return np.array([point.split(":") for point in text.split()], float)
