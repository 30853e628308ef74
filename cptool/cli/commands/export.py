"""`cptool export`."""

from pathlib import Path
from typing import Annotated

import typer

from cptool.cli.console import show
from cptool.cli.options.model import ModelPath, OwnMethod


def export(
    model: ModelPath,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write to.")],
    parquet: Annotated[bool, typer.Option("--parquet", help="Write Parquet, not CSV.")] = False,
    times: Annotated[
        int, typer.Option(min=2, max=10**6, help="At how many times to give factors that move.")
    ] = 500,
    method: OwnMethod = None,
) -> None:
    """Write a labelled table of factors for each mode, and a figure of them."""
    from cptool.model.factors import exporting
    from cptool.model.storage import load_model

    suffix = ".parquet" if parquet else ".csv"
    for path in exporting.export(load_model(model, method), out, suffix, times):
        show(path)
