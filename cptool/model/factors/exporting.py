"""Writing a model's factors to a folder."""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from os import PathLike
from pathlib import Path

import pyarrow as pa

from cptool.data.writing.tables import write_table
from cptool.files import replacing_only_own
from cptool.files.record import Record
from cptool.model.factors.seasons import Seasons
from cptool.model.factors.tables import TIMES, FactorTables
from cptool.model.model import Model
from cptool.model.queries.answers import beside


def export(
    model: Model, folder: str | PathLike[str], suffix: str = ".csv", times: int = TIMES
) -> list[Path]:
    """Write the tables of `FactorTables` and of any `Seasons`, and their figures."""
    from cptool.model.factors.figure import draw_factors
    from cptool.model.factors.season_figure import draw_seasons

    factors = FactorTables(model, times)
    stems = [re.sub(r"[^\w-]+", "_", name)[:60] for name in factors.view.modes]
    tables: list[Iterable[pa.RecordBatch]] = [[factors.weights()]]
    tables += [*map(factors.tables, range(len(stems))), [factors.variances()]]
    stems = ["components", *stems, "variance"]
    figures = {"factors.png": partial(draw_factors, factors)}
    if (seasons := Seasons.of(factors.view)) and factors.times is not None:
        stems.append("levels")
        tables.append(seasons.level_tables(factors.times))
        if seasons.periods:
            stems.append("seasons")
            tables.append(seasons.profile_tables())
            figures["seasons.png"] = partial(draw_seasons, seasons)
    names = [*(stem + suffix for stem in beside([], stems)), *figures]
    weights, *_ = paths = [Path(folder, name) for name in names]

    def unrecorded_export(record: Record) -> list[str]:
        """An earlier export whose record is lost, or was never kept, is known by its weights."""
        return names if weights.name not in record.digests and _holds_weights(weights) else []

    with replacing_only_own(folder, names, unrecorded_export):
        for table, path in zip(tables, paths, strict=False):
            write_table(table, path)
        for name, draw in figures.items():
            draw(Path(folder, name))
    return paths


def _holds_weights(path: Path) -> bool:
    if not path.is_file():
        return False
    from pyarrow.dataset import dataset

    with suppress(OSError, ValueError):
        table = dataset(path, format=path.suffix[1:]).head(1)
        return table.column_names[:2] == ["term", "weight"] and table[0].to_pylist() == ["centre"]
    return False
