"""From a named data set to its prepared entry list."""

import logging
import os
import tempfile
import zipfile
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from cptool.data.arrays import text_array, to_arrow
from cptool.data.columns import Columns, Schema
from cptool.data.datasets import series
from cptool.data.datasets.catalogue import Folder, NamedDataset, Origin, data_folder
from cptool.data.datasets.contents import Contents, Folds
from cptool.data.datasets.sftl import read_sftl
from cptool.data.datasets.synthetic import planted_rows
from cptool.data.ids.vocabulary import Vocabulary
from cptool.data.reading.reader import Reader
from cptool.data.rows import Rows, readings
from cptool.data.writing.entry_list import is_entry_list, write_entry_list
from cptool.entries import Array
from cptool.errors import CptoolError
from cptool.files import replacing_only_own

logger = logging.getLogger("cptool")


def prepared(dataset: NamedDataset, data_dir: Folder = None, mirror: Folder = None) -> Path:
    """The data set's entry list, which is made first if it is not there."""
    if not dataset.path(data_dir).exists():
        logger.info(f"Preparing {dataset.name} for its first use.")
        prepare(dataset, data_dir, mirror)
    return dataset.path(data_dir)


def prepare(dataset: NamedDataset, data_dir: Folder = None, mirror: Folder = None) -> int:
    """Make the data set's entry list afresh, and return how many entries it has."""
    path = dataset.path(data_dir)
    with replacing_only_own(path.parent, [path.name], lambda _: [path.name] * is_entry_list(path)):
        return write_entry_list(*_entries_of(dataset, data_dir, mirror), path)[0]


def _entries_of(
    dataset: NamedDataset, data_dir: Folder, mirror: Folder
) -> tuple[Iterable[Rows], Schema]:
    modes = dataset.modes or [f"mode{mode + 1}" for mode in range(len(dataset.shape))]
    schema = Schema(tuple(modes))
    if dataset.planted:
        stream: Iterable[Rows] = planted_rows(dataset.shape, dataset.entries, **dataset.planted)
    else:
        rows, _, values, dates = _read(dataset, data_dir, mirror)
        if len(rows) != dataset.entries:
            logger.info(
                f"{dataset.name} has {len(rows):,} entries, not the {dataset.entries:,} listed."
            )
        time = () if rows.time is None else ("time",)
        schema = replace(schema, value=values, time=time, dates=dates)
        rows = rows[_fixed_order(rows)]
        stream = [_labelled(rows, dataset.tensorly) if dataset.tensorly else rows]
    return stream, schema


def published_splits(
    dataset: NamedDataset, data_dir: Folder = None, mirror: Folder = None
) -> Folds:
    """Its own folds or masks, with the roles in the order of its prepared entries."""
    if dataset.built_in:
        return {}
    contents = _read(dataset, data_dir, mirror)
    order = _fixed_order(contents.rows)
    return {name: [roles[order] for roles in folds] for name, folds in contents.folds.items()}


def _read(dataset: NamedDataset, data_dir: Folder, mirror: Folder) -> Contents:
    if dataset.tensorly:
        return Contents(_from_tensorly(dataset.tensorly), {})
    if dataset.supplied:
        return series.read_air(supplied_files(dataset, data_dir, mirror))
    origin, path = _download(dataset, data_dir, mirror)
    match origin.layout:
        case "table":
            return _from_table(origin, path)
        case "sftl":
            return read_sftl(path)
        case "transdim":
            return series.read_transdim(path, **origin.options)
        case "st-mvl":
            masked = extra_file(dataset, "masked", data_dir, mirror)
            return series.read_st_mvl(path, masked, **origin.options)
    raise CptoolError(f"{origin.file} has no known layout: {origin.layout}")


def _download(dataset: NamedDataset, data_dir: Folder, mirror: Folder) -> tuple[Origin, Path]:
    from cptool.data.datasets.downloading import download  # slow to import, and seldom needed

    return download(dataset, data_dir, mirror)


def extra_file(dataset: NamedDataset, role: str, data_dir: Folder, mirror: Folder) -> Path:
    """A verified file that comes with the data set, such as its films' titles."""
    return _download(replace(dataset, sources=[dataset.extras[role]]), data_dir, mirror)[1]


def supplied_files(dataset: NamedDataset, data_dir: Folder, mirror: Folder) -> list[Path]:
    assert dataset.supplied
    downloads = data_folder(data_dir) / "downloads"
    for folder in filter(None, (downloads, mirror or os.environ.get("CPTOOL_MIRROR"))):
        files = sorted(Path(folder).expanduser().glob(dataset.supplied.pattern))
        if len(files) == dataset.supplied.count:
            return files
    raise CptoolError(
        f"{dataset.name} is not downloaded; put {dataset.supplied.description} in {downloads}, "
        "or name their folder with --mirror"
    )


def _from_tensorly(loader: str) -> Rows:
    import tensorly.datasets

    bunch = getattr(tensorly.datasets, loader)()
    tensor = np.array(bunch.tensor, np.float64)
    if "missing_values_position" in bunch:
        tensor[np.asarray(bunch.missing_values_position, bool)] = np.nan
    ids = [to_arrow(index.ravel()) for index in np.indices(tensor.shape, np.int32)]
    return readings(ids, tensor.reshape(-1, 1), None, ["value"])


def _labelled(rows: Rows, loader: str) -> Rows:
    """With tensorly's labels in place of positions. Labels that repeat gain their position."""
    import tensorly.datasets

    ids = []
    for places, ticks in zip(rows.ids, getattr(tensorly.datasets, loader)().ticks, strict=True):
        labels = [tick if isinstance(tick, str) else f"{tick:.4g}" for tick in ticks]
        if len(set(labels)) < len(labels):
            labels = [f"{label} {place}" for place, label in enumerate(labels)]
        ids.append(text_array(labels).take(places))
    return replace(rows, ids=ids)


def _from_table(origin: Origin, path: Path) -> Contents:
    with tempfile.TemporaryDirectory() as folder:
        if origin.member:
            with zipfile.ZipFile(path) as archive:
                path = Path(archive.extract(origin.member, folder))
        reader = Reader(str(path), Columns(**origin.columns))
        rows = Rows.join(list(reader.rows()))
    schema = reader.schema
    return Contents(rows, {}, schema.value if schema.wide else Schema.value, schema.dates)


def _fixed_order(rows: Rows) -> Array:
    """By time and then by ids, so that every source of a data set gives the same file."""
    keys = [rows.value]
    for ids in reversed(rows.ids):
        vocabulary = Vocabulary()
        index = vocabulary.add(ids)
        labels = vocabulary.labels().to_pylist()
        order = sorted(range(len(labels)), key=lambda at: (len(labels[at]), labels[at]))
        keys.append(np.argsort(order)[index])
    return np.lexsort(keys if rows.time is None else [*keys, rows.time])
