"""`cptool bench`."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from cptool.cli.commands.plot import Metrics
from cptool.cli.console import remark, show, show_table
from cptool.cli.options.model import parse_rank, with_settings
from cptool.cli.options.parsing import option_in
from cptool.cli.options.source import ColumnOptions, DataOptions
from cptool.cli.progress import progress_bar
from cptool.errors import CptoolError
from cptool.methods.settings import VARIED

_option = partial(option_in, "Grid")


@dataclass(kw_only=True)
@with_settings([name for name in VARIED if name != "rank"], "Grid", many=True)
class GridOptions:
    """The fields of `Grid`, and its choices of settings. None leaves its default."""

    methods: Annotated[
        list[str] | None,
        _option("Names, or module:Class for your own. Default: all.", "M...", "--method"),
    ] = None
    rank: Annotated[list[str] | None, _option("Default: 3.", "R|auto...", "--rank")] = None
    sets: Annotated[
        list[str] | None,
        _option("For one method, as in cp-als.ridge=0.1,1,10.", "METHOD.NAME=VALUE...", "--set"),
    ] = None
    test_ratios: Annotated[
        list[float] | None,
        _option("Default: the data set's own, or 0.2 of a file.", "X...", "--test-ratio"),
    ] = None
    splits: Annotated[
        list[str] | None,
        _option(
            "random (the default), time, published[:NAME], outage[:STEPS], rolling[:STEPS] "
            "or ranking[:LEAST].",
            "KIND...",
            "--split",
        ),
    ] = None
    repeats: Annotated[
        int, _option("Each has its own split and start. Default: 5.", "N", "--repeats")
    ] = 5
    seed: Annotated[int, _option("Repeat r uses this seed plus r. Default: 0.", "N", "--seed")] = 0


def bench(
    *,
    dataset: Annotated[
        list[str] | None,
        typer.Option(
            metavar="SOURCE...",
            help="Data sets or your own files. Default: the paper's that are prepared.",
        ),
    ] = None,
    join: Annotated[
        str | None, typer.Option(metavar="NAME", help="Read the files as one data set.")
    ] = None,
    test: Annotated[
        str | None, typer.Option(metavar="SOURCE", help="Test on these entries, with no split.")
    ] = None,
    metric: Metrics = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder of runs.")] = Path("results"),
    afresh: Annotated[
        bool, typer.Option("--afresh", help="First set aside all runs in the folder.")
    ] = False,
    jobs: Annotated[int, typer.Option(metavar="N", help="Trials to run at once.")] = 1,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run the trials on this Dask cluster.")
    ] = None,
    grid: GridOptions,
    columns: ColumnOptions,
    data: DataOptions,
) -> None:
    """Compare methods on the same splits. Run again, it does only the missing trials."""
    from cptool.bench.datasets import load_datasets
    from cptool.bench.grid import Grid
    from cptool.bench.report.views import Selection
    from cptool.bench.runner import run_bench

    if test and grid.splits:
        raise CptoolError("give --test or --split, not both")
    (selection := Selection(metrics=metric or ())).check()
    given = {name: value for name, value in vars(grid).items() if value is not None}
    given |= {"rank": list(map(parse_rank, grid.rank))} if grid.rank else {}
    plan = Grid({name: given.pop(name) for name in VARIED if name in given}, **given)
    datasets = load_datasets(
        dataset or [], columns.columns(), columns.log, join, test, (data.data_dir, data.mirror)
    )
    with progress_bar("Running") as update:

        def advance(done: int, total: int) -> None:
            update(done / total, f"{done:,} of {total:,} trials")

        report = run_bench(plan, datasets, out, jobs, scheduler, afresh, advance, selection)
    for table in [*report.scores, report.published, report.failures]:
        if table.rows:
            show(table.title)
            show_table(table.header, table.rows)
    if report.published.rows:
        show(f"Their sources and protocols are in {out}/tables/published.md")
    remark(f"Runs, summary, t-tests and tables are in {out}. For figures: cptool plot {out}")
