"""`cptool detect`."""

from pathlib import Path
from typing import Annotated

import typer

from cptool.cli.options.model import Again, FitOptions, Out, Sources
from cptool.cli.options.source import ColumnOptions, DataOptions
from cptool.cli.progress import progress_bar


def detect(
    sources: Sources,
    top: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="How many to list. Default: all that are clear."),
    ] = None,
    out: Out = None,
    figure: Annotated[
        Path | None, typer.Option(metavar="F.png", help="Draw the events, and the worst up close.")
    ] = None,
    again: Again = False,
    *,
    columns: ColumnOptions,
    model: FitOptions,
    data: DataOptions,
) -> None:
    """List spikes, shifts and stuck readings, most surprising first."""
    from cptool.data.writing.tables import check_suffix, is_parquet, write_table
    from cptool.model.faults.detecting import Detection
    from cptool.model.history.inputs import all_rows

    spec = model.spec(columns.log)
    data.check_outputs(sources, out, figure)
    check_suffix(out)
    if figure:
        from cptool.model.faults.figures import draw_events
        from cptool.plotting import require_picture_suffix

        require_picture_suffix(figure)
    source = data.open(sources, columns.columns())
    with progress_bar("Detecting") as update:
        update(None, "fitting")
        found = Detection(all_rows(source.inputs(), again), source.schema, spec, top)
    write_table([found.table(typed=is_parquet(out))], out)
    if figure:
        draw_events(found, figure)
