"""The rule of `cptool.files`, for a command's arguments."""

from collections.abc import Iterable
from pathlib import Path

from cptool.cli.source_options import DataOptions
from cptool.files import check_outputs


def check_names(
    inputs: Iterable[str | Path | None],
    data: DataOptions,
    *outputs: Path | None,
    save: Path | None = None,
) -> None:
    """Refuse now what must not, or could not, be written after the work."""
    from cptool.data.datasets.catalogue import find_dataset

    names = [str(name) for name in inputs if name]
    datasets = (find_dataset(name) for name in names if name != "-" and not Path(name).is_file())
    prepared = [dataset.path(data.data_dir) for dataset in datasets if dataset]
    check_outputs([*names, *prepared], *outputs, model=save)
