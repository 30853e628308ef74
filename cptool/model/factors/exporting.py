"""Writing a model's factors to a folder."""

import re
from os import PathLike
from pathlib import Path

from cptool.data.writing.tables import write_table
from cptool.errors import CptoolError
from cptool.model.factors.tables import TIMES, FactorTables
from cptool.model.model import Model
from cptool.model.queries.answers import beside


def export(
    model: Model, folder: str | PathLike[str], suffix: str = ".csv", times: int = TIMES
) -> list[Path]:
    """Write the weights, a table per mode and a figure. `times`: see `FactorTables`."""
    from cptool.model.factors.figure import draw_factors

    if Path(folder).is_file():
        raise CptoolError(f"{folder} is a file; name a folder to export to")
    factors = FactorTables(model, times)
    stems = [re.sub(r"[^\w-]+", "_", name)[:60] for name in factors.view.modes]
    paths = [Path(folder, stem + suffix) for stem in beside([], ["components", *stems])]
    write_table([factors.weights()], paths[0])
    for mode, path in enumerate(paths[1:]):
        write_table(factors.tables(mode), path)
    paths.append(Path(folder, "factors.png"))
    draw_factors(factors, paths[-1])
    return paths
