"""`cptool plot`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from cptool.cli.console import show


def _only(metavar: str, what: str) -> Any:
    return typer.Option(metavar=metavar, help=f"Show only these {what}.")


Metrics = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAME...",
        help="The scores to tabulate, such as mae or mape. The first is tested and drawn.",
    ),
]


def plot(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="Where `bench` put its runs.")
    ] = Path("results"),
    dataset: Annotated[list[str] | None, _only("D...", "data sets")] = None,
    method: Annotated[list[str] | None, _only("M...", "methods")] = None,
    rank: Annotated[list[int] | None, _only("R...", "ranks")] = None,
    metric: Metrics = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where to write. Default: beside the runs.")
    ] = None,
) -> None:
    """Draw a benchmark's figures as PNG and PDF, and write its tables and report.html."""
    from cptool.bench.report.outputs import PAGE, write_report
    from cptool.bench.report.views import Selection

    selection = Selection(dataset or (), method or (), rank or (), metric or ())
    for path in [*write_report(folder, selection, out), (out or folder) / PAGE]:
        show(path)
