"""Tables with a row for each id of one mode: its labels, its features, or just the id."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from cptool.data.arrays import decoded, text_array
from cptool.data.columns import Columns, plain_name, unnamed
from cptool.data.datasets.catalogue import Folder
from cptool.data.formats.opening import open_table
from cptool.data.ids.text import as_ids, id_fault, id_text
from cptool.data.reading.python_input import columns_of, dimensions, to_column
from cptool.data.reading.source import dataset_for
from cptool.errors import CptoolError, listed


class Keyed(NamedTuple):
    """`ids` are those of the mode with this number. `columns` has the table's others."""

    source: str
    mode: int
    ids: pa.Array
    columns: dict[str, pa.Array]


class _Table(NamedTuple):
    source: str
    names: list[str]
    columns: list[pa.Array]
    role: str | None = None
    """For a file that comes with a data set, the mode whose ids are in its first column."""


@dataclass
class KeyedReader:
    """Takes a file, the name of a data set that comes with such files, a frame or a list of ids."""

    modes: Sequence[str]
    reading: Columns = Columns()  # noqa: RUF009 (frozen)
    data_dir: Folder = None
    mirror: Folder = None

    def of_any_mode(self, given: Any) -> list[Keyed]:
        """A table's mode is the one that it has a column for."""
        found = []
        for table in self._tables(given):
            keys = [(mode, self._key(table, mode)) for mode in range(len(self.modes))]
            keys = [(mode, place) for mode, place in keys if place is not None]
            if len(keys) != 1:
                raise CptoolError(
                    f"{table.source} must have the ids of just one mode, in a column called "
                    f"{' or '.join(self.modes)}; its columns are {listed(table.names, 20)}"
                )
            found.append(_keyed(table, keys[0][0], keys[0][1] or 0))
        return found

    def of_mode(self, given: Any, mode: int, knows: Callable[[str], bool]) -> Keyed:
        """The ids are in the column with the mode's name, or else in the first."""
        tables = [it for it in self._tables(given) if it.role in (None, self.modes[mode])]
        if not tables:
            raise CptoolError(f"{given} comes with no table of {self.modes[mode]}")
        place = self._key(table := tables[0], mode)
        if place is None and _is_name(given) and self.reading.header is None:
            known, bare = knows(table.names[0]), replace(self.reading, header=False)
            table = _read_file(table.source, bare) if known and Path(given).is_file() else table
        return _keyed(table, mode, place or 0)

    def _key(self, table: _Table, mode: int) -> int | None:
        if table.role:
            return 0 if table.role == self.modes[mode] else None
        for form in (plain_name, lambda name: re.sub(r"(?<=.)id$", "", plain_name(name))):
            if (wanted := form(self.modes[mode])) in (names := list(map(form, table.names))):
                return names.index(wanted)
        return None

    def _tables(self, given: Any) -> list[_Table]:
        if not _is_name(given):
            return [_from_python(given)]
        if not (dataset := dataset_for(name := os.fspath(given))):
            return [_read_file(name, self.reading)]
        from cptool.data.datasets.preparing import extra_file

        if not (roles := [role for role in dataset.extras if role in dataset.modes]):
            raise CptoolError(f"{name} comes with no table that describes its ids")
        files = (str(extra_file(dataset, role, self.data_dir, self.mirror)) for role in roles)
        pairs = zip(files, roles, strict=True)
        return [_read_file(file, Columns())._replace(role=role) for file, role in pairs]


def _is_name(given: Any) -> bool:
    return isinstance(given, str | os.PathLike)


def _read_file(name: str, reading: Columns) -> _Table:
    """Text alone does not show whether the first row holds names, so it is taken to."""
    reading = replace(reading, index=(), value=(), time=(), header=reading.header is not False)
    with closing(open_table(name, reading)) as table:
        batches = [batch.cells.columns for batch in table.batches(range(table.sample.num_columns))]
        parts = zip(*batches or [table.sample.columns], strict=True)
        columns = [pa.concat_arrays([*map(decoded, column)]) for column in parts]
        return _Table(name, table.sample.schema.names, columns)


def _from_python(table: Any) -> _Table:
    if isinstance(table, set | frozenset | range) or dimensions(table) == 1:
        ids = table if hasattr(table, "dtype") or hasattr(table, "type") else list(table)
        return _Table("the list", [unnamed(0)], [to_column(ids)])
    if getattr(getattr(table, "index", None), "name", None) not in (None, *_names_of(table)):
        table = table.reset_index()
    names, columns = columns_of(table)
    return _Table("the table", names, [decoded(to_column(column)) for column in columns])


def _names_of(table: Any) -> Iterable[Any]:
    return table.columns if hasattr(table, "iloc") else ()


def _keyed(table: _Table, mode: int, place: int) -> Keyed:
    if fault := id_fault(table.columns[place]):
        raise CptoolError(f"{table.source}, column {table.names[place]}: {fault}")
    pairs = [
        it for at, it in enumerate(zip(table.names, table.columns, strict=True)) if at != place
    ]
    if len(columns := dict(pairs)) < len(pairs):
        raise CptoolError(f"{table.source} has two columns of one name; rename one of them")
    for name, column in pairs:
        if pa.types.is_nested(column.type):  # a list of tags
            cells = (cell or () for cell in column.to_pylist())
            columns[name] = text_array("|".join(map(id_text, cell)) for cell in cells)
    return Keyed(table.source, mode, as_ids(table.columns[place]), columns)
