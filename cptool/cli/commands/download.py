"""`cptool download`."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated

import typer

from cptool.cli.console import remark, show
from cptool.cli.options.source import DataOptions
from cptool.cli.progress import progress_bar
from cptool.errors import CptoolError

if TYPE_CHECKING:
    from cptool.data.datasets.catalogue import NamedDataset


def download(
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="NAME", help="Default: the paper's four.", show_default=False),
    ] = None,
    *,
    data: DataOptions,
) -> None:
    """Fetch data sets and verify their checksums."""
    for_each_dataset(names, lambda dataset: fetch(dataset, data))


def fetch(dataset: "NamedDataset", data: DataOptions) -> str:
    from cptool.data.datasets import downloading, preparing

    if dataset.built_in:
        return "built in, so there is nothing to download"
    places = data.data_dir, data.mirror
    if dataset.supplied:
        return f"found in {preparing.supplied_files(dataset, *places)[0].parent}"
    with progress_bar(f"Downloading {dataset.name}") as update:
        _, path = downloading.download(dataset, *places, update)
        extras = [preparing.extra_file(dataset, role, *places) for role in dataset.extras]
    return f"verified {', '.join(map(str, [path, *extras]))}"


def for_each_dataset(names: list[str] | None, action: Callable[["NamedDataset"], str]) -> None:
    """Print what `action` says of each data set. One that fails does not stop the others."""
    from cptool.data.datasets.catalogue import named_dataset, paper_datasets

    failed = []
    for dataset in [named_dataset(name) for name in names or ()] or paper_datasets():
        try:
            show(f"{dataset.name}: {action(dataset)}")
        except CptoolError as error:
            remark(f"Error: {error}")
            failed.append(dataset.name)
    if failed:
        remark(f"Not available: {', '.join(failed)}.")
        raise typer.Exit(1)
