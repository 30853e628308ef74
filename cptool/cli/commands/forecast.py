"""`cptool forecast`."""

from pathlib import Path
from typing import Annotated

import typer

from cptool.cli.options.model import Level, ModelPath, Out, OwnMethod, Show, parse_ids
from cptool.files import check_outputs


def forecast(
    model: ModelPath,
    ahead: Annotated[
        str, typer.Option(metavar="N|36h|7d", help="How many steps, or how long, to forecast.")
    ],
    level: Level = 0.9,
    step: Annotated[
        str | None,
        typer.Option(metavar="N|1h", help="The time between forecasts. Default: the data's own."),
    ] = None,
    out: Out = None,
    figure: Annotated[
        Path | None, typer.Option(metavar="F.png", help="Draw up to six series with their band.")
    ] = None,
    show: Show = None,
    method: OwnMethod = None,
) -> None:
    """Forecast every series at each of the next steps, with intervals."""
    from cptool.data.writing.tables import is_parquet, write_table
    from cptool.model.series.forecasting import Forecaster
    from cptool.model.storage import load_model

    check_outputs([model], out, figure)
    forecaster, panels = Forecaster(load_model(model, method), ahead, step), None
    if figure:
        from cptool.model.series.forecast_figure import ForecastFigure

        panels = ForecastFigure(forecaster, figure, parse_ids(show))
    write_table(forecaster.tables(level, typed=is_parquet(out)), out)
    if panels:
        panels.draw(level)
