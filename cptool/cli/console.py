"""The two output streams. Results go to `out`; progress and remarks go to `err`."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from rich.console import Console

from cptool.text import printable as printable


class _Remarks(Console):
    def on_broken_pipe(self) -> None:
        """That nobody is listening must not keep a model from being saved."""
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), self.file.fileno())


# Markup is off so that ids such as "[bold]x" stay text.
out = Console(markup=False, emoji=False, highlight=False)
err = _Remarks(markup=False, emoji=False, highlight=False, stderr=True)


def remark(text: object) -> None:
    err.print(printable(text), soft_wrap=True)


def show_table(
    header: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None
) -> None:
    from rich import box
    from rich.table import Table

    table = Table(title=title and printable(title), title_justify="left", box=box.SIMPLE_HEAD)
    for name in header:
        table.add_column(printable(name), overflow="fold")
    for cells in rows:
        table.add_row(*(cell_text(value) for value in cells))
    out.print(table)


def cell_text(value: object) -> str:
    if value is None or value != value:
        return ""
    if isinstance(value, float):
        return f"{value:,.0f}" if 1e4 <= abs(value) < 1e15 else f"{value:.4g}"
    return printable(value)
