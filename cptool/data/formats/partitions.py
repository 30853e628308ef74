"""One table in many files, whose folders may stand for columns, as in `place=home/part-0`."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa

from cptool.data.arrays import repeated
from cptool.data.formats.table import TableBatch, TableFile
from cptool.errors import CptoolError
from cptool.text import natural_order

_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"
_LOGS = ("_delta_log", ".hoodie", "metadata/version-hint.text")


def parts_of(folder: str) -> list[str]:
    """The files that have rows, in the order of their names and numbers."""
    if any(Path(folder, log).exists() for log in _LOGS):
        raise CptoolError(f"{folder} keeps old versions of its rows too; export it to Parquet")
    inside = [path.relative_to(folder) for path in Path(folder).rglob("*") if path.is_file()]
    inside = [path for path in inside if not any(map(_is_bookkeeping, path.parts))]
    if not inside or not all(map(_is_part, inside)):
        raise CptoolError(f"{folder} is a folder; name its files, as in {Path(folder) / '*'}")
    paths = [Path(folder, path) for path in sorted(inside, key=natural_order)]
    return list(map(str, list(filter(_has_rows, paths)) or paths))


def _is_bookkeeping(name: str) -> bool:
    return name.startswith(("_", ".")) and "=" not in name


def _is_part(path: Path) -> bool:
    partitioned = bool(keys_in(str(path)))
    return partitioned or path.suffix in (".parquet", ".pq") or path.name.startswith("part")


def _has_rows(path: Path) -> bool:
    if path.suffix != ".parquet" or not path.stat().st_size:
        return bool(path.stat().st_size)
    from cptool.data.formats.parquet import ParquetTable

    table = ParquetTable(str(path))
    table.close()
    return bool(len(table.sample))


def keys_in(file: str) -> dict[str, str]:
    """What the folders above a file say of its rows."""
    pairs = [folder.partition("=") for folder in Path(file).parent.parts]
    return {
        unquote(key): "" if value == _NO_VALUE else unquote(value)
        for key, equals, value in pairs
        if key and equals
    }


def partition_names(files: Sequence[str], given: Sequence[str]) -> set[str]:
    """The keys that are columns: those below a folder that was `given`, and those that vary."""
    keys = list(map(keys_in, files))
    above = set().union(*(keys_in(f"{name}/file") for name in given))
    return {
        key
        for key, value in keys[0].items()
        if key not in above or any(other.get(key, value) != value for other in keys)
    }


class Partition(TableFile):
    """A table with further columns, each of which has one value."""

    def __init__(self, table: TableFile, keys: Mapping[str, str]) -> None:
        self._table, self._keys, self._width = table, keys, table.sample.num_columns
        self.name, self.has_header, self.declared = table.name, table.has_header, table.declared
        self.separator, self.decimal = table.separator, table.decimal
        self.sample = self._widened(table.sample)

    @property
    def fraction_read(self) -> float | None:
        return self._table.fraction_read

    def close(self) -> None:
        self._table.close()

    def batches(self, wanted: Sequence[int]) -> Iterator[TableBatch]:
        own = [place for place in wanted if place < self._width] or [0]
        places = [*own, *range(self._width, self.sample.num_columns)]
        for batch in self._table.batches(own):
            cells = self._widened(batch.cells).select(list(map(places.index, wanted)))
            yield TableBatch(cells, batch.lines, batch.paused)

    def _widened(self, cells: pa.RecordBatch) -> pa.RecordBatch:
        for name, value in self._keys.items():
            cells = cells.append_column(name, repeated(value, len(cells)))
        return cells
