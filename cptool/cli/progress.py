"""A progress bar on standard error, drawn only in a terminal."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Protocol

from cptool.cli.console import err
from cptool.text import printable

if TYPE_CHECKING:
    from cptool.data.reading.source import Source
    from cptool.data.rows import Rows


class Update(Protocol):
    def __call__(self, fraction: float | None, note: str = "") -> None:
        """`fraction` is None where the end is unknown, as on a pipe."""


@contextmanager
def progress_bar(description: str) -> Iterator[Update]:
    if not err.is_terminal:
        yield lambda fraction, note="": None
        return
    from rich import progress

    layout = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.fields[note]}", markup=False),
    )
    with progress.Progress(*layout, console=err, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(printable(description), total=None, note="")
        yield lambda fraction, note="": bar.update(
            task, total=None if fraction is None else 1, completed=fraction, note=printable(note)
        )


def rows_with_progress(source: "Source") -> Iterator["Rows"]:
    count = 0
    with progress_bar("Reading") as update:
        for rows in source.rows():
            count += len(rows)
            update(source.fraction_read, f"{count:,} entries")
            yield rows
