"""The two output streams. Results go to `out`; progress and remarks go to `err`."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from rich.console import Console

from cptool.text import printable


class _Remarks(Console):
    def on_broken_pipe(self) -> None:
        """Drop further remarks, where rich would exit before the model is saved."""
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), self.file.fileno())


# Markup is off so that ids such as "[bold]x" stay text.
out = Console(markup=False, emoji=False, highlight=False)
err = _Remarks(markup=False, emoji=False, highlight=False, stderr=True)


def show(text: object = "") -> None:
    out.print(printable(text), soft_wrap=True)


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


def show_facts(facts: Mapping[str, object]) -> None:
    """A name and its value on each line. Those that are None are left out."""
    shown = {name: fact for name, fact in facts.items() if fact is not None}
    width = max(map(len, shown)) + 2
    for name, fact in shown.items():
        show(f"{name:<{width}}{cell_text(fact)}")


def cell_text(value: object) -> str:
    if value is None or value != value:
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):  # a shape
        return " x ".join(map(str, value))
    if isinstance(value, int | float):
        whole = isinstance(value, int) or 1e4 <= abs(value) < 1e15
        return f"{value:,.0f}" if whole else f"{value:.4g}"
    return printable(value)
