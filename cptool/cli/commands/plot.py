"""`cptool plot`."""

from pathlib import Path
from typing import Annotated

import typer

from cptool.cli.console import out, printable


def plot(
    folder: Annotated[Path, typer.Argument(help="Where `bench` put its runs.")] = Path("results"),
) -> None:
    """Draw a benchmark's figures as PNG and PDF, and write its tables and report.html."""
    from cptool.bench.report.outputs import PAGE, write_report

    for path in [*write_report(folder), folder / PAGE]:
        out.print(printable(path), soft_wrap=True)
