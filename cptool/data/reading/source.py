"""The one way in: data sets, files and standard input as a stream of rows."""

import itertools
import logging
import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from cptool.data.columns import Columns
from cptool.data.datasets.catalogue import NamedDataset, catalogue, find_dataset
from cptool.data.formats.partitions import partition_names, parts_of
from cptool.data.reading.merging import merged_by_time
from cptool.data.reading.reader import Reader
from cptool.data.rows import Block, Input, Rows
from cptool.data.values.missing_codes import CodeFinder
from cptool.errors import CptoolError, listed

logger = logging.getLogger("cptool")

Name = str | os.PathLike[str]


class Source:
    """Files that share a schema. They can be read again and again, but a pipe only once."""

    def __init__(
        self,
        files: list[str],
        columns: Columns,
        by_time: bool,
        datasets: list[NamedDataset],
        partitions: Collection[str] = (),
    ) -> None:
        self.files = files
        self.datasets = datasets
        self._partitions = partitions
        self._unread: Reader | None = Reader(files[0], columns, partitions)
        self.schema = self._unread.schema
        self._first_columns, self._columns = columns, self.schema.columns(columns)
        self._by_time = by_time and bool(self.schema.time) and len(files) > 1
        self._reading = {0: self._unread}
        self._finished = 0
        if self._unread.layout.guessed:
            logger.info(_choice(self._unread))

    @property
    def fraction_read(self) -> float | None:
        fractions = [reader.table.fraction_read for reader in list(self._reading.values())]
        known = [fraction for fraction in fractions if fraction is not None]
        return (self._finished + sum(known)) / len(self.files) if known == fractions else None

    def inputs(self) -> list[Input]:
        """Each file's readings, with missing values skipped and counted."""
        codes, self._finished = CodeFinder(self.schema.value, self._columns.missing), 0

        def read(number: int) -> Iterator[Rows]:
            with self._opened(number) as reader:
                yield from reader.rows(codes)
            if self._finished == len(self.files):
                for remark in codes.remarks() + codes.remarks_on_empty_columns():
                    logger.warning(remark)

        return [
            Input("standard input" if name == "-" else name, read(number), _is_pipe(name))
            for number, name in enumerate(self.files)
        ]

    def rows(self) -> Iterator[Rows]:
        streams = [it.rows for it in self.inputs()]
        return merged_by_time(streams) if self._by_time else itertools.chain.from_iterable(streams)

    def tables(self) -> Iterator[Block]:
        """Every row as it was written, file after file."""
        codes, self._finished = CodeFinder(self.schema.value, self._columns.missing), 0
        for number in range(len(self.files)):
            with self._opened(number) as reader:
                yield from reader.blocks(codes)

    def all_rows(self) -> Rows:
        if not any(parts := list(self.rows())):
            raise CptoolError(f"there are no entries in {', '.join(self.files)}")
        return Rows.join(parts)

    @contextmanager
    def _opened(self, number: int) -> Iterator[Reader]:
        self._reading[number] = reader = self._open(number)
        yield reader
        self._reading.pop(number, None)
        self._finished += 1

    def _open(self, number: int) -> Reader:
        name = self.files[number]
        if number:
            return Reader(name, self._columns, self._partitions)
        if self._unread is None and _is_pipe(name):
            raise CptoolError("a pipe can be read only once; save it to a file first")
        reader, self._unread = self._unread, None
        return reader or Reader(name, self._first_columns, self._partitions)


def open_source(
    names: Name | Sequence[Name],
    columns: Columns | None = None,
    data_dir: Name | None = None,
    mirror: Name | None = None,
    by_time: bool = False,
) -> Source:
    """Open files, folders, data sets by name (prepared on first use), or "-" for standard input.

    `by_time` merges several files by their time column, and not one after another.
    """
    given = [names] if isinstance(names, str | os.PathLike) else names
    files = [os.fspath(name) for name in given]
    if not files:
        raise CptoolError("name a file or a data set")
    if files.count("-") > 1:
        raise CptoolError("standard input can be named only once")
    datasets = [dataset_for(name) for name in files]
    for number, dataset in enumerate(datasets):
        if dataset:
            from cptool.data.datasets.preparing import prepared

            files[number] = str(prepared(dataset, data_dir, mirror))
    parts = [part for name in files for part in (parts_of(name) if _is_folder(name) else [name])]
    partitions = partition_names(parts, files)
    return Source(parts, columns or Columns(), by_time, list(filter(None, datasets)), partitions)


def _is_pipe(name: str) -> bool:
    return name == "-" or not Path(name).is_file()


def _is_folder(name: str) -> bool:
    return name != "-" and Path(name).is_dir()


def dataset_for(name: str) -> NamedDataset | None:
    """None for a file, which wins over a data set of the same name, or a folder, which does not."""
    if name == "-" or (Path(name).exists() and not Path(name).is_dir()):
        return None
    if dataset := find_dataset(name):
        return dataset
    if Path(name).is_dir():
        return None
    raise CptoolError(f"there is no file {name}, and the data sets are {', '.join(catalogue())}")


def _choice(reader: Reader) -> str:
    schema, used = reader.schema, reader.layout.used
    roles = {
        "index": schema.index,
        "value": () if schema.events else schema.value,
        "time": schema.time,
        "not used": [name for place, name in enumerate(schema.names) if place not in used],
    }
    choice = "; ".join(f"{role}: {listed(names, 20)}" for role, names in roles.items() if names)
    return f"Columns of {reader.table.name} - {choice}"
