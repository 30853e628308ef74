"""What `recommend` and `similar` share."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import typer

from cptool.cli.console import out as terminal
from cptool.cli.console import show_table

Top = Annotated[int, typer.Option(help="How many to list.")]
Labels = Annotated[
    str | None,
    typer.Option(
        metavar="FILE", help="A table of ids whose other columns, such as titles, to add."
    ),
]


def show_lists(tables: Iterable[Any], out: Path | None, many: bool = False) -> None:
    """As a table in a terminal, unless they are `many`; or else as CSV."""
    from cptool.data.writing.tables import write_table

    if out or many or not terminal.is_terminal:
        write_table(tables, out)
    else:
        tables = list(tables)
        rows = [list(row.values()) for table in tables for row in table.to_pylist()]
        show_table(tables[0].schema.names, rows)
