"""The two output streams. Results go to `out`; progress and remarks go to `err`."""

from collections.abc import Iterable, Sequence

from rich.console import Console

# Markup is off so that ids such as "[bold]x" stay text.
out = Console(markup=False, emoji=False, highlight=False)
err = Console(markup=False, emoji=False, highlight=False, stderr=True)

_CONTROL_CODES = {code: f"\\x{code:02x}" for code in (*range(32), *range(127, 160)) if code != 10}


def printable(text: object) -> str:
    """Text with terminal control codes spelled out."""
    return str(text).translate(_CONTROL_CODES)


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
