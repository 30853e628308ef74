"""`cptool prepare`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cptool.cli.commands.download import fetch, for_each_dataset
from cptool.cli.console import show
from cptool.cli.options.source import DataOptions, TableOptions
from cptool.cli.progress import progress_bar, rows_with_progress
from cptool.errors import CptoolError

if TYPE_CHECKING:
    from cptool.data.datasets.catalogue import NamedDataset


def prepare(
    sources: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="NAME | FILE",
            help="Data sets (default: the paper's four), or your own files with --out.",
            show_default=False,
        ),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="F.parquet", help="Where to write one entry list.")
    ] = None,
    *,
    columns: TableOptions,
    data: DataOptions,
) -> None:
    """Turn data sets or files into Parquet entry lists, the quickest form to read."""
    if out:
        _prepare_files(sources or [], out, columns, data)
        return
    if columns != TableOptions() or any(_is_own_file(name) for name in sources or ()):
        raise CptoolError("to prepare a file or choose columns, name the result: --out F.parquet")
    for_each_dataset(sources, lambda dataset: _prepare_dataset(dataset, data))


def _is_own_file(name: str) -> bool:
    return name == "-" or Path(name).is_file()


def _prepare_dataset(dataset: "NamedDataset", data: DataOptions) -> str:
    from cptool.data.datasets import preparing

    fetch(dataset, data)
    with progress_bar(f"Preparing {dataset.name}"):
        entries = preparing.prepare(dataset, data.data_dir, data.mirror)
    return f"{entries:,} entries in {dataset.path(data.data_dir)}"


def _prepare_files(names: list[str], out: Path, columns: TableOptions, data: DataOptions) -> None:
    from cptool.data.writing.entry_list import write_entry_list

    if out.suffix.lower() not in (".parquet", ".pq"):
        raise CptoolError(f"an entry list is Parquet; name it {out.with_suffix('.parquet')}")
    data.check_outputs(names, out)
    source = data.open(names, columns.columns(), by_time=True)
    entries, skipped = write_entry_list(rows_with_progress(source), source.schema, out)
    show(f"{entries:,} entries in {out}; {skipped:,} missing values skipped")
