"""`cptool similar`."""

from typing import Annotated

import typer

from cptool.cli.lists import Labels, Top, show_lists
from cptool.cli.options.model import ModelPath, Out, OwnMethod, parse_ids
from cptool.cli.options.source import DataOptions, FormatOptions


def similar(
    model: ModelPath,
    given: Annotated[
        list[str], typer.Argument(metavar="COL=ID", help="Such as item=7.", show_default=False)
    ],
    top: Top = 10,
    labels: Labels = None,
    out: Out = None,
    method: OwnMethod = None,
    *,
    reading: FormatOptions,
    data: DataOptions,
) -> None:
    """List the ids that are most like a given one."""
    from cptool.model.queries.similar import similar as neighbours
    from cptool.model.storage import load_model

    data.check_outputs([model, labels], out)
    loaded = load_model(model, method)
    reader = data.keyed_reader(loaded.encoder.modes, reading.columns())
    show_lists(neighbours(loaded, parse_ids(given), top, labels, reader), out)
