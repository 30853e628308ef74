"""`cptool fold-in`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from cptool.cli.console import remark
from cptool.cli.options.model import FeatureFiles, ModelPath, OwnMethod
from cptool.cli.options.source import DataOptions, FormatOptions


def fold_in(
    model: ModelPath,
    mode: Annotated[str, typer.Option(metavar="COL", help="The column that has the new ids.")],
    save: Annotated[Path, typer.Option(metavar="MODEL", help="Where to write the model.")],
    source: Annotated[
        str | None,
        typer.Argument(metavar="SOURCE", help="The new ids' entries.", show_default=False),
    ] = None,
    features: FeatureFiles = None,
    solver: Annotated[str, typer.Option(help="bayes, lstsq or nnls.")] = "bayes",
    value: Annotated[
        list[str] | None,
        typer.Option(metavar="COL...", help="The value columns, if they are not the model's."),
    ] = None,
    method: OwnMethod = None,
    *,
    reading: FormatOptions,
    data: DataOptions,
) -> None:
    """Add new ids, such as new users, and leave all others as they are."""
    from cptool.cli.learning import read_features
    from cptool.model.queries.naming import find_mode
    from cptool.model.storage import claimed, load_model, save_model
    from cptool.model.training import folding

    with claimed(save):
        loaded = load_model(model, method)
        number = find_mode(loaded.encoder, mode)
        schema = replace(loaded.schema, value=tuple(value)) if value else loaded.schema
        rows, tables = None, read_features(features, schema, reading, data)
        if source is not None:
            columns = schema.columns(reading.columns())
            opened = data.open(source, columns)
            rows = folding.with_variables(loaded, opened.all_rows(), schema)
        folded = folding.fold_in(loaded, rows, number, solver, tables)
        save_model(loaded, save)
    remark(
        f"Folded {folded.entries:,} entries into {folded.new_nodes:,} new and "
        f"{folded.known_nodes:,} known nodes of {loaded.encoder.modes[number]}. Saved {save}."
    )
