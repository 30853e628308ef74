"""`cptool predict`."""

from typing import Annotated

import typer

from cptool.cli.options.model import Level, ModelPath, Out, OwnMethod
from cptool.cli.options.source import DataOptions, FormatOptions


def predict(
    model: ModelPath,
    queries: Annotated[
        str,
        typer.Argument(
            metavar="QUERIES",
            help="A table with the model's index columns, or - for standard input.",
            show_default=False,
        ),
    ],
    level: Level = 0.9,
    out: Out = None,
    method: OwnMethod = None,
    *,
    reading: FormatOptions,
    data: DataOptions,
) -> None:
    """Predict cells, each with a deviation and an interval."""
    from cptool.data.writing.tables import write_table
    from cptool.model.queries.predicting import predict_table
    from cptool.model.storage import load_model

    data.check_outputs([model, queries], out)
    loaded = load_model(model, method)
    columns = loaded.schema.columns(reading.columns())
    source = data.open(queries, columns)
    write_table(predict_table(loaded, source.tables(), level), out)
