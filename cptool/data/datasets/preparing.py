"""From a named data set to its prepared entry list."""

import logging
import tempfile
import zipfile
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from cptool.data.arrays import to_arrow
from cptool.data.columns import Columns, Schema
from cptool.data.datasets.catalogue import Folder, NamedDataset, Origin
from cptool.data.datasets.sftl import read_sftl
from cptool.data.datasets.synthetic import planted_rows
from cptool.data.reading.reader import Reader
from cptool.data.rows import Rows, readings
from cptool.data.vocabulary import Vocabulary
from cptool.data.writing.entry_list import write_entry_list
from cptool.errors import CptoolError

logger = logging.getLogger("cptool")


def prepared(dataset: NamedDataset, data_dir: Folder = None, mirror: Folder = None) -> Path:
    """The data set's entry list, which is made first if it is not there."""
    if not dataset.path(data_dir).exists():
        logger.info(f"Preparing {dataset.name} for its first use.")
        prepare(dataset, data_dir, mirror)
    return dataset.path(data_dir)


def prepare(dataset: NamedDataset, data_dir: Folder = None, mirror: Folder = None) -> int:
    """Make the data set's entry list afresh, and return how many entries it has."""
    modes = dataset.modes or [f"mode{mode + 1}" for mode in range(len(dataset.shape))]
    schema = Schema(tuple(modes))
    if dataset.planted:
        stream: Iterable[Rows] = planted_rows(dataset.shape, dataset.entries, **dataset.planted)
    else:
        if dataset.tensorly:
            rows = _from_tensorly(dataset.tensorly)
        else:
            from cptool.data.datasets.downloading import download

            rows, schema = _from_file(*download(dataset, data_dir, mirror), schema)
        if len(rows) != dataset.entries:
            logger.info(
                f"{dataset.name} has {len(rows):,} entries, not the {dataset.entries:,} listed."
            )
        stream = [_in_fixed_order(rows)]
    return write_entry_list(stream, schema, dataset.path(data_dir))[0]


def _from_tensorly(loader: str) -> Rows:
    import tensorly.datasets

    bunch = getattr(tensorly.datasets, loader)()
    tensor = np.array(bunch.tensor, np.float64)
    if "missing_values_position" in bunch:
        tensor[np.asarray(bunch.missing_values_position, bool)] = np.nan
    ids = [to_arrow(index.ravel()) for index in np.indices(tensor.shape, np.int32)]
    return readings(ids, tensor.reshape(-1, 1), None, ["value"])


def _from_file(origin: Origin, path: Path, schema: Schema) -> tuple[Rows, Schema]:
    if origin.layout == "sftl":
        return read_sftl(path), replace(schema, time=("time",))
    if origin.layout != "table":
        raise CptoolError(f"the layout of {origin.file} must be sftl or table, not {origin.layout}")
    with tempfile.TemporaryDirectory() as folder:
        if origin.member:
            with zipfile.ZipFile(path) as archive:
                path = Path(archive.extract(origin.member, folder))
        reader = Reader(str(path), Columns(**origin.columns))
        rows = Rows.join(list(reader.rows()))
    value = reader.schema.value if reader.schema.wide else schema.value
    return rows, replace(reader.schema, index=schema.index, value=value)


def _in_fixed_order(rows: Rows) -> Rows:
    """By time and then by ids, so that every source of a data set gives the same file."""
    keys = [rows.value]
    for ids in reversed(rows.ids):
        vocabulary = Vocabulary()
        index = vocabulary.add(ids)
        labels = vocabulary.labels().to_pylist()
        order = sorted(range(len(labels)), key=lambda at: (len(labels[at]), labels[at]))
        keys.append(np.argsort(order)[index])
    return rows[np.lexsort(keys if rows.time is None else [*keys, rows.time])]
