"""Writing a model's factors to a folder."""

import re
from contextlib import suppress
from os import PathLike
from pathlib import Path

from cptool.data.writing.tables import write_table
from cptool.files import choosing
from cptool.files.record import Record
from cptool.model.factors.tables import TIMES, FactorTables
from cptool.model.model import Model
from cptool.model.queries.answers import beside


def export(
    model: Model, folder: str | PathLike[str], suffix: str = ".csv", times: int = TIMES
) -> list[Path]:
    """Write the tables of `FactorTables`, and a figure."""
    from cptool.model.factors.figure import draw_factors

    factors = FactorTables(model, times)
    stems = [re.sub(r"[^\w-]+", "_", name)[:60] for name in factors.view.modes]
    stems = beside([], ["components", *stems, "variance"])
    names = [*(stem + suffix for stem in stems), "factors.png"]
    weights, *tables, variance, figure = paths = [Path(folder, name) for name in names]

    def unrecorded_export(record: Record) -> list[str]:
        return names if weights.name not in record.digests and _holds_weights(weights) else []

    with choosing(folder, names, unrecorded_export):
        write_table([factors.weights()], weights)
        for mode, path in enumerate(tables):
            write_table(factors.tables(mode), path)
        write_table([factors.variances()], variance)
        draw_factors(factors, figure)
    return paths


def _holds_weights(path: Path) -> bool:
    if not path.is_file():
        return False
    from pyarrow.dataset import dataset

    with suppress(OSError, ValueError):
        table = dataset(path, format=path.suffix[1:]).head(1)
        return table.column_names[:2] == ["term", "weight"] and table[0].to_pylist() == ["centre"]
    return False
