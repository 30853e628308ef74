"""`cptool bench`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from cptool.cli.commands.plot import Metrics
from cptool.cli.console import out as terminal
from cptool.cli.console import printable, remark, show_table
from cptool.cli.model_options import parse_rank, with_settings
from cptool.cli.progress import progress_bar
from cptool.cli.source_options import ColumnOptions, DataOptions
from cptool.errors import CptoolError
from cptool.methods.settings import VARIED


def _option(flag: str, metavar: str, text: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=text, rich_help_panel="Grid")


@dataclass(kw_only=True)
@with_settings([name for name in VARIED if name != "rank"], "Grid", many=True)
class GridOptions:
    """The fields of `Grid`, and its choices of settings. None leaves its default."""

    methods: Annotated[
        list[str] | None,
        _option("--method", "M...", "Names, or module:Class for your own. Default: all."),
    ] = None
    rank: Annotated[list[str] | None, _option("--rank", "R|auto...", "Default: 3.")] = None
    sets: Annotated[
        list[str] | None,
        _option("--set", "METHOD.NAME=VALUE...", "For one method, as in cp-als.ridge=0.1,1,10."),
    ] = None
    test_ratios: Annotated[
        list[float] | None,
        _option("--test-ratio", "X...", "Default: the data set's own, or 0.2 of a file."),
    ] = None
    splits: Annotated[
        list[str] | None,
        _option(
            "--split",
            "KIND...",
            "random (the default), time, published[:NAME], outage[:STEPS], rolling[:STEPS] "
            "or ranking[:LEAST].",
        ),
    ] = None
    repeats: Annotated[int, _option("--repeats", "N", "Each has its own split and start.")] = 5
    seed: Annotated[int, _option("--seed", "N", "Repeat r uses this seed plus r.")] = 0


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
    from cptool.bench.report.views import Choice
    from cptool.bench.runner import run_bench

    if test and grid.splits:
        raise CptoolError("give --test or --split, not both")
    (choice := Choice(metrics=metric or ())).check()
    given = {name: value for name, value in vars(grid).items() if value is not None}
    given |= {"rank": list(map(parse_rank, grid.rank))} if grid.rank else {}
    plan = Grid({name: given.pop(name) for name in VARIED if name in given}, **given)
    datasets = load_datasets(
        dataset or [], columns.columns(), columns.log, join, test, (data.data_dir, data.mirror)
    )
    with progress_bar("Running") as update:

        def advance(done: int, total: int) -> None:
            update(done / total, f"{done:,} of {total:,} trials")

        report = run_bench(plan, datasets, out, jobs, scheduler, afresh, advance, choice)
    for table in [*report.scores, report.published, report.failures]:
        if table.rows:
            terminal.print(printable(table.title))
            show_table(table.header, table.rows)
    if report.published.rows:
        terminal.print(f"Their sources and protocols are in {printable(out)}/tables/published.md")
    remark(f"Runs, summary, t-tests and tables are in {out}. For figures: cptool plot {out}")
