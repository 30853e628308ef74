"""`cptool impute`."""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from cptool.cli.options.model import (
    Again,
    FitOptions,
    Level,
    Out,
    Save,
    Show,
    Sources,
    parse_ids,
)
from cptool.cli.options.source import ColumnOptions, DataOptions
from cptool.errors import CptoolError


def impute(
    sources: Sources,
    out: Out = None,
    level: Level = 0.9,
    add_rows: Annotated[
        bool, typer.Option("--add-rows", help="Also fill the rows that a regular series lacks.")
    ] = False,
    figure: Annotated[
        Path | None, typer.Option(metavar="F.png", help="Draw the filled gaps of one site.")
    ] = None,
    show: Show = None,
    save: Save = None,
    again: Again = False,
    *,
    columns: ColumnOptions,
    model: FitOptions,
    data: DataOptions,
) -> None:
    """Fit a table and write it back with its gaps filled, and bounds for each."""
    from cptool.cli.learning import fit_source
    from cptool.data.reading.source import Source
    from cptool.data.writing.tables import is_parquet, write_table
    from cptool.likelihoods.forecast import check_level
    from cptool.model.series.absent_rows import with_absent_rows
    from cptool.model.series.imputing import Imputer, aligned
    from cptool.model.storage import claimed, save_model

    spec, chosen, series = model.spec(columns.log), parse_ids(show), None
    check_level(level)
    data.check_outputs(sources, out, figure, save=save)
    if figure:
        from cptool.model.series.impute_figure import ImputeFigure

        series = ImputeFigure(figure, chosen)

    def filled(source: Source) -> Iterator[Any]:
        # As a generator, this starts the fit only once the suffix of --out is known to be good.
        blocks = aligned(source.tables())
        if add_rows:
            blocks = iter([with_absent_rows(blocks, source.schema)])
        fitted = fit_source(source, spec, again).model
        fitted.occurrence.ones = False  # values that are all 1 are still values here
        if save:
            save_model(fitted, save)
        imputer = Imputer(fitted, level, typed=is_parquet(out))
        yield from imputer.tables(series.watching(fitted, blocks) if series else blocks)

    with claimed(save), _readable_twice(sources) as files:
        source = data.open(files, columns.columns())
        if source.schema.events:
            raise CptoolError("a log of events has no values to fill in; name some with --value")
        if (add_rows or figure) and not source.schema.time:
            raise CptoolError("--add-rows and --figure need a time column; name it with --time")
        write_table(filled(source), out)
    if series:
        series.draw(level)


@contextmanager
def _readable_twice(sources: list[str]) -> Iterator[list[str]]:
    """The sources, with a copy in place of standard input."""
    if "-" not in sources:
        yield sources
        return
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "standard input")
        with copy.open("wb") as file:
            shutil.copyfileobj(sys.stdin.buffer, file)
        yield [str(copy) if name == "-" else name for name in sources]
